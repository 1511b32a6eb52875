"""jSO's changes to L-SHADE.

Equation and line numbers are those of Brest, Maučec and Bošković (2017).
"""

import math
from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.operators import lehmer_mean, round_half_up
from pymoo_bn.algorithms.lshade import LSHADE
from pymoo_bn.support.arrays import Floats, Ints

LAST_CELL = 0.9
"""The fixed value of M_F and M_CR in the memory's last cell."""


class JSO(LSHADE):
    """L-SHADE with schedules for F, CR and the greediness of the mutation.

    Early in the run, jSO [1]_ keeps CR high, caps F and weakens the pull towards the best
    individuals. Later it lifts those limits and strengthens the pull.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals at the start, at least 4. None means 25 √D ln D for D variables,
        cut to a 300th of the budget and to 2²⁴ genes in all, but at least 20.
    p : float, default=0.25
        The share of the population, in (0, 1], that counts as best at the start. It falls
        linearly to half of that over the run.
    memory_size : int, default=5
        The number H of remembered (F, CR) pairs. The last pair is fixed at (0.9, 0.9).
    archive_rate : float, default=1.0
        The capacity of the archive, as a multiple of the population's size. 0 means no archive.
    revive_terminal : bool, default=False
        Whether a terminal memory cell can recover, as in the authors' code, where it is −1 and is
        averaged like any other. By default it stays terminal, as their text says.
    **options : dict
        Any of pymoo's ``sampling``, ``repair``, ``termination``, ``seed``, ``verbose``,
        ``callback``, ``save_history``, ``output``, ``display``, ``evaluator``, ``archive`` and
        ``return_least_infeasible``. The first three default to the problem's suggestions, if it
        makes any. An array or a ``Population`` as ``sampling`` overrides ``pop_size``.

    Attributes
    ----------
    memory : SuccessHistory
        The arrays ``memory.F`` and ``memory.CR``, of shape (memory_size,), are M_F and M_CR.

    Raises
    ------
    BNError
        If a setting is unknown or out of range.

    References
    ----------
    .. [1] J. Brest, M. S. Maučec and B. Bošković, "Single Objective Real-Parameter Optimization:
       Algorithm jSO", IEEE Congress on Evolutionary Computation, 1311–1318, 2017.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import JSO
    >>> bool(minimize(get_problem("rosenbrock", n_var=4), JSO(), seed=1).F[0] < 1e-8)
    True
    """

    # M_F starts at 0.3 (Section IV-B), and M_CR at 0.8 (Algorithm 1, line 4).
    first_memory = (0.3, 0.8)

    def __init__(
        self,
        pop_size: int | None = None,
        p: float = 0.25,
        memory_size: int = 5,
        archive_rate: float = 1.0,
        *,
        revive_terminal: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            pop_size, p, memory_size, archive_rate, revive_terminal=revive_terminal, **options
        )

    def default_size(self, n_var: int, budget: float) -> float:
        # N_init = 25 √D ln D is from Section IV-B. The cap is ours, as in LSHADE.
        return min(round_half_up(25 * math.sqrt(n_var) * math.log(n_var)), budget / 300)

    def draw_controls(self, n: int) -> tuple[Floats, Floats]:
        # Algorithm 1, lines 10 to 13: the last cell is fixed at M_F = M_CR = 0.9.
        self.memory.F[-1] = self.memory.CR[-1] = LAST_CELL
        F, CR = super().draw_controls(n)
        t = self.share_spent
        # Lines 19 to 23: CR ≥ 0.7 in the first quarter of the run, and CR ≥ 0.6 in the second.
        if t < 0.25:
            least_CR = 0.7
        elif t < 0.5:
            least_CR = 0.6
        else:
            least_CR = 0.0
        # Lines 24 to 27: F ≤ 0.7 in the first 60% of the run.
        largest_F = 0.7 if t < 0.6 else 1.0
        return np.minimum(F, largest_F), np.maximum(CR, least_CR)

    def count_best(self, n: int) -> Ints:
        # Section IV-B: p falls linearly from p_max to p_min = p_max / 2.
        p = self.p * (1 - self.share_spent / 2)
        return np.array([max(2, round_half_up(p * len(self.population)))])

    def choose_donors(self, n: int) -> Ints:
        # In the first half of the run, an individual cannot be its own x_pbest.
        self.may_lead_itself = self.share_spent >= 0.5
        return super().choose_donors(n)

    def weigh_differences(self, F: Floats) -> tuple[Floats, Floats]:
        t = self.share_spent
        # Eq. (3), DE/current-to-pBest-w/1: v = x_i + F_w (x_pbest − x_i) + F (x_r1 − x_r2).
        # Eq. (4): F_w is 0.7 F in the first fifth of the run, 0.8 F in the second, and then 1.2 F.
        if t < 0.2:
            weight = 0.7
        elif t < 0.4:
            weight = 0.8
        else:
            weight = 1.2
        return weight * F, F

    def adapt(self, F: Floats, CR: Floats, weights: Floats) -> None:
        memory = self.memory
        k = memory.position
        # The memory update averages the weighted Lehmer mean with the cell's old value:
        # M[k] = (mean_WL(S) + M[k]) / 2.
        memory.record(
            (lehmer_mean(F, weights) + memory.F[k]) / 2,
            (self._mean_rate(CR, weights) + memory.CR[k]) / 2,
        )
