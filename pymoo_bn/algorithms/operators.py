"""The steps of a DE generation. All randomness comes from the caller's generator."""

import math

import numpy as np

from pymoo_bn.support.arrays import Bools, Floats, Ints
from pymoo_bn.support.jit import jit

SPREAD = 0.1
"""The scale of the distributions that F and CR are drawn from."""


def round_half_up(value: float) -> int:
    """The papers' ``round``; Python's goes to the even neighbour."""
    return math.floor(value + 0.5)


def draw_crossover_rates(rng: np.random.Generator, means: Floats) -> Floats:
    """Normal(mean, 0.1), clipped to [0, 1]."""
    return np.minimum(np.maximum(means + SPREAD * rng.standard_normal(len(means)), 0.0), 1.0)


def draw_scale_factors(rng: np.random.Generator, locations: Floats) -> Floats:
    """Cauchy(location, 0.1), redrawn while at most 0, and capped at 1."""
    return _positive_cauchy(rng.random(len(locations)), locations)


def draw_others(rng: np.random.Generator, n: int, pools: list[int]) -> Ints:
    """For each i below ``n``, an index from each of ``pools``, unlike i and one another.

    The pools are sizes, in rising order.
    """
    return _distinct_indices(rng.random((n, len(pools))), np.array(pools))


def binomial_mask(rng: np.random.Generator, rates: Floats, n_var: int) -> Bools:
    """Each gene comes from the mutant with probability CR, and one random gene always does."""
    n = len(rates)
    # 16 random bits a gene resolve CR finely enough, at a quarter of the cost of a float.
    bits = rng.bit_generator.random_raw(-(-n * n_var // 4))
    draws = np.asarray(bits, dtype="<u8").view("<u2")[: n * n_var].reshape(n, n_var)
    return _below_rates(draws, rates, rng.random(n))


def exponential_mask(rng: np.random.Generator, rate: float, n: int, n_var: int) -> Bools:
    """A run of genes from a random start, wrapping round, that goes on with probability CR."""
    lengths = rng.geometric(1 - rate, n) if rate < 1 else np.full(n, n_var)
    starts = rng.integers(n_var, size=n)
    return (np.arange(n_var) - starts[:, None]) % n_var < lengths[:, None]


def lehmer_mean(values: Floats, weights: Floats | float = 1.0) -> float:
    """Σ w s² / Σ w s."""
    weighted = weights * values
    return float((weighted * values).sum() / weighted.sum())


@jit
def build_trials(X: Floats, archive: Floats, donors: Ints, scales: Floats, mask: Bools) -> Floats:
    """v = x_a + s (x_b − x_c) + s' (x_d − x_e) where ``mask`` is set, and x_i elsewhere.

    ``donors`` holds a to e, and ``scales`` s and s'. An e past the population is in the archive.
    """
    trials = np.empty(mask.shape)
    for i in range(len(trials)):
        a, b, c, d = X[donors[i, 0]], X[donors[i, 1]], X[donors[i, 2]], X[donors[i, 3]]
        e = X[donors[i, 4]] if donors[i, 4] < len(X) else archive[donors[i, 4] - len(X)]
        first, second = scales[i, 0], scales[i, 1]
        parent, taken, trial = X[i], mask[i], trials[i]
        for j in range(len(trial)):
            mutant, own = a[j] + first * (b[j] - c[j]) + second * (d[j] - e[j]), parent[j]
            trial[j] = mutant if taken[j] else own
    return trials


@jit
def pull_inside(trials: Floats, parents: Floats, box: Floats) -> bool:
    """Put a gene outside the box midway between the bound and the parent. Says if any was."""
    low, high, n_outside = box[0], box[1], 0
    for i in range(len(trials)):
        trial, parent = trials[i], parents[i]
        for j in range(len(trial)):
            gene = trial[j]
            nearest = min(max(gene, low[j]), high[j])
            midway = (nearest + parent[j]) / 2
            trial[j] = gene if nearest == gene else midway
            n_outside += nearest != gene
    return n_outside > 0


@jit
def _positive_cauchy(uniforms: Floats, locations: Floats) -> Floats:
    """Inverting the distribution above 0 gives what redrawing gives, from one draw."""
    factors = np.empty(len(uniforms))
    for i in range(len(factors)):
        lowest = math.atan(-locations[i] / SPREAD)
        angle = math.pi / 2 - uniforms[i] * (math.pi / 2 - lowest)
        factors[i] = min(max(locations[i] + SPREAD * math.tan(angle), 1e-16), 1.0)
    return factors


@jit
def _distinct_indices(uniforms: Floats, pools: Ints) -> Ints:
    indices = np.empty(uniforms.shape, dtype=np.int64)
    used = np.empty(len(pools) + 1, dtype=np.int64)  # kept in rising order
    for i in range(len(indices)):
        used[0] = i
        for k in range(len(pools)):
            index, place = int(uniforms[i, k] * (pools[k] - k - 1)), 0
            while place <= k and used[place] <= index:
                index, place = index + 1, place + 1
            for later in range(k, place - 1, -1):
                used[later + 1] = used[later]
            used[place] = indices[i, k] = index
    return indices


@jit
def _below_rates(draws: Ints, rates: Floats, forced: Floats) -> Bools:
    mask = np.empty(draws.shape, dtype=np.bool_)
    for i in range(len(mask)):
        threshold, drawn, taken = np.int32(rates[i] * 65536 + 0.5), draws[i], mask[i]
        for j in range(len(taken)):
            taken[j] = np.int32(drawn[j]) < threshold
        taken[int(forced[i] * len(taken))] = True
    return mask
