"""Converting free log-weights to probability tables with the same P(class | row).

That is possible where each node's parents are all joined by arcs (Roos et al. 2005): then they lie
in the family of one of them, the node's host, which can absorb any function of them.
"""

import numpy as np

from pymoo_bn.network.cells import NO_NODE
from pymoo_bn.network.inference.forest import Forest, build_forest
from pymoo_bn.network.inference.passes import WeightedForest, as_factors
from pymoo_bn.network.layout import Layout
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.progress import tracked

_MOST_SWEEPS = 12
_TOLERANCE = 1e-3
"""Proportional fitting ends once no probability is further than this from its target."""


def is_decomposable(layout: Layout) -> bool:
    """Say whether each node's parents are all joined by arcs, which ``as_tables`` needs."""
    return _hosts(layout) is not None


def as_tables(layout: Layout, log_weights: Floats, frequencies: Floats) -> Floats:
    """Convert log-weights to probability tables that give the same P(class | full row).

    The tables' product is that of ``exp(log_weights)``, times factors that ignore the class. Those
    factors are fitted, by iterative proportional fitting, so that each family's attributes are
    distributed as in ``frequencies``, which are positive and sum to 1 in each table. The result is
    then a sensible joint model too.

    ``log_weights``, ``frequencies`` and the result all have shape (n_cells,).
    """
    forest, nodes = _forest_without_class(layout), range(len(layout.variables))
    n_classes = layout.variables[layout.target].size

    # Each class is a lane. What all classes share of a weight is its first factor.
    logs, wanted = np.empty((forest.starts[-1], n_classes)), np.empty(forest.starts[-1])
    for node in nodes:
        own = slice(forest.starts[node], forest.starts[node + 1])
        logs[own] = _by_class(layout, log_weights, node)
        wanted[own] = _by_class(layout, frequencies, node).sum(axis=1)
    model = WeightedForest.of_logs(forest, logs, np.zeros(n_classes))
    factors = as_factors(forest, logs.max(axis=1))

    for _ in tracked(range(_MOST_SWEEPS), "tables"):
        if model.fit_factors(factors, wanted) < _TOLERANCE:
            break

    # Normalise into P(node | attribute parents, class), and find P(attribute parents, class).
    messages = model.pass_up(factors)
    conditionals = model.conditionals(factors, messages)
    of_givens = model.pass_down(factors, messages).givens
    cells = np.empty(layout.n_cells)
    for node in nodes:
        rows = conditionals[forest.starts[node] : forest.starts[node + 1]]
        parents = of_givens[forest.given_starts[node] : forest.given_starts[node + 1]]
        _write_table(layout, cells, node, rows, parents)
    return cells


def _hosts(layout: Layout) -> list[int] | None:
    """Find each node's host, the last of its parents, or ``NO_NODE`` if it has no parent.

    Return None instead if some node's parents do not lie in the family of one of them.
    """
    ranks = np.argsort(layout.upwards[::-1]).tolist()
    hosts = [max(parents, key=ranks.__getitem__, default=NO_NODE) for parents in layout.parents]
    for parents, host in zip(layout.parents, hosts, strict=True):
        if host != NO_NODE and not set(parents) <= set(layout.family(host)):
            return None
    return hosts


def _forest_without_class(layout: Layout) -> Forest:
    """Index all families, with the class as a node of one value: each lane holds one class."""
    hosts = _hosts(layout)
    assert hosts is not None
    sizes = [variable.size for variable in layout.variables]
    sizes[layout.target] = 1
    families = [layout.family(node) for node in range(len(sizes))]
    return build_forest(families, sizes, hosts, layout.upwards[::-1].tolist())


def _class_last(layout: Layout, cells: Floats, node: int) -> Floats:
    """View a table with the class on the last axis, which has length 1 if it is no member."""
    table, family = layout.table(cells, node), layout.family(node)
    if layout.target not in family:
        return table[..., None]
    return np.moveaxis(table, family.index(layout.target), -1)


def _by_class(layout: Layout, cells: Floats, node: int) -> Floats:
    """Give a table a row for each configuration of its attributes, and the class as its columns."""
    table = _class_last(layout, cells, node)
    return table.reshape(-1, table.shape[-1])


def _write_table(
    layout: Layout, cells: Floats, node: int, conditionals: Floats, of_parents: Floats
) -> None:
    """Write one table from P(node | attribute parents, class) and P(attribute parents, class)."""
    table = _class_last(layout, cells, node)
    if layout.target in layout.parents[node]:
        table[...] = conditionals.reshape(table.shape)
        return
    # P(class | parents) is the class's own table. In any other, it weighs the classes' rows.
    classes = of_parents / of_parents.sum(axis=1, keepdims=True)
    if node == layout.target:
        table[...] = classes.reshape(table.shape)
    else:
        by_given = conditionals.reshape(len(classes), -1, classes.shape[1])
        table[...] = np.einsum("gvc,gc->gv", by_given, classes).reshape(table.shape)
