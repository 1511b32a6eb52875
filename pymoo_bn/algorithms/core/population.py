"""Evaluated points as arrays, in place of pymoo's one object per individual."""

from typing import Any

import numpy as np
from pymoo.core.individual import Individual, calc_cv
from pymoo.core.population import Population

from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit
from pymoo_bn.support.migrations import Versioned

_EQUALITY_TOLERANCE = Individual.default_config()["cv_eq"]["eps"]


class ArrayPopulation(Versioned):
    """Evaluated points, with one row for each in every array.

    Points compare by constraint violation first and by cost second. In both, NaN counts as the
    worst value. An algorithm's ``evaluate`` makes one; there is no need to call the constructor.

    Parameters
    ----------
    values : dict of str to ndarray
        ``X``, ``F`` and whatever else the problem returned.
    cost : ndarray of shape (n_points,)
        The objective values, with inf for NaN.
    violation : ndarray of shape (n_points,)
        The total violation of the constraints, which is 0 for a feasible point.
    born : ndarray of int of shape (n_points,), default=None
        The generation that made each point.

    Attributes
    ----------
    X : ndarray of shape (n_points, n_var)
        The points.

    Examples
    --------
    >>> from pymoo.problems import get_problem
    >>> from pymoo_bn import JADE
    >>> algorithm = JADE().setup(get_problem("sphere", n_var=1))
    >>> points = algorithm.evaluate([[1.0], [0.5], [0.75]])
    >>> points.cost.tolist(), points.ranking().tolist(), points.best(1).X.tolist()
    ([0.25, 0.0, 0.0625], [1, 2, 0], [[0.5]])
    """

    def __init__(
        self,
        values: dict[str, np.ndarray],
        cost: Floats,
        violation: Floats,
        born: Ints | None = None,
    ) -> None:
        self.values, self.cost, self.violation = values, cost, violation
        self.born = np.zeros(len(cost), dtype=np.int64) if born is None else born
        self._ranking: Ints | None = None

    @classmethod
    def _from_values(cls, values: dict[str, Any]) -> "ArrayPopulation":
        values = {key: array for key, array in values.items() if array is not None and array.size}
        values["F"] = values["F"].reshape(-1, 1)
        if len(values) == 2:
            return cls._from_costs(values["X"], values["F"].ravel())
        violation = np.zeros(len(values["X"]))
        if "G" in values:
            violation += np.maximum(values["G"], 0).sum(axis=1)
        if "H" in values:
            violation += np.maximum(np.abs(values["H"]) - _EQUALITY_TOLERANCE, 0).sum(axis=1)
        return cls(values, np.fmin(values["F"].ravel(), np.inf), np.fmin(violation, np.inf))

    @classmethod
    def _from_costs(cls, X: Floats, costs: Floats) -> "ArrayPopulation":
        return cls({"X": X, "F": costs[:, None]}, np.fmin(costs, np.inf), np.zeros(len(X)))

    @classmethod
    def _from_population(cls, population: Population) -> "ArrayPopulation":
        if not all(map(has_cost, population)):
            raise SettingError("Every individual needs its F. Evaluate them before tell().")
        values = {
            key: np.array(population.get(key), dtype=float).reshape(len(population), -1)
            for key in "XFGH"
        }
        extras = set.intersection(*(individual.evaluated for individual in population))
        values |= {key: population.get(key) for key in sorted(extras - set(values))}
        points = cls._from_values(values)
        points.born[:] = [individual.get("n_gen") or 0 for individual in population]
        return points

    def _to_population(self, gene_type: Any = None) -> Population:
        X = self.X if gene_type is None else self.X.astype(gene_type)
        population = Population.new(
            **self.values | {"X": X, "n_gen": self.born, "n_iter": self.born}
        )
        for individual in population:
            individual.evaluated.update("FGH", self.values)
        return population

    def _judge(self, config: dict[str, Any]) -> None:
        """Measure the violations by one of pymoo's configurations. Within its ε, they are 0."""
        if {"G", "H"} & self.values.keys():
            found = calc_cv(self.values.get("G"), self.values.get("H"), config)
            self.violation = np.where(found <= config["cv_eps"], 0, np.fmin(found, np.inf))
            self._ranking = None

    @property
    def X(self) -> Floats:
        """The points, one in each row."""
        return self.values["X"]

    def __len__(self) -> int:
        return len(self.cost)

    def ranking(self) -> Ints:
        """Order the points from best to worst.

        Returns
        -------
        ndarray of int of shape (n_points,)
            Their rows. The array is shared, and must not be changed.

        Examples
        --------
        >>> best = lambda population: population.X[population.ranking()[0]]
        """
        if self._ranking is None:
            self._ranking = np.lexsort((self.cost, self.violation))
        return self._ranking

    def take(self, rows: Any) -> "ArrayPopulation":
        """Copy some of the points.

        Parameters
        ----------
        rows : array of int or bool
            Their rows, in any order and with any repeats, or a mask.

        Returns
        -------
        ArrayPopulation
            The copies.

        Examples
        --------
        >>> feasible = lambda population: population.take(population.violation == 0)
        """
        rows = _as_rows(rows)
        values = {key: array[rows] for key, array in self.values.items()}
        return ArrayPopulation(values, self.cost[rows], self.violation[rows], self.born[rows])

    def best(self, size: int) -> "ArrayPopulation":
        """Copy the best points.

        Parameters
        ----------
        size : int
            How many to take.

        Returns
        -------
        ArrayPopulation
            The copies, best first.

        Examples
        --------
        >>> centre_of_elite = lambda population: population.best(5).X.mean(axis=0)
        """
        return self.take(self.ranking()[:size])

    def joined(self, other: "ArrayPopulation") -> "ArrayPopulation":
        """Put two sets of points together.

        Parameters
        ----------
        other : ArrayPopulation
            The points to go after these.

        Returns
        -------
        ArrayPopulation
            Copies of both.

        Examples
        --------
        >>> survivors = lambda parents, trials: parents.joined(trials).best(len(parents))
        """
        shared = [key for key in self.values if key in other.values]
        values = {key: np.concatenate([self.values[key], other.values[key]]) for key in shared}
        pairs = zip(self._essentials()[2:], other._essentials()[2:], strict=True)
        return ArrayPopulation(values, *map(np.concatenate, pairs))

    def gains_over(self, parents: "ArrayPopulation") -> Floats:
        """Measure how much each point improves on the parent in the same row.

        Parameters
        ----------
        parents : ArrayPopulation
            At least as many points as these.

        Returns
        -------
        ndarray of shape (n_points,)
            The fall in violation, or in cost where the violations are equal. It is 0 for a tie,
            negative for a worse point, and never NaN.

        Examples
        --------
        >>> success_rate = lambda trials, parents: (trials.gains_over(parents) > 0).mean()
        """
        if len(parents.cost) < len(self.cost):
            raise SettingError(f"{len(self)} points cannot be paired with {len(parents)} parents.")
        return _gains(self.cost, self.violation, parents.cost, parents.violation)

    def replace(self, rows: Any, other: "ArrayPopulation", sources: Any = None) -> None:
        """Overwrite some points with those of another population.

        Parameters
        ----------
        rows : array of int or bool
            The rows to overwrite, or a mask.
        other : ArrayPopulation
            Where the new points come from.
        sources : array of int, default=None
            Their rows in ``other``. By default they are the same as ``rows``.

        Examples
        --------
        >>> def replace_worst(population, trials):
        ...     population.replace(population.ranking()[-1:], trials, trials.ranking()[:1])
        """
        if not self.values.keys() <= other.values.keys():
            self.values = {key: self.values[key] for key in self.values if key in other.values}
        rows = _as_rows(rows)
        self._copy(other, rows if sources is None else _as_rows(sources), rows)
        self._ranking = None

    def _keep_best(self, size: int) -> None:
        """Keep the ``size`` best. Survivors from the end fill the gaps, so that few rows move."""
        holes, fillers, self._ranking = compaction(self.ranking(), size)
        self._copy(self, fillers, holes)
        self.values = {key: array[:size] for key, array in self.values.items()}
        self.cost, self.violation, self.born = (array[:size] for array in self._essentials()[2:])

    def _copy(self, other: "ArrayPopulation", sources: Ints, places: Ints) -> None:
        _copy_rows(other._essentials(), sources, self._essentials(), places)
        for key, array in self.values.items():
            if key != "X" and key != "F":
                array[places] = other.values[key][sources]

    def _essentials(self) -> tuple[Floats, ...]:
        return self.values["X"], self.values["F"], self.cost, self.violation, self.born


