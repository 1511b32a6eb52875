"""The local search of Solis and Wets."""

import numpy as np

from pymoo_bn.algorithms.core.base import EvolutionaryAlgorithm
from pymoo_bn.support.arrays import Floats

# The step ρ doubles after this many successes in a row, and halves after this many failures.
_SUCCESSES_TO_GROW = 5
_FAILURES_TO_SHRINK = 3
# A step of 0 could never grow again.
_LEAST_STEP = 1e-300


class SolisWets:
    """Random steps of deviation ρ, around a bias that follows the steps that succeeded.

    The state lasts from call to call, so that a search can be resumed.
    """

    def __init__(self, step: float) -> None:
        self.step = step
        self.bias = np.zeros(1)
        self.streak = 0  # It counts successes in a row above 0, and failures in a row below.

    def __call__(self, algorithm: EvolutionaryAlgorithm, individual: int, allowance: int) -> Floats:
        """Improve an individual for ``allowance`` evaluations, and return each one's gain."""
        gains: list[float] = []
        while len(gains) < allowance:
            x = algorithm.population.X[individual]
            move = self.bias + algorithm.random_state.normal(0, self.step, len(x))
            # The first try is x + move. If that is no better, the second is x − move.
            gains.append(algorithm.try_point(individual, x + move))
            if gains[-1] > 0:
                self.bias = 0.2 * self.bias + 0.4 * move
            elif len(gains) < allowance:
                gains.append(algorithm.try_point(individual, x - move))
                if gains[-1] > 0:
                    self.bias = self.bias - 0.4 * move
                else:
                    self.bias = 0.5 * self.bias
            self._adapt_step(has_succeeded=gains[-1] > 0)
        return np.array(gains)

    def _adapt_step(self, has_succeeded: bool) -> None:
        """Extend the streak or start a new one, and double or halve ρ if it is long enough."""
        if has_succeeded:
            self.streak = max(self.streak, 0) + 1
        else:
            self.streak = min(self.streak, 0) - 1
        if self.streak in (_SUCCESSES_TO_GROW, -_FAILURES_TO_SHRINK):
            factor = 2 if has_succeeded else 0.5
            self.step = max(self.step * factor, _LEAST_STEP)
            self.streak = 0
