"""The Pareto front of a structure search."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pymoo_bn.errors import SettingError
from pymoo_bn.network.structure import Structure
from pymoo_bn.problems.knee import knee
from pymoo_bn.support.checks import one_of, whole_number


class Point(NamedTuple):
    structure: Structure
    mdl: float
    """In nats."""
    error: float
    """Leave-one-out, with α = 1."""
    cells: int


@dataclass(frozen=True)
class StructureFront:
    """``points`` run from the shortest description to the lowest error."""

    points: list[Point]
    naive_bayes: Point
    tan: Point

    @property
    def knee(self) -> int:
        """The knee's place in ``points``."""
        return knee([(point.mdl, point.error) for point in self.points])

    @property
    def table(self) -> pd.DataFrame:
        rows = [(p.mdl, p.error, len(p.structure.edges), p.cells) for p in self.points]
        table = pd.DataFrame(rows, columns=["mdl", "error", "arcs", "cells"]).rename_axis("point")
        return table.assign(knee=table.index == self.knee)

    def structure(self, point: int | str = "knee") -> Structure:
        """By its place in ``points``, or ``"knee"``, ``"shortest"`` or ``"accurate"``."""
        place = checked_point(point)
        if isinstance(place, str):
            place = {"knee": self.knee, "shortest": 0, "accurate": -1}[place]
        if place >= len(self.points):
            raise SettingError(
                f"point is {place}, but the front has the points 0 to {len(self.points) - 1}."
            )
        return self.points[place].structure


def checked_point(point: int | str) -> int | str:
    if isinstance(point, str):
        return one_of("point", point, ("knee", "shortest", "accurate"))
    return whole_number("point", point, 0)
