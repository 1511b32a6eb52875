"""Running any single-objective pymoo algorithm with a record of its progress."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.termination import get_termination

from pymoo_bn.algorithms.core.bridge import ArrayAlgorithm
from pymoo_bn.errors import SettingError
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.jit import jit, vectorised

RECORDS = ("F", "CR", "size", "diversity", "best")
N_MARKS = 40


class Traced(NamedTuple):
    """The best point of a run, its cost, the evaluations spent, and the run's progress."""

    x: Floats
    cost: float
    evaluations: int
    trace: tuple[tuple[int, float], ...]
    """Pairs (evaluations spent, best cost), for each generation that improved and for the end."""
    violation: float = 0.0


class Recorder:
    """Each evaluation that improved on the best feasible cost, and the named traces of a run."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.improvements: list[tuple[int, float]] = []
        self.traces: dict[str, list[float]] = {n: [] for n in ("evaluations", *names) if names}
        self._lowest, self.next_mark = math.inf, 0.0 if names else math.inf

    def watch(self, algorithm: Algorithm) -> None:
        """Have every evaluation of an algorithm that is set up reported here."""
        if isinstance(algorithm, ArrayAlgorithm):
            algorithm.observer = self._observe
            return
        evaluator, earlier = algorithm.evaluator, algorithm.evaluator.callback

        def observe(points: Population) -> None:
            if earlier:
                earlier(points)
            costs = np.array([point.F[0] for point in points], dtype=float)
            is_constrained = algorithm.problem.has_constraints()
            violations = points.get("cv") if is_constrained else np.zeros(len(costs))
            self._observe(costs, violations.astype(float), max(evaluator.n_eval - len(costs), 0))

        evaluator.callback = observe

    def after_generation(self, algorithm: Algorithm, share: float) -> None:
        """Add to the traces, at most ``N_MARKS`` times in a run and at its end, a share of 1."""
        if share < self.next_mark:
            return
        self.next_mark = min((math.floor(share * N_MARKS) + 1) / N_MARKS, 1.0)
        for name, values in self.traces.items():
            if name != "best":
                values.append(_measured(algorithm, name))

    def at_end(self, x: Floats) -> None:
        if "best" in self.traces:
            self.traces["best"] = np.asarray(x, dtype=float).tolist()

    def _observe(self, costs: Floats, violations: Floats, spent: int) -> None:
        at = _next_below(costs, violations, 0, self._lowest)
        while at >= 0:
            self._lowest = float(costs[at])
            self.improvements.append((spent + at + 1, self._lowest))
            at = _next_below(costs, violations, at + 1, self._lowest)


def run_traced(
    problem: Problem,
    algorithm: Algorithm,
    termination: Any,
    seed: int,
    bar: Any = None,
    recorder: Recorder | None = None,
    generations: int | None = None,
) -> Traced:
    """Run an algorithm to its end, and return its best point, which may be infeasible.

    The algorithm is not copied, so it cannot run again. ``bar`` is an optional progress bar. The
    run is cut short after ``generations``, if given, which the algorithm's schedules do not know.
    """
    if isinstance(termination, tuple):
        termination = get_termination(*termination)
    algorithm.setup(problem, termination=termination, seed=seed, verbose=algorithm.verbose)
    if recorder:
        recorder.watch(algorithm)
    trace: dict[int, float] = {}
    best, lowest = None, (math.inf, math.inf)
    is_quick = isinstance(algorithm, ArrayAlgorithm) and not problem.has_constraints()
    last, reached = generations or math.inf, 0.0
    while algorithm.has_next() and (algorithm.n_gen or 1) <= last:
        mark = min(recorder.next_mark, 1.0) if recorder else 1.0
        if is_quick and algorithm.is_initialized and reached < mark:
            reached = mark
            for counts, costs in algorithm._run_ahead(last, mark):
                is_lower = np.diff(costs, prepend=lowest[1]) < 0
                trace.update(zip(counts[is_lower].tolist(), costs[is_lower].tolist(), strict=True))
                lowest = 0.0, float(costs[-1])
                _show(bar, lowest[1], counts[-1] / algorithm.limits.evaluations)
        algorithm.next()
        if is_quick:
            found = 0.0, algorithm.best_cost
        else:
            leader = min(algorithm.opt, key=_standing)
            found = _standing(leader)
            best = np.array(leader.X) if found < lowest else best
        if found < lowest:
            lowest = found
            if not found[0] and found[1] < math.inf:
                trace[int(algorithm.evaluator.n_eval)] = found[1]
        share = max(algorithm.termination.perc, ((algorithm.n_gen or 1) - 1) / last)
        if recorder:
            recorder.after_generation(algorithm, share)
        _show(bar, lowest[1], share)
    best, (violation, cost) = algorithm.opt[0].X if is_quick else best, lowest
    if best is None or (cost == math.inf and not violation):
        raise SettingError(f"{type(algorithm).__name__} found no feasible point of finite cost.")
    if recorder:
        recorder.at_end(best)
    spent = int(algorithm.evaluator.n_eval)
    return Traced(best, cost, spent, tuple((trace and trace | {spent: cost}).items()), violation)


def _show(bar: Any, cost: float, share: float) -> None:
    if bar is not None and not bar.disable:
        bar.set_postfix_str(f"F {cost:.2f}", refresh=False)
        bar.update(max(min(share, 1.0) - bar.n, 0.0))


def _standing(point: Any) -> tuple[float, float]:
    """Return a point's violation and cost, in which NaN counts as the worst."""
    return float(np.fmin(point.cv, np.inf)), float(np.fmin(point.f, np.inf))


def _measured(algorithm: Any, name: str) -> float:
    """Measure a trace's next value, which is NaN where the algorithm has no such thing."""
    if name == "evaluations":
        return algorithm.evaluator.n_eval
    population = getattr(algorithm, "population", None)
    if name == "size":
        return len(algorithm.pop if population is None else population)
    if name == "diversity":
        X = np.asarray(algorithm.pop.get("X"), float) if population is None else population.X
        return _mean_distance_to_centre(X) if len(X) else math.nan
    try:
        if name in ("F", "CR") and population is not None:
            values = algorithm.controls[name == "CR"]
            return float(values.sum()) / len(values)
        return float(np.mean(attrgetter(name)(algorithm)))
    except (AttributeError, TypeError):
        return math.nan


@jit
def _next_below(costs: Floats, violations: Floats, first: int, lowest: float) -> int:
    """Find the next feasible point with a cost below ``lowest``, or return -1."""
    for at in range(first, len(costs)):
        if costs[at] < lowest and violations[at] <= 0:
            return at
    return -1


@vectorised
def _mean_distance_to_centre(X: Floats) -> float:
    centre, total = np.zeros(X.shape[1]), 0.0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            centre[j] += X[i, j] / len(X)
    for i in range(len(X)):
        square = 0.0
        for j in range(X.shape[1]):
            square += (X[i, j] - centre[j]) ** 2
        total += math.sqrt(square)
    return total / len(X)
