"""−CLL and its gradient, as functions of the cells' logarithms."""

import math

import numpy as np

from pymoo_bn.network.layout import FLOOR
from pymoo_bn.problems.cll.penalty import ContrastPenalty
from pymoo_bn.problems.cll.rows import RowIndex, log_of_own
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

# A score further below the largest counts as this far. Its share of the sum is nothing either way,
# and its exponential stays clear of the subnormal floats, which are slow.
_LOWEST_SCORE = -300.0


def loss_and_gradient(logs: Floats, rows: RowIndex) -> tuple[float, Floats]:
    """Compute −CLL and its gradient with respect to free log-weights, in which it is convex.

    A row with weight w and class y adds w (ln Σ_c exp z_c − z_y) to the loss. The score z_c is
    the sum of the log-weights of the row's cells under class c.

    Parameters
    ----------
    logs : ndarray of shape (n_slots,)
        A log-weight for each of ``rows.cells``.
    rows : RowIndex
        The training rows.

    Returns
    -------
    loss : float
        The value of −CLL, in nats.
    gradient : ndarray of shape (n_slots,)
        Its derivatives with respect to ``logs``.
    """
    gradient = np.zeros(len(logs))
    kernel = _two_classes if rows.n_classes == 2 else _many_classes
    return kernel(logs, rows, gradient), gradient


def loss_by_logits(
    logits: Floats, rows: RowIndex, row_starts: Ints, penalty: ContrastPenalty | None = None
) -> tuple[float, Floats]:
    """Compute −CLL and its gradient where each table row is the softmax of its logits.

    Parameters
    ----------
    logits : ndarray of shape (n_cells,)
        A logit for each cell of the network.
    rows : RowIndex
        The training rows.
    row_starts : ndarray of shape (n_table_rows + 1,)
        The first cell of each table row, and then n_cells.
    penalty : ContrastPenalty or None, default=None
        A penalty to add to the loss.

    Returns
    -------
    loss : float
        The value of −CLL in nats, plus any penalty.
    gradient : ndarray of shape (n_cells,)
        Its derivatives with respect to ``logits``.
    """
    logs, cells = log_softmax(logits, row_starts)
    # As everywhere, a cell counts as at least FLOOR.
    floored = np.maximum(logs, np.log(FLOOR))
    loss, by_slot = loss_and_gradient(floored[rows.cells], rows)
    gradient = np.bincount(rows.cells, by_slot, len(logs))
    if penalty:
        loss += penalty.add_gradient(floored, gradient)
    gradient[logs < floored] = 0.0  # Below the floor, the loss does not depend on the cell.
    _through_softmax(gradient, cells, row_starts)
    return loss, gradient


@jit
def _two_classes(logs: Floats, rows: RowIndex, gradient: Floats) -> float:
    """Compute the loss for two classes, Σ w ln(1 + exp(−s m)), over the rows.

    The margin m = z_1 − z_0 needs one sum over the families where two scores would need two. The
    sign s is 1 for class 1 and −1 for class 0. ``logs`` and ``gradient`` have shape (n_slots,).
    The gradient is written into ``gradient``, and the loss is returned.
    """
    # Slots come in pairs, one for each class. The first of a pair holds its margin and its slope.
    margins = np.empty(len(logs))
    slopes = np.zeros(len(logs))
    for slot in range(0, len(logs), 2):
        margins[slot] = logs[slot + 1] - logs[slot]
    loss = 0.0
    for row in range(len(rows.weights)):
        slots = rows.slots[row]
        sign = 2.0 * rows.classes[row] - 1
        margin = 0.0
        for family in range(len(slots)):
            margin += margins[np.uint32(slots[family])]  # An unsigned index needs no test of sign.
        # ln(1 + exp(−s m)) = ln(1 + exp(−|m|)) + max(−s m, 0), which cannot overflow.
        odds = math.exp(-abs(margin))
        loss += rows.weights[row] * (math.log1p(odds) + max(-sign * margin, 0.0))
        # The derivative with respect to m is −s w P(the other class | row).
        slope = -sign * rows.weights[row] * (odds if sign * margin > 0 else 1.0) / (1 + odds)
        for family in range(len(slots)):
            slopes[np.uint32(slots[family])] += slope
    for slot in range(0, len(logs), 2):
        gradient[slot] = -slopes[slot]
        gradient[slot + 1] = slopes[slot]
    return loss


