# A line from .algorithms also makes the name known to fit_network, the commands and suites.
from .algorithms.builtin import builtin_de as builtin_de
from .algorithms.classic import ClassicDE as ClassicDE
from .algorithms.jade import JADE as JADE
from .algorithms.jso import JSO as JSO
from .algorithms.lshade import LSHADE as LSHADE
from .algorithms.memetic import MemeticLSHADE as MemeticLSHADE
from .algorithms.shade import SHADE as SHADE
from .algorithms.shade_ils import SHADEILS as SHADEILS
from .classifier import BNClassifier as BNClassifier
from .data.datasets import list_datasets as list_datasets
from .data.datasets import load_dataset as load_dataset
from .data.reading.table_file import read_table as read_table
from .errors import BNError as BNError
from .errors import DataWarning as DataWarning
from .experiments.report import write_report as write_report
from .experiments.results import load_results as load_results
from .experiments.runner import run_suite as run_suite
from .learning.evaluation import compare_learners as compare_learners
from .learning.fit import fit_network as fit_network
from .learning.fit import learn_structure as learn_structure
from .learning.front import StructureFront as StructureFront
from .learning.pso import structure_front as structure_front
from .network.explanation import Explanation as Explanation
from .network.model import BayesianNetwork as BayesianNetwork
from .network.structure import Structure as Structure
from .plots.convergence import plot_convergence as plot_convergence
from .plots.explanation import plot_explanation as plot_explanation
from .plots.front import plot_front as plot_front
from .plots.graph import plot_network as plot_network
from .problems.cll import BNCLLProblem as BNCLLProblem
from .problems.knee import knee as knee
from .problems.operators import CPTRepair as CPTRepair
from .problems.operators import CPTSampling as CPTSampling
from .problems.structure import BNStructureProblem as BNStructureProblem

__version__: str
