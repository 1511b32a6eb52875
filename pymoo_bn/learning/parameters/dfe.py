"""Discriminative frequency estimates (Su, Zhang, Ling and Matwin 2008)."""

import math

import numpy as np

from pymoo_bn.data.task import Task
from pymoo_bn.learning.parameters.learned import Learned
from pymoo_bn.network.cells import Families, locate_row
from pymoo_bn.network.counting import estimate
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.dense import Dense
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.checks import real_number, whole_number
from pymoo_bn.support.jit import jit


def dfe(task: Task, layout: Layout, *, alpha: float = 1.0, passes: int = 4) -> Learned:
    """Estimate the tables from counts to which each row adds its error of prediction.

    In each of ``passes`` passes, a row adds 1 − P(its class | row), under the counts so far, to its
    cells. Rows go in a random order, since a file that is sorted by class would bias the result.
    """
    alpha, table = real_number("alpha", alpha, 0, 1e100, above=True), task.table
    sums = np.zeros((2, layout.n_cells))
    rng = np.random.default_rng(task.seed)
    for _ in range(whole_number("passes", passes, 1)):
        order = rng.permutation(table.n_rows)
        rows = table.codes.take(order, axis=1), table.weights[order]
        _pass(layout.families, layout.target, *rows, alpha, sums)
    return Learned(Dense(layout, estimate(layout, sums[0], alpha)))


@jit
def _pass(
    families: Families, target: int, codes: Ints, weights: Floats, alpha: float, sums: Floats
) -> None:
    """Make one pass over the rows, and add each row's error to ``sums`` in place.

    ``codes`` has the shape (n_variables, n_rows), ``weights`` (n_rows,) and ``sums`` (2, n_cells).
    ``sums[0]`` holds each cell's count, and ``sums[1]`` holds each table row's total at its first
    cell. A family in which the row has a gap is skipped.
    """
    sizes, counts, totals = families.sizes, sums[0], sums[1]
    cells, firsts = np.empty((2, len(codes)), dtype=np.int64)
    scores = np.empty(sizes[target])
    for row in range(len(weights)):
        scores[:], truth = 0.0, codes[target, row]
        for node in range(len(codes)):
            cell, class_stride = locate_row(families, node, target, codes, row)
            cell += truth * class_stride
            cells[node], firsts[node] = cell, cell - codes[node, row]
            if cell < 0 or class_stride == 0:
                continue
            # Add ln P(node | parents) under each class. In its own table, they share a row.
            for label in range(len(scores)):
                shift = (label - truth) * class_stride
                first = firsts[node] if node == target else firsts[node] + shift
                total = totals[first] + alpha * sizes[node]
                scores[label] += math.log((counts[cell + shift] + alpha) / total)
        # The error is 1 − P(true class | row), where that probability is 1 / odds.
        odds = 0.0
        for label in range(len(scores)):
            odds += math.exp(min(scores[label] - scores[truth], 600.0))
        for node in range(len(codes)):
            if cells[node] >= 0:
                counts[cells[node]] += weights[row] * (1 - 1 / odds)
                totals[firsts[node]] += weights[row] * (1 - 1 / odds)
