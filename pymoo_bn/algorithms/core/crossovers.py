"""The crossovers besides the binomial one, which ``trials`` does together with the mutation."""

from typing import Any

import numpy as np

from pymoo_bn.support.arrays import Bools, Floats

BLEND_ALPHA = 0.5
"""The α of BLX-α: the share by which the parents' interval is widened on either side."""


def exponential_mask(rng: np.random.Generator, rate: Any, n: int, n_var: int) -> Bools:
    """Mark the genes that exponential crossover takes from the mutant, in shape (n, n_var).

    They form one run, which starts at a random gene, wraps round the end, and goes on after each
    gene with probability ``rate``, which is one number or one for each trial.
    """
    # A run's length is geometric. One that never stops takes all the genes.
    stop_chances = 1 - np.broadcast_to(rate, n).clip(0, 1)
    may_stop = stop_chances > 0
    lengths = np.full(n, n_var)
    lengths[may_stop] = rng.geometric(stop_chances[may_stop])
    starts = rng.integers(n_var, size=n)
    steps_from_start = (np.arange(n_var) - starts[:, None]) % n_var
    return steps_from_start < lengths[:, None]


def blend(rng: np.random.Generator, first: Floats, second: Floats, box: Floats) -> Floats:
    """Apply BLX-α: draw each gene from the parents' widened interval, within the bounds."""
    margin = BLEND_ALPHA * np.abs(first - second)
    low = np.maximum(np.minimum(first, second) - margin, box[0])
    high = np.minimum(np.maximum(first, second) + margin, box[1])
    return low + (high - low) * rng.random(low.shape)
