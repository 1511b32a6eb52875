"""A structure search against the same swarm on a trivial objective."""

import numpy as np
from pymoo.core.problem import Problem
from pymoo.optimize import minimize

from benchmarks.speed.timing import geometric_means, print_table, seconds_per_evaluation
from pymoo_bn import BNStructureProblem, learn_structure, list_datasets, load_dataset
from pymoo_bn.algorithms.swarm import Swarm
from pymoo_bn.learning.pso import SEARCH_BUDGET, SWARM_SIZE


class Trivial(Problem):
    """A front of six points, as the searches have, since the swarm's own cost grows with that."""

    def _evaluate(self, X, out, *args, **kwargs):
        step = np.round(5 * X[:, 0])
        out["F"] = np.column_stack([step, X.mean(axis=1) - step])


def measure(name):
    data = load_dataset(name)
    trivial = Trivial(n_var=BNStructureProblem(data).n_var, n_obj=2, xl=0.0, xu=1.0)
    search, swarm = seconds_per_evaluation(
        lambda: bool(learn_structure(data, "pso", seed=1)),
        lambda: bool(minimize(trivial, Swarm(SWARM_SIZE), ("n_eval", SEARCH_BUDGET), seed=1)),
        rounds=1,
    )
    return name, search, swarm, search / swarm


def main():
    learn_structure(load_dataset("corral"), "pso", search_budget=50)
    rows = [measure(name) for name in list_datasets().index]
    shown = [max(rows, key=lambda row: row[-1]), geometric_means("geometric mean of all", rows, 1)]
    print_table("Seconds for a structure search", ("", "search", "swarm alone", "ratio"), shown)
