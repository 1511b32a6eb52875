"""What the rank-based variants share: drawing donors by rank, and genes anew."""

import math

import numpy as np

from pymoo_bn.algorithms.core.operators import draw_keys
from pymoo_bn.algorithms.core.trials import hashed_draw
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

_MOST_REDRAWS = 25


def draw_unlike(rng: np.random.Generator, pool: Ints, *taken: Ints, pressure: float = 0.0) -> Ints:
    """Draw one of ``pool`` for each trial, and again where that trial has ``taken`` it already.

    The one at place k has a probability proportional to exp(−pressure · k / len(pool)).
    """
    return _draw_unlike(draw_keys(rng, len(taken[0])), pool, np.array(taken), float(pressure))


def redrawn_inside(rng: np.random.Generator, trials: Floats, low: Floats, spans: Floats) -> Floats:
    """Draw each gene that is out of bounds uniformly between them, in place."""
    rows, genes = ((trials < low) | (trials > low + spans)).nonzero()
    trials[rows, genes] = low[genes] + spans[genes] * rng.random(len(genes))
    return trials


@jit
def _draw_unlike(keys: Ints, pool: Ints, taken: Ints, pressure: float) -> Ints:
    found = np.empty(taken.shape[1], dtype=np.int64)
    for trial in range(len(found)):
        for attempt in range(_MOST_REDRAWS):
            share = float(hashed_draw(keys[trial], attempt)) / 2**30
            # The floor of a truncated exponential variable has that distribution.
            share = -math.log1p(share * math.expm1(-pressure)) / pressure if pressure else share
            found[trial], is_taken = pool[min(int(share * len(pool)), len(pool) - 1)], False
            for other in taken[:, trial]:
                is_taken |= other == found[trial]
            if not is_taken:
                break
    return found
