"""Evaluated points as arrays, in place of pymoo's one object per individual."""

import numpy as np
from pymoo.core.individual import Individual
from pymoo.core.population import Population

from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

_EQUALITY_TOLERANCE = Individual.default_config()["cv_eq"]["eps"]


class Members:
    """``values`` has a row per point under ``X``, ``F`` and whatever else the problem returned.

    Points compare by constraint violation first and by cost second. NaN is the worst of both.
    """

    def __init__(self, values: dict[str, np.ndarray], cost: Floats, violation: Floats) -> None:
        self.values = values
        self.cost = cost
        self.violation = violation

    @classmethod
    def from_values(cls, values: dict[str, np.ndarray]) -> "Members":
        values = {key: array for key, array in values.items() if array.size}
        violation = np.zeros(len(values["X"]))
        if "G" in values:
            violation += np.maximum(values["G"], 0).sum(axis=1)
        if "H" in values:
            violation += np.maximum(np.abs(values["H"]) - _EQUALITY_TOLERANCE, 0).sum(axis=1)
        return cls(values, np.fmin(values["F"][:, 0], np.inf), np.fmin(violation, np.inf))

    @classmethod
    def from_population(cls, population: Population) -> "Members":
        if not all(map(has_cost, population)):
            raise SettingError("Every individual needs its F. Evaluate them before tell().")
        values = {
            key: np.array(population.get(key), dtype=float).reshape(len(population), -1)
            for key in "XFGH"
        }
        extras = set.intersection(*(individual.evaluated for individual in population))
        values |= {key: population.get(key) for key in sorted(extras - set(values))}
        return cls.from_values(values)

    def to_population(self) -> Population:
        population = Population.new(**self.values)
        for individual in population:
            individual.evaluated.update("FGH", self.values)
        return population

    @property
    def X(self) -> Floats:
        return self.values["X"]

    def __len__(self) -> int:
        return len(self.cost)

    def ranking(self) -> Ints:
        """Indices from best to worst."""
        return np.lexsort((self.cost, self.violation))

    def take(self, rows: Ints) -> "Members":
        values = {key: array[rows] for key, array in self.values.items()}
        return Members(values, self.cost[rows], self.violation[rows])

    def gains_over(self, parents: "Members") -> Floats:
        """By how much each point beats the parent in its place: 0 for a tie, and never NaN."""
        return _gains(self.cost, self.violation, parents.cost, parents.violation)

    def replace(self, rows: Ints, other: "Members") -> None:
        """Overwrite ``rows`` with the same rows of ``other``."""
        self.values = {key: array for key, array in self.values.items() if key in other.values}
        for key, array in self.values.items():
            array[rows] = other.values[key][rows]
        self.cost[rows] = other.cost[rows]
        self.violation[rows] = other.violation[rows]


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
