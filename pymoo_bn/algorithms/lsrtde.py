"""L-SRTDE, written with the public hooks alone."""

import math
from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.bounds import redrawn_inside
from pymoo_bn.algorithms.core.de import DifferentialEvolution
from pymoo_bn.algorithms.core.donors import draw_unlike
from pymoo_bn.algorithms.core.history import SuccessHistory
from pymoo_bn.algorithms.core.operators import lehmer_mean
from pymoo_bn.algorithms.core.population import HUGE_GAIN, ArrayPopulation
from pymoo_bn.algorithms.core.tunable import whole
from pymoo_bn.support.arrays import Floats

# F and CR are drawn from normal distributions with these deviations.
SPREAD_OF_F = 0.02
SPREAD_OF_CR = 0.05
# x_r2 is drawn by rank, and the best is about e³ times as likely as the worst.
RANK_PRESSURE = 3


class LSRTDE(DifferentialEvolution):
    """Differential evolution in which the success rate sets F and the greediness.

    L-SRTDE [1]_ won the CEC 2024 competition. It keeps two populations that shrink linearly: the
    best points so far, and the newest successes, from which the trials start. The authors let each
    success enter the newest at once. Here a generation's trials are made together, and enter after.

    Parameters
    ----------
    pop_size : int or None, default=None
        The size of each population at the start, at least 4. None means 20 per variable, cut to a
        300th of the budget and to 2²⁴ genes in all, but at least 20.
    memory_size : int, default=5
        The number H of remembered crossover rates.
    **options : dict
        Those of ``EvolutionaryAlgorithm``, such as ``sampling``, ``repair`` and ``seed``.

    Attributes
    ----------
    population, newest : ArrayPopulation
        The best points so far, and the newest successes.
    success_rate : float
        The share of the last generation's trials that were at least as good as their parents.

    Raises
    ------
    BNError
        If a setting is unknown or out of range, or a run starts on a problem without finite bounds.

    References
    ----------
    .. [1] V. Stanovov and E. Semenkin, "Success Rate-based Adaptive Differential Evolution L-SRTDE
       for CEC 2024 Competition", IEEE Congress on Evolutionary Computation, 2024.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import LSRTDE
    >>> result = minimize(get_problem("sphere", n_var=3), LSRTDE(), ("n_eval", 8000), seed=1)
    >>> bool(result.F[0] < 1e-8)
    True
    """

    memory_size = whole(1, tuned=(1, 20))

    def __init__(self, pop_size: int | None = None, memory_size: int = 5, **options: Any) -> None:
        super().__init__(pop_size, **options)
        self.memory_size = memory_size

    def default_size(self, n_var: int, budget: float) -> float:
        return min(20 * n_var, budget / 300)

    def start(self) -> None:
        self.memory = SuccessHistory(self.memory_size, CR=1.0)  # Only its M_CR is used.
        self.success_rate = 0.5
        self.newest = self.population.best(len(self.population))
        self.oldest_row = 0

    def draw_controls(self, n: int) -> tuple[Floats, Floats]:
        rng = self.random_state
        # CR = randn(M_CR[r], 0.05) for a random cell r, clipped to [0, 1].
        cells = (rng.random(n) * self.memory_size).astype(int)
        CR = self.memory.CR[cells] + rng.normal(0, SPREAD_OF_CR, n)
        # F = randn(0.4 + 0.25 tanh(5 SR), 0.02), which never leaves [0, 1].
        centre = 0.4 + 0.25 * math.tanh(5 * self.success_rate)
        return rng.normal(centre, SPREAD_OF_F, n), CR.clip(0, 1)

    def mutate(self, F: Floats) -> Floats:
        rng = self.random_state
        size = len(self.population)
        # When the best have shrunk, the newest drop their worst too, and keep their order of age.
        if size < len(self.newest):
            self.newest = self.newest.take(np.sort(self.newest.ranking()[:size]))
        top, new = self.population, self.newest
        # The more trials succeed, the fewer individuals count as best.
        n_best = max(2, int(0.7 * size * math.exp(-7 * self.success_rate)))
        # v = x_r1^new + F (x_pbest^top − x_r1^new) + F (x_r2^new − x_r3^top)
        r1 = rng.integers(len(new), size=len(F))
        pbest = draw_unlike(rng, top.ranking()[:n_best], r1)
        r2 = draw_unlike(rng, new.ranking(), pbest, pressure=RANK_PRESSURE)
        r3 = draw_unlike(rng, top.ranking(), pbest, r2)
        self.parent_rows = r1
        base = new.X[r1]
        return base + F[:, None] * (top.X[pbest] - base + new.X[r2] - top.X[r3])

    def crossover(self, parents: Floats, mutants: Floats, CR: Floats) -> Floats:
        # Crossing zeros with ones shows which genes the standard crossover takes from the mutant.
        is_taken = super().crossover(np.zeros_like(mutants), np.ones_like(mutants), CR) > 0
        # The memory learns that share of the genes, in place of CR. The parent is x_r1^new.
        self.taken_shares = is_taken.mean(axis=1)
        return np.where(is_taken, mutants, self.newest.X[self.parent_rows])

    def keep_in_bounds(self, trials: Floats) -> Floats:
        return redrawn_inside(self.random_state, trials, self.box[0], self.spans)

    def absorb(self, trials: ArrayPopulation) -> None:
        gains = trials.gains_over(self.newest.take(self.parent_rows))
        (successes,) = (gains >= 0).nonzero()
        self.success_rate = len(successes) / len(trials)
        if not len(successes):
            return
        # A success replaces the oldest of the newest, whatever its cost, and not its own parent.
        size = len(self.newest)
        oldest_rows = (self.oldest_row + np.arange(len(successes))) % size
        self.newest.replace(oldest_rows, trials, successes)
        self.oldest_row = (self.oldest_row + len(successes)) % size
        # The successes also compete for a place among the best.
        both = self.population.joined(trials.take(successes))
        self.population = both.best(len(self.population))
        # M_CR[k] = (M_CR[k] + the weighted Lehmer mean) / 2
        mean = lehmer_mean(self.taken_shares[successes], gains[successes].clip(max=HUGE_GAIN))
        if mean == 0:  # Every success was a tie.
            mean = 1.0
        self.memory.record(0.5, (self.memory.CR[self.memory.position] + mean) / 2)

    def next_size(self) -> int:
        # The size falls linearly, as in L-SHADE, but is rounded down.
        planned = self.pop_size + (self.min_size - self.pop_size) * self.share_spent
        return min(int(planned), len(self.population))
