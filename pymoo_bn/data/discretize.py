"""Cut points for a numeric column. A row of weight 2 counts as two rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

DEFAULT_BINS = 5
# Gains that differ by rounding alone are ties, and the lowest cut wins them.
_TIE = 1e-12


class _Sample(NamedTuple):
    """A column without its gaps, in rising order."""

    values: Floats
    classes: Ints
    weights: Floats


def find_cuts(
    numbers: Floats, classes: Ints, weights: Floats, discretizer: str, bins: int
) -> tuple[float, ...]:
    """Rising cut points; none if the column is best left whole. ``mdl`` ignores ``bins``."""
    finite = numbers[np.isfinite(numbers)]
    if not len(finite):
        return ()
    order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    values = np.clip(numbers[order], finite.min(), finite.max())
    cuts = DISCRETIZERS[discretizer](_Sample(values, classes[order], weights[order]), bins)
    return tuple(np.unique(cuts[cuts < values[-1]]).tolist())


def _mdl_cuts(sample: _Sample, bins: int) -> Floats:
    """Fayyad and Irani (1993): split by entropy for as long as a split pays for its description."""
    splits, pending = [], [(0, len(sample.values))]
    n_classes = int(sample.classes.max()) + 1
    while pending:
        start, stop = pending.pop()
        values, classes, weights = (array[start:stop] for array in sample)
        if n_left := _accepted_split(values, classes, weights, n_classes):
            splits.append(start + n_left)
            pending += [(start, start + n_left), (start + n_left, stop)]
    return _midpoints(sample.values, np.array(splits, dtype=np.intp))


def _quantile_cuts(sample: _Sample, bins: int) -> Floats:
    """Bins of about equal weight. Equal values stay together."""
    boundaries = np.flatnonzero(sample.values[1:] > sample.values[:-1]) + 1
    if len(boundaries) < bins:
        return _midpoints(sample.values, boundaries)
    below = np.cumsum(sample.weights)[boundaries - 1]
    wanted = sample.weights.sum() * np.arange(1, bins) / bins
    nearest = np.searchsorted((below[1:] + below[:-1]) / 2, wanted)
    return _midpoints(sample.values, boundaries[nearest])


def _equal_width_cuts(sample: _Sample, bins: int) -> Floats:
    shares = np.arange(1, bins) / bins
    low, high = sample.values[0], sample.values[-1]
    return np.maximum(low * (1 - shares) + high * shares, low)


DISCRETIZERS: dict[str, Callable[[_Sample, int], Floats]] = {
    "mdl": _mdl_cuts,
    "quantile": _quantile_cuts,
    "equal-width": _equal_width_cuts,
}


def _midpoints(values: Floats, splits: Ints) -> Floats:
    below, above = values[splits - 1], values[splits]
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)  # neighbouring floats have nothing between


@jit
def _information(counts: Floats) -> float:
    """Entropy in bits, times the total count."""
    total = counts.sum()
    bits = 0.0
    for count in counts:
        if count > 0 and total > 0:
            bits -= count * math.log2(count / total)
    return bits


@jit
def _accepted_split(values: Floats, classes: Ints, weights: Floats, n_classes: int) -> int:
    """The number of rows left of the best cut, or 0 if the MDL criterion rejects that cut."""
    whole = np.zeros(n_classes)
    for row in range(len(values)):
        whole[classes[row]] += weights[row]
    n = whole.sum()
    left, right, best_left = np.zeros(n_classes), whole.copy(), np.zeros(n_classes)
    least, n_left = _information(whole), 0
    for row in range(len(values) - 1):
        left[classes[row]] += weights[row]
        right[classes[row]] -= weights[row]
        if values[row] < values[row + 1]:
            remaining = _information(left) + _information(right)
            if remaining < least - _TIE * n:
                least, n_left = remaining, row + 1
                best_left = left.copy()
    if n_left == 0 or n <= 1:
        return 0
    k = _classes_present(whole, n)
    # log2(3**k - 2), in a form that does not overflow for hundreds of classes
    delta = k * math.log2(3.0) + math.log2(1 - 2 * 3.0**-k) - k * _information(whole) / n
    for side in (best_left, whole - best_left):
        delta += _classes_present(side, n) * _information(side) / side.sum()
    return n_left if _information(whole) - least > math.log2(n - 1) + delta else 0


@jit
def _classes_present(counts: Floats, n: float) -> float:
    present = 0.0
    for count in counts:
        present += count > _TIE * n
    return present
