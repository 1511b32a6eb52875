"""The CLL kernel against the sparse baseline, and a whole L-SHADE run against pymoo's DE on it.

python -m benchmarks.speed.search [DATA_SET ...]
"""

import sys
from statistics import geometric_mean

import numpy as np
from pymoo.optimize import minimize

from benchmarks.speed.sparse import SparseProblem
from benchmarks.speed.timing import best_seconds, print_machine, print_table
from pymoo_bn import LSHADE, BNCLLProblem, builtin_de, load_dataset

DATA_SETS = ["corral", "mofn-3-7-10", "tic-tac-toe", "vote", "chess"]
POP_SIZE = 200
DE_EVALUATIONS = 15 * POP_SIZE  # every generation of DE costs the same


def measure(name):
    data = load_dataset(name)
    problem, baseline = BNCLLProblem(data), SparseProblem(data)
    cost = problem.cost_of_repaired
    rng = np.random.default_rng(0)
    X = problem.suggested_sampling.do(problem, POP_SIZE, random_state=rng).get("X")
    np.testing.assert_allclose(-cost(X), baseline.cll(X), rtol=1e-10)

    sparse, kernel = best_seconds(lambda: baseline.cll(X), lambda: cost(X))
    de, lshade = best_seconds(
        lambda: minimize(baseline, builtin_de(POP_SIZE), ("n_eval", DE_EVALUATIONS), seed=1),
        lambda: minimize(problem, LSHADE(POP_SIZE, p=0.05, archive_rate=1.0), seed=1),
        rounds=3,
    )
    sparse, kernel = 1e6 * sparse / POP_SIZE, 1e6 * kernel / POP_SIZE
    de, lshade = 1e6 * de / DE_EVALUATIONS, 1e6 * lshade / problem.suggested_budget
    return name, problem.n_var, sparse, kernel, sparse / kernel, de, lshade, de / lshade


def main():
    print_machine()
    rows = [measure(name) for name in sys.argv[1:] or DATA_SETS]
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[2:]]
    print_table(
        f"µs per evaluation: one thread, TAN, {POP_SIZE} individuals",
        ("", "cells", "sparse", "kernel", "ratio", "pymoo's DE", "L-SHADE", "ratio"),
        [*rows, ("geometric mean", "", *means)],
    )


if __name__ == "__main__":
    main()
