"""Multiple Offspring Sampling, written with the public hooks alone."""

import math
from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.base import EvolutionaryAlgorithm
from pymoo_bn.algorithms.core.crossovers import blend
from pymoo_bn.algorithms.core.population import HUGE_GAIN, ArrayPopulation
from pymoo_bn.algorithms.core.solis_wets import SolisWets
from pymoo_bn.algorithms.core.tunable import real
from pymoo_bn.support.arrays import Floats

TECHNIQUES = ("genetic algorithm", "Solis-Wets", "MTS-LS1-Reduced")
# In the genetic algorithm, this share of the children is crossed, and this share of genes mutated.
CROSSOVER_RATE = 0.9
MUTATION_RATE = 0.01
# This is ξ, the most of its participation that a technique loses in one step.
REDUCTION = 0.05
# The authors start Solis and Wets's ρ at 1.2, which is this share of their usual bounds.
FIRST_STEP = 0.006
# A sweep of MTS-LS1-Reduced takes the best variables that hold this share of all the scores, and
# this share of the variables at random.
GAIN_COVERED = 0.9
RANDOM_SHARE = 0.025
# Its step SR is a share of the bounds. Once it would halve to the first, it becomes the second.
SMALLEST_RANGE = 1e-14
RANGE_AFTER_RESET = 0.4


class MOS(EvolutionaryAlgorithm):
    """A relay of a genetic algorithm and two local searches, which share the budget by merit.

    This is the hybrid [1]_ that won the CEC 2013 competition on large problems. In each step, the
    genetic algorithm, Solis and Wets's search and MTS-LS1-Reduced run in turn. The one with the
    largest mean gain then takes a part of the others' shares. The genetic algorithm's last
    generation of a step is cut to fit its share. ``ask`` does not show the local searches' points.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals, at least 4. None means 400, cut to a 1,000th of the budget and to
        2²⁴ genes in all, but at least 20.
    step_share : float, default=0.012
        The share of the budget, in (0, 1], for one step. The default is the authors' 36,000
        evaluations in 3,000,000.
    least_participation : float, default=0.2
        The share of a step, in (0, 1/3], that each technique keeps.
    **options : dict
        Those of ``EvolutionaryAlgorithm``, such as ``sampling``, ``repair`` and ``seed``.

    Attributes
    ----------
    participation : ndarray of shape (3,)
        The techniques' shares of the next step.

    Raises
    ------
    BNError
        If a setting is unknown or out of range, or a run starts on a problem without finite bounds.

    References
    ----------
    .. [1] A. LaTorre, S. Muelas and J.-M. Peña, "Large Scale Global Optimization: Experimental
       Results with MOS-based Hybrid Algorithms", IEEE Congress on Evolutionary Computation,
       2742–2749, 2013.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import MOS
    >>> result = minimize(get_problem("sphere", n_var=3), MOS(), ("n_eval", 8000), seed=1)
    >>> bool(result.F[0] < 1e-8)
    True
    """

    step_share = real(0, 1, tuned=(0.005, 0.1), above=True)
    least_participation = real(0, 1 / 3, tuned=(0.01, 0.33), above=True)

    def __init__(
        self,
        pop_size: int | None = None,
        step_share: float = 0.012,
        least_participation: float = 0.2,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, **options)
        self.step_share = step_share
        self.least_participation = least_participation

    def default_size(self, n_var: int, budget: float) -> float:
        return min(400, budget / 1000)

    def start(self) -> None:
        self.participation = np.full(len(TECHNIQUES), 1 / len(TECHNIQUES))
        self.searches: Any = SolisWets(FIRST_STEP * self.spans.mean()), _ReducedSearch(self.spans)
        self.genetic_gains: list[float] = []

    def propose(self, n: int) -> Floats:
        rng = self.random_state
        X = self.population.X
        # The generation is cut to what is left of the genetic algorithm's turn.
        n = max(min(n, self._turn(0) - len(self.genetic_gains)), 1)
        # Each parent wins a binary tournament, and a child's gain is over the better parent.
        ranks = rng.integers(len(X), size=(2, 2, n)).min(axis=0)
        first, second = self.population.ranking()[ranks]
        self.better_parents = self.population.ranking()[ranks.min(axis=0)]
        # A child is a blend of its parents, or else a copy of the first.
        is_crossed = rng.random((n, 1)) < CROSSOVER_RATE
        children = np.where(is_crossed, blend(rng, X[first], X[second], self.box), X[first])
        # A Gaussian mutation as wide as the bounds, redrawn until inside, is all but uniform.
        rows, genes = (rng.random(children.shape) < MUTATION_RATE).nonzero()
        children[rows, genes] = rng.uniform(*self.box[:, genes])
        return children

    def absorb(self, trials: ArrayPopulation) -> None:
        parents = self.population.take(self.better_parents)
        self.genetic_gains += trials.gains_over(parents).tolist()
        self.population = self.population.joined(trials).best(len(self.population))

    def search_locally(self) -> None:
        if len(self.genetic_gains) < self._turn(0):
            return
        # The genetic algorithm has had its turn. Each local search now starts from the best.
        gains = [np.array(self.genetic_gains)]
        self.genetic_gains = []
        for technique, search in enumerate(self.searches, 1):
            gains.append(search(self, self.population.ranking()[0], self._turn(technique)))
        self._shift_participation(gains)

    def _shift_participation(self, gains: list[Floats]) -> None:
        """Move participation to the best technique, given each one's gain at each evaluation."""
        # A technique's quality Q is its mean gain.
        quality = np.array([each.clip(0, HUGE_GAIN).sum() / max(len(each), 1) for each in gains])
        best = quality.max()
        if best == 0:
            return
        # Its share Π loses ξ Π (Q_best − Q) / Q_best, but stays at or above the least allowed.
        losses = REDUCTION * self.participation * (best - quality) / best
        losses = np.minimum(losses, self.participation - self.least_participation).clip(0)
        # The best techniques divide all that the others lose.
        is_best = quality == best
        winnings = np.where(is_best, losses.sum() / np.count_nonzero(is_best), 0.0)
        self.participation += winnings - losses

    def _turn(self, technique: int) -> int:
        """Return the evaluations that one of ``TECHNIQUES`` may spend in this step."""
        return self.allowance(self.step_share * self.participation[technique])


