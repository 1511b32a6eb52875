"""The patterns from which a subgroup's deviations from its class are built."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.learning.parameters.discriminative.additive.design import smooth_patterns
from pymoo_bn.support.arrays import Floats, Ints

_MOST_STEPS = 8
"""A numeric column has a step at so many of its supervised cuts at most."""
_FULL_SIZE_LEVELS = 4
"""With more categories than this, each has fewer rows to learn from, and a smaller indicator."""
_MOST_LEVELS_CENTRED = 16
"""Centring makes the indicators of categories dense, so a column of more levels goes without."""
_FEWEST_BINS_TO_BLUR = 7
"""With fewer bins, a neighbouring one is too different to stand in."""


_BLUR_SHARE, _BLANK_SHARE = 0.16, 0.05
"""The chances that a cell moves to the bin below, the same for the bin above, and of a blank."""


class Texture(NamedTuple):
    """How finely a subgroup may follow a numeric column."""

    n_smooth: int
    """The number of smooth patterns."""
    has_steps: bool
    """Whether there is a step at each supervised cut, where a subgroup can begin."""
    grain: float
    """The size of a pattern for each single bin, or 0 for none."""


class Basis(NamedTuple):
    """The linear map from a subgroup's coefficients to its deviation in each attribute's states."""

    matrix: sparse.csr_array
    """The shape is (n_states + 2, n_patterns). The last two rows are the bias, and zeros."""
    groups: Ints
    """Where each attribute's patterns begin, then the bias's, and then their number."""


def basis_for(table: EncodedTable, texture: Texture) -> Basis:
    """Build main effects that are centred on the training rows.

    A category has an indicator, a smaller one where there are many. Bins have the patterns that
    ``texture`` names.
    """
    supervised = {v.name: v.cuts or () for v in (table.coarse or table).variables}
    blocks = []
    for node in table.attribute_nodes:
        variable = table.variables[node]
        if variable.cuts:
            cuts = supervised.get(variable.name, ()) if texture.has_steps else ()
            patterns = _bin_patterns(table, node, cuts, texture.n_smooth)
        else:
            scale = min(1, (_FULL_SIZE_LEVELS / variable.size) ** 0.25)
            patterns = sparse.identity(variable.size) * scale
        if variable.cuts or variable.size <= _MOST_LEVELS_CENTRED:
            counts = np.bincount(table.codes[node], table.weights, variable.size)
            patterns = patterns.toarray()
            patterns -= np.average(patterns, axis=0, weights=counts)
        if variable.cuts and texture.grain:
            patterns = np.hstack([patterns, texture.grain * np.eye(variable.size)])
        blocks.append(sparse.csr_array(patterns))
    blocks.append(sparse.csr_array([[1.0], [0.0]]))  # The bias, and the row of zeros
    matrix = sparse.csr_array(sparse.block_diag(blocks))
    return Basis(matrix, np.cumsum([0, *(block.shape[1] for block in blocks)]))


def _bin_patterns(
    table: EncodedTable, node: int, cuts: tuple[float, ...], n_smooth: int
) -> sparse.coo_array:
    """Build a numeric column's smooth patterns, its steps at ``cuts``, and a gap's indicator."""
    variable = table.variables[node]
    n_bins = variable.n_values
    cuts = cuts[:: len(cuts) // (_MOST_STEPS + 1) + 1]
    is_above = np.arange(n_bins)[:, None] > np.searchsorted(variable.cuts or (), cuts)
    steps = is_above / max(len(cuts), 1) ** 0.5
    blocks: list[Floats] = [np.hstack([smooth_patterns(table, node, n_bins, n_smooth), steps])]
    if variable.gap_state:
        blocks.append(np.eye(1))
    return sparse.block_diag(blocks)


def stand_ins(table: EncodedTable, n_choices: int, is_blurred: bool) -> Ints:
    """List rows of the basis that are equally likely to stand in for each state and the bias.

    Most are the state itself. With ``is_blurred``, some are a neighbouring bin or the row of zeros.
    """
    n_states = int(table.sizes[table.attribute_nodes].sum())
    choices = np.repeat(np.arange(n_states + 1, dtype=np.uint32)[:, None], n_choices, axis=1)
    if not is_blurred:
        return choices
    n_moved, n_blank = round(_BLUR_SHARE * n_choices), round(_BLANK_SHARE * n_choices)
    choices[:n_states, -n_blank:] = n_states + 1
    first = 0
    for node in table.attribute_nodes:
        variable = table.variables[node]
        n_bins = len(variable.cuts or ()) + 1
        if n_bins >= _FEWEST_BINS_TO_BLUR:
            choices[first + 1 : first + n_bins, :n_moved] -= 1
            choices[first : first + n_bins - 1, n_moved : 2 * n_moved] += 1
        first += variable.size
    return choices
