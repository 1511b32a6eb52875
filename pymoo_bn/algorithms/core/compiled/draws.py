"""The random choices of a compiled generation, drawn in the same order as the hooks draw them."""

import math
from typing import Any

import numpy as np
from numba.np.random.generator_core import next_double, next_uint64

from pymoo_bn.algorithms.core.compiled.pool import ARCHIVED, SIZE, Pool
from pymoo_bn.algorithms.core.compiled.rule import FIXED, Rule
from pymoo_bn.algorithms.core.donors import distinct_indices, pbest_donors
from pymoo_bn.algorithms.core.operators import as_controls
from pymoo_bn.algorithms.core.trials import Recipe
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.jit import nested


@nested
def fill_uniformly(bits: Any, draws: Floats) -> Floats:
    """Fill a matrix as ``Generator.random`` does, whose compiled form takes long to compile."""
    for row in range(draws.shape[0]):
        for column in range(draws.shape[1]):
            draws[row, column] = next_double(bits)
    return draws


@nested
def draw_recipe(pool: Pool, rule: Rule, bits: Any) -> tuple[Recipe, Floats]:
    """Return the recipe of a generation's trials, and their CR before any inversion."""
    n = pool.counts[SIZE]
    if rule.adaptation == FIXED:
        # DE/rand/1 draws three distinct others from the population.
        donors = np.empty((n, 5), np.int64)
        n_choices = np.empty(3, np.int64)
        n_choices[0] = n_choices[1] = n_choices[2] = n
        uniforms = fill_uniformly(bits, np.empty((n, 3)))
        # A slice has the type that pbest_donors passes too, so the callee is compiled only once.
        distinct_indices(uniforms[:, 0:], n_choices, donors[:, :3])
        controls = np.empty((2, n))
        for i in range(n):
            controls[0, i] = rule.F[0]
            controls[1, i] = rule.CR[0]
            donors[i, 3] = donors[i, 4] = donors[i, 0]  # The second difference cancels.
    else:
        # Each trial draws F and CR around a cell of the memory.
        controls = fill_uniformly(bits, np.empty((4, n)))
        as_controls(controls, rule.F, rule.CR)
        # DE/current-to-pbest/1 draws x_pbest from the best p N, and from at least 2.
        n_best = np.empty(1, np.int64)
        n_best[0] = max(2, math.floor(rule.p * n + 0.5))
        uniforms = fill_uniformly(bits, np.empty((n, 3)))
        n_archived = pool.counts[ARCHIVED]
        donors = pbest_donors(uniforms, pool.ranking[:n], n_best, n_archived, rule.avoid_self)
    F, CR = controls[0], controls[1]

    # The crossover of each trial needs its rate and a random key.
    rates = np.empty(n)
    keys = np.empty(n, np.uint64)
    for i in range(n):
        rates[i] = 1 - CR[i] if rule.invert_CR else CR[i]
        keys[i] = next_uint64(bits)
    return Recipe(donors, F, F, rates, keys), CR
