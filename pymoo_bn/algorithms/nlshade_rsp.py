"""NL-SHADE-RSP, written with the public hooks alone."""

import math
from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.adaptive import AdaptiveDE
from pymoo_bn.algorithms.core.bounds import redrawn_inside
from pymoo_bn.algorithms.core.donors import draw_unlike
from pymoo_bn.algorithms.core.history import SuccessHistory
from pymoo_bn.algorithms.core.operators import lehmer_mean, round_half_up
from pymoo_bn.algorithms.core.population import HUGE_GAIN, ArrayPopulation
from pymoo_bn.algorithms.core.tunable import Tunable, real
from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.checks import whole_number

# M_F and M_CR start at this value.
FIRST_MEMORY = 0.2
# A geometric draw needs a chance above 0 that the run of genes stops, even where CR is 1.
_LEAST_STOP_CHANCE = 1e-12


class NLSHADERSP(AdaptiveDE):
    """SHADE with a non-linear reduction, rank-based donors and an adaptive use of the archive.

    NL-SHADE-RSP [1]_ won the CEC 2021 competition. It gives the better individuals the smaller CR,
    and tosses a coin in each generation between exponential crossover and a binomial one, whose
    rate is 0 for half of the run and then rises to 1.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals at the start, at least 4. None means 30 per variable, cut to a
        300th of the budget and to 2²⁴ genes in all, but at least 20.
    memory_size : int or None, default=None
        The number H of remembered (F, CR) pairs. None means two for every three individuals at the
        start, which is the authors' 20 per variable.
    archive_rate : float, default=2.1
        The capacity of the archive, as a multiple of the population's size.
    **options : dict
        Those of ``EvolutionaryAlgorithm``, such as ``sampling``, ``repair`` and ``seed``.

    Attributes
    ----------
    memory : SuccessHistory
        M_F and M_CR, once the run has started.
    archive_share : float
        The probability p_A that x_r2 comes from the archive.

    Raises
    ------
    BNError
        If a setting is unknown or out of range, or a run starts on a problem without finite bounds.

    References
    ----------
    .. [1] V. Stanovov, S. Akhmedova and E. Semenkin, "NL-SHADE-RSP Algorithm with Adaptive Archive
       and Selective Pressure for CEC 2021 Numerical Optimization", IEEE Congress on Evolutionary
       Computation, 809–816, 2021.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import NLSHADERSP
    >>> result = minimize(get_problem("sphere", n_var=3), NLSHADERSP(), ("n_eval", 8000), seed=1)
    >>> bool(result.F[0] < 1e-8)
    True
    """

    memory_size: Any = Tunable(lambda name, n: n if n is None else whole_number(name, n, 1))
    archive_rate = real(0, math.inf, tuned=(0.0, 3.0))

    def __init__(
        self,
        pop_size: int | None = None,
        memory_size: int | None = None,
        archive_rate: float = 2.1,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, **options)
        self.memory_size = memory_size
        self.archive_rate = archive_rate

    def default_size(self, n_var: int, budget: float) -> float:
        return min(30 * n_var, budget / 300)

    def start(self) -> None:
        size = self.memory_size or 2 * self.pop_size // 3
        self.memory = SuccessHistory(size, FIRST_MEMORY, FIRST_MEMORY)
        self.archive_share = 0.5

    def draw_controls(self, n: int) -> tuple[Floats, Floats]:
        F, CR = self.memory.draw(self.random_state, len(self.population))
        # The better an individual is, the smaller its CR.
        CR[self.population.ranking()] = np.sort(CR)
        return F[:n], CR[:n]

    def count_best(self, n: int) -> int:
        # p rises from 0.2 to 0.4 over the run.
        return max(2, int(len(self.population) * (0.2 + 0.2 * self.share_spent)))

    def choose_donors(self, n: int) -> Ints:
        rng = self.random_state
        ranking = self.population.ranking()
        # v = x_i + F (x_pbest − x_i) + F (x_r1 − x_r2), where only r2 is drawn by rank.
        i = np.arange(n)
        pbest = draw_unlike(rng, ranking[: self.count_best(n)], i)
        r1 = draw_unlike(rng, ranking, i, pbest)
        r2 = draw_unlike(rng, ranking, i, pbest, r1, pressure=1)
        # With probability p_A, x_r2 comes from the archive instead, unless that is empty.
        n_archived = len(self.parent_archive)
        archive_chance = self.archive_share if n_archived else 0.0
        self.uses_archive = rng.random(n) < archive_chance
        archived = len(ranking) + (rng.random(n) * n_archived).astype(int)
        return np.array([i, pbest, i, r1, np.where(self.uses_archive, archived, r2)]).T

    def crossover(self, parents: Floats, mutants: Floats, CR: Floats) -> Floats:
        rng = self.random_state
        n, n_var = mutants.shape
        if rng.random() < 0.5:
            # The binomial crossover's rate is 2 t − 1, which counts as 0 while it is negative.
            return super().crossover(parents, mutants, np.full(n, 2 * self.share_spent - 1))
        # The exponential crossover's run of genes ends at the last, and does not wrap round.
        offsets = np.arange(n_var) - rng.integers(n_var, size=(n, 1))
        lengths = rng.geometric(np.maximum(1 - CR, _LEAST_STOP_CHANCE))[:, None]
        return np.where((offsets >= 0) & (offsets < lengths), mutants, parents)

    def keep_in_bounds(self, trials: Floats) -> Floats:
        return redrawn_inside(self.random_state, trials, self.box[0], self.spans)

    def select(self, trials: ArrayPopulation, gains: Floats) -> Bools:
        # Take the mean gain of two groups of trials: 0 without the archive, and 1 with it.
        groups = np.where(self.uses_archive, 1, 0)
        improvements = np.minimum(np.maximum(gains, 0), HUGE_GAIN)
        sums = np.bincount(groups, improvements, minlength=2)
        counts = np.bincount(groups, minlength=2)
        without_archive, with_archive = (sums / np.maximum(counts, 1)).tolist()
        # p_A is the archive's share of the two means, within [0.1, 0.9].
        if with_archive > 0:
            share = with_archive / (with_archive + without_archive)
            self.archive_share = min(max(share, 0.1), 0.9)
        else:
            self.archive_share = 0.5
        return super().select(trials, gains)

    def adapt(self, F: Floats, CR: Floats, weights: Floats) -> None:
        # No cell becomes terminal: where every successful CR is 0, M_CR is 0.5.
        mean_CR = lehmer_mean(CR, weights)
        self.memory.record(lehmer_mean(F, weights), 0.5 if mean_CR == 0 else mean_CR)

    def next_size(self) -> int:
        # N = round(N_max + (N_min − N_max) t^(1 − t)), where t is the share of the run spent.
        t = self.share_spent
        planned = self.pop_size + (self.min_size - self.pop_size) * t ** (1 - t)
        return min(round_half_up(planned), len(self.population))
