"""The repair and the CLL as one step on 16 trials, for generations that run in compiled code."""

from typing import Any, NamedTuple

import numpy as np

from pymoo_bn.network.layout import FLOOR
from pymoo_bn.problems.cll.kernel import Workspace, score_block, workspace
from pymoo_bn.problems.cll.plan import ProductPlan
from pymoo_bn.problems.cll.repair import piece_start, repair_piece, room_for_piece
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit, method_of
from pymoo_bn.support.lanes import LANES, every, load, maximum, store
from pymoo_bn.support.sums import pairwise_sum


class BatchScorer(NamedTuple):
    """What compiled code needs to call ``repair_and_score``. It serves one thread."""

    rows: RowIndex
    plan: ProductPlan
    row_starts: Ints
    slots_by_cell: Ints
    piece: Floats
    space: Workspace
    losses: Floats


def batch_scorer(rows: RowIndex, plan: ProductPlan, row_starts: Ints) -> BatchScorer:
    order, losses = np.argsort(rows.cells), np.empty((LANES, len(plan.blocks) - 1))
    return BatchScorer(
        rows, plan, row_starts, order, room_for_piece(row_starts), workspace(rows, plan), losses
    )


@method_of(BatchScorer)
@jit
def repair_and_score(scorer: BatchScorer, X: Floats, members: Ints, costs: Floats) -> None:
    """Repair the 16 ``X[members]`` in place, and write the −CLL of the first few into ``costs``.

    The kernel's table is filled from each repaired piece, while that is still in the cache.
    """
    rows, plan, row_starts, slots, piece, space, losses = scorer
    row: Any = np.int64(0)  # A literal would have the callee compiled twice.
    n_filled = 0
    while row < len(row_starts) - 1:
        offset, row = piece_start(row_starts, row), repair_piece(X, members, row_starts, row, piece)
        while n_filled < len(slots) and rows.cells[slots[n_filled]] < row_starts[row]:
            slot, n_filled = slots[n_filled], n_filled + 1
            store(space.table, slot, maximum(load(piece, rows.cells[slot] - offset), every(FLOOR)))
    for block in range(losses.shape[1]):
        score_block(space, rows, plan, block, losses[: len(costs)])
    for lane in range(len(costs)):
        costs[lane] = pairwise_sum(losses[lane])
