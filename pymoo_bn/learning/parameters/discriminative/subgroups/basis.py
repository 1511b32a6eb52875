"""The patterns from which a subgroup's deviations from its class are built."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.learning.parameters.discriminative.additive.design import smooth_patterns
from pymoo_bn.support.arrays import Floats, Ints

ITSELF, BIN_BELOW, BIN_ABOVE, BLANK = range(4)
"""What may stand in for a cell in training: the columns of ``Basis.stand_ins``."""

_SMOOTH_PATTERNS, _MOST_STEPS = 8, 8
"""The patterns of each kind that a numeric column has at most."""
_FULL_SIZE_LEVELS = 4
"""With more categories than this, each has fewer rows to learn from, and a smaller indicator."""
_MOST_LEVELS_CENTRED = 16
"""Centring makes the indicators of categories dense, so a column of more levels goes without."""
_FEWEST_BINS_TO_BLUR = 7
"""With fewer bins, a neighbouring one is too different to stand in."""


class Basis(NamedTuple):
    """The linear map from a subgroup's coefficients to its deviation in each attribute's states."""

    matrix: sparse.csr_array
    """The shape is (n_states + 2, n_patterns). The last two rows are the bias, and zeros."""
    groups: Ints
    """Where each attribute's patterns begin, then the bias's, and then their number."""
    stand_ins: Ints
    """For each state and the bias, the rows of itself, the bin below, the bin above, and zeros."""


def basis_for(table: EncodedTable, has_steps: bool) -> Basis:
    """Build main effects that are centred on the training rows.

    A category has an indicator, a smaller one where there are many. Bins have smooth patterns and,
    with ``has_steps``, a step at each supervised cut, which lets a subgroup begin at a threshold.
    """
    supervised = {v.name: v.cuts or () for v in (table.coarse or table).variables}
    blocks = []
    for node in table.attribute_nodes:
        variable = table.variables[node]
        if variable.cuts:
            cuts = supervised.get(variable.name, ()) if has_steps else ()
            patterns = _bin_patterns(table, node, cuts)
        else:
            scale = min(1, (_FULL_SIZE_LEVELS / variable.size) ** 0.25)
            patterns = sparse.identity(variable.size) * scale
        if variable.cuts or variable.size <= _MOST_LEVELS_CENTRED:
            counts = np.bincount(table.codes[node], table.weights, variable.size)
            patterns = patterns.toarray()
            patterns -= np.average(patterns, axis=0, weights=counts)
        blocks.append(sparse.csr_array(patterns))
    blocks.append(sparse.csr_array([[1.0], [0.0]]))  # The bias, and the row of zeros
    matrix = sparse.csr_array(sparse.block_diag(blocks), dtype=np.float32)
    return Basis(matrix, np.cumsum([0, *(block.shape[1] for block in blocks)]), _stand_ins(table))


def _bin_patterns(table: EncodedTable, node: int, cuts: tuple[float, ...]) -> sparse.coo_array:
    """Build a numeric column's smooth patterns, its steps at ``cuts``, and a gap's indicator."""
    variable = table.variables[node]
    n_bins = variable.n_values
    cuts = cuts[:: len(cuts) // (_MOST_STEPS + 1) + 1]
    is_above = np.arange(n_bins)[:, None] > np.searchsorted(variable.cuts or (), cuts)
    steps = is_above / max(len(cuts), 1) ** 0.5
    blocks: list[Floats] = [
        np.hstack([smooth_patterns(table, node, n_bins, _SMOOTH_PATTERNS), steps])
    ]
    if variable.gap_state:
        blocks.append(np.eye(1))
    return sparse.block_diag(blocks)


def _stand_ins(table: EncodedTable) -> Ints:
    """Build ``Basis.stand_ins``. A state without such a neighbour stands in for itself."""
    n_states = int(table.sizes[table.attribute_nodes].sum())
    stand_ins = np.repeat(np.arange(n_states + 1, dtype=np.uint32)[:, None], 4, axis=1)
    stand_ins[:n_states, BLANK] = n_states + 1
    first = 0
    for node in table.attribute_nodes:
        variable = table.variables[node]
        n_bins = len(variable.cuts or ()) + 1
        if n_bins >= _FEWEST_BINS_TO_BLUR:
            stand_ins[first + 1 : first + n_bins, BIN_BELOW] -= 1
            stand_ins[first : first + n_bins - 1, BIN_ABOVE] += 1
        first += variable.size
    return stand_ins