def _as_rows(rows: Any) -> Ints:
    array = np.atleast_1d(rows)
    return array.nonzero()[0] if array.dtype == bool else array.astype(np.int64, copy=False)


def has_cost(individual: Individual) -> bool:
    return individual.F is not None and np.size(individual.F) == 1


@jit
def _gains(cost: Floats, violation: Floats, old_cost: Floats, old_violation: Floats) -> Floats:
    gains = np.zeros(len(cost))
    for i in range(len(cost)):
        if violation[i] != old_violation[i]:
            gains[i] = old_violation[i] - violation[i]
        elif cost[i] != old_cost[i]:
            gains[i] = old_cost[i] - cost[i]
    return gains


@jit
def _copy_rows(
    source: tuple[Floats, ...], sources: Ints, target: tuple[Floats, ...], places: Ints
) -> None:
    """Copy rows ``sources`` to rows ``places``, between two populations' essentials."""
    if len(sources) != len(places) or source[0].shape[1] != target[0].shape[1]:
        raise IndexError("The rows to replace and their sources differ in shape.")
    for i in range(len(places)):
        row, place = sources[i], places[i]
        if not (
            -len(source[2]) <= row < len(source[2]) and -len(target[2]) <= place < len(target[2])
        ):
            raise IndexError("A row to replace, or its source, is not in the population.")
        old, new = target[0][place], source[0][row]
        for j in range(len(new)):
            old[j] = new[j]
        target[1][place, 0] = source[1][row, 0]
        target[2][place], target[3][place] = source[2][row], source[3][row]
        target[4][place] = source[4][row]


@jit
def compaction(ranking: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """Plan how to gather the ``size`` best points in the first ``size`` rows.

    Return the rows among those that fall vacant, the rows that move into them, and the ranking
    after the move.
    """
    kept, holes, fillers = ranking[:size].copy(), np.empty_like(ranking), np.empty_like(ranking)
    n_holes = n_fillers = 0
    for loser in ranking[size:]:
        holes[n_holes] = loser
        n_holes += loser < size
    for rank in range(size):
        if kept[rank] >= size:
            fillers[n_fillers], kept[rank] = kept[rank], holes[n_fillers]
            n_fillers += 1
    return holes[:n_holes], fillers[:n_holes], kept
