"""Whole generations of DE/rand/1/bin, JADE and L-SHADE in compiled code.

They draw the same numbers and do the same arithmetic as the hooks, so the result is the same to the
bit. But trials are built, repaired and scored 16 at a time while they are in the cache, and no
vector is ever copied: the population, the archive and the trials are numbers of rows in one pool.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.np.random.generator_core import next_double, next_uint64

from pymoo_bn.algorithms.core import operators
from pymoo_bn.algorithms.core.archive import kept_entries
from pymoo_bn.algorithms.core.history import TERMINAL
from pymoo_bn.algorithms.core.population import compaction
from pymoo_bn.algorithms.core.trials import Recipe, build_trial
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.jit import inlined, inner, jit, nested
from pymoo_bn.support.lanes import LANES
from pymoo_bn.support.sums import pairwise_sum

FIXED, MEANS, HISTORY = range(3)
"""How F and CR adapt: not at all, with rand/1; or as in JADE or L-SHADE, with current-to-pbest."""

SIZE, ARCHIVED, SPENT, GENERATION, CELL, PAUSE = range(6)
"""The places in ``Pool.counts``. The last holds the generations until trials are screened again."""

# Screening pays while it lets less than this share of the trials through.
_MOST_HOPEFUL = 0.4
_LONG_PAUSE = 20


class Rule(NamedTuple):
    """An algorithm's settings, and its memory of F and CR, which the generations update."""

    adaptation: int
    F: Floats
    CR: Floats
    ties_replace: bool
    invert_CR: bool
    p: float = 0.0
    archive_rate: float = 0.0
    avoid_self: bool = False
    c: float = 0.0
    cell: int = 0
    """The memory's cell to overwrite next."""
    terminal_CR: float = 0.0
    first_size: int = 0
    """The size from which the population shrinks to ``last_size``, or 0 if it does not."""
    last_size: int = 0


class Pool(NamedTuple):
    """The vectors ``X``, and which of their rows are the population and the archive."""

    X: Floats
    """Its rows are padded, so that each starts on a cache line."""
    n_var: int
    members: Ints
    archived: Ints
    cost: Floats
    born: Ints
    ranking: Ints
    counts: Ints


class Log(NamedTuple):
    """Each trial's cost, and after each generation the evaluations and the best cost."""

    costs: Floats
    spent: Ints
    best: Floats


@jit
def run_generations(
    pool: Pool,
    rule: Rule,
    scorer: Any,
    screens: bool | None,
    bits: Any,
    limits: Floats,
    stops: Floats,
    log: Log,
) -> int:
    """Run generations while ``log`` has room, and return their number.

    ``limits`` holds the run's evaluations and generations, which the population's size follows. It
    stops before the generation that would reach the evaluations or the number in ``stops``.
    If ``screens`` is None, no trial is screened, and the code for that is not even compiled.
    """
    counts, n_logged, n_run = pool.counts, 0, 0
    while (
        counts[SPENT] + counts[SIZE] < stops[0]
        and counts[GENERATION] < stops[1]
        and n_logged + counts[SIZE] <= len(log.costs)
    ):
        n = counts[SIZE]
        recipe, CR = _draw_recipe(pool, rule, bits)
        costs = log.costs[n_logged : n_logged + n]
        trials = _try_trials(pool, recipe, scorer, screens, rule.ties_replace, costs)
        counts[SPENT] += n
        share, size = min(max(counts[SPENT] / limits[0], counts[GENERATION] / limits[1]), 1.0), n
        if rule.first_size:
            planned = rule.first_size + (rule.last_size - rule.first_size) * share
            size = max(min(math.floor(planned + 0.5), n), rule.last_size)
        _select(pool, rule, bits, trials, costs, recipe.first_scale, CR, size)
        log.spent[n_run], log.best[n_run] = counts[SPENT], pool.cost[pool.ranking[0]]
        counts[GENERATION] += 1
        n_logged, n_run = n_logged + n, n_run + 1
    return n_run


@nested
def _drawn(bits: Any, draws: Floats) -> Floats:
    """Fill a matrix as ``Generator.random`` does, whose compiled form takes long to compile."""
    for row in range(draws.shape[0]):
        for column in range(draws.shape[1]):
            draws[row, column] = next_double(bits)
    return draws


