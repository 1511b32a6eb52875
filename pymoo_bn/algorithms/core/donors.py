"""Choosing the donors: the individuals from which a mutant is made.

In shapes, n is the number of trials and N is the size of the population. Trial i belongs to
individual i.
"""

import math

import numpy as np

from pymoo_bn.algorithms.core.hashing import DRAW_BITS, draw_keys, hashed_draw
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import jit

# After this many draws a taken donor is accepted, because a small pool may hold no other.
_MOST_DRAWS = 25


@jit
def distinct_indices(uniforms: Floats, n_choices: Ints, indices: Ints) -> None:
    """Fill row i of ``indices`` with random indices that differ from i and from one another.

    ``uniforms`` holds a draw in [0, 1) for each index, so nothing is drawn again. Both have shape
    (n, len(n_choices)). Column k comes from ``range(n_choices[k])``, and ``n_choices`` must be in
    rising order.
    """
    used = np.empty(len(n_choices) + 1, dtype=np.int64)  # It is kept in rising order.
    for i in range(len(indices)):
        used[0] = i
        for k in range(len(n_choices)):
            # Draw a position among the indices that are still free, since k + 1 are used.
            index = int(uniforms[i, k] * (n_choices[k] - k - 1))
            # Stepping over each used index turns the position into an index.
            place = 0
            while place <= k and used[place] <= index:
                index += 1
                place += 1
            indices[i, k] = index
            # Insert it among the used ones.
            for later in range(k, place - 1, -1):
                used[later + 1] = used[later]
            used[place] = index


@jit
def pbest_donors(
    uniforms: Floats, ranking: Ints, n_best: Ints, n_archived: int, avoid_self: bool
) -> Ints:
    """Choose the donors of v = x_i + F (x_pbest − x_i) + F (x_r1 − x_r2), JADE's Eq. (7).

    Parameters
    ----------
    uniforms : ndarray of shape (n, 3)
        Draws in [0, 1), which choose pbest, r1 and r2.
    ranking : ndarray of shape (N,)
        The population's indices, from best to worst.
    n_best : ndarray of shape (1,) or (n,)
        The number of best individuals that pbest is chosen from.
    n_archived : int
        The size of the archive, from which r2 may also come.
    avoid_self : bool
        Whether pbest must differ from i, as r1 and r2 always do.

    Returns
    -------
    ndarray of shape (n, 5)
        The indices (i, pbest, i, r1, r2), as ``Recipe.donors`` holds them.
    """
    donors = np.empty((len(uniforms), 5), dtype=np.int64)
    # r1 comes from the population, and r2 from the population and the archive together.
    n_choices = np.array([len(ranking), len(ranking) + n_archived])
    distinct_indices(uniforms[:, 1:], n_choices, donors[:, 3:])
    for i in range(len(donors)):
        # pbest has a uniform rank among the best few.
        n_ranks = min(max(n_best[i % len(n_best)], 1), len(ranking))
        place = uniforms[i, 0] * n_ranks
        rank = int(place)
        if avoid_self and ranking[rank] == i:
            # The fractional part of place is uniform too, so it chooses one of the other ranks.
            offset = 1 + int((place - rank) * (n_ranks - 1))
            rank = (rank + offset) % n_ranks
        donors[i, 0] = i
        donors[i, 1] = ranking[rank]
        donors[i, 2] = i
    return donors


def draw_unlike(rng: np.random.Generator, pool: Ints, *taken: Ints, pressure: float = 0.0) -> Ints:
    """Draw one of ``pool`` for each trial, and draw again where that trial has taken it already.

    Each of ``taken`` has shape (n,). The entry at place k of the pool has a probability
    proportional to exp(−pressure · k / len(pool)), so a ranking as the pool favours the best.
    """
    keys = draw_keys(rng, len(taken[0]))
    return _draw_unlike(keys, pool, np.array(taken), float(pressure))


@jit
def _draw_unlike(keys: Ints, pool: Ints, taken: Ints, pressure: float) -> Ints:
    found = np.empty(taken.shape[1], dtype=np.int64)
    for trial in range(len(found)):
        for attempt in range(_MOST_DRAWS):
            share = float(hashed_draw(keys[trial], attempt)) / 2**DRAW_BITS
            if pressure != 0:
                # Turn the uniform draw into an exponential one that is truncated to [0, 1).
                share = -math.log1p(share * math.expm1(-pressure)) / pressure
            found[trial] = pool[min(int(share * len(pool)), len(pool) - 1)]
            is_taken = False
            for other in taken[:, trial]:
                if other == found[trial]:
                    is_taken = True
            if not is_taken:
                break
    return found
