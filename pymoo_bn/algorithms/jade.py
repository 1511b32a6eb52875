"""JADE's rule for adapting F and CR.

Equation numbers are those of Zhang and Sanderson (2009). The loop of their Table I, with the
mutation of Eqs. (6) and (7), is ``AdaptiveDE``.
"""

from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.adaptive import AdaptiveDE, share_of_best
from pymoo_bn.algorithms.core.compiled.rule import MEANS, Rule
from pymoo_bn.algorithms.core.operators import draw_controls, lehmer_mean
from pymoo_bn.algorithms.core.tunable import real
from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats


class JADE(AdaptiveDE):
    """Adaptive differential evolution with an optional archive.

    JADE [1]_ mutates by DE/current-to-pbest/1. Each trial draws its own F and CR around μ_F and
    μ_CR, which move towards the values of the trials that improved on their parents.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals, at least 4. None means 100, cut to a 20th of the budget and to
        2²⁴ genes in all, but at least 20.
    c : float, default=0.1
        The rate, in [0, 1], at which μ_F and μ_CR adapt.
    p : float, default=0.05
        The share of the population, in (0, 1], that counts as best when x_pbest is drawn.
    archive : bool, default=True
        Whether up to ``pop_size`` replaced parents are kept to serve in the mutation. A pymoo
        ``Archive`` goes to ``minimize`` instead.
    invert_CR : bool, default=False
        Whether the crossover uses 1 − CR while μ_CR learns CR, as the R package dplbnDE does.
    **options : dict
        Any of pymoo's ``sampling``, ``repair``, ``termination``, ``seed``, ``verbose``,
        ``callback``, ``save_history``, ``output``, ``display``, ``evaluator`` and
        ``return_least_infeasible``. The first three default to the problem's suggestions, if it
        makes any. An array or a ``Population`` as ``sampling`` overrides ``pop_size``.

    Attributes
    ----------
    mean_F, mean_CR : float
        The current μ_F and μ_CR. Both start at 0.5.

    Raises
    ------
    BNError
        If a setting is unknown or out of range.

    References
    ----------
    .. [1] J. Zhang and A. C. Sanderson, "JADE: Adaptive Differential Evolution with Optional
       External Archive", IEEE Transactions on Evolutionary Computation 13(5), 945–958, 2009.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import JADE
    >>> result = minimize(get_problem("sphere"), JADE(), ("n_eval", 20_000), seed=1)
    >>> bool(result.F[0] < 1e-8)
    True
    """

    # Eq. (5): a trial replaces its parent only if f(u) < f(x).
    ties_replace = False
    c = real(0, 1, tuned=(0.01, 0.5))
    p = share_of_best()

    def __init__(
        self,
        pop_size: int | None = None,
        c: float = 0.1,
        p: float = 0.05,
        archive: bool = True,
        *,
        invert_CR: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, **options)
        if not isinstance(archive, bool | np.bool_):
            raise SettingError(
                f"archive must be True or False, not {archive!r}. A pymoo Archive goes to minimize."
            )
        self.c = c
        self.p = p
        self._invert_CR_if(invert_CR)
        # The mutation is Eq. (7) with an archive, and Eq. (6) without one.
        self.archive_rate = 1.0 if archive else 0.0
        self.mean_F = self.mean_CR = 0.5

    def draw_controls(self, n: int) -> tuple[Floats, Floats]:
        # Eq. (10): F_i = randc(μ_F, 0.1). Eq. (8): CR_i = randn(μ_CR, 0.1).
        return draw_controls(
            self.random_state, np.array([self.mean_F]), np.array([self.mean_CR]), n
        )

    def adapt(self, F: Floats, CR: Floats, weights: Floats) -> None:
        # Eq. (9): μ_CR = (1 − c) μ_CR + c mean_A(S_CR), with the arithmetic mean.
        self.mean_CR = (1 - self.c) * self.mean_CR + self.c * float(CR.sum()) / len(CR)
        # Eq. (11): μ_F = (1 − c) μ_F + c mean_L(S_F), with Eq. (12): mean_L = Σ F² / Σ F.
        self.mean_F = (1 - self.c) * self.mean_F + self.c * lehmer_mean(F, np.ones(len(F)))

    def _rule(self) -> Rule | None:
        F = np.array([self.mean_F], dtype=float)
        CR = np.array([self.mean_CR], dtype=float)
        return self._pbest_rule(MEANS, F, CR, c=float(self.c))

    def _adopt_rule(self, rule: Rule) -> None:
        self.mean_F, self.mean_CR = rule.F.item(), rule.CR.item()
