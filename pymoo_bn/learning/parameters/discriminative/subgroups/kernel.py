"""Minibatch steps on the subgroups' deviations, in single precision.

Arrays have a column for each subgroup, class by class, so that the inner loops are vectorised.
Indices are unsigned where that spares the check for a negative one, which would prevent it.
"""

from typing import NamedTuple

import numpy as np

from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inlined, vectorised

single = np.float32
Matrix = tuple[Ints, Ints, Floats]
"""A sparse matrix's ``indptr``, ``indices`` and ``data``."""

_SURE_ENOUGH = 0.9999
"""A row whose class has this probability has next to no gradient, and is passed over."""
_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99
"""Adam's β₁ and β₂."""
_LASSO_SMOOTHING = 1e-4
"""It is added to a group's squared norm, so that the lasso has a gradient at 0."""


class LogWeights(NamedTuple):
    """The log-weights that a row's scores are summed from, or a gradient by them."""

    shared: Floats
    """Those that the subgroups of a class share, of shape (n_slots,)."""
    deviations: Floats
    """The subgroups' own, for each row of the basis: (n_states + 2, n_subgroups)."""


class Noise(NamedTuple):
    """The random changes to one batch."""

    dropped: Floats
    """What is added to each score, so that some subgroups sit a row out: (n_batch, n_subgroups)."""
    chosen: Ints
    """For each row and family in turn, the column of ``stand_ins`` to use."""
    stand_ins: Ints
    """As in ``Basis``."""


@vectorised
def multiply(matrix: Matrix, dense: Floats, out: Floats) -> None:
    """Write the product of a sparse and a dense matrix into ``out``."""
    starts, columns, values = matrix
    for row in range(len(out)):
        for s in range(out.shape[1]):
            out[row, s] = 0
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], np.uint32(columns[entry])
            for s in range(out.shape[1]):
                out[row, s] += value * dense[column, s]


@vectorised
def add_gradients(
    rows: RowIndex,
    batch: Ints,
    state_of_slot: Ints,
    noise: Noise,
    weights: LogWeights,
    gradients: LogWeights,
) -> None:
    """Add the gradient of −ln P(class | row), for each row of ``batch``, to ``gradients``."""
    shared, deviations = weights
    by_shared, by_deviations = gradients
    dropped, chosen, stand_ins = noise
    n_subgroups, n_classes, n_families = deviations.shape[1], rows.n_classes, rows.slots.shape[1]
    size = n_subgroups // n_classes
    scores, by_class = np.empty(n_subgroups, single), np.empty(n_classes, single)
    # Families are added four at a time, so the row of zeros pads their states.
    states = np.full(n_families + 3, len(deviations) - 1, np.uint32)
    for place in range(len(batch)):
        row, truth = batch[place], rows.classes[batch[place]]

        # Find each family's state, or what stands in for it.
        for family in range(n_families):
            state = state_of_slot[np.uint32(rows.slots[row, family])]
            states[family] = stand_ins[state, chosen[place * n_families + family]]

        # A subgroup's score is its class's shared log-weights, its dropout, and its deviations.
        for label in range(n_classes):
            total = single(0)
            for family in range(n_families):
                total += shared[np.uint32(rows.slots[row, family] + label)]
            for within in range(size):
                at = np.uint32(label * size + within)
                scores[at] = total + dropped[place, at]
        for family in range(0, n_families, 4):
            a, b, c, d = states[family], states[family + 1], states[family + 2], states[family + 3]
            for s in range(n_subgroups):
                scores[s] += (
                    deviations[a, s] + deviations[b, s] + deviations[c, s] + deviations[d, s]
                )

        # Exponentiate the scores, and sum them by class for P(class | row).
        largest, total = scores[0], single(0)
        for s in range(n_subgroups):
            largest = scores[s] if scores[s] > largest else largest
        for s in range(n_subgroups):
            scores[s] = _exp(scores[s] - largest)
            total += scores[s]
        for label in range(n_classes):
            of_class = single(0)
            for within in range(size):
                of_class += scores[np.uint32(label * size + within)]
            by_class[label] = of_class / total
        if by_class[truth] > _SURE_ENOUGH:
            continue

        # The derivative by a subgroup's score is P(s | row) − P(s | row, true class). In the true
        # class, that is P(s | row) (1 − 1 / P(true class | row)).
        scale, in_true_class = single(1) / total, single(1) - single(1) / by_class[truth]
        for s in range(n_subgroups):
            scores[s] *= scale
        for within in range(size):
            scores[np.uint32(truth * size + within)] *= in_true_class
        by_class[truth] -= 1

        # Every log-weight that went into a score gets that score's derivative.
        for family in range(n_families):
            slot, state = rows.slots[row, family], states[family]
            for label in range(n_classes):
                by_shared[np.uint32(slot + label)] += by_class[label]
            for s in range(n_subgroups):
                by_deviations[state, s] += scores[s]


@vectorised
def adam_step(
    state: Floats,
    gradient: Floats,
    groups: Ints,
    ridge: float,
    lasso: float,
    rate: float,
    step: int,
) -> None:
    """Take one step of Adam (Kingma and Ba 2015), under a ridge and a group lasso.

    ``state`` stacks the coefficients and the two moments, each (n_patterns, n_subgroups). A group
    is one attribute's coefficients in one subgroup. The last group, the bias, has no penalty.
    """
    n_subgroups, n_groups = gradient.shape[1], len(groups) - 1
    coefficients, means, squares = state[0], state[1], state[2]
    pull = np.empty(n_subgroups, single)
    # The rate, corrected for the moments' start at 0
    length = single(rate * (1 - _SQUARE_DECAY**step) ** 0.5 / (1 - _MEAN_DECAY**step))
    for group in range(n_groups):
        # The penalties' gradient is pull × coefficient, with pull = ridge + lasso / ‖group‖.
        if group == n_groups - 1:
            for s in range(n_subgroups):
                pull[s] = 0
        else:
            for s in range(n_subgroups):
                pull[s] = _LASSO_SMOOTHING
            for row in range(groups[group], groups[group + 1]):
                for s in range(n_subgroups):
                    pull[s] += coefficients[row, s] * coefficients[row, s]
            for s in range(n_subgroups):
                pull[s] = single(ridge) + single(lasso) / np.sqrt(pull[s])

        # Update the two moments, and step by mean / √square.
        for row in range(groups[group], groups[group + 1]):
            for s in range(n_subgroups):
                # The small constants keep the numbers from turning subnormal, which is slow.
                slope = gradient[row, s] + pull[s] * coefficients[row, s] + single(1e-12)
                means[row, s] += single(1 - _MEAN_DECAY) * (slope - means[row, s])
                squares[row, s] += single(1 - _SQUARE_DECAY) * (
                    slope * slope + single(1e-12) - squares[row, s]
                )
                coefficients[row, s] -= length * means[row, s] / np.sqrt(squares[row, s])


@inlined
def _exp(x: np.float32) -> np.float32:
    """Approximate exp(x) for x ≤ 0 as a Taylor polynomial's 32nd power, which vectorises."""
    y = np.maximum(x, single(-30)) * single(1 / 32)
    power = single(1 / 6) + y * (single(1 / 24) + y * single(1 / 120))
    power = single(1) + y * (single(1) + y * (single(1 / 2) + y * power))
    for _ in range(5):
        power *= power
    return power
