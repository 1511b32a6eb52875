"""L-SHADE's rules for adapting F, CR and the population's size.

Equation numbers are those of Tanabe and Fukunaga (2014).
"""

from typing import Any

from pymoo_bn.algorithms.core.adaptive import RememberingDE, share_of_best
from pymoo_bn.algorithms.core.compiled.rule import HISTORY, Rule
from pymoo_bn.algorithms.core.history import REVIVABLE, TERMINAL, SuccessHistory
from pymoo_bn.algorithms.core.operators import lehmer_mean, round_half_up
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.checks import true_or_false


class LSHADE(RememberingDE):
    """SHADE with linear population size reduction.

    L-SHADE [1]_ adapts F and CR from a memory of successful values, and drops its worst
    individuals as the budget is spent, until 4 are left. The schedule follows whichever limit of
    the termination is nearest: evaluations, generations or time.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals at the start, at least 4. None means 18 per variable, cut to a
        300th of the budget and to 2²⁴ genes in all, but at least 20.
    p : float, default=0.11
        The share of the population, in (0, 1], that counts as best when x_pbest is drawn.
    memory_size : int, default=6
        The number H of remembered (F, CR) pairs.
    archive_rate : float, default=2.6
        The capacity of the archive, as a multiple of the population's size. 0 means no archive.
    revive_terminal : bool, default=False
        Whether a terminal memory cell is overwritten in its turn, as in the authors' code. By
        default it stays terminal, as their text says.
    invert_CR : bool, default=False
        Whether the crossover uses 1 − CR while the memory learns CR, as the R package dplbnDE does.
    **options : dict
        Any of pymoo's ``sampling``, ``repair``, ``termination``, ``seed``, ``verbose``,
        ``callback``, ``save_history``, ``output``, ``display``, ``evaluator``, ``archive`` and
        ``return_least_infeasible``. The first three default to the problem's suggestions, if it
        makes any. An array or a ``Population`` as ``sampling`` overrides ``pop_size``.

    Attributes
    ----------
    memory : SuccessHistory
        The arrays ``memory.F`` and ``memory.CR``, of shape (memory_size,), are M_F and M_CR.
        An M_CR of −inf is the terminal value ⊥, which gives CR = 0 for the rest of the run.

    Raises
    ------
    BNError
        If a setting is unknown or out of range.

    References
    ----------
    .. [1] R. Tanabe and A. S. Fukunaga, "Improving the Search Performance of SHADE Using Linear
       Population Size Reduction", IEEE Congress on Evolutionary Computation, 1658–1665, 2014.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import LSHADE
    >>> result = minimize(get_problem("rastrigin", n_var=5), LSHADE(), seed=1)
    >>> bool(result.F[0] < 1e-8), len(result.pop)
    (True, 4)
    """

    p = share_of_best()
    revive_terminal = False

    def __init__(
        self,
        pop_size: int | None = None,
        p: float = 0.11,
        memory_size: int = 6,
        archive_rate: float = 2.6,
        *,
        revive_terminal: bool = False,
        invert_CR: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, memory_size, archive_rate, **options)
        self.revive_terminal = true_or_false("revive_terminal", revive_terminal)
        self.p = p
        self._invert_CR_if(invert_CR)

    def default_size(self, n_var: int, budget: float) -> float:
        # N_init = 18 D is from Table II. The cap is ours, and leaves a small budget enough
        # generations.
        return min(18 * n_var, budget / 300)

    def adapt(self, F: Floats, CR: Floats, weights: Floats) -> None:
        # Algorithm 1: both memories take the weighted Lehmer mean of Eqs. (7) to (9), but M_CR[k]
        # becomes ⊥ if every successful CR is 0.
        self.memory.record(lehmer_mean(F, weights), self._mean_rate(CR, weights))

    def _mean_rate(self, CR: Floats, weights: Floats) -> float:
        """Return the weighted Lehmer mean of the successful CR, or ⊥ if all of them are 0."""
        mean = lehmer_mean(CR, weights)
        return self._terminal_CR() if mean == 0 else mean

    def _terminal_CR(self) -> float:
        return REVIVABLE if self.revive_terminal else TERMINAL

    def next_size(self) -> int:
        # Eq. (10): N = round(N_init + (N_min − N_init) NFE / MAX_NFE).
        planned = self.pop_size + (self.min_size - self.pop_size) * self.share_spent
        return min(round_half_up(planned), len(self.population))

    def _rule(self) -> Rule | None:
        if type(self.memory) is not SuccessHistory:
            return None
        return self._pbest_rule(
            HISTORY,
            self.memory.F,
            self.memory.CR,
            cell=int(self.memory.position),
            terminal_CR=self._terminal_CR(),
            first_size=int(self.pop_size),
            last_size=int(self.min_size),
        )

    def _adopt_rule(self, rule: Rule) -> None:
        self.memory.position = rule.cell
