"""The Pareto front of a structure search."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pymoo_bn.errors import SettingError
from pymoo_bn.network.structure import Structure
from pymoo_bn.problems.knee import knee
from pymoo_bn.support.checks import one_of, whole_number
from pymoo_bn.support.migrations import Versioned


class Point(NamedTuple):
    """A structure with its two objectives and its size, as a ``StructureFront`` holds it.

    Parameters
    ----------
    structure : Structure
        The nodes and arcs.
    mdl : float
        The description length in nats: −LL + (k/2) ln n, for the maximum log-likelihood LL, k free
        parameters and n rows.
    error : float
        The leave-one-out error rate, from 0 to 1, of Bayesian estimation with α = 1.
    cells : int
        The number of cells in all of the structure's probability tables.

    Examples
    --------
    >>> from pymoo_bn import load_dataset, structure_front
    >>> point = structure_front(load_dataset("corral"), seed=1, search_budget=100).naive_bayes
    >>> len(point.structure.edges), point.cells
    (6, 26)
    """

    structure: Structure
    mdl: float
    error: float
    cells: int


@dataclass(frozen=True)
class StructureFront(Versioned):
    """The Pareto front of structures that trade description length (MDL) against error.

    ``structure_front`` returns one, and ``plot_front`` draws it.

    Parameters
    ----------
    points : list of Point
        The non-dominated structures, from the shortest description to the lowest error. Each point
        has a ``structure``, its ``mdl`` in nats, its leave-one-out ``error`` and its number of
        ``cells``.
    naive_bayes : Point
        Naive Bayes on the same rows, as a baseline. It need not lie on the front.
    tan : Point
        The Chow-Liu TAN on the same rows, as a baseline. It need not lie on the front.

    Attributes
    ----------
    knee : int
        The index in ``points`` of the best compromise between the two objectives.
    table : DataFrame of shape (n_points, 5)
        A row for each point, with the columns "mdl", "error", "arcs", "cells" and "knee".

    Examples
    --------
    >>> from pymoo_bn import load_dataset, structure_front
    >>> front = structure_front(load_dataset("corral"), seed=1, search_budget=100)
    >>> front.table.columns.tolist()
    ['mdl', 'error', 'arcs', 'cells', 'knee']
    >>> front.points[-1].error < front.naive_bayes.error
    True
    """

    points: list[Point]
    naive_bayes: Point
    tan: Point

    @property
    def knee(self) -> int:
        """The index of the point nearest the ideal, with each objective scaled to [0, 1]."""
        return knee([(point.mdl, point.error) for point in self.points])

    @property
    def table(self) -> pd.DataFrame:
        """A DataFrame with each point's MDL, error, arcs and cells, and whether it is the knee."""
        rows = [(p.mdl, p.error, len(p.structure.edges), p.cells) for p in self.points]
        table = pd.DataFrame(rows, columns=["mdl", "error", "arcs", "cells"]).rename_axis("point")
        return table.assign(knee=table.index == self.knee)

    def structure(self, point: int | str = "knee") -> Structure:
        """Return the structure of one point of the front.

        Parameters
        ----------
        point : int or {"knee", "shortest", "accurate"}, default="knee"
            An index into ``points``, from 0, or a name. "shortest" has the lowest MDL, and
            "accurate" the lowest error.

        Returns
        -------
        Structure
            The point's nodes and arcs, which ``fit_network`` takes as its ``structure``.

        Raises
        ------
        BNError
            If the front has no such point.

        Examples
        --------
        >>> from pymoo_bn import fit_network, load_dataset, structure_front
        >>> data = load_dataset("corral")
        >>> front = structure_front(data, seed=1, search_budget=100)
        >>> network = fit_network(data, structure=front.structure("accurate"), parameters="bayes")
        >>> network.n_cells == front.points[-1].cells
        True
        """
        place = checked_point(point)
        if isinstance(place, str):
            place = {"knee": self.knee, "shortest": 0, "accurate": -1}[place]
        if place >= len(self.points):
            raise SettingError(
                f"point is {place}, but the front has the points 0 to {len(self.points) - 1}."
            )
        return self.points[place].structure


def checked_point(point: int | str) -> int | str:
    """Return ``point`` if it is a point's name or a whole number from 0, and else refuse it."""
    if isinstance(point, str):
        return one_of("point", point, ("knee", "shortest", "accurate"))
    return whole_number("point", point, 0)
