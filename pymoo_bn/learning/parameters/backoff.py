"""The learner ``backoff``: each row of a table leans on the row with one parent fewer.

With the parents in order, and N the counts given the first k of them::

    P_k(x | parents) = (N(x, parents) + s_k P_{k−1}(x | parents)) / (N(parents) + s_k)

P_0 leans on the uniform distribution. Each table has its own strengths s_k, so a logical rule stays
sharp beside a noisy table. Compare Petitjean and others (2018), on hierarchical Dirichlet priors.
"""

from typing import NamedTuple

import numpy as np

from pymoo_bn.data.table import EncodedTable
from pymoo_bn.data.task import Task
from pymoo_bn.learning.folds import copies_by_chance
from pymoo_bn.learning.parameters.learned import Learned
from pymoo_bn.network.counting import count_cells
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.dense import Dense
from pymoo_bn.structures.information import information
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.progress import tracked

_STRENGTHS = 2.0 ** np.arange(-2, 9)
"""The strengths that are tried, in rows."""
_USUAL_STRENGTH, _COST_OF_A_DOUBLING = 2.0, 0.1
"""A squared doubling away from the usual strength costs so many nats. Few rows tell little."""
_ROUNDS = 2
_MOST_CASES = 20_000
_MOST_STRENGTH_A_CASE = 0.3
"""Given the class alone, a strength is at most this share of the class's rows, so rates hold."""
_FLOOR_PER_CELL, _MOST_FLOOR = 0.5, 0.025
"""Below the class, the uniform distribution gets so many cases a cell, up to this share."""


class _Cases(NamedTuple):
    """The distinct rows, each of which is left out in turn."""

    codes: Ints
    weights: Floats
    removed: Floats
    """The weight that leaves the counts with one case: all its row's, unless copies are chance."""


def backoff(task: Task, layout: Layout) -> Learned:
    """Smooth each table's counts, as strongly as predicts left-out rows best."""
    table, cases = task.table, _distinct_cases(task.table)
    counts, cells = count_cells(layout, table), np.empty(layout.n_cells)
    for node in tracked(range(len(layout.variables)), "tables"):
        members = [*_in_order(table, layout.parents[node], node), node]
        axes = [layout.family(node).index(member) for member in members]
        # The counts given no parent, the first parent, and so on, with the other axes of length 1
        levels = [layout.table(counts, node).transpose(axes)]
        for axis in reversed(range(len(members) - 1)):
            levels.insert(0, levels[0].sum(axis=axis, keepdims=True))

        estimate = np.full(levels[0].shape, 1 / levels[0].size)
        is_below_class = layout.target in layout.parents[node]
        strengths = _strengths(levels, members, cases)
        for depth, (level, strength) in enumerate(zip(levels, strengths, strict=True)):
            totals = level.sum(axis=-1, keepdims=True)
            if is_below_class and depth == 1:
                strength = np.minimum(strength, _STRENGTHS[0] + _MOST_STRENGTH_A_CASE * totals)
            estimate = (level + strength * estimate) / (totals + strength)
        if is_below_class:
            # Leaning twice makes an unseen value so improbable that it alone decides the class.
            floor = _FLOOR_PER_CELL * levels[0].size
            share = np.minimum(floor / (totals + floor), _MOST_FLOOR)
            estimate = (1 - share) * estimate + share / levels[0].size
        layout.table(cells, node).transpose(axes)[...] = estimate
    return Learned(Dense(layout, cells))


def _distinct_cases(table: EncodedTable) -> _Cases:
    kept, weights = table.distinct_rows(range(len(table.variables)))
    codes = table.codes[:, kept]
    copies = copies_by_chance(
        table, codes[table.attribute_nodes], codes[table.target_index], weights
    )
    removed = weights if copies is None else weights / copies
    step = -(-len(kept) // _MOST_CASES)
    return _Cases(codes[:, ::step], weights[::step], removed[::step])


def _in_order(table: EncodedTable, parents: tuple[int, ...], node: int) -> list[int]:
    """Put the class first, and then the parents that tell most about the node."""
    nats = information(table, np.array(parents, dtype=np.int64), node).round(12)
    told = dict(zip(parents, nats.tolist(), strict=True))
    return sorted(parents, key=lambda p: (p != table.target_index, -told[p], table.names[p]))


def _strengths(levels: list[Floats], members: list[int], cases: _Cases) -> Floats:
    """Choose each level's strength in turn, by the leave-one-out likelihood of the table's node."""
    is_known = (cases.codes[members] >= 0).all(axis=0)
    codes, removed = cases.codes[members][:, is_known], cases.removed[is_known]

    # Each case's cell, and the total of its row, without the case itself
    others, totals = [], []
    for level in levels:
        cells = np.ravel_multi_index(tuple(codes), level.shape, mode="clip")
        others.append(np.maximum(level.ravel()[cells] - removed, 0))
        totals.append(np.maximum(level.sum(axis=-1).ravel()[cells // level.shape[-1]] - removed, 0))

    strengths = np.full(len(levels), _USUAL_STRENGTH)
    costs = _COST_OF_A_DOUBLING * np.log2(_STRENGTHS / _USUAL_STRENGTH) ** 2
    for varied in [*reversed(range(len(levels)))] * _ROUNDS:
        chances: Floats = np.array(1 / levels[0].size)
        for at in range(len(levels)):
            strength = _STRENGTHS[:, None] if at == varied else strengths[at]
            chances = (others[at] + strength * chances) / (totals[at] + strength)
        losses = -(cases.weights[is_known] * np.log(chances)).sum(axis=1)
        strengths[varied] = _STRENGTHS[np.argmin(losses + costs)]
    return strengths