class _ReducedSearch:
    """MTS-LS1 on the variables that have gained most, and on a few others at random.

    A sweep that a turn cuts short goes on in the next.
    """

    def __init__(self, spans: Floats) -> None:
        self.spans = spans
        self.range = 0.5
        self.scores = np.full(len(spans), np.nan)  # NaN marks a variable that is untried.
        self.pending: list[int] = []  # The rest of the sweep, which goes from the list's end.
        self.has_improved = True

    def __call__(self, algorithm: EvolutionaryAlgorithm, individual: int, allowance: int) -> Floats:
        gains: list[float] = []
        while len(gains) < allowance:
            if not self.pending:
                self._plan_sweep(algorithm.random_state)
            gene = self.pending.pop()
            x = algorithm.population.X[individual].copy()
            step = self.range * self.spans[gene]
            # The first try is x_j − SR. If that is worse, the second is x_j + SR / 2.
            x[gene] -= step
            gains.append(algorithm.try_point(individual, x))
            if gains[-1] < 0 and len(gains) < allowance:
                x[gene] += 1.5 * step
                gains.append(algorithm.try_point(individual, x))
            # A variable's score is a moving average of its gains.
            gain = min(max(gains[-1], 0.0), HUGE_GAIN)
            old_score = self.scores[gene]
            self.scores[gene] = gain if math.isnan(old_score) else 0.7 * old_score + 0.3 * gain
            if gain > 0:
                self.has_improved = True
        return np.array(gains)

    def _plan_sweep(self, rng: np.random.Generator) -> None:
        """Choose the step and the variables of the next sweep."""
        if not self.has_improved:
            self.range = self.range / 2 if self.range > 2 * SMALLEST_RANGE else RANGE_AFTER_RESET
        self.has_improved = False
        # The best variables are chosen until they hold most of the scores.
        order = np.argsort(-self.scores, kind="stable")
        covered = np.cumsum(self.scores[order])
        if covered[-1] > 0:
            n_chosen = 1 + int(np.searchsorted(covered, GAIN_COVERED * covered[-1]))
        else:  # No variable has been tried, or none has gained.
            n_chosen = len(order)
        n_random = max(int(RANDOM_SHARE * len(order)), 1)
        others = rng.permutation(order[n_chosen:])[:n_random]
        self.pending = sorted([*order[:n_chosen].tolist(), *others.tolist()], reverse=True)
