"""The steps of a DE generation. All randomness comes from the caller's generator.

Equation numbers are those of JADE (Zhang and Sanderson 2009) and L-SHADE (Tanabe and Fukunaga
2014). In shapes, n is the number of trials and N is the size of the population.
"""

import math
from typing import Any

import numpy as np

from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.jit import jit

SPREAD = 0.1
"""The scale of the distributions that F and CR are drawn from."""
_LEAST_WEIGHT = 1e-100


def round_half_up(value: float) -> int:
    """Round halves up, as the papers do. Python's ``round`` takes the even neighbour."""
    return math.floor(value + 0.5)


def draw_controls(rng: np.random.Generator, F: Floats, CR: Floats, n: int) -> tuple[Floats, Floats]:
    """Draw ``n`` pairs (F, CR), each around one random cell of the memories ``F`` and ``CR``.

    F is Cauchy(cell, 0.1), redrawn while at most 0 and capped at 1. CR is Normal(cell, 0.1),
    clipped to [0, 1]. The memories have shape (H,). Both results have shape (n,).
    """
    draws = rng.random((4, n))
    as_controls(draws, F, CR)
    return draws[0], draws[1]


def draw_others(rng: np.random.Generator, pools: Ints, others: Ints) -> None:
    """Fill row i of ``others`` with random indices that differ from i and from one another.

    ``others`` has shape (n, len(pools)). Its column k is drawn from ``range(pools[k])``, and
    ``pools`` must be in rising order.
    """
    distinct_indices(rng.random(others.shape), np.asarray(pools), others)


def draw_keys(rng: np.random.Generator, n: int) -> Ints:
    """Draw 64 random bits for each of ``n`` trials."""
    return rng.bit_generator.random_raw(n)  # type: ignore[return-value]


def exponential_mask(rng: np.random.Generator, rate: Any, n: int, n_var: int) -> Bools:
    """Mark the genes that exponential crossover takes from the mutant, in shape (n, n_var).

    They form one run, which starts at a random gene, wraps round the end, and goes on after each
    gene with probability ``rate``, which is one number or one for each trial.
    """
    stops, lengths = 1 - np.broadcast_to(rate, n).clip(0, 1), np.full(n, n_var)
    lengths[stops > 0] = rng.geometric(stops[stops > 0])
    starts = rng.integers(n_var, size=n)
    return (np.arange(n_var) - starts[:, None]) % n_var < lengths[:, None]


def lehmer_mean(values: Floats, weights: Floats) -> float:
    """Compute the weighted Lehmer mean Σ w s² / Σ w s, which is L-SHADE's Eq. (7).

    With equal weights it is JADE's Eq. (12).

    Parameters
    ----------
    values : ndarray of shape (n_successes,)
        The successful values s.
    weights : ndarray of shape (n_successes,)
        Their weights w.

    Returns
    -------
    float
        The mean, or 0 if every s is 0.

    Examples
    --------
    >>> from pymoo_bn import lehmer_mean
    >>> lehmer_mean([1, 3], [1, 1])
    2.5
    """
    if len(values) != len(weights):
        raise SettingError(f"There are {len(values)} values, and {len(weights)} weights.")
    return compiled_lehmer_mean(np.asarray(values, dtype=float), np.asarray(weights, dtype=float))


@jit
def compiled_lehmer_mean(values: Floats, weights: Floats) -> float:
    squares = total = 0.0
    for i in range(len(values)):
        total += weights[i] * values[i]
        squares += weights[i] * values[i] * values[i]
    return squares / total if total > 0 else 0.0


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
    pools = np.array([len(ranking), len(ranking) + n_archived])
    distinct_indices(uniforms[:, 1:], pools, donors[:, 3:])
    for i in range(len(donors)):
        top = min(max(n_best[i % len(n_best)], 1), len(ranking))
        place = uniforms[i, 0] * top
        rank = int(place)
        # The fractional part of place is uniform too, so it serves as a second draw.
        if avoid_self and ranking[rank] == i:
            rank = (rank + 1 + int((place - rank) * (top - 1))) % top
        donors[i, 0], donors[i, 1], donors[i, 2] = i, ranking[rank], i
    return donors


@jit
def scale_to_weights(gains: Floats) -> None:
    """Turn positive gains, of shape (n_successes,), into weights in (0, 1], in place.

    The weight is w = gain / largest finite gain, which is proportional to that of L-SHADE's
    Eqs. (8) and (9). Improving on a parent whose cost is inf or NaN gets a weight of 1.
    """
    largest = 0.0
    for gain in gains:
        largest = max(largest, gain) if gain < np.inf else largest
    for i in range(len(gains)):
        gains[i] = max(gains[i] / largest, _LEAST_WEIGHT) if gains[i] < np.inf else 1.0


@jit
def pull_inside(trials: Floats, parents: Floats, box: Floats) -> bool:
    """Move each gene that is out of bounds to (bound + parent's gene) / 2, in place.

    This is L-SHADE's Eq. (4), and the rule in JADE's Section II. ``trials`` has shape (n, n_var),
    ``parents`` has shape (N, n_var), and ``box`` holds the lower and upper bounds in shape
    (2, n_var). The result says whether any gene moved.
    """
    low, high, n_outside = box[0], box[1], 0
    for i in range(len(trials)):
        trial, parent = trials[i], parents[i % len(parents)]
        for j in range(len(trial)):
            gene = trial[j]
            nearest = min(max(gene, low[j]), high[j])
            midway = (nearest + parent[j]) / 2
            trial[j] = gene if nearest == gene else midway
            n_outside += nearest != gene
    return n_outside > 0


@jit
def as_controls(draws: Floats, F: Floats, CR: Floats) -> None:
    """Overwrite the first two rows of ``draws``, uniforms of shape (4, n), with F and CR."""
    for i in range(draws.shape[1]):
        cell = int(draws[3, i] * len(F))
        # Inverting the distribution above 0 gives what redrawing gives, from one draw.
        angle = math.pi / 2 - draws[0, i] * (math.pi / 2 + math.atan(F[cell] / SPREAD))
        # This is the Box-Muller transform.
        normal = math.sqrt(-2 * math.log(1 - draws[1, i])) * math.cos(math.pi * draws[2, i])
        # JADE's Eq. (10) and L-SHADE's Eq. (2): F = randc(cell, 0.1), in (0, 1].
        draws[0, i] = min(max(F[cell] + SPREAD * math.tan(angle), 1e-16), 1.0)
        # JADE's Eq. (8) and L-SHADE's Eq. (1): CR = randn(cell, 0.1), in [0, 1].
        draws[1, i] = min(max(CR[cell] + SPREAD * normal, 0.0), 1.0) if CR[cell] >= 0 else 0.0


@jit
def distinct_indices(uniforms: Floats, pools: Ints, indices: Ints) -> None:
    """Turn ``uniforms`` into the indices that ``draw_others`` describes, without redrawing."""
    # The used indices stay in rising order, so that a draw can step over each in turn.
    used = np.empty(len(pools) + 1, dtype=np.int64)
    for i in range(len(indices)):
        used[0] = i
        for k in range(len(pools)):
            index, place = int(uniforms[i, k] * (pools[k] - k - 1)), 0
            while place <= k and used[place] <= index:
                index, place = index + 1, place + 1
            for later in range(k, place - 1, -1):
                used[later + 1] = used[later]
            used[place] = indices[i, k] = index