@nested
def _draw_recipe(pool: Pool, rule: Rule, bits: Any) -> tuple[Recipe, Floats]:
    """Return the recipe of a generation's trials, and their CR before any inversion."""
    n = pool.counts[SIZE]
    if rule.adaptation == FIXED:
        controls, donors = np.empty((2, n)), np.empty((n, 5), np.int64)
        pools = np.empty(3, np.int64)
        pools[0] = pools[1] = pools[2] = n
        operators.distinct_indices(_drawn(bits, np.empty((n, 3)))[:, 0:], pools, donors[:, :3])
        for i in range(n):
            controls[0, i], controls[1, i] = rule.F[0], rule.CR[0]
            donors[i, 3] = donors[i, 4] = donors[i, 0]
    else:
        controls, n_best = _drawn(bits, np.empty((4, n))), np.empty(1, np.int64)
        operators.as_controls(controls, rule.F, rule.CR)
        n_best[0] = max(2, math.floor(rule.p * n + 0.5))
        donors = operators.pbest_donors(
            _drawn(bits, np.empty((n, 3))),
            pool.ranking[:n],
            n_best,
            pool.counts[ARCHIVED],
            rule.avoid_self,
        )
    rates, keys = np.empty(n), np.empty(n, np.uint64)
    for i in range(n):
        rates[i] = 1 - controls[1, i] if rule.invert_CR else controls[1, i]
        keys[i] = next_uint64(bits)
    return Recipe(donors, controls[0], controls[0], rates, keys), controls[1]


@inlined
def _try_trials(
    pool: Pool, recipe: Recipe, scorer: Any, screens: bool | None, ties_replace: bool, costs: Floats
) -> Ints:
    """Build and score the trials. Return the row of each that replaces its parent, or else -1.

    A trial that a bound shows to lose gets the cost inf.
    """
    n, n_archived, n_winners = pool.counts[SIZE], pool.counts[ARCHIVED], 0
    rows, vacant = np.empty(n + n_archived, np.int64), np.empty(len(pool.X), np.int64)
    n_vacant = _find_rows(pool, rows, vacant)
    trials, hopeful = np.empty(n, np.int64), np.empty(n, np.int64)
    batch, found = np.empty(LANES, np.int64), np.empty(LANES)
    for i in range(n):
        trials[i], costs[i] = -1, math.inf
    _chain(recipe.donors, hopeful, np.empty(n, np.int64))
    is_screened = not pool.counts[PAUSE]
    if is_screened:
        hopeful = hopeful[
            : _screen(pool, rows, recipe, scorer, screens, vacant[n_vacant - 1], found, hopeful)
        ]
    for first in range(0, len(hopeful), LANES):
        own = hopeful[first : first + LANES]
        for lane in range(LANES):
            n_vacant -= lane < len(own)  # Spare lanes repeat the last trial.
            batch[lane] = vacant[n_vacant]
        for lane in range(len(own)):
            _build(pool.X, pool.n_var, rows, recipe, own[lane], batch[lane])
        scorer.repair_and_score(pool.X, batch, found[: len(own)])
        for lane in range(len(own)):
            i = own[lane]
            costs[i] = found[lane]
            if costs[i] < pool.cost[i] or (ties_replace and costs[i] == pool.cost[i]):
                trials[i], n_winners = batch[lane], n_winners + 1
            else:  # A loser's row is used again at once, while it is still in the cache.
                vacant[n_vacant], n_vacant = batch[lane], n_vacant + 1
    most = _MOST_HOPEFUL * n - LANES / 2
    pool.counts[PAUSE] = max(pool.counts[PAUSE] - 1, int(n_winners > most))
    if is_screened and len(hopeful) > max(most, 2 * n_winners):  # The bound is too loose.
        pool.counts[PAUSE] = _LONG_PAUSE
    return trials


@inner
def _chain(donors: Ints, order: Ints, is_waiting: Ints) -> None:
    """Order the trials so that most have a parent that was just read as a donor, and is cached."""
    for i in range(len(order)):
        is_waiting[i] = 1
    i = lowest = 0
    for place in range(len(order)):
        while not is_waiting[lowest]:
            lowest += 1
        following = lowest
        for donor in donors[i]:
            following = donor if donor < len(order) and is_waiting[donor] else following
        i = order[place] = following
        is_waiting[i] = 0


@inner
def _screen(
    pool: Pool,
    rows: Ints,
    recipe: Recipe,
    scorer: Any,
    screens: bool | None,
    spare: int,
    bounds: Floats,
    hopeful: Ints,
) -> int:
    """Move the trials that a lower bound does not rule out to the front, and count them."""
    if screens is None:
        return len(hopeful)
    n_hopeful = 0
    for first in range(0, len(hopeful), LANES):
        n_lanes = min(LANES, len(hopeful) - first)
        for lane in range(n_lanes):
            _build(pool.X, pool.n_var, rows, recipe, hopeful[first + lane], spare)
            scorer.sketch(pool.X[spare], lane)
        scorer.bound_costs(bounds[:n_lanes])
        for lane in range(n_lanes):
            i = hopeful[n_hopeful] = hopeful[first + lane]
            n_hopeful += not bounds[lane] > pool.cost[i]
    return n_hopeful


