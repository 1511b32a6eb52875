"""The thirteen test functions of Yao, Liu and Lin (1999), each with its minimum at 0."""

import numpy as np
from pymoo.core.problem import Problem


def _outside(X, edge):
    return (100 * np.maximum(np.abs(X) - edge, 0) ** 4).sum(1)


def _ackley(X):
    root, waves = np.sqrt((X**2).mean(1)), np.cos(2 * np.pi * X).mean(1)
    return -20 * np.exp(-0.2 * root) - np.exp(waves) + 20 + np.e


def _griewank(X):
    return (X**2).sum(1) / 4000 - np.cos(X / np.sqrt(np.arange(1, X.shape[1] + 1))).prod(1) + 1


def _first_penalised(X):
    Y = 1 + (X + 1) / 4
    waves = 10 * np.sin(np.pi * Y) ** 2
    inner = ((Y[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(1)
    return np.pi / X.shape[1] * (waves[:, 0] + inner + (Y[:, -1] - 1) ** 2) + _outside(X, 10)


def _second_penalised(X):
    waves = np.sin(3 * np.pi * X) ** 2
    inner = ((X[:, :-1] - 1) ** 2 * (1 + waves[:, 1:])).sum(1)
    last = (X[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * X[:, -1]) ** 2)
    return 0.1 * (waves[:, 0] + inner + last) + _outside(X, 5)


FUNCTIONS = {
    "f1": (100, lambda X: (X**2).sum(1)),
    "f2": (10, lambda X: np.abs(X).sum(1) + np.abs(X).prod(1)),
    "f3": (100, lambda X: (X.cumsum(1) ** 2).sum(1)),
    "f4": (100, lambda X: np.abs(X).max(1)),
    "f5": (30, lambda X: (100 * (X[:, 1:] - X[:, :-1] ** 2) ** 2 + (X[:, :-1] - 1) ** 2).sum(1)),
    "f6": (100, lambda X: (np.floor(X + 0.5) ** 2).sum(1)),
    "f7": (1.28, lambda X: (np.arange(1, X.shape[1] + 1) * (X * X) ** 2).sum(1)),
    "f8": (500, lambda X: (418.98288727243369 - X * np.sin(np.sqrt(np.abs(X)))).sum(1)),
    "f9": (5.12, lambda X: (X**2 - 10 * np.cos(2 * np.pi * X) + 10).sum(1)),
    "f10": (32, _ackley),
    "f11": (600, _griewank),
    "f12": (50, _first_penalised),
    "f13": (50, _second_penalised),
}


class Classic(Problem):
    def __init__(self, name, seed, n_var=30):
        bound, self.function = FUNCTIONS[name]
        self.noise = np.random.default_rng([seed, 7]) if name == "f7" else None
        super().__init__(n_var=n_var, xl=-float(bound), xu=float(bound))

    def _evaluate(self, X, out, *args, **kwargs):
        out["F"] = self.function(X) + (self.noise.random(len(X)) if self.noise else 0)