@jit
def _many_classes(logs: Floats, rows: RowIndex, gradient: Floats) -> float:
    """Compute the loss for any number of classes, Σ w (ln Σ_c exp z_c − z_y), over the rows.

    A row's derivative with respect to z_c is w (P(c | row) − [c = y]). ``logs`` and ``gradient``
    have shape (n_slots,). The gradient is written into ``gradient``, and the loss is returned. With
    subgroups, P(subgroup | row, y) takes the place of [c = y].

    Classes go four at a time, so that their sums stay in registers. The arrays are padded for the
    spare places in the last four, whose scores are ignored and whose derivatives are 0.
    """
    n_classes, n_subgroups = rows.n_classes, rows.n_subgroups
    padded = np.zeros(len(logs) + 4)
    for slot in range(len(logs)):
        padded[slot] = logs[slot]
    slopes = np.zeros(len(logs) + 4)
    scores = np.zeros(n_classes + 4)
    within = np.ones(n_subgroups)  # This is P(subgroup | row, y).
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)  # They keep an index unsigned.
    loss = 0.0
    for row in range(len(rows.weights)):
        slots = rows.slots[row]
        weight = rows.weights[row]
        first_own = rows.classes[row] * n_subgroups

        # The score z_c is the sum of the row's log-weights under class c.
        for label in range(0, n_classes, 4):
            a = b = c = d = 0.0
            for family in range(len(slots)):
                at = np.uint64(slots[family] + label)
                a += padded[at]
                b += padded[at + one]
                c += padded[at + two]
                d += padded[at + three]
            scores[label], scores[label + 1], scores[label + 2], scores[label + 3] = a, b, c, d
        largest = scores[0]
        for label in range(n_classes):
            largest = max(largest, scores[label])
        own = log_of_own(scores, rows, row)
        if n_subgroups > 1:
            for subgroup in range(n_subgroups):
                within[subgroup] = math.exp(scores[first_own + subgroup] - own)

        # The loss is w (ln Σ_c exp z_c − z_y), with the largest score taken out of the sum.
        loss += weight * (largest - own)
        total = 0.0
        for label in range(n_classes):
            scores[label] = math.exp(max(scores[label] - largest, _LOWEST_SCORE))
            total += scores[label]
        loss += weight * math.log(total)

        # The scores become their derivatives, w (P(c | row) − [c = y]).
        for label in range(n_classes + 4):
            scores[label] *= weight / total if label < n_classes else 0.0
        for subgroup in range(n_subgroups):
            scores[first_own + subgroup] -= weight * within[subgroup]

        # Each log-weight of the row gets the derivative of the score that it is part of.
        for label in range(0, n_classes, 4):
            a, b, c, d = scores[label], scores[label + 1], scores[label + 2], scores[label + 3]
            for family in range(len(slots)):
                at = np.uint64(slots[family] + label)
                slopes[at] += a
                slopes[at + one] += b
                slopes[at + two] += c
                slopes[at + three] += d
    for slot in range(len(logs)):
        gradient[slot] = slopes[slot]
    return loss


@jit
def log_softmax(logits: Floats, row_starts: Ints) -> tuple[Floats, Floats]:
    """Compute ln θ_j = a_j − ln Σ_k exp a_k within each table row, for logits a.

    ``logits`` has shape (n_cells,), and ``row_starts`` holds the first cell of each table row and
    then n_cells. The results are ln θ and θ, both of shape (n_cells,).
    """
    logs, cells = np.empty(len(logits)), np.empty(len(logits))
    for row in range(len(row_starts) - 1):
        start, stop = np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])
        # With the row's largest logit taken out, no exponential can overflow.
        largest = -np.inf
        for cell in range(start, stop):
            largest = max(largest, logits[cell])
        total = 0.0
        for cell in range(start, stop):
            cells[cell] = math.exp(logits[cell] - largest)
            total += cells[cell]
        shift = largest + math.log(total)
        for cell in range(start, stop):
            logs[cell] = logits[cell] - shift
            cells[cell] /= total
    return logs, cells


@jit
def _through_softmax(gradient: Floats, cells: Floats, row_starts: Ints) -> None:
    """Turn a gradient g with respect to ln θ into one with respect to the logits, in place.

    Within each table row, g_j becomes g_j − θ_j Σ_k g_k. ``gradient`` and ``cells``, which holds
    θ, have shape (n_cells,).
    """
    for row in range(len(row_starts) - 1):
        start, stop = np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])
        total = 0.0
        for cell in range(start, stop):
            total += gradient[cell]
        for cell in range(start, stop):
            gradient[cell] -= cells[cell] * total
