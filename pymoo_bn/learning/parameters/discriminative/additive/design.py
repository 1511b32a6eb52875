"""The design matrix, which writes each table's log-weights as a sum of effects.

The log-weights are ``matrix @ coefficients``, and one ridge penalty covers the coefficients. An
effect is a set of a table's attributes: one for a main effect, several for an interaction, and none
for the class's prior. Each column of the matrix is a pattern over an effect's states, scaled by how
large the effect is expected to be. Smooth patterns tie neighbouring bins together.
"""

import functools
import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.network.layout import Layout
from pymoo_bn.structures.information import NOTHING, information
from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.progress import tracked

_WALK, _SLOPE = 3.0, 0.75
"""The variances of a numeric effect's random walk and straight line, where a category's is 1."""
_EVEN_STEPS = 0.3
"""The share of the walk that is the same from bin to bin, however few rows the bins hold."""
_INTERACTION, _PER_NUMERIC_MEMBER = 0.5, 1.15
"""An interaction's deviation, where a main effect's is 1, and its factor per numeric attribute."""
_PER_ROOT_OF_SYNERGY = 4.0
"""How much a pair's deviation grows where it tells more about the class together than apart."""
_RANKS = {1: 32, 2: 6}
"""The smooth patterns kept for each attribute, by the effect's size. Larger effects keep 2."""
_LARGEST_DEVIATION = 3.0
"""A bin's standardised value is clipped to this, so that outliers do not set the straight line."""


class Design(NamedTuple):
    """The linear map from coefficients to the log-weights of the tables that involve the class."""

    matrix: sparse.csr_array
    """The patterns, of shape (n_configurations, n_patterns), with rows as in ``class_cells``."""
    is_prior: Bools
    """A mask of shape (n_patterns,) for the class's prior, the pattern without attributes."""
    signs: Floats
    """For each pattern, 1 or -1 if it may only raise or only lower the event's odds, and else 0."""


class _Patterns(NamedTuple):
    """A sparse matrix with equally many entries in each row. SciPy's are slow to multiply out."""

    values: Floats
    columns: Ints
    n_patterns: int

    def times(self, other: "_Patterns") -> "_Patterns":
        """Form the Kronecker product."""
        shape = len(self.values) * len(other.values), -1
        mine, theirs = np.s_[:, None, :, None], np.s_[:, None]
        values = self.values[mine] * other.values[theirs]
        columns = self.columns[mine] * other.n_patterns + other.columns[theirs]
        return _Patterns(
            values.reshape(shape), columns.reshape(shape), self.n_patterns * other.n_patterns
        )


