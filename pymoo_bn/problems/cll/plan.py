"""Which partial products the kernel computes once, so that many rows can share them.

A row's posterior is 1 / (1 + Σ odds of each rival class against the true one), and those odds are
a product with a factor per family. Rows of one class repeat the same few combinations of factors,
so neighbouring families are merged for as long as their distinct products stay few.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

BLOCK_ROWS = 1024
"""The most rows that share one table of products, which then stays in the processor's cache."""

# Storing a product costs about as much as the multiplications of three rows.
_ROWS_PER_PRODUCT = 3
# In the first round of merging, a group may have this many products.
_FIRST_LIMIT = 4
# This is Knuth's multiplier for hashing, a prime near 2³² / the golden ratio.
_HASH_MULTIPLIER = 2654435761


class ProductPlan(NamedTuple):
    """Blocks of rows of one class, each with its own numbered products.

    A block's first products are the odds at its ``leaves``, which are slots of the ``RowIndex``.
    Each later product multiplies the two earlier ones that a row of ``pairs`` names. A row's odds
    are the product of those that its ``factors`` name. Rows come in runs of equal weight, which
    begin at ``run_starts``.
    """

    blocks: Ints
    """Where each block starts in the rows, ``leaves``, ``pairs``, ``factors`` and the runs.

    The shape is (n_blocks + 1, 5), and the last row holds the ends.
    """
    leaves: Ints
    pairs: Ints
    factors: Ints
    run_starts: Ints
    most_products: int


class _Group(NamedTuple):
    """A group of merged families, in which row i uses product number ``first + choices[i]``."""

    first: int
    size: int
    choices: Ints


def plan_products(rows: RowIndex) -> ProductPlan:
    """Split the rows into blocks, and plan the shared products of each block."""
    edges = _block_edges(rows.classes)
    blocks = [_plan_block(rows.slots[start:stop]) for start, stop in itertools.pairwise(edges)]
    run_starts = np.union1d(edges, _changes(rows.weights))
    leaves, pairs, factors = zip(*blocks, strict=True)
    leaf_starts, pair_starts, factor_starts = (
        np.cumsum([0, *map(len, parts)]) for parts in (leaves, pairs, factors)
    )
    first_runs = np.searchsorted(run_starts, edges)
    return ProductPlan(
        blocks=np.column_stack([edges, leaf_starts, pair_starts, factor_starts, first_runs]),
        leaves=np.concatenate(leaves),
        pairs=np.concatenate(pairs),
        factors=np.concatenate(factors),
        run_starts=run_starts,
        most_products=int(np.diff(leaf_starts + pair_starts).max()),
    )


def _changes(values: Floats) -> Ints:
    """Return the positions at which a value differs from the one before it."""
    return np.flatnonzero(values[1:] != values[:-1]) + 1


def _block_edges(classes: Ints) -> Ints:
    """Split each class's rows into even blocks of at most ``BLOCK_ROWS``, and return the edges."""
    edges = [0]
    for start, stop in itertools.pairwise([0, *_changes(classes), len(classes)]):
        n_blocks = math.ceil((stop - start) / BLOCK_ROWS)
        edges += [start + (stop - start) * part // n_blocks for part in range(1, n_blocks + 1)]
    return np.array(edges, dtype=np.int64)


def _plan_block(slots: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the leaves, pairs and factors of one block, from slots of shape (rows, families)."""
    # Each family starts as a group, whose products are the distinct slots that the rows use.
    leaves = []
    groups = []
    n_products = 0
    for column in slots.T:
        choices, distinct = _distinct(column.astype(np.int64), len(column))
        leaves.append(distinct)
        groups.append(_Group(n_products, len(distinct), choices))
        n_products += len(distinct)

    # Each round merges neighbouring groups in twos, where that gives at most limit products.
    # The limit doubles from round to round. So the smallest go first, and the groups come out even.
    pairs = [np.empty((0, 2), dtype=np.int64)]
    last_limit = max(len(slots) // _ROWS_PER_PRODUCT, 1)
    limit = min(_FIRST_LIMIT, last_limit)
    while True:
        merged: list[_Group] = []
        is_last_free = False  # Whether the last of merged is still free to merge in this round.
        for group in groups:
            found = _merge(merged[-1], group, limit) if is_last_free else None
            if found is None:
                merged.append(group)
                is_last_free = True
            else:
                choices, new_pairs = found
                merged[-1] = _Group(n_products, len(new_pairs), choices)
                pairs.append(new_pairs)
                n_products += len(new_pairs)
                is_last_free = False
        if len(merged) == len(groups) and limit == last_limit:
            break
        groups = merged
        limit = min(2 * limit, last_limit)
    factors = np.column_stack([group.first + group.choices for group in groups]).ravel()
    return np.concatenate(leaves), np.concatenate(pairs).astype(np.int32), factors.astype(np.int32)


def _merge(left: _Group, right: _Group, limit: int) -> tuple[Ints, Ints] | None:
    """Find the distinct pairs of products that the rows use from two groups.

    Return the index of each row's pair, of shape (n_rows,), and the pairs, of shape (n_pairs, 2).
    Return None if there are more than ``limit`` pairs.
    """
    if max(left.size, right.size) > limit:
        return None
    # A row's two choices make one key, from which both can be read back.
    choices, keys = _distinct(left.choices * right.size + right.choices, limit)
    if len(keys) > limit:
        return None
    pairs = np.empty((len(keys), 2), dtype=np.int64)
    pairs[:, 0] = left.first + keys // right.size
    pairs[:, 1] = right.first + keys % right.size
    return choices, pairs


@jit
def _distinct(keys: Ints, limit: int) -> tuple[Ints, Ints]:
    """Return each key's index among the distinct keys, and the distinct keys.

    It stops at ``limit`` + 1 distinct keys, and the indices are then incomplete.
    """
    # A hash table, at most about a quarter full, holds each distinct key's index, or else −1.
    n_buckets = 4 * BLOCK_ROWS if limit > 64 else 256
    buckets = np.full(n_buckets, -1, dtype=np.int32)
    places = np.empty_like(keys)
    distinct = np.empty_like(keys)
    size = 0
    for row in range(len(keys)):
        # Go from the key's own bucket to the first that is empty or holds the key.
        bucket = ((keys[row] * _HASH_MULTIPLIER) >> 16) & (n_buckets - 1)
        while buckets[bucket] >= 0 and distinct[buckets[bucket]] != keys[row]:
            bucket = (bucket + 1) & (n_buckets - 1)
        if buckets[bucket] < 0:
            buckets[bucket] = size
            distinct[size] = keys[row]
            size += 1
            if size > limit:
                break
        places[row] = buckets[bucket]
    return places, distinct[:size]
