"""The CLL kernel against the sparse baseline, and whole runs against other optimisers on it."""

import functools

import numpy as np
from pymoo.optimize import minimize

from benchmarks.speed.peers import PEERS, POP_SIZE
from benchmarks.speed.sparse import SparseProblem
from benchmarks.speed.timing import (
    best_seconds,
    geometric_means,
    print_table,
    seconds_per_evaluation,
)
from pymoo_bn import LSHADE, BNCLLProblem, builtin_de, list_datasets, load_dataset

SMALL = ("corral", "mofn-3-7-10", "tic-tac-toe", "vote", "chess")
PEER_BUDGET = 8 * POP_SIZE  # their cost per evaluation does not change over a run


def papers_lshade(problem):
    result = minimize(problem, LSHADE(POP_SIZE, p=0.05, archive_rate=1.0), seed=1)
    return result.algorithm.evaluator.n_eval


def population(problem):
    return problem.sample(POP_SIZE, np.random.default_rng(0))


def measure(name):
    data = load_dataset(name)
    problem, baseline = BNCLLProblem(data), SparseProblem(data)
    cost, X = problem.cost_of_repaired, population(problem)
    np.testing.assert_allclose(-cost(X), baseline.cll(X), rtol=1e-10)
    sparse, kernel = best_seconds(lambda: baseline.cll(X), lambda: cost(X))

    def pymoos_de():
        minimize(baseline, builtin_de(POP_SIZE), ("n_eval", PEER_BUDGET), seed=1)
        return PEER_BUDGET

    # The peers are spared the repair.
    arguments = (lambda X: -baseline.cll(X), problem.n_var, PEER_BUDGET)
    peers = (functools.partial(run, *arguments) for run in PEERS.values())
    ours, de, *others = seconds_per_evaluation(lambda: papers_lshade(problem), pymoos_de, *peers)
    times = 1e6 * kernel / POP_SIZE, sparse / kernel, 1e6 * ours, de / ours, min(others) / ours
    return name, problem.n_var, *times


def main():
    rows = [measure(name) for name in list_datasets().index]
    means = [
        geometric_means("geometric mean", rows, 2),
        geometric_means("the same, of five small sets", [r for r in rows if r[0] in SMALL], 2),
    ]
    print_table(
        f"One thread, TAN, {POP_SIZE} individuals: µs per evaluation, and times faster than",
        ("", "cells", "kernel", "sparse", "L-SHADE run", "pymoo's DE", "best peer"),
        rows + means,
    )
