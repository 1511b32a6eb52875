"""Evaluated points as arrays, in place of pymoo's one object per individual."""

from typing import Any

import numpy as np
from pymoo.core.individual import Individual, calc_cv
from pymoo.core.population import Population

from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit
from pymoo_bn.support.migrations import Versioned

HUGE_GAIN = 1e300
"""What the infinite gain over a cost of inf or NaN is cut to, so that sums of gains stay finite."""

# pymoo counts an equality constraint as met within this distance.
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
        self.values = values
        self.cost = cost
        self.violation = violation
        self.born = np.zeros(len(cost), dtype=np.int64) if born is None else born
        self._ranking: Ints | None = None

    @classmethod
    def _from_values(cls, values: dict[str, Any]) -> "ArrayPopulation":
        """Make a population of what a problem returned, with the points as ``X``."""
        values = {key: array for key, array in values.items() if array is not None and array.size}
        values["F"] = values["F"].reshape(-1, 1)
        if len(values) == 2:  # There are only X and F.
            return cls._from_costs(values["X"], values["F"].ravel())
        # The violation adds up how far each G is above 0, and each |H| above the tolerance.
        violation = np.zeros(len(values["X"]))
        if "G" in values:
            violation += np.maximum(values["G"], 0).sum(axis=1)
        if "H" in values:
            violation += np.maximum(np.abs(values["H"]) - _EQUALITY_TOLERANCE, 0).sum(axis=1)
        # The fmin of NaN and inf is inf.
        return cls(values, np.fmin(values["F"].ravel(), np.inf), np.fmin(violation, np.inf))

    @classmethod
    def _from_costs(cls, X: Floats, costs: Floats) -> "ArrayPopulation":
        """Make a population of points that have no constraints."""
        return cls({"X": X, "F": costs[:, None]}, np.fmin(costs, np.inf), np.zeros(len(X)))

    @classmethod
    def _from_population(cls, population: Population) -> "ArrayPopulation":
        """Convert pymoo's individuals, which must be evaluated."""
        if not all(map(has_cost, population)):
            raise SettingError("Every individual needs its F. Evaluate them before tell().")
        values = {
            key: np.array(population.get(key), dtype=float).reshape(len(population), -1)
            for key in "XFGH"
        }
        # Anything else that the problem returned for all of them is carried along.
        extras = set.intersection(*(individual.evaluated for individual in population))
        values |= {key: population.get(key) for key in sorted(extras - set(values))}
        points = cls._from_values(values)
        points.born[:] = [individual.get("n_gen") or 0 for individual in population]
        return points

    def _to_population(self, gene_type: Any = None) -> Population:
        """Convert to pymoo's individuals, which count as evaluated."""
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
        >>> def best_point(population):
        ...     return population.X[population.ranking()[0]]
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
        >>> def feasible(population):
        ...     return population.take(population.violation == 0)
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
        >>> def centre_of_elite(population):
        ...     return population.best(5).X.mean(axis=0)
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
        >>> def survivors(parents, trials):
        ...     return parents.joined(trials).best(len(parents))
        """
        shared = [key for key in self.values if key in other.values]
        values = {key: np.concatenate([self.values[key], other.values[key]]) for key in shared}
        return ArrayPopulation(
            values,
            np.concatenate([self.cost, other.cost]),
            np.concatenate([self.violation, other.violation]),
            np.concatenate([self.born, other.born]),
        )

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
        >>> def success_rate(trials, parents):
        ...     return (trials.gains_over(parents) > 0).mean()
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
            # Values that the new points lack cannot be kept for the others either.
            self.values = {key: self.values[key] for key in self.values if key in other.values}
        rows = _as_rows(rows)
        sources = rows if sources is None else _as_rows(sources)
        self._copy(other, sources, rows)
        self._ranking = None

    def _keep_best(self, size: int) -> None:
        """Keep the ``size`` best. Survivors from the end fill the gaps, so that few rows move."""
        holes, fillers, self._ranking = compaction(self.ranking(), size)
        self._copy(self, fillers, holes)
        self.values = {key: array[:size] for key, array in self.values.items()}
        self.cost = self.cost[:size]
        self.violation = self.violation[:size]
        self.born = self.born[:size]

    def _copy(self, other: "ArrayPopulation", sources: Ints, places: Ints) -> None:
        """Copy rows ``sources`` of the other population to rows ``places`` of this one."""
        _copy_rows(other._essentials(), sources, self._essentials(), places)
        for key, array in self.values.items():
            if key != "X" and key != "F":
                array[places] = other.values[key][sources]

    def _essentials(self) -> tuple[Floats, ...]:
        """Return the arrays that every population has."""
        return self.values["X"], self.values["F"], self.cost, self.violation, self.born


def _as_rows(rows: Any) -> Ints:
    """Turn one row, several rows or a mask into an array of rows."""
    array = np.atleast_1d(rows)
    return array.nonzero()[0] if array.dtype == bool else array.astype(np.int64, copy=False)


def has_cost(individual: Individual) -> bool:
    return individual.F is not None and np.size(individual.F) == 1


@jit
def _gains(cost: Floats, violation: Floats, old_cost: Floats, old_violation: Floats) -> Floats:
    # Equal values are not subtracted, because inf − inf is NaN.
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
    X, F, cost, violation, born = target
    new_X, new_F, new_cost, new_violation, new_born = source
    # Compiled code does not check its indices, and these may come from the user.
    if len(sources) != len(places) or new_X.shape[1] != X.shape[1]:
        raise IndexError("The rows to replace and their sources differ in shape.")
    for i in range(len(places)):
        row, place = sources[i], places[i]
        if not (-len(new_cost) <= row < len(new_cost) and -len(cost) <= place < len(cost)):
            raise IndexError("A row to replace, or its source, is not in the population.")
        genes, new_genes = X[place], new_X[row]
        for j in range(len(new_genes)):
            genes[j] = new_genes[j]
        F[place, 0] = new_F[row, 0]
        cost[place] = new_cost[row]
        violation[place] = new_violation[row]
        born[place] = new_born[row]


@jit
def compaction(ranking: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """Plan how to gather the ``size`` best points in the first ``size`` rows.

    Return the rows among those that fall vacant, the rows that move into them, and the ranking
    after the move.
    """
    # A loser within the first rows leaves a hole.
    holes = np.empty_like(ranking)
    n_holes = 0
    for loser in ranking[size:]:
        if loser < size:
            holes[n_holes] = loser
            n_holes += 1
    # As many survivors lie past those rows. Each moves into the next hole, and keeps its rank.
    fillers = np.empty_like(ranking)
    new_ranking = ranking[:size].copy()
    n_fillers = 0
    for rank in range(size):
        if ranking[rank] >= size:
            fillers[n_fillers] = ranking[rank]
            new_ranking[rank] = holes[n_fillers]
            n_fillers += 1
    return holes[:n_holes], fillers[:n_holes], new_ranking
