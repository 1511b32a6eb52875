"""What a command costs beyond its work."""

import subprocess
import sys

from benchmarks.speed.search import papers_lshade
from benchmarks.speed.timing import best_seconds, print_table
from pymoo_bn import BNCLLProblem, load_dataset

IMPORTS = "import numba, pandas, yaml, pymoo.optimize, pymoo.core.algorithm"


def python(*words):
    return lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True)


def main():
    problem = BNCLLProblem(load_dataset("chess"))
    command, imports, search, usage = best_seconds(
        python("-m", "pymoo_bn", "fit", "chess", "--parameters", "lshade"),
        python("-c", IMPORTS),
        lambda: papers_lshade(problem),
        python("-m", "pymoo_bn", "--help"),
        rounds=3,
    )
    print_table(
        "Seconds for 'pymoo-bn fit chess --parameters lshade'",
        ("command", "imports", "search", "command / (imports + search)", "--help"),
        [(command, imports, search, command / (imports + search), usage)],
    )
