"""The local search of Solis and Wets."""

import numpy as np

from pymoo_bn.algorithms.core.base import EvolutionaryAlgorithm
from pymoo_bn.support.arrays import Floats

SUCCESSES_TO_GROW, FAILURES_TO_SHRINK = 5, 3
_LEAST_STEP = 1e-300


class SolisWets:
    """Random steps of deviation ρ around a bias. ρ doubles or halves with runs of either outcome.

    The state lasts from call to call, so that a search can be resumed.
    """

    def __init__(self, step: float) -> None:
        self.step, self.bias, self.streak = step, np.zeros(1), 0

    def __call__(self, algorithm: EvolutionaryAlgorithm, individual: int, allowance: int) -> Floats:
        """Improve an individual for ``allowance`` evaluations, and return each one's gain."""
        gains: list[float] = []
        while len(gains) < allowance:
            x = algorithm.population.X[individual]
            move = self.bias + algorithm.random_state.normal(0, self.step, len(x))
            gains.append(algorithm.try_point(individual, x + move))
            if gains[-1] > 0:
                self.bias = 0.2 * self.bias + 0.4 * move
            elif len(gains) < allowance:
                gains.append(algorithm.try_point(individual, x - move))
                self.bias = self.bias - 0.4 * move if gains[-1] > 0 else 0.5 * self.bias
            self.streak = max(self.streak, 0) + 1 if gains[-1] > 0 else min(self.streak, 0) - 1
            if self.streak in (SUCCESSES_TO_GROW, -FAILURES_TO_SHRINK):
                self.step = max(self.step * (2 if self.streak > 0 else 0.5), _LEAST_STEP)
                self.streak = 0
        return np.array(gains)
