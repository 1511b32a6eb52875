"""Tables that are held cell by cell."""

from functools import cached_property
from typing import Any

import numpy as np

from pymoo_bn.errors import StructureError
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.inference.joint import log_joint
from pymoo_bn.network.inference.propagation import Propagation
from pymoo_bn.network.layout import FLOOR, Layout, floored_logs
from pymoo_bn.network.structure import Structure
from pymoo_bn.network.tables.base import Stored, Tables
from pymoo_bn.network.tables.hidden_nodes import forest_of
from pymoo_bn.network.tables.terms import Term, Terms, family_terms
from pymoo_bn.network.tables.trees import Trees
from pymoo_bn.support.arrays import Floats, Ints


class Dense(Tables):
    """The tables of any network, from a copy of its ``cells``.

    An evolved or an exported network with subgroups comes in this form too. Its hidden nodes are
    then summed out tree by tree, which is many times faster than by general elimination.
    """

    def __init__(self, layout: Layout, cells: Floats) -> None:
        self.layout = layout
        self._cells = np.array(cells, dtype=float)
        self._cells.flags.writeable = False

    @property
    def cells(self) -> Floats:
        return self._cells

    def log_joint(self, codes: Ints) -> Floats:
        if self._goes_by_trees:
            return self.trees.log_joint(codes, self.trees.classes)
        return log_joint(self.layout, self._logs, codes)

    @cached_property
    def propagation(self) -> Propagation:
        if self._goes_by_trees:
            return self.trees.propagation(self.layout)
        return Propagation.of_cells(self.layout, self.cells)

    @cached_property
    def floored_propagation(self) -> Propagation:
        if self._goes_by_trees or self.cells.min() >= FLOOR:  # The trees are floored already.
            return self.propagation
        return Propagation.of_cells(self.layout, np.maximum(self.cells, FLOOR))

    def terms(self) -> Terms:
        if self._goes_by_trees:
            trees = self.trees
            tables = family_terms(trees.forest, np.log(trees.tables))
            return Terms(trees.classes, trees.log_priors, tables)
        if self.layout.hidden:
            raise StructureError(
                "With hidden nodes, this needs the class that the network was fitted for. Load it "
                "without a target, or use query."
            )
        return self._class_terms()

    @cached_property
    def trees(self) -> Trees:
        if self._forest is None:
            raise StructureError('This network has no subgroups. Fit it with subgroups="auto".')
        return Trees.of_cells(self.layout, self._forest, self.cells)

    def stored(self) -> Stored:
        nodes = range(len(self.layout.variables))
        return Stored({}, [{"table": self._own_table(node).tolist()} for node in nodes])

    def expanded(self) -> Tables:
        return Expanded(self.layout, self.cells) if self.layout.hidden else self

    def table(self, node: int) -> Floats:
        if self.family(node) != self.layout.family(node):
            return super().table(node)
        return self._own_table(node)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.layout, self.cells)

    def _own_table(self, node: int) -> Floats:
        return self.layout.table(self.cells, node).reshape(-1, self.layout.variables[node].size)

    @cached_property
    def _logs(self) -> Floats:
        return floored_logs(self.cells)

    @cached_property
    def _forest(self) -> Forest | None:
        return forest_of(self.layout)

    @cached_property
    def _goes_by_trees(self) -> bool:
        return bool(self.layout.hidden) and self._forest is not None

    def _class_terms(self) -> Terms:
        """Take the logarithms of the tables that involve the class. The others cancel."""
        layout = self.layout
        classes = np.arange(layout.variables[layout.target].size)
        biases = np.zeros(len(classes))
        tables: list[Term] = []
        for node in layout.class_families:
            family = layout.family(node)
            members = tuple(sorted(set(family) - {layout.target}))
            axes = [family.index(member) for member in (*members, layout.target)]
            logs = layout.table(self._logs, node).transpose(axes)
            if members:
                tables.append((members, logs))
            else:
                biases = logs
        return Terms(classes, biases, tables)


class Expanded(Dense):
    """Tables whose hidden nodes are part of the graph that a user sees."""

    @cached_property
    def structure(self) -> Structure:
        return self.layout.structure

    def stored(self) -> Stored:
        return super().stored()._replace(of_model={"expanded": True})

    def expanded(self) -> Tables:
        return self
