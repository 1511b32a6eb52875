"""The mutation and the archive that JADE and its descendants share."""

import math
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from pymoo_bn.algorithms.core.compiled.rule import Rule
from pymoo_bn.algorithms.core.de import DifferentialEvolution
from pymoo_bn.algorithms.core.donors import pbest_donors
from pymoo_bn.algorithms.core.history import SuccessHistory
from pymoo_bn.algorithms.core.operators import round_half_up
from pymoo_bn.algorithms.core.tunable import real, whole
from pymoo_bn.support.arrays import Floats, Ints


def share_of_best() -> Any:
    """Declare the setting p: the share of the population from which x_pbest is drawn."""
    return real(0, 1, tuned=(0.02, 0.5), above=True)


class _LatestControl:
    """An attribute that reads one of the two arrays in ``controls``.

    Unlike a property, it lets a subclass keep something of its own under the same name.
    """

    def __init__(self, place: int) -> None:
        self._place = place

    def __get__(self, algorithm: Any, owner: type) -> Any:
        return self if algorithm is None else algorithm.controls[self._place]


class AdaptiveDE(DifferentialEvolution):
    """DE/current-to-pbest/1/bin with an archive: the base class for a new way to adapt F and CR.

    The mutant is v = x_i + F (x_pbest − x_i) + F (x_r1 − x_r2), which is Eq. (7) of JADE. A
    subclass overrides ``draw_controls`` and ``adapt``, and may override any other hook.

    Parameters
    ----------
    pop_size : int or None, default=None
        The number of individuals at the start. None asks ``default_size``.
    **options : dict
        Those of ``EvolutionaryAlgorithm``.

    Attributes
    ----------
    p : float
        The share of the population that counts as best, 0.1 unless a subclass sets it.
    archive_rate : float
        The capacity of ``parent_archive`` as a multiple of the population's size, 1 by default.
    parent_archive : object
        Its ``X`` holds parents that their trials have beaten, from which x_r2 may come.
    F, CR : ndarray of shape (n,)
        The controls of the latest trials, unless a subclass uses these names itself.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import AdaptiveDE
    >>> class Imitating(AdaptiveDE):
    ...     best_F = 0.5
    ...
    ...     def draw_controls(self, n):
    ...         return self.random_state.normal(self.best_F, 0.1, n).clip(0.4, 1), 0.9
    ...
    ...     def adapt(self, F, CR, weights):
    ...         self.best_F = F[weights.argmax()]
    >>> bool(minimize(get_problem("sphere"), Imitating(), ("n_eval", 20_000), seed=1).F[0] < 1e-8)
    True
    """

    p = 0.1
    archive_rate = 1.0
    may_lead_itself = True
    """Whether an individual can be its own x_pbest."""
    F: Any = _LatestControl(0)
    CR: Any = _LatestControl(1)

    def count_best(self, n: int) -> Any:
        """Count the best individuals, from which x_pbest is drawn. This is a hook.

        Parameters
        ----------
        n : int
            The number of trials.

        Returns
        -------
        int or ndarray of int of shape (n,)
            One count for all trials, or one for each. By default it is p N, and at least 2.

        Examples
        --------
        >>> from pymoo_bn import JADE
        >>> class Narrowing(JADE):
        ...     def count_best(self, n):
        ...         return 2 + int(len(self.population) * (1 - self.share_spent) / 2)
        """
        return np.array([max(2, round_half_up(self.p * len(self.population)))])

    def choose_donors(self, n: int) -> Ints:
        n_best = np.array(self.count_best(n), dtype=np.int64, ndmin=1)
        return pbest_donors(
            self.random_state.random((n, 3)),
            self.population.ranking(),
            n_best,
            len(self.parent_archive),
            not self.may_lead_itself,
        )

    def _pbest_rule(self, adaptation: int, F: Floats, CR: Floats, **others: Any) -> Rule:
        """Make a ``Rule`` of this class's settings, and of the ``others`` that a subclass adds."""
        return Rule(
            adaptation,
            F,
            CR,
            ties_replace=bool(self.ties_replace),
            invert_CR=bool(self.invert_CR),
            p=float(self.p),
            archive_rate=float(self.archive_rate),
            avoid_self=not self.may_lead_itself,
            **others,
        )

    def _archive_parents(self, rows: Ints) -> None:
        capacity = round_half_up(self.archive_rate * self._coming_size)
        self.parent_archive.update(self.population.X, rows, capacity, self.random_state)


class RememberingDE(AdaptiveDE):
    """What the SHADE family shares: F and CR are drawn around the cells of a ``memory``."""

    memory_size = whole(1, tuned=(1, 100))
    archive_rate = real(0, math.inf, tuned=(0.0, 3.0))
    first_memory = (0.5, 0.5)
    """The values at which M_F and M_CR start."""

    def __init__(
        self, pop_size: int | None, memory_size: int, archive_rate: float, **options: Any
    ) -> None:
        super().__init__(pop_size, **options)
        self.memory_size = memory_size
        self.archive_rate = archive_rate
        self.memory = SuccessHistory(self.memory_size, *self.first_memory)
        self._built_size = self.memory_size

    def _setup(self, problem: Problem, **options: Any) -> None:
        super()._setup(problem, **options)
        # A tuner may have changed the size after the memory was built.
        if self.memory_size != self._built_size:
            self.memory = SuccessHistory(self.memory_size, *self.first_memory)

    def draw_controls(self, n: int) -> tuple[Floats, Floats]:
        # SHADE's Eq. (16) and L-SHADE's Eq. (2): F_i = randc(M_F[r_i], 0.1).
        # Their Eqs. (15) and (1): CR_i = randn(M_CR[r_i], 0.1), or 0 if that cell is ⊥.
        return self.memory.draw(self.random_state, n)
