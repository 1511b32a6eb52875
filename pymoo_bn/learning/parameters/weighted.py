"""Bayesian tables, each raised to its attribute's weight and normalised again."""

import numpy as np
from scipy.optimize import minimize

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.data.task import Task
from pymoo_bn.learning.parameters.depths import least_depths
from pymoo_bn.learning.parameters.generative import bayes
from pymoo_bn.learning.parameters.learned import Learned
from pymoo_bn.network.layout import Layout, floored_logs
from pymoo_bn.network.tables.dense import Dense
from pymoo_bn.problems.cll.gradient import log_softmax, loss_by_logits
from pymoo_bn.problems.cll.rows import index_rows
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.checks import whole_number
from pymoo_bn.support.lbfgs import EVALUATIONS_PER_GRADIENT


def awnb(task: Task, layout: Layout, *, alpha: float = 1.0, n_trees: int = 10) -> Learned:
    """Weigh the Bayesian tables by their attributes' depths in decision trees.

    This is Attribute-Weighted Naive Bayes (Hall 2007), on any structure.
    """
    weights = tree_weights(task.table, whole_number("n_trees", n_trees, 1), task.seed)
    cells = bayes(task, layout, alpha=alpha).tables.cells
    return Learned(Dense(layout, weighted_cells(layout, cells, weights)))


def wanbia(task: Task, layout: Layout, *, alpha: float = 1.0) -> Learned:
    """Weigh the Bayesian tables by the weights in [0, 1] that maximise CLL (Zaidi et al. 2013)."""
    cells, rows = bayes(task, layout, alpha=alpha).tables.cells, index_rows(layout, task.table)
    logs = floored_logs(cells)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = np.repeat(weights, layout.table_sizes) * logs
        value, gradient = loss_by_logits(logits, rows, layout.row_starts)
        return value, np.add.reduceat(gradient * logs, layout.offsets[:-1])

    bounds = [(float(node == layout.target), 1.0) for node in range(len(layout.variables))]
    found = minimize(loss, np.ones(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    tables = Dense(layout, weighted_cells(layout, cells, found.x))
    return Learned(tables, EVALUATIONS_PER_GRADIENT * int(found.nfev))


def weighted_cells(layout: Layout, cells: Floats, weights: Floats) -> Floats:
    """Raise each node's table to the power of its weight, and normalise its rows again.

    ``cells`` and the result have the shape (n_cells,), and ``weights`` has (n_nodes,). The class's
    table stays as it is.
    """
    powers = np.where(np.arange(len(weights)) == layout.target, 1.0, weights)
    logits = np.repeat(powers, layout.table_sizes) * floored_logs(cells)
    return log_softmax(logits, layout.row_starts)[1]


def tree_weights(table: EncodedTable, n_trees: int, seed: int) -> Floats:
    """Compute each attribute's weight as the mean of 1/√(its least depth) over ``n_trees`` trees.

    Each tree grows on half of the rows, drawn with replacement. The result has the shape
    (n_nodes,).
    """
    kept, weights = table.distinct_rows(range(len(table.variables)))
    codes, rng = table.codes[:, kept], np.random.default_rng(seed)
    n_drawn = max(int(weights.sum() / 2), len(kept) // 2, 1)
    drawn = (rng.multinomial(n_drawn, weights / weights.sum()) for _ in range(n_trees))
    depths = [least_depths(codes, table.sizes, table.target_index, 1.0 * times) for times in drawn]
    return np.mean(np.array(depths) ** -0.5, axis=0)
