"""What the rest of the package may ask of a network's tables."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from pymoo_bn.network.inference.propagation import Propagation
from pymoo_bn.network.layout import Layout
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
        """The ordinary tables of all nodes, end to end, as a read-only vector."""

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

    @property
    def n_free_parameters(self) -> int:
        """The number of cells, less one for each row of a table."""
        return self.layout.n_free_parameters

    def table(self, node: int) -> Floats:
        """Return P(node | parents), with a row for each configuration of the parents."""
        return self.layout.table(self.cells, node).reshape(-1, self.layout.variables[node].size)
