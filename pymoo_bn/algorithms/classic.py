"""Differential evolution with fixed F and CR.

Equation numbers are those of Storn and Price (1997).
"""

from functools import partial
from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.compiled.rule import FIXED, Rule
from pymoo_bn.algorithms.core.de import DifferentialEvolution
from pymoo_bn.algorithms.core.tunable import Tunable, real
from pymoo_bn.support.arrays import Ints
from pymoo_bn.support.checks import one_of

VARIANTS = [
    f"DE/{base}/{n_differences}/{crossover}"
    for base in ("rand", "best")
    for n_differences in (1, 2)
    for crossover in ("bin", "exp")
]


class ClassicDE(DifferentialEvolution):
    """Differential evolution with fixed F and CR.

    Each parent is crossed with a mutant, which is a base individual plus F times one or two
    differences between random individuals [1]_. The resulting trial replaces the parent only if
    it is strictly better.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals: at least 4, or 5 for DE/best/2 and 6 for DE/rand/2. None means
        200, cut to a 20th of the budget and to 2²⁴ genes in all, but at least 20.
    F : float, default=0.5
        The factor, in (0, 2], that scales the differences.
    CR : float, default=0.7
        The crossover rate, in [0, 1]. In binomial crossover it is the probability that a gene
        comes from the mutant. In exponential crossover it is the probability that the run of the
        mutant's genes goes on.
    variant : str, default="DE/rand/1/bin"
        Any of ``DE/{rand,best}/{1,2}/{bin,exp}``, which names the base individual, the number of
        differences and the crossover.
    invert_CR : bool, default=False
        Whether the crossover uses 1 − CR, as the R package dplbnDE does.
    **options : dict
        Any of pymoo's ``sampling``, ``repair``, ``termination``, ``seed``, ``verbose``,
        ``callback``, ``save_history``, ``output``, ``display``, ``evaluator``, ``archive`` and
        ``return_least_infeasible``. The first three default to the problem's suggestions, if it
        makes any. An array or a ``Population`` as ``sampling`` overrides ``pop_size``.

    Raises
    ------
    BNError
        If a setting is unknown or out of range.

    References
    ----------
    .. [1] R. Storn and K. Price, "Differential Evolution – A Simple and Efficient Heuristic for
       Global Optimization over Continuous Spaces", Journal of Global Optimization 11, 341–359,
       1997.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import ClassicDE
    >>> algorithm = ClassicDE(pop_size=50, F=0.5, CR=0.9, variant="DE/rand/1/exp")
    >>> bool(minimize(get_problem("sphere"), algorithm, seed=1).F[0] < 1e-8)
    True
    """

    ties_replace = False  # Selection is greedy (Section 2): u replaces x_i only if f(u) < f(x_i).
    F = real(0, 2, tuned=(0.1, 1.0), above=True)
    CR = real(0, 1, tuned=(0.0, 1.0))
    variant: Any = Tunable(partial(one_of, choices=VARIANTS))

    def __init__(
        self,
        pop_size: int | None = None,
        F: float = 0.5,
        CR: float = 0.7,
        variant: str = "DE/rand/1/bin",
        *,
        invert_CR: bool = False,
        **options: Any,
    ) -> None:
        self.variant = variant
        super().__init__(pop_size, **options)
        self.F, self.CR = F, CR
        self._invert_CR_if(invert_CR)

    @property
    def min_size(self) -> int:  # type: ignore[override]
        """The smallest population that has enough distinct donors."""
        return max(4, self._count_others() + 1)

    @property
    def is_exponential(self) -> bool:  # type: ignore[override]
        """Whether the crossover is exponential. Binomial crossover is Eq. (4)."""
        return self.variant.endswith("exp")

    def default_size(self, n_var: int, budget: float) -> float:
        return min(200, budget / 20)

    def draw_controls(self, n: int) -> tuple[float, float]:
        return self.F, self.CR

    def choose_donors(self, n: int) -> Ints:
        # DE/rand/1 is Eq. (2): v = x_r1 + F (x_r2 − x_r3).
        # DE/best/2 is Eq. (5): v = x_best + F (x_r1 + x_r2 − x_r3 − x_r4).
        others = self.draw_others(n, self._count_others())
        if "best" in self.variant:
            return np.column_stack([np.full(n, self.population.ranking()[0]), others])
        return others

    def _rule(self) -> Rule | None:
        if self.variant != "DE/rand/1/bin":
            return None
        F = np.array([self.F], dtype=float)
        CR = np.array([self.CR], dtype=float)
        return Rule(FIXED, F, CR, bool(self.ties_replace), bool(self.invert_CR))

    def _count_others(self) -> int:
        """Count the random donors: two for each difference, and the base unless it is the best."""
        _, base, n_differences, _ = self.variant.split("/")
        n_others = 2 * int(n_differences)
        return n_others + 1 if base == "rand" else n_others
