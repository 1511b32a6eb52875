"""The learners by name: the same in Python, on the command line and in YAML.

This module imports none of them, so that listing the names is instant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

DEFAULT_STRUCTURE = "tan"
DEFAULT_PARAMETERS = "regularized"

RUN_SETTINGS = ("budget", "encoding", "init", "penalty", "threads", "subgroups", "true_generations")
"""The settings of every learner that runs a pymoo algorithm, which it takes as ``**run``."""


@dataclass(frozen=True)
class Learner:
    """The import path of a learner's function, and a summary for the command line's help.

    The function's keyword-only arguments are the learner's settings.
    """

    package: ClassVar[str] = "pymoo_bn"
    path: str
    summary: str

    def load(self, path: str = "") -> Callable[..., Any]:
        """Import the learner's function, or the one at another ``path`` in the same package."""
        return resolve_name(f"{self.package}.{path or self.path}")


@dataclass(frozen=True)
class ParameterLearner(Learner):
    """A learner that fills the probability tables of a given structure."""

    package: ClassVar[str] = "pymoo_bn.learning.parameters"
    has_trace: bool = False
    """Whether it records its convergence."""
    binning: str = ""
    """The path of a function ``f(table, *, settings) -> EncodedTable`` that adds its own bins."""


STRUCTURE_LEARNERS = {
    "nb": Learner("structures.trees:nb", "naive Bayes"),
    "tan": Learner("structures.trees:tan", "tree-augmented naive Bayes, by Chow-Liu"),
    "tan-aic": Learner("structures.trees:tan_aic", "the Chow-Liu forest of the best AIC"),
    "tan-bic": Learner("structures.trees:tan_bic", "the Chow-Liu forest of the best BIC"),
    "tan-hc": Learner("structures.greedy:tan_hc", "TAN by hill-climbing on leave-one-out accuracy"),
    "kdb": Learner("structures.greedy:kdb", "k-dependence, with up to max_parents parents"),
    "pso": Learner("learning.pso:pso", "the knee of a swarm's front of error against MDL"),
}

PARAMETER_LEARNERS = {
    "regularized": ParameterLearner(
        "discriminative.learner:regularized",
        "penalised CLL, for new rows",
        binning="discriminative.bins:fine_bins",
    ),
    "mle": ParameterLearner("generative:mle", "maximum likelihood"),
    "bayes": ParameterLearner("generative:bayes", "Bayesian estimation"),
    "awnb": ParameterLearner(
        "weighted:awnb", "Bayesian tables, weighted by depth in decision trees"
    ),
    "manb": ParameterLearner("averaged:manb", "Bayesian tables, averaged over the class's arcs"),
    "wanbia": ParameterLearner("weighted:wanbia", "Bayesian tables, weighted to maximise CLL"),
    "dfe": ParameterLearner("dfe:dfe", "discriminative frequency estimates"),
    "elr": ParameterLearner("gradient:elr", "a local optimum of CLL, by gradient", True),
    "exact": ParameterLearner(
        "gradient:exact", "the global optimum of CLL, where the structure allows", True
    ),
    "de": ParameterLearner("evolutionary:de", "DE/rand/1/bin, as in the paper", True),
    "jade": ParameterLearner("evolutionary:jade", "JADE, as in the paper", True),
    "lshade": ParameterLearner("evolutionary:lshade", "L-SHADE, as in the paper", True),
    "memetic": ParameterLearner("evolutionary:memetic", "L-SHADE with gradient steps", True),
}
