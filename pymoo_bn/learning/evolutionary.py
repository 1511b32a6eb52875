"""Parameters by a pymoo algorithm. The named learners have the paper's Table 2 as defaults."""

from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.termination import NoTermination
from pymoo.optimize import minimize
from pymoo.termination.default import DefaultTermination

from pymoo_bn.algorithms.bridge import ArrayAlgorithm
from pymoo_bn.algorithms.classic import ClassicDE
from pymoo_bn.algorithms.jade import JADE
from pymoo_bn.algorithms.lshade import LSHADE
from pymoo_bn.errors import SettingError
from pymoo_bn.learning.task import Learned, Task
from pymoo_bn.network.layout import Layout
from pymoo_bn.problems.cll import BNCLLProblem
from pymoo_bn.support.checks import whole_number
from pymoo_bn.support.progress import progress_bar

POP_SIZE = 200
DE_EVALUATIONS_PER_COLUMN = 25 * POP_SIZE


def de(
    task: Task,
    layout: Layout,
    *,
    budget: int | None = None,
    pop_size: int = POP_SIZE,
    F: float = 0.5,
    CR: float = 0.7,
    variant: str = "DE/rand/1/bin",
) -> Learned:
    if budget is None:
        budget = DE_EVALUATIONS_PER_COLUMN * task.table.n_columns
    return evolve(ClassicDE(pop_size, F, CR, variant), task, layout, budget=budget)


def jade(
    task: Task,
    layout: Layout,
    *,
    budget: int | None = None,
    pop_size: int = POP_SIZE,
    c: float = 0.05,
    p: float = 0.05,
    archive: bool = True,
) -> Learned:
    return evolve(JADE(pop_size, c, p, archive), task, layout, budget=budget)


def lshade(
    task: Task,
    layout: Layout,
    *,
    budget: int | None = None,
    pop_size: int = POP_SIZE,
    p: float = 0.05,
    memory_size: int = 6,
    archive_rate: float = 1.0,
) -> Learned:
    return evolve(LSHADE(pop_size, p, memory_size, archive_rate), task, layout, budget=budget)


def evolve(
    algorithm: Algorithm, task: Task, layout: Layout, *, budget: int | None = None
) -> Learned:
    """Run a copy of any pymoo algorithm: for ``budget``, else to its own end, else as the paper."""
    if algorithm.problem is not None:
        raise SettingError(f"This {type(algorithm).__name__} is set up already. Pass a new one.")
    problem = BNCLLProblem(task.table, structure=layout.structure)
    termination = algorithm.termination
    if budget is not None:
        termination = ("n_eval", whole_number("budget", budget, 1))
    elif termination is None or isinstance(termination, DefaultTermination | NoTermination):
        termination = ("n_eval", problem.suggested_budget)
    with progress_bar("parameters", 1.0, task.progress) as bar:
        recorder = _Recorder(algorithm.callback, bar)
        result = minimize(problem, algorithm, termination, seed=task.pymoo_seed, callback=recorder)
    best = np.atleast_2d(result.X)[np.argmin(result.F)]
    spent = int(result.algorithm.evaluator.n_eval)
    trace = dict(recorder.trace) | {spent: -float(np.min(result.F))}
    return Learned(layout, problem.network(best).cells, spent, tuple(trace.items()))


class _Recorder:
    """Notes each improvement, moves the bar, and passes on to the user's own callback."""

    def __init__(self, callback: Any, bar: Any) -> None:
        self.trace: list[tuple[int, float]] = []
        self._callback = callback
        self._bar = bar

    def __call__(self, algorithm: Algorithm) -> None:
        if isinstance(algorithm, ArrayAlgorithm):
            cll = -algorithm.best_cost
        else:
            cll = -float(algorithm.opt.get("F").min())
        if not self.trace or cll > self.trace[-1][1]:
            self.trace.append((int(algorithm.evaluator.n_eval), cll))
        if not self._bar.disable:
            self._bar.set_postfix_str(f"CLL {cll:.2f}", refresh=False)
            self._bar.update(min(algorithm.termination.perc, 1.0) - self._bar.n)
        if self._callback is not None:
            self._callback(algorithm)
