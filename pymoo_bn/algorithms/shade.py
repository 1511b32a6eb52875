"""SHADE's rule for adapting F and CR.

Equation numbers are those of Tanabe and Fukunaga (2013).
"""

from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.adaptive import RememberingDE
from pymoo_bn.algorithms.core.operators import lehmer_mean
from pymoo_bn.support.arrays import Floats, Ints

LARGEST_P = 0.2
"""The largest share of the population that a trial may count as best."""


class SHADE(RememberingDE):
    """Success-history based adaptive differential evolution, with a population of fixed size.

    SHADE [1]_ replaces JADE's one pair of means by a memory of H pairs, each from the successful
    trials of one generation. Every trial draws its F and CR around a random pair, and draws its
    own share p of the population that counts as best.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals, at least 4. None means 100, cut to a 20th of the budget and to
        2²⁴ genes in all, but at least 20.
    memory_size : int, default=100
        The number H of remembered (F, CR) pairs.
    archive_rate : float, default=1.0
        The capacity of the archive, as a multiple of the population's size. 0 means no archive.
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
    .. [1] R. Tanabe and A. Fukunaga, "Success-History Based Parameter Adaptation for Differential
       Evolution", IEEE Congress on Evolutionary Computation, 71–78, 2013.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import SHADE
    >>> bool(minimize(get_problem("sphere"), SHADE(), ("n_eval", 20_000), seed=1).F[0] < 1e-8)
    True
    """

    def __init__(
        self,
        pop_size: int | None = None,
        memory_size: int = 100,
        archive_rate: float = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, memory_size, archive_rate, **options)

    def count_best(self, n: int) -> Ints:
        """Draw round(p_i N) for each trial, where p_i = rand[2/N, 0.2] by Eq. (20)."""
        most = max(LARGEST_P * len(self.population), 2)
        # Adding a half and cutting off the fraction rounds to the nearest whole number.
        return self.random_state.uniform(2.5, most + 0.5, n).astype(np.int64)

    def adapt(self, F: Floats, CR: Floats, weights: Floats) -> None:
        # Eqs. (18) and (19): M_F[k] = Σ w F² / Σ w F, the weighted Lehmer mean.
        # Eqs. (17) and (13): M_CR[k] = Σ w CR / Σ w, the weighted arithmetic mean.
        self.memory.record(lehmer_mean(F, weights), float((weights * CR).sum() / weights.sum()))
