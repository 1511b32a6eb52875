"""From the additive fit to subgroups: choose their hyperparameters, fit all rows, and merge."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pymoo_bn.data.task import Task
from pymoo_bn.learning.parameters.discriminative.additive.stage import AdditiveFit
from pymoo_bn.learning.parameters.discriminative.additive.tuning import Folds, inner_folds
from pymoo_bn.learning.parameters.discriminative.batches import MOST_SCORES, batches, subsample
from pymoo_bn.learning.parameters.discriminative.subgroups.choice import (
    HyperparameterSearch,
    Trial,
    n_steps,
)
from pymoo_bn.learning.parameters.discriminative.subgroups.descent import Descent, Fit
from pymoo_bn.learning.parameters.discriminative.subgroups.merging import merge_subgroups
from pymoo_bn.network.inference.forest import Forest
from pymoo_bn.network.layout import Layout
from pymoo_bn.network.tables.mixture import Subgroups
from pymoo_bn.problems.cll.rows import RowIndex
from pymoo_bn.support.arrays import Ints
from pymoo_bn.support.checks import counted
from pymoo_bn.support.lbfgs import EVALUATIONS_PER_GRADIENT

_MOST_CELLS = 2_500_000
"""The cells that a network may have before its profiles, unless more subgroups are asked for."""
_MOST_TERMS_A_ROW = 2**15
"""A row costs a term for each column and subgroup, so wide tables get fewer subgroups."""
_SIZE_FOR_A_FOLD = 64
"""Each further inner fold must be paid for by room for so many subgroups in a class."""
_ENOUGH_HELD_OUT_ROWS = 600
_FEWEST_ROWS, _ROWS_A_SUBGROUP = 50, 4
"""The distinct rows that subgroups need at all, and for each of them."""
_LAST_RUN_LENGTH = 3
"""The run on all rows, which goes on from the best trial, is this many times as long as a trial."""
_MOST_ROWS_TO_MERGE_ON = 8_000


class SubgroupFit(NamedTuple):
    """The second stage's result: P(class, subgroup | full row), and the rows that it is of."""

    layout: Layout
    """The layout without hidden nodes."""
    forest: Forest
    subgroups: Subgroups
    rows: RowIndex
    configurations: Callable[[RowIndex], Ints]
    """It finds the forest's configurations in any of those rows, as (n_rows, n_attributes)."""
    evaluations: int
    """The evaluations of CLL that this stage and the first have spent."""

    @property
    def outcome(self) -> str:
        if self.subgroups.most_in_a_class == 1:
            return "no subgroups"
        return counted(len(self.subgroups.classes), "subgroup")


def fit_subgroups(
    task: Task, additive: AdditiveFit, forest: Forest, size: int | None, rng: np.random.Generator
) -> SubgroupFit:
    """Fit ``size`` subgroups in each class or, for None, as many as help.

    With one in each class, the log-odds stay those of the additive fit.
    """
    rows, descent = additive.rows, Descent(task.table, forest, additive, rng)
    best = _best_trial(task, additive, descent, size, rng)
    if best is None:
        subgroups = descent.subgroups(Fit.undivided(additive.coefficients))
    else:
        fit = descent.run(best.fit, rows, _LAST_RUN_LENGTH * n_steps(rows))
        subgroups = descent.subgroups(fit, best.scale)
        # Merge on a sample of the rows, each of which then counts once.
        most_rows = min(_MOST_ROWS_TO_MERGE_ON, MOST_SCORES // len(subgroups.classes))
        drawn = next(batches(rows.weights, min(most_rows, len(rows.weights)), rng))
        sample = rows._replace(slots=rows.slots[drawn], classes=rows.classes[drawn])
        scores = best.scale * descent.scores(fit, sample).reshape(len(drawn), -1)
        subgroups = merge_subgroups(subgroups, scores, sample.classes, may_merge=size is None)

    # Short numbers keep the file small.
    subgroups = subgroups._replace(
        shared=subgroups.shared.round(9), deviations=subgroups.deviations.round(4)
    )
    n_passes = descent.n_rows_seen // len(rows.weights)
    spent = additive.evaluations + EVALUATIONS_PER_GRADIENT * n_passes
    return SubgroupFit(
        additive.model.layout, forest, subgroups, rows, descent.configurations, spent
    )


def _best_trial(
    task: Task, additive: AdditiveFit, descent: Descent, size: int | None, rng: np.random.Generator
) -> Trial | None:
    """Find the best hyperparameters on the inner folds. None means that no class is divided."""
    most = size or _largest_size(additive)
    if most < 2:
        return None
    folds = _folds(task, additive.rows, most, rng)
    starts = [
        additive.model.fit(training, additive.deviation, additive.coefficients, additive.tolerance)
        for training, _ in folds
    ]
    search = HyperparameterSearch(descent, folds, starts)
    return search.best_of_size(size) if size else search.best_up_to(most)


def _affordable_size(rows: RowIndex) -> int:
    """Count the subgroups in a class at which a row costs ``_MOST_TERMS_A_ROW``."""
    return _MOST_TERMS_A_ROW // (rows.n_classes * rows.slots.shape[1])


def _largest_size(additive: AdditiveFit) -> int:
    """Count the subgroups in a class that the rows, the time and the memory allow."""
    rows, n_rows = additive.rows, len(additive.rows.weights)
    if n_rows < _FEWEST_ROWS:
        return 1
    by_rows = n_rows // rows.n_classes // _ROWS_A_SUBGROUP
    by_time = max(_affordable_size(rows), 2)
    by_memory = _MOST_CELLS // additive.model.layout.n_cells
    return min(by_rows, by_time, by_memory)


def _folds(task: Task, rows: RowIndex, most: int, rng: np.random.Generator) -> Folds:
    """Take as many inner folds as hold enough rows out, and as the time allows."""
    n_scores_a_row = rows.n_classes * min(most, _SIZE_FOR_A_FOLD)
    most_held_out = max(MOST_SCORES // n_scores_a_row, _ENOUGH_HELD_OUT_ROWS)
    folds = [
        (training, subsample(held_out, most_held_out, rng))
        for training, held_out in inner_folds(rows, task.table, task.seed)
        if len(training.weights) and len(held_out.weights)
    ]
    if not folds:  # The rows are too few to hold any out.
        return [(rows, rows)]
    n_wanted = math.ceil(_ENOUGH_HELD_OUT_ROWS / len(folds[0][1].weights))
    return folds[: min(n_wanted, 1 + _affordable_size(rows) // _SIZE_FOR_A_FOLD)]
