"""SHADE with iterative local search.

Equation and section numbers are those of Molina, LaTorre and Herrera (2018).
"""

import math
from functools import partial
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from pymoo_bn.algorithms.core.archive import ParentArchive
from pymoo_bn.algorithms.core.history import SuccessHistory
from pymoo_bn.algorithms.core.local import CoordinateSearch, follow_gradient
from pymoo_bn.algorithms.core.population import ArrayPopulation
from pymoo_bn.algorithms.core.tunable import Tunable, real
from pymoo_bn.algorithms.shade import SHADE
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.checks import one_of

LOCAL_SEARCHES = {"both": ("mts", "lbfgs"), "mts": ("mts",), "lbfgs": ("lbfgs",)}
# Table I: the search restarts after three rounds in a row that each gain less than 5%.
LEAST_GAIN = 0.05
PATIENCE = 3
# Section II-C: a restart moves one individual by up to this share of each variable's bounds.
RESTART_NOISE = 0.1


class SHADEILS(SHADE):
    """Rounds of SHADE, each followed by a local search from the best individual.

    SHADE-ILS [1]_ is meant for problems with many variables, and needs finite bounds. After three
    rounds in a row that each improve the cost by less than 5%, it restarts and sets the best
    point aside. The local searches call the evaluator directly, so ``ask`` does not show their
    points.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals, at least 4. None means 100, cut to a 20th of the budget and to
        2²⁴ genes in all, but at least 20.
    memory_size : int, default=100
        The number H of remembered (F, CR) pairs.
    archive_rate : float, default=1.0
        The capacity of the archive, as a multiple of the population's size. 0 means no archive.
    local_search : {"both", "mts", "lbfgs"}, default="both"
        ``"mts"`` is the coordinate search MTS-LS1 [2]_. ``"lbfgs"`` is L-BFGS, with the problem's
        gradient if it has one and with finite differences otherwise. ``"both"`` tries each once,
        and then takes the one that improved the cost more when last used.
    phase_share : float, default=0.008333333333333333
        The share of the budget, in (0, 1], for each half of a round. The default is the authors'
        25,000 evaluations in 3,000,000.
    **options : dict
        Any of pymoo's ``sampling``, ``repair``, ``termination``, ``seed``, ``verbose``,
        ``callback``, ``save_history``, ``output``, ``display``, ``evaluator``, ``archive`` and
        ``return_least_infeasible``. The first three default to the problem's suggestions, if it
        makes any. An array or a ``Population`` as ``sampling`` overrides ``pop_size``.

    Attributes
    ----------
    n_restarts : int
        The number of restarts so far.
    last_gains : dict of str to float
        The relative improvement that each local search made when last used. It is inf for one
        that has not run since the last restart.

    Raises
    ------
    BNError
        If a setting is unknown or out of range, or a run starts on a problem without finite bounds.

    References
    ----------
    .. [1] D. Molina, A. LaTorre and F. Herrera, "SHADE with Iterative Local Search for Large-Scale
       Global Optimization", IEEE Congress on Evolutionary Computation, 2018.
    .. [2] L.-Y. Tseng and C. Chen, "Multiple Trajectory Search for Large Scale Global
       Optimization", IEEE Congress on Evolutionary Computation, 2008.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import SHADEILS
    >>> algorithm = SHADEILS(local_search="mts")
    >>> bool(minimize(get_problem("sphere"), algorithm, ("n_eval", 5000), seed=1).F[0] < 1e-8)
    True
    """

    local_search: Any = Tunable(partial(one_of, choices=LOCAL_SEARCHES))
    phase_share = real(0, 1, tuned=(0.002, 0.1), above=True)

    def __init__(
        self,
        pop_size: int | None = None,
        memory_size: int = 100,
        archive_rate: float = 1.0,
        *,
        local_search: str = "both",
        phase_share: float = 25_000 / 3_000_000,
        **options: Any,
    ) -> None:
        super().__init__(pop_size, memory_size, archive_rate, **options)
        self.local_search = local_search
        self.phase_share = phase_share
        self.n_restarts = 0

    def _setup(self, problem: Problem, **options: Any) -> None:
        super()._setup(problem, **options)
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Reset the local searches and the count of stalled rounds."""
        self._coordinates = CoordinateSearch(self.spans)
        self.last_gains = dict.fromkeys(LOCAL_SEARCHES[self.local_search], math.inf)
        self._round_start = self.evaluator.n_eval
        self._round_cost = math.inf
        self._n_stalls = 0

    def _propose(self, most: float) -> Floats:
        # A restart takes the place of a generation, if the budget allows a whole population.
        self._is_restart = self._n_stalls >= PATIENCE and most >= len(self.population)
        if not self._is_restart:
            return super()._propose(most)
        rng = self.random_state
        X = self.population.X
        # Section II-C: a restart moves a random individual by up to 0.1 (b − a) in each variable,
        # for bounds a and b, and draws the rest of the population anew.
        noise = RESTART_NOISE * (self.box[1] - self.box[0]) * rng.uniform(-1, 1, X.shape[1])
        moved = self._made_valid(X[[rng.integers(len(X))]] + noise)
        if isinstance(self.sampling, np.ndarray):  # After given points, new ones are uniform.
            others = self.sample(len(X) - 1)
        else:  # A sampling's first point may be a special one, which the run has had already.
            others = self.sample(len(X))[1 - len(X) :]
        return np.vstack([moved, others])

    def _select(self, trials: ArrayPopulation) -> None:
        if self._is_restart:
            self.set_aside = self.best()
            self.population = trials.take(np.arange(len(trials)))
            self.memory = SuccessHistory(len(self.memory.F))
            self.parent_archive = ParentArchive(trials.X.shape[1])
            self.n_restarts += 1
            self._start_afresh()
            return
        super()._select(trials)

    def search_locally(self) -> None:
        # Algorithm 1 alternates a phase of SHADE with a phase of local search.
        if self.evaluator.n_eval - self._round_start < self.phase_share * self.planned_budget:
            return
        # Section II-B: the search with the largest improvement in its last use goes next.
        method = max(self.last_gains, key=self.last_gains.__getitem__)
        individual = self.population.ranking()[0]
        allowance = self.allowance(self.phase_share)
        before = float(self.population.cost[individual])
        if method == "mts":
            self._coordinates(self, individual, allowance)
        else:
            follow_gradient(self, individual, allowance)
        after = float(self.population.cost[individual])
        self.last_gains[method] = _relative_gain(before, after)
        # The round stalls if both its phases together gained too little.
        has_gained = _relative_gain(self._round_cost, after) >= LEAST_GAIN
        self._n_stalls = 0 if has_gained else self._n_stalls + 1
        self._round_start = self.evaluator.n_eval
        self._round_cost = after


def _relative_gain(before: float, after: float) -> float:
    """Compute Eq. (1): (before − after) / |before|. A change from 0 or inf counts as 1."""
    if before == after:
        return 0.0
    return (before - after) / abs(before) if 0 < abs(before) < math.inf else 1.0
