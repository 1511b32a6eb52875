"""The generation that JADE and its descendants share: DE/current-to-pbest/1/bin."""

from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from pymoo_bn.algorithms import operators
from pymoo_bn.algorithms.archive import ParentArchive
from pymoo_bn.algorithms.evolution import DifferentialEvolution
from pymoo_bn.algorithms.members import Members
from pymoo_bn.support.arrays import Floats, Ints

_LEAST_WEIGHT = 1e-100


class AdaptiveDE(DifferentialEvolution):
    """v = x_i + F (x_pbest − x_i) + F (x_r1 − x_r2), with F and CR learned from successes.

    A subclass says how F and CR are drawn and adapted, and may shrink the population.
    ``F`` and ``CR`` hold the values of the latest trials.
    """

    p: float
    ties_replace = True

    def _draw_controls(self, n: int) -> tuple[Floats, Floats]:
        """F and CR for ``n`` trials."""
        raise NotImplementedError

    def _adapt(self, F: Floats, CR: Floats, weights: Floats) -> None:
        """Learn from one generation's successes. The weights are proportional to the gains."""
        raise NotImplementedError

    def _next_size(self) -> int:
        return len(self.members)

    def _setup(self, problem: Problem, **options: Any) -> None:
        super()._setup(problem, **options)
        self.beaten = ParentArchive(problem.n_var)

    def _draw_pbest(self, n: int) -> Ints:
        n_best = max(2, operators.round_half_up(self.p * len(self.members)))
        return self.members.ranking()[(self.random_state.random(n) * n_best).astype(np.intp)]

    def _make_trials(self, n: int) -> Floats:
        rng, X = self.random_state, self.members.X
        self.F, self.CR = self._draw_controls(n)
        donors = np.empty((n, 5), dtype=np.int64)
        donors[:, 0] = donors[:, 2] = np.arange(n)
        donors[:, 1] = self._draw_pbest(n)
        donors[:, 3:] = operators.draw_others(rng, n, [len(X), len(X) + len(self.beaten)])
        mask = operators.binomial_mask(rng, self.CR, X.shape[1])
        return operators.build_trials(X, self.beaten.X, donors, self._scales(), mask)

    def _scales(self) -> Floats:
        """The factors of the p-best term and of the random difference."""
        return self.F.repeat(2).reshape(-1, 2)

    def _select(self, trials: Members) -> None:
        gains = trials.gains_over(self.members)
        (successes,) = (gains > 0).nonzero()
        size = self._next_size()
        capacity = operators.round_half_up(self.archive_rate * size)
        self.beaten.update(self.members.X, successes, capacity, self.random_state)
        self.members.replace((gains >= 0).nonzero()[0] if self.ties_replace else successes, trials)
        if len(successes):
            self._adapt(self.F[successes], self.CR[successes], _as_weights(gains[successes]))
        if size < len(self.members):
            self.members.keep_best(size)


def _as_weights(gains: Floats) -> Floats:
    """Gains scaled into (0, 1]. Beating an inf or NaN counts as much as the best finite gain."""
    largest = gains.max()
    if largest == np.inf:
        largest = gains[gains < np.inf].max(initial=0.0) or 1.0
    return np.maximum(np.minimum(gains, largest) / largest, _LEAST_WEIGHT)
