"""Handing a run to the compiled generations while nothing of the user's could tell."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from pymoo.core.callback import Callback
from pymoo.termination.max_eval import MaximumFunctionCallTermination
from pymoo.termination.max_gen import MaximumGenerationTermination
from pymoo.util.display.display import Display

from pymoo_bn.algorithms.core import generations
from pymoo_bn.algorithms.core.archive import ParentArchive
from pymoo_bn.algorithms.core.generations import Log, Pool, Rule, run_generations
from pymoo_bn.algorithms.core.operators import round_half_up
from pymoo_bn.algorithms.core.population import ArrayPopulation
from pymoo_bn.support.arrays import Floats, Ints
from pymoo_bn.support.lanes import aligned_matrix

if TYPE_CHECKING:
    from pymoo_bn.algorithms.core.de import DifferentialEvolution

# Ctrl-C and a progress bar wait for a stretch of generations, which is sized to last about this.
_SECONDS_PER_STRETCH = 0.05
_MOST_TRIALS_PER_STRETCH = 2**16
# The compiled generations do not check that there are enough donors.
_FEWEST_INDIVIDUALS = 4


def is_unwatched(algorithm: "DifferentialEvolution") -> bool:
    """Tell whether the generations would run none of the user's code, and show the user nothing."""
    display, termination = algorithm.display, algorithm.termination
    return (
        algorithm._can_skip_populations()
        and type(termination) in (MaximumFunctionCallTermination, MaximumGenerationTermination)
        and not termination.force_termination
        and min(algorithm.limits) < math.inf
        and type(algorithm.callback) is Callback
        and not any(map(callable, vars(algorithm.callback).values()))
        and type(display) is Display
        and not (display.verbose or display.progress or algorithm.save_history)
        and type(algorithm.random_state.bit_generator) is np.random.PCG64
        and algorithm.set_aside is None
        and "pop" not in algorithm._views
        and algorithm.population.values.keys() == {"X", "F"}
        and bool(np.isfinite(algorithm.population.cost).all())
        and len(algorithm.population) >= algorithm.min_size >= _FEWEST_INDIVIDUALS
        and not _is_patched(algorithm)
    )


def _is_patched(algorithm: object) -> bool:
    """Tell whether a method was replaced, on the object or on one of its classes."""
    for holder in (algorithm, *type(algorithm).__mro__[:-1]):
        for name, value in vars(holder).items():
            if callable(value) and callable(getattr(type(algorithm), name, None)):
                # A wrapper may copy a function's module, but not its globals.
                source = getattr(value, "__globals__", {}).get("__name__", "")
                if holder is algorithm or source.partition(".")[0] not in ("pymoo", "pymoo_bn"):
                    return True
    return False


def stretches(
    algorithm: "DifferentialEvolution", rule: Rule, last: float, share: float
) -> Iterator[tuple[Ints, Floats]]:
    """Run generations up to a share of the run, and yield evaluations and best costs in batches.

    The one that reaches the share is left to the hooks, which set what pymoo shows of a generation,
    such as ``off``.
    """
    assert algorithm._hints.batch_scorer is not None
    scorer, pool = algorithm._hints.batch_scorer(), _pooled(algorithm, rule)
    limits = np.array([algorithm.limits.evaluations, algorithm.limits.generations], dtype=float)
    stops = np.floor(share * np.minimum(limits, (math.inf, last)))
    bits, room = algorithm.random_state.bit_generator, len(algorithm.population)
    # Adaptation keeps so many trials successful that screening them would not pay.
    screens = True if rule.adaptation == generations.FIXED else None
    try:
        while True:
            log = Log(np.empty(room), np.empty(room, np.int64), np.empty(room))
            spent, started = int(pool.counts[generations.SPENT]), time.perf_counter()
            if not (n := run_generations(pool, rule, scorer, screens, bits, limits, stops, log)):
                return
            if time.perf_counter() - started < _SECONDS_PER_STRETCH:
                room = max(min(4 * room, _MOST_TRIALS_PER_STRETCH), room)
            if algorithm.observer is not None:
                costs = log.costs[: log.spent[n - 1] - spent]
                algorithm.observer(costs, np.zeros(len(costs)), spent)
            yield log.spent[:n], log.best[:n]
    finally:
        _unpool(algorithm, rule, pool)


def _pooled(algorithm: "DifferentialEvolution", rule: Rule) -> Pool:
    """Copy the population and the archive into a pool that also has room for all the trials."""
    population, archive = algorithm.population, algorithm.parent_archive
    n, n_archived = len(population), len(archive)
    most_archived = max(round_half_up(rule.archive_rate * n), n_archived)
    n_rows, n_var = 2 * n + most_archived, algorithm.problem.n_var
    X = aligned_matrix(n_rows, n_var)
    X[:n, :n_var], X[n : n + n_archived, :n_var] = population.X, archive.X
    counts = [n, n_archived, algorithm.evaluator.n_eval, algorithm.n_iter, rule.cell, 1]
    return Pool(
        X,
        n_var,
        np.arange(n, dtype=np.int64),
        np.arange(n, n_rows, dtype=np.int64),
        population.cost.copy(),
        population.born.copy(),
        population.ranking().copy(),
        np.array(counts, dtype=np.int64),
    )


def _unpool(algorithm: "DifferentialEvolution", rule: Rule, pool: Pool) -> None:
    """Leave the algorithm as the hooks would have left it."""
    n, n_archived, algorithm.evaluator.n_eval, generation, cell, _ = pool.counts.tolist()
    X = pool.X[:, : pool.n_var]
    algorithm.population = ArrayPopulation._from_costs(X[pool.members[:n]], pool.cost[:n])
    algorithm.population.born, algorithm.population._ranking = pool.born[:n], pool.ranking[:n]
    algorithm.parent_archive = ParentArchive.of(X[pool.archived[:n_archived]])
    algorithm.n_iter, algorithm._views = generation, {}
    algorithm._adopt_rule(rule._replace(cell=cell))
