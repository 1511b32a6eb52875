"""A sum in compiled code that rounds as NumPy's does, so that both give a seed one result."""

import numpy as np

from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.jit import inner, jit

_LONGEST_RUN, _STRANDS = 128, 8
_MOST_HALVINGS = 64


@jit
def pairwise_sum(values: Floats) -> float:
    """Add up a vector by halves. numba's cache cannot hold a recursion, so this keeps a stack."""
    if len(values) <= _LONGEST_RUN:
        return _run_sum(values)
    # Each level holds the length of its second half, 0 once that is begun, and its first's sum.
    waiting, firsts = np.empty(_MOST_HALVINGS, np.int64), np.empty(_MOST_HALVINGS)
    start, length, depth = 0, len(values), 0
    while True:
        while length > _LONGEST_RUN:
            half = length // (2 * _STRANDS) * _STRANDS
            waiting[depth], length, depth = length - half, half, depth + 1
        total, start = _run_sum(values[start : start + length]), start + length
        while depth and not waiting[depth - 1]:
            total, depth = firsts[depth - 1] + total, depth - 1
        if not depth:
            return total
        firsts[depth - 1], length, waiting[depth - 1] = total, waiting[depth - 1], 0


@inner
def _run_sum(values: Floats) -> float:
    """Add eight interleaved strands in pairs, and then what is left over."""
    end, total, pair, four = len(values) // _STRANDS * _STRANDS, 0.0, 0.0, 0.0
    for strand in range(_STRANDS):
        own = 0.0
        for at in range(strand, end, _STRANDS):
            own += values[at]
        pair += own
        if strand % 2 == 1:
            four, pair = four + pair, 0.0
        if strand % 4 == 3:
            total, four = total + four, 0.0
    for at in range(end, len(values)):
        total += values[at]
    return total
