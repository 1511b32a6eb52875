"""Generative parameters: counts, and probabilities from counts."""

import numpy as np

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.network.layout import Families, Layout
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit


def count_cells(layout: Layout, table: EncodedTable) -> Floats:
    """The weight of the rows in each cell. A row with a gap in a family is left out of it."""
    counts = np.zeros(layout.n_cells)
    _count(layout.families, table.codes, table.weights, counts)
    return counts


def estimate(layout: Layout, counts: Floats, alpha: float) -> Floats:
    """(N + α) / (N_parents + r·α). With α = 0, a row without cases is uniform."""
    lengths = np.diff(layout.row_starts)
    smoothed = counts + alpha
    totals = np.repeat(np.add.reduceat(smoothed, layout.row_starts[:-1]), lengths)
    return np.divide(smoothed, totals, out=np.repeat(1 / lengths, lengths), where=totals > 0)


def frequencies(layout: Layout, counts: Floats) -> Floats:
    """Each table's counts as shares of its total, with one row's weight spread over its cells.

    Spreading the same weight in every table keeps tables that share a variable consistent.
    """
    sizes = layout.table_sizes
    smoothed = counts + np.repeat(1 / np.array(sizes), sizes)
    return smoothed / np.repeat(np.add.reduceat(smoothed, layout.offsets[:-1]), sizes)


@jit
def _count(families: Families, codes: Ints, weights: Floats, counts: Floats) -> None:
    starts, members, strides, offsets, _ = families
    for node in range(len(codes)):
        for row in range(len(weights)):
            cell = offsets[node]
            for at in range(starts[node], starts[node + 1]):
                state = codes[members[at], row]
                if state < 0:
                    break
                cell += state * strides[at]
            else:
                counts[cell] += weights[row]
