"""What the rest of the package may ask of a network's tables."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pymoo_bn.network.inference.propagation import Propagation
from pymoo_bn.network.layout import Layout, Members
from pymoo_bn.network.structure import Structure, without
from pymoo_bn.network.tables.terms import Terms
from pymoo_bn.network.tables.trees import Trees
from pymoo_bn.support.arrays import Floats, Ints


class Stored(NamedTuple):
    """The fields that hold a network's tables in its JSON."""

    of_model: dict[str, Any]
    of_nodes: list[dict[str, Any]]


class Tables(ABC):
    """The probabilities of a network on a layout. They never change."""

    layout: Layout

    @property
    @abstractmethod
    def cells(self) -> Floats:
        """The tables of ``expanded()``, end to end, as a read-only vector."""

    @abstractmethod
    def log_joint(self, codes: Ints) -> Floats:
        """Compute ln P(class, known attributes), in shape (n_rows, n_classes).

        ``codes`` has shape (n_nodes, n_rows), and is negative where a cell is unknown. The codes of
        the class are ignored.
        """

    @property
    @abstractmethod
    def propagation(self) -> Propagation:
        """The inference that answers queries."""

    @property
    def floored_propagation(self) -> Propagation:
        """The same where, as in prediction, a probability of 0 counts as ``FLOOR``."""
        return self.propagation

    @abstractmethod
    def terms(self) -> Terms:
        """Write P(class | full row) as sums of small tables, for effects, reasons and SQL."""

    @property
    @abstractmethod
    def trees(self) -> Trees:
        """The tree of each subgroup. A structure that can have none raises a ``StructureError``."""

    @abstractmethod
    def stored(self) -> Stored:
        """Write the fields from which ``StoredTables.restore`` builds these tables again."""

    @abstractmethod
    def expanded(self) -> "Tables":
        """Return ordinary tables, cell by cell, in which hidden nodes show as any others do."""

    @property
    def n_cells(self) -> int:
        """The length of ``cells``."""
        return self.layout.n_cells

    @property
    def n_free_parameters(self) -> int:
        """The number of cells, less one for each row of a table."""
        return self.layout.n_free_parameters

    @cached_property
    def structure(self) -> Structure:
        """The graph that a user sees, which has no hidden node."""
        layout = self.layout
        return without(layout.structure, [layout.variables[node].name for node in layout.hidden])

    def family(self, node: int) -> Members:
        """Return a node's parents and then itself. Only a hidden node is shown hidden parents."""
        name = self.layout.variables[node].name
        if self.layout.variables[node].hidden:
            return self.layout.family(node)
        return (*(self.layout.index[parent] for parent in self.structure.parents(name)), node)

    def table(self, node: int) -> Floats:
        """Compute P(node | the rest of ``family``), with a row for each of their configurations."""
        joint = self.propagation.joint(self.family(node), self.propagation.no_evidence())
        rows = joint.reshape(-1, self.layout.variables[node].size)
        totals = rows.sum(axis=1, keepdims=True)
        return np.divide(rows, totals, out=np.full(rows.shape, 1 / rows.shape[1]), where=totals > 0)