def design_for(
    layout: Layout, table: EncodedTable, monotone: Mapping[int, int] | None = None
) -> Design:
    """Build the design matrix, with a diagonal block for each table that involves the class.

    A table's block has these columns for each of its effects E::

        scale(E) · (P₁ ⊗ P₂ ⊗ ...)

    Pᵢ holds the patterns of the table's i-th attribute if that is in E, and else a column of ones.
    The scale is 1 for the prior and a main effect, and 0.5 · 1.15ⁿ for an interaction with n
    numeric attributes. A pair's scale has the further factor 1 + 4 √synergy.

    ``layout`` gives the tables, and ``table`` the training rows. The matrix has a row for each
    configuration of a table's attributes, and a column for each pattern. A node in ``monotone``
    has steps for patterns, and is in no interaction.
    """
    monotone = monotone or {}
    patterns = functools.cache(functools.partial(_patterns, table))
    coarse = table.coarse or table
    places = {name: node for node, name in enumerate(coarse.names)}
    blocks, is_prior, signs = [], list[bool](), list[int]()
    for node in tracked(layout.class_families, "effects"):
        members = [member for member in layout.family(node) if member != layout.target]
        parts = []
        for effect in _effects(members, node):
            held = [member for member in effect if member in monotone]
            if held and len(effect) > 1:
                continue
            n_numeric = sum(layout.variables[member].cuts is not None for member in effect)
            scale = _INTERACTION * _PER_NUMERIC_MEMBER**n_numeric if len(effect) > 1 else 1.0
            if len(effect) == 2:
                pair = [places.get(layout.variables[member].name) for member in effect]
                scale *= 1 + _PER_ROOT_OF_SYNERGY * _synergy(coarse, *pair) ** 0.5
            part = _Patterns(np.array([[scale]]), np.zeros((1, 1), dtype=np.int32), 1)
            for member in members:
                if member in held:
                    part = part.times(_steps(table, member))
                elif member in effect:
                    part = part.times(patterns(member, _RANKS.get(len(effect), 2)))
                else:
                    part = part.times(patterns(member, 0))
            parts.append((part.values, part.columns + len(is_prior)))
            is_prior += [not effect] * part.n_patterns
            own_signs = [monotone[held[0]] if held else 0] * part.n_patterns
            if held and table.variables[held[0]].gap_state:
                own_signs[-1] = 0  # A gap has no place in the order, so its effect is free.
            signs += own_signs
        blocks.append([np.hstack(arrays) for arrays in zip(*parts, strict=True)])
    values, columns = (
        np.concatenate([a.ravel() for a in arrays]) for arrays in zip(*blocks, strict=True)
    )
    lengths = np.concatenate([[0], *(np.full(len(a), a.shape[1]) for a, _ in blocks)])
    matrix = sparse.csr_array(
        (values, columns, np.cumsum(lengths)), (len(lengths) - 1, len(is_prior))
    )
    matrix.eliminate_zeros()
    return Design(matrix, np.array(is_prior), np.array(signs, dtype=float))


def _effects(members: list[int], node: int) -> list[tuple[int, ...]]:
    """List the effects of a node's table, as subsets of its attributes, ``members``.

    They are the empty set, the single attributes, the pairs, and all attributes together. An
    attribute's own table keeps only the effects that include that attribute.
    """
    sizes = sorted({0, 1, 2, len(members)})
    subsets = (subset for size in sizes for subset in itertools.combinations(members, size))
    return [subset for subset in subsets if node in subset or node not in members]


def _synergy(table: EncodedTable, a: int | None, b: int | None) -> float:
    """Compute how much more two attributes tell about the class together than apart.

    The result is max(I(A; class | B) − I(A; class) − k ln(n) / (2n), 0) in nats. The last term is
    what BIC charges for the interaction's k parameters on n rows. It is 0 if ``table`` lacks one of
    the two nodes.
    """
    if a is None or b is None:
        return 0.0
    target = table.target_index
    total, n_parameters = table.weights.sum(), (table.sizes[[a, b, target]] - 1).prod()
    together, alone = information(table, a, target, [b, NOTHING])
    return max(together - alone - n_parameters * math.log(max(total, math.e)) / 2 / total, 0.0)


def _patterns(table: EncodedTable, node: int, rank: int) -> _Patterns:
    """Build one attribute's patterns, as a matrix of shape (n_states, n_patterns).

    Each category has a pattern of its own, and so has a numeric attribute's gap state. Bins share
    up to ``rank`` smooth patterns. A ``rank`` of 0 gives one column of ones.
    """
    variable = table.variables[node]
    n_bins = 0 if variable.cuts is None else len(variable.cuts) + 1
    ones = np.ones((variable.size, 1))
    if rank == 0:
        return _Patterns(ones, np.zeros(ones.shape, dtype=np.int32), 1)
    if n_bins < 2:
        return _Patterns(ones, np.arange(variable.size, dtype=np.int32)[:, None], variable.size)
    smooth = smooth_patterns(table, node, n_bins, rank)
    width = smooth.shape[1]
    values = np.vstack([smooth, np.eye(int(variable.gap_state), width)])
    columns = np.tile(np.arange(width, dtype=np.int32), (variable.size, 1))
    columns[n_bins:] = width
    return _Patterns(values, columns, width + 1 if variable.gap_state else width)


