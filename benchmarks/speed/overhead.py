"""What the optimiser itself costs, with an objective that costs next to nothing."""

import functools

import numpy as np
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from benchmarks.speed.peers import PEERS, POP_SIZE
from benchmarks.speed.timing import print_table, seconds_per_evaluation
from pymoo_bn import JADE, LSHADE

BUDGETS = {100: 40_000, 2500: 8_000}


def squares(X):
    return np.einsum("ij,ij->i", X, X)


class Trivial(Problem):
    def _evaluate(self, X, out, *args, **kwargs):
        out["F"] = squares(X)


def ours(kind, cost, n_var, budget):
    minimize(Trivial(n_var=n_var, xl=0.0, xu=1.0), kind(POP_SIZE), ("n_eval", budget), seed=1)
    return budget


def main():
    runs = {
        "JADE": functools.partial(ours, JADE),
        "L-SHADE": functools.partial(ours, LSHADE),
    } | PEERS
    rows = []
    for n_var, budget in BUDGETS.items():
        rivals = (functools.partial(run, squares, n_var, budget) for run in runs.values())
        rows.append((f"D = {n_var}", *(1e6 * s for s in seconds_per_evaluation(*rivals, rounds=3))))
    print_table("µs per evaluation of a trivial objective", ("", *runs), rows)