@inner
def _find_rows(pool: Pool, rows: Ints, vacant: Ints) -> int:
    """List the population's rows and then the archive's, list the others, and count those."""
    n, n_vacant = pool.counts[SIZE], 0
    for row in range(len(vacant)):
        vacant[row] = 1
    for i in range(len(rows)):
        rows[i] = pool.members[i] if i < n else pool.archived[i - n]
        vacant[len(vacant) - 1 - rows[i]] = 0
    # The lowest rows come last and are used first, so that the highest may never be touched.
    for place in range(len(vacant)):
        is_vacant, vacant[n_vacant] = vacant[place], len(vacant) - 1 - place
        n_vacant += is_vacant
    return n_vacant


@inner
def _build(X: Floats, n_var: int, rows: Ints, recipe: Recipe, i: int, place: int) -> None:
    to = recipe.donors[i]
    donors = X[rows[to[0]]], X[rows[to[1]]], X[rows[to[2]]], X[rows[to[3]]], X[rows[to[4]]]
    build_trial(X[place, :n_var], X[rows[i]], donors, recipe, i)


@nested
def _select(
    pool: Pool, rule: Rule, bits: Any, trials: Ints, costs: Floats, F: Floats, CR: Floats, size: int
) -> None:
    """Replace parents, archive them, adapt F and CR, and keep the ``size`` best individuals."""
    n, n_archived, n_successes = len(trials), pool.counts[ARCHIVED], 0
    gains = np.empty(n)
    for i in range(n):
        if costs[i] < pool.cost[i]:
            F[n_successes], CR[n_successes] = F[i], CR[i]
            gains[n_successes] = pool.cost[i] - costs[i]
            pool.archived[n_archived + n_successes] = pool.members[i]
            n_successes += 1
        if trials[i] >= 0:
            pool.members[i], pool.cost[i] = trials[i], costs[i]
            pool.born[i] = pool.counts[GENERATION]
    if rule.adaptation != FIXED:
        n_surplus = max(n_archived + n_successes - math.floor(rule.archive_rate * size + 0.5), 0)
        entries = kept_entries(n_archived + n_successes, _drawn(bits, np.empty((1, n_surplus)))[0])
        for place in range(len(entries)):
            pool.archived[place] = pool.archived[entries[place]]
        pool.counts[ARCHIVED] = len(entries)
        if n_successes:
            _adapt(rule, pool.counts, F[:n_successes], CR[:n_successes], gains[:n_successes])
    _rank(pool.cost, pool.ranking[:n])
    if size < n:
        holes, fillers, ranking = compaction(pool.ranking[:n], size)
        for k in range(len(holes)):
            hole, filler = holes[k], fillers[k]
            pool.members[hole], pool.cost[hole] = pool.members[filler], pool.cost[filler]
            pool.born[hole] = pool.born[filler]
        for rank in range(size):
            pool.ranking[rank] = ranking[rank]
        pool.counts[SIZE] = size


@nested
def _adapt(rule: Rule, counts: Ints, F: Floats, CR: Floats, gains: Floats) -> None:
    """Do what ``JADE.adapt`` or ``LSHADE.adapt`` does."""
    if rule.adaptation == MEANS:
        for i in range(len(gains)):
            gains[i] = 1.0
        rule.CR[0] = (1 - rule.c) * rule.CR[0] + rule.c * pairwise_sum(CR) / len(CR)
        rule.F[0] = (1 - rule.c) * rule.F[0] + rule.c * operators.compiled_lehmer_mean(F, gains)
        return
    operators.scale_to_weights(gains)
    cell, rate = counts[CELL], operators.compiled_lehmer_mean(CR, gains)
    rule.F[cell] = operators.compiled_lehmer_mean(F, gains)
    if rule.CR[cell] != TERMINAL:
        rule.CR[cell] = rate if rate else rule.terminal_CR
    counts[CELL] = (cell + 1) % len(rule.F)


@inner
def _rank(cost: Floats, ranking: Ints) -> None:
    """Order the individuals by cost and then by row. Shell's sort gains from the last order."""
    gap = 1
    while 9 * gap < len(ranking):
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(ranking)):
            own, place = ranking[start], start
            while place >= gap:
                other = ranking[place - gap]
                if cost[other] < cost[own] or (cost[other] == cost[own] and other < own):
                    break
                ranking[place], place = other, place - gap
            ranking[place] = own
        gap //= 3