def _steps(table: EncodedTable, node: int) -> _Patterns:
    """Build a centred step up between each two neighbouring values, a ramp, and a gap's pattern."""
    variable = table.variables[node]
    n = variable.n_values
    ranks = np.argsort(np.argsort(variable.labels)) if variable.labels else np.arange(n)
    steps = np.where(ranks[:, None] >= np.arange(1, n), (_WALK / n) ** 0.5, 0.0)
    rising = np.column_stack([steps, ranks * (12 * _SLOPE) ** 0.5 / n])
    values = np.eye(variable.size)
    values[:n, :n] = rising - rising.mean(axis=0)
    return _Patterns(
        values, np.tile(np.arange(variable.size, dtype=np.int32), (variable.size, 1)), variable.size
    )


def smooth_patterns(table: EncodedTable, node: int, n_bins: int, rank: int) -> Floats:
    """Find up to ``rank`` patterns over a numeric attribute's bins, in shape (n_bins, n_patterns).

    They are the leading eigenvectors of the bins' covariance, scaled by their deviations.
    """
    variances, shapes = np.linalg.eigh(_covariance(table, node, n_bins))
    kept = slice(-min(rank, n_bins - 1), None)
    return shapes[:, kept] * np.sqrt(np.maximum(variances[kept], 0))


def _covariance(table: EncodedTable, node: int, n_bins: int) -> Floats:
    """Compute the prior covariance of a numeric attribute's effect between its bins.

    The effect is a random walk over the bins' ranks r, plus a line through their values v::

        K[i, j] = 3 min(r[i], r[j]) + 0.75 v[i] v[j]

    r[i] is 0.7 times the share of the rows below the middle of bin i, plus 0.3 i / (n_bins − 1).
    v[i] is the bin's mean value, standardised and clipped to ±3. Both have the shape (n_bins,).

    The result has the shape (n_bins, n_bins). It is K, centred so that the effect's mean over the
    rows is 0.
    """
    variable = table.variables[node]
    cuts, known = np.array(variable.cuts), ~np.isnan(table.numbers[variable.name])
    # The sums go by distinct value, so that a weight of 2 and a repeated row round alike.
    numbers, which = np.unique(table.numbers[variable.name][known], return_inverse=True)
    counts, codes = np.bincount(which, table.weights[known]), variable.bin(numbers)
    finite = numbers[np.isfinite(numbers)]  # On the line, an infinity stands at their edge.
    ends = finite[[0, -1]] if len(finite) else (0.0, 0.0)
    numbers, cuts = np.clip(numbers, *ends), np.clip(cuts, *ends)
    weights = np.bincount(codes, counts, n_bins) + 1e-9
    shares = weights / weights.sum()
    ranks = np.cumsum(shares) - shares / 2
    size = max(np.abs(numbers).max(), np.finfo(float).tiny)  # Scaling keeps the squares finite.
    edges = np.concatenate([cuts[:1], cuts, cuts[-1:]]) / size
    totals = np.bincount(codes, counts * (numbers / size), n_bins)
    values = (totals + 1e-9 * (edges[1:] + edges[:-1]) / 2) / weights
    values -= (shares * values).sum()
    values /= max(np.sqrt((shares * values**2).sum()), 1e-300)
    values = np.clip(values, -_LARGEST_DEVIATION, _LARGEST_DEVIATION)
    steps = np.arange(n_bins) / (n_bins - 1)
    ranks = (1 - _EVEN_STEPS) * ranks + _EVEN_STEPS * steps
    covariance = _WALK * np.minimum.outer(ranks, ranks) + _SLOPE * np.outer(values, values)
    centring = np.eye(n_bins) - shares
    return centring @ covariance @ centring.T
