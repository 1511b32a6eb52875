"""Other libraries' adaptive DE on a vectorised cost in [0, 1]^D. Each returns its evaluations."""

import minionpy
import numpy as np
import pygmo
from scipy.optimize import differential_evolution

POP_SIZE = 200


def run_minionpy(cost, n_var, budget):
    sizes = []

    def batch(X, *_):
        sizes.append(len(X))
        return cost(np.array(X)).tolist()

    options = {"population_size": POP_SIZE}
    minionpy.LSHADE(batch, [(0, 1)] * n_var, maxevals=budget, seed=1, options=options).optimize()
    return sum(sizes)


def run_pygmo(cost, n_var, budget):
    class Problem:
        def fitness(self, x):
            return cost(x[None])

        def get_bounds(self):
            return [0] * n_var, [1] * n_var

    algorithm = pygmo.algorithm(pygmo.de1220(budget // POP_SIZE - 1, ftol=0, xtol=0, seed=1))
    return algorithm.evolve(pygmo.population(Problem(), POP_SIZE, seed=1)).problem.get_fevals()


def run_scipy(cost, n_var, budget):
    found = differential_evolution(
        lambda X: cost(X.T),
        [(0, 1)] * n_var,
        maxiter=budget // POP_SIZE - 1,
        init=np.random.default_rng(1).random((POP_SIZE, n_var)),
        tol=0,
        seed=1,
        polish=False,
        vectorized=True,
        updating="deferred",
    )
    return (found.nit + 1) * POP_SIZE


PEERS = {"minionpy": run_minionpy, "pygmo": run_pygmo, "SciPy": run_scipy}
