"""Drawing training rows by their weights, and marking what each row touches."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pymoo_bn.network.tables.mixture_parts import Subgroups
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats, Ints

MOST_SCORES = 4_000_000
"""Where each row has a score for each subgroup, a sample of rows holds at most so many."""


class Sample(NamedTuple):
    """Some training rows, as the attributes' forest sees them."""

    touches: sparse.csr_array
    """It marks each row's configurations, in shape (n_rows, n_configurations)."""
    states: sparse.csr_array
    """The same for the states, in shape (n_rows, n_states)."""
    classes: Ints
    weights: Floats

    def scores(self, subgroups: Subgroups) -> Floats:
        """Compute each subgroup's log-weight for each row, in shape (n_rows, n_subgroups)."""
        shared = (self.touches @ subgroups.shared)[:, subgroups.classes]
        return self.states @ subgroups.deviations + shared + subgroups.biases


def batches(weights: Floats, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Yield batches of rows without end. In each pass, a row occurs in proportion to its weight."""
    ends = np.cumsum(weights)
    n_drawn = size * math.ceil(len(weights) / size)
    while True:
        # Systematic sampling: evenly spaced marks on the summed weights, from a random start
        marks = (np.arange(n_drawn) + rng.random()) * (ends[-1] / n_drawn)
        drawn = np.searchsorted(ends[:-1], marks, "right")
        yield from rng.permutation(drawn).reshape(-1, size)


def subsample(rows: RowIndex, most: int, rng: np.random.Generator) -> RowIndex:
    """Draw at most so many rows by their weights, and give them the weight of all."""
    if len(rows.weights) <= most:
        return rows
    counts = np.bincount(next(batches(rows.weights, most, rng)), minlength=len(rows.weights))
    return rows.reweighted(counts * (rows.weights.sum() / most))


def indicators(positions: Ints, width: int) -> sparse.csr_array:
    """Build the matrix of shape (n_rows, width) that has a 1 at each of a row's ``positions``."""
    starts = np.arange(len(positions) + 1) * positions.shape[1]
    return sparse.csr_array(
        (np.ones(positions.size), positions.ravel(), starts), (len(positions), width)
    )
