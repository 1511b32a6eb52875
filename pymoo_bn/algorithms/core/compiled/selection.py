"""The end of a compiled generation: selection, the archive, adaptation and shrinking."""

import math
from typing import Any

import numpy as np

from pymoo_bn.algorithms.core.archive import kept_entries
from pymoo_bn.algorithms.core.compiled.draws import fill_uniformly
from pymoo_bn.algorithms.core.compiled.pool import ARCHIVED, CELL, GENERATION, SIZE, Pool
from pymoo_bn.algorithms.core.compiled.rule import FIXED, MEANS, Rule
from pymoo_bn.algorithms.core.compiled.scoring import NO_ROW
from pymoo_bn.algorithms.core.history import TERMINAL
from pymoo_bn.algorithms.core.operators import compiled_lehmer_mean, scale_to_weights
from pymoo_bn.algorithms.core.population import compaction
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inner, nested
from pymoo_bn.support.sums import pairwise_sum


@nested
def select(
    pool: Pool,
    rule: Rule,
    bits: Any,
    winners: Ints,
    costs: Floats,
    F: Floats,
    CR: Floats,
    next_size: int,
) -> None:
    """Replace parents, archive them, adapt F and CR, and keep the ``next_size`` best individuals.

    ``winners``, ``costs``, ``F`` and ``CR`` have an entry for each trial. The last two are spoilt.
    """
    n = len(winners)
    n_archived = pool.counts[ARCHIVED]
    gains = np.empty(n)
    n_successes = 0
    for i in range(n):
        # A success is strictly better. Its controls move to the front, and its parent is archived.
        if costs[i] < pool.cost[i]:
            F[n_successes] = F[i]
            CR[n_successes] = CR[i]
            gains[n_successes] = pool.cost[i] - costs[i]
            pool.archived[n_archived + n_successes] = pool.members[i]
            n_successes += 1
        # A winner, which may also be a tie, takes its parent's place.
        if winners[i] != NO_ROW:
            pool.members[i] = winners[i]
            pool.cost[i] = costs[i]
            pool.born[i] = pool.counts[GENERATION]

    if rule.adaptation != FIXED:
        # An overfull archive drops random entries.
        n_entries = n_archived + n_successes
        capacity = math.floor(rule.archive_rate * next_size + 0.5)
        n_surplus = max(n_entries - capacity, 0)
        kept = kept_entries(n_entries, fill_uniformly(bits, np.empty((1, n_surplus)))[0])
        for place in range(len(kept)):
            pool.archived[place] = pool.archived[kept[place]]
        pool.counts[ARCHIVED] = len(kept)
        if n_successes > 0:
            _adapt(rule, pool.counts, F[:n_successes], CR[:n_successes], gains[:n_successes])

    _rank(pool.cost, pool.ranking[:n])
    if next_size < n:
        # The worst individuals are dropped, and survivors from the end fill their places.
        holes, fillers, ranking = compaction(pool.ranking[:n], next_size)
        for k in range(len(holes)):
            hole, filler = holes[k], fillers[k]
            pool.members[hole] = pool.members[filler]
            pool.cost[hole] = pool.cost[filler]
            pool.born[hole] = pool.born[filler]
        for rank in range(next_size):
            pool.ranking[rank] = ranking[rank]
        pool.counts[SIZE] = next_size


@nested
def _adapt(rule: Rule, counts: Ints, F: Floats, CR: Floats, gains: Floats) -> None:
    """Learn from the successes, as ``JADE.adapt`` or ``LSHADE.adapt`` does."""
    weights = gains  # They are computed in place.
    if rule.adaptation == MEANS:
        # JADE weighs all successes alike.
        for i in range(len(weights)):
            weights[i] = 1.0
        # Its Eq. (9): μ_CR moves towards the arithmetic mean.
        rule.CR[0] = (1 - rule.c) * rule.CR[0] + rule.c * pairwise_sum(CR) / len(CR)
        # Its Eq. (11): μ_F moves towards the Lehmer mean.
        rule.F[0] = (1 - rule.c) * rule.F[0] + rule.c * compiled_lehmer_mean(F, weights)
    else:
        # L-SHADE's Algorithm 1: the next cell takes the weighted Lehmer means.
        scale_to_weights(weights)
        cell = counts[CELL]
        rule.F[cell] = compiled_lehmer_mean(F, weights)
        # M_CR becomes terminal if every successful CR is 0, and then stays so.
        if rule.CR[cell] != TERMINAL:
            mean_CR = compiled_lehmer_mean(CR, weights)
            rule.CR[cell] = rule.terminal_CR if mean_CR == 0 else mean_CR
        counts[CELL] = (cell + 1) % len(rule.F)


@inner
def _rank(cost: Floats, ranking: Ints) -> None:
    """Sort ``ranking`` by cost, and equal costs by index, as ``ArrayPopulation.ranking`` does.

    This is Shell's sort, which is quick because the last generation's order nearly holds.
    """
    # The gaps are 1, 4, 13, 40 and so on, up to about a third of the length.
    gap = 1
    while 9 * gap < len(ranking):
        gap = 3 * gap + 1
    while gap > 0:
        # Each pass is an insertion sort of the entries that lie a gap apart.
        for start in range(gap, len(ranking)):
            moving = ranking[start]
            place = start
            while place >= gap:
                other = ranking[place - gap]
                if cost[other] < cost[moving] or (cost[other] == cost[moving] and other < moving):
                    break
                ranking[place] = other
                place -= gap
            ranking[place] = moving
        gap //= 3
