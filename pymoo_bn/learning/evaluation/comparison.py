"""The comparison of learners, by cross-validation or on a test table."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pymoo_bn.data.columns import Column, as_frame
from pymoo_bn.data.decision import Decision
from pymoo_bn.data.encoding import DATA_SETTINGS, encode
from pymoo_bn.data.labels import Label, numbers_only, used_labels
from pymoo_bn.data.schema import FILE_WEIGHTS, UNUSED, TypedTable, infer_schema, labelled_rows
from pymoo_bn.data.table import EncodedTable
from pymoo_bn.data.task import Task
from pymoo_bn.data.variable import Variable
from pymoo_bn.data.weights import checked_weights
from pymoo_bn.errors import DataError, SettingError
from pymoo_bn.learning.evaluation.scores import Scores, Truth, class_probabilities, decided
from pymoo_bn.learning.folds import Folding
from pymoo_bn.learning.pipeline import Pipeline, checked_for_subgroups, seed_or_fresh
from pymoo_bn.learning.registry import DEFAULT_PARAMETERS, DEFAULT_STRUCTURE
from pymoo_bn.learning.steps import Step, parameter_step, structure_step
from pymoo_bn.network.inference.evidence import Unknowns, matched_columns, misspelling
from pymoo_bn.network.model import BayesianNetwork
from pymoo_bn.structures.binding import StructureLike
from pymoo_bn.support.checks import known_arguments, listed, whole_number
from pymoo_bn.support.progress import progress_bar
from pymoo_bn.support.settings import call_with
from pymoo_bn.support.warn import warn

DEFAULT_FOLDS = 5
DEFAULT_ROUNDS = 2


def compare_learners(
    data: pd.DataFrame,
    target: Column | None = None,
    *,
    structures: Sequence[StructureLike] = (DEFAULT_STRUCTURE,),
    parameters: Sequence[Any] = (DEFAULT_PARAMETERS,),
    folds: int = DEFAULT_FOLDS,
    rounds: int = DEFAULT_ROUNDS,
    test: pd.DataFrame | None = None,
    seed: int | None = None,
    strict: bool = False,
    progress: bool = False,
    **settings: Any,
) -> dict[str, Scores]:
    """Score every structure with every parameter learner, on rows that they have not seen.

    All pairs share the same stratified folds, or the same ``test`` table. Bins, structure and
    parameters are learned inside each fold.

    Parameters
    ----------
    data : DataFrame of shape (n_rows, n_columns)
        The rows to cross-validate on or, with ``test``, to train on. The class is one of the
        columns.
    target : str or int, default=None
        The class column, by name or by position from 0. None means the last column.
    structures : list, default=("tan",)
        The structures to compare. Each is anything that ``fit_network`` takes as ``structure``.
    parameters : list, default=("auto",)
        The parameter learners to compare. Each is anything that ``fit_network`` takes as
        ``parameters``.
    folds : int, default=5
        The number of folds, at least 2.
    rounds : int, default=2
        The number of times that cross-validation is repeated, each time with other folds.
    test : DataFrame, default=None
        Labelled rows to score on. If given, each pair trains once on all of ``data``, and ``folds``
        and ``rounds`` do not apply.
    seed : int, default=None
        The seed of the folds and of the learners. If None, a fresh one is drawn.
    strict : bool, default=False
        Whether to raise an error where the held-out rows have an unseen value, an absent column, or
        a gap that has no state. Otherwise those are summed out, with one warning.
    progress : bool, default=False
        Whether to show a progress bar on stderr.
    **settings
        The data settings ``categorical``, ``numeric``, ``ignore``, ``discretizer``, ``bins``,
        ``gaps``, ``sample_weight`` and ``class_weight``, and the learners' settings, such as
        ``alpha``, ``budget`` and ``max_parents``. ``fit_network`` lists them all. Each goes to
        every learner that takes it.

        ``sample_weight`` also weighs the held-out rows, and those of ``test`` if it names a column
        that ``test`` has too. ``class_weight`` acts on training only.

    Returns
    -------
    dict of str to Scores
        The scores of each pair, under a name such as "tan + bayes". For "auto", the name is that of
        the learner it chose, unless that learner is in the comparison too.

        Each has the means ``accuracy`` and ``log_loss``, a ``confusion`` matrix, and the lists
        ``accuracies``, ``log_losses`` and ``seconds`` with an entry for each fold. For a rare
        class, see its ``baseline``, ``auc``, ``average_precision``, ``brier``, ``by_class`` and
        ``predictions``.

    Raises
    ------
    BNError
        If a table cannot be used, a setting is out of range or unknown to all of the learners, or
        ``strict`` is set and a cell would be summed out.

    Warns
    -----
    DataWarning
        If rows or columns are left out, held-out cells are summed out, or only ``test`` has some
        class. Rows of such a class count as errors.

    Examples
    --------
    >>> from pymoo_bn import compare_learners, load_dataset
    >>> scores = compare_learners(
    ...     load_dataset("corral"), structures=["nb", "tan"], parameters=["bayes"], seed=1
    ... )
    >>> list(scores)
    ['nb + bayes', 'tan + bayes']
    >>> scores["tan + bayes"].accuracy > scores["nb + bayes"].accuracy
    True
    """
    pipelines = pipelines_for(structures, parameters, settings)
    table, seed = call_with(infer_schema, settings, data, target), seed_or_fresh(seed)
    held_out = Folding(table, folds, seed) if test is None else as_frame(test)
    return compare(table, pipelines, held_out, rounds, seed, strict, progress)


def pipelines_for(structures: Any, parameters: Any, settings: dict[str, Any]) -> list[Pipeline]:
    """Pair every structure with every parameter learner, and refuse a setting that none takes."""
    structure_steps = _named_apart([structure_step(s) for s in _several(structures)])
    parameter_steps = _named_apart([parameter_step(p) for p in _several(parameters)])
    settings = checked_for_subgroups(parameter_steps, settings)
    known = [name for step in (*structure_steps, *parameter_steps) for name in step.all_settings]
    known_arguments("Comparing these learners", settings, dict.fromkeys([*known, *DATA_SETTINGS]))
    return [Pipeline(s, p, settings) for s in structure_steps for p in parameter_steps]


def compare(
    table: TypedTable,
    pipelines: list[Pipeline],
    held_out: Folding | pd.DataFrame,
    rounds: int,
    seed: int,
    strict: bool,
    progress: bool,
) -> dict[str, Scores]:
    """Score the pipelines on ``rounds`` rounds of a table's folds, or on a test table."""
    target = table.class_variable()
    classes = list(target.labels)
    if isinstance(held_out, Folding):
        places = list(
            itertools.product(range(whole_number("rounds", rounds, 1)), range(held_out.n_folds))
        )
        sides = itertools.starmap(held_out.fold, places)
        splits: Iterable[Any] = ((a, b.frame(), Truth.of(target, b)) for a, b in sides)
        n_splits = len(places)
    else:
        test, truth, classes = _with_truth(
            held_out, target.name, classes, table.schema.weight_column
        )
        n_splits, splits = 1, [(table, test, truth)]
    # The event is settled on all rows, since the rarer class may differ from fold to fold.
    settings = pipelines[0].settings
    totals = np.bincount(target.encode(table.columns[target.name]), table.weights)
    event = Decision.of(target, totals, settings.get("positive"), None, None).positive
    positive = None if event is None else target.labels[event]
    pipelines = [p._replace(settings=settings | {"positive": positive}) for p in pipelines]
    if any(pipeline.parameters.is_automatic for pipeline in pipelines):
        pipelines = _chosen_for(call_with(encode, settings, table), pipelines)
    scores = {_key(pipeline): Scores(classes, positive=positive) for pipeline in pipelines}

    summed_out = Unknowns()
    with progress_bar("fits", n_splits * len(pipelines), progress) as bar:
        for training, rows, truth in splits:
            seen = training.class_variable().labels
            if len(seen) == 1:  # The other classes' few rows are all held out.
                certain = np.tile([float(label == seen[0]) for label in classes], (len(rows), 1))
                for score in scores.values():
                    score.add(certain, truth, 0.0, index=rows.index)
                continue
            networks, in_fold = _networks(training, pipelines, seed), Unknowns()
            for score, (network, seconds) in zip(scores.values(), networks, strict=True):
                probabilities, unknowns = class_probabilities(network, rows, classes)
                score.add(
                    probabilities,
                    truth,
                    seconds,
                    decided(network, probabilities, classes),
                    rows.index,
                )
                if strict:
                    unknowns.report(strict)
                in_fold.join(unknowns)
                bar.update()
            summed_out.add(in_fold)
    summed_out.report(strict)
    return scores


def score_network(
    network: BayesianNetwork, test: pd.DataFrame, strict: bool, weight_column: str | None
) -> Scores:
    """Score a trained network on labelled rows."""
    test, truth, classes = _with_truth(test, network.target, network.classes, weight_column)
    probabilities, unknowns = class_probabilities(network, test, classes)
    unknowns.report(strict)
    scores, predicted = (
        Scores(classes, positive=network.positive),
        decided(network, probabilities, classes),
    )
    seconds = network.training.seconds if network.training else 0.0
    scores.add(probabilities, truth, seconds, predicted, test.index)
    return scores


def weight_columns(network: BayesianNetwork) -> list[str]:
    """List the column that held the rows' weights in training, if there was one."""
    return [name for name, why in network.left_out.items() if why == UNUSED["weights"]]


def _key(pipeline: Pipeline) -> str:
    return f"{pipeline.structure.name} + {pipeline.parameters.name}"


def _chosen_for(table: EncodedTable, pipelines: list[Pipeline]) -> list[Pipeline]:
    """Let ``auto`` choose. It keeps its own name where that of its choice is taken."""
    taken, chosen = set(map(_key, pipelines)), []
    for pipeline in pipelines:
        choice = pipeline.chosen_for(table)
        if _key(choice) in taken:
            renamed = replace(choice.parameters, name=pipeline.parameters.name)
            choice = choice._replace(parameters=renamed)
        taken.add(_key(choice))
        chosen.append(choice)
    return chosen


def _networks(
    training: TypedTable, pipelines: list[Pipeline], seed: int
) -> Iterator[tuple[BayesianNetwork, float]]:
    """Train each pipeline. Learners with the same coarse bins share a search, and its time."""
    table = call_with(encode, pipelines[0].settings, training)
    searches: dict[Any, tuple[StructureLike, float]] = {}
    for pipeline in pipelines:
        task, started = Task(pipeline.binned(table), seed), time.perf_counter()
        key = pipeline.structure.name, pipeline.ties_by_name, task.coarse().table.variables
        if key not in searches:
            searches[key] = pipeline.search(task), time.perf_counter() - started
        found, seconds = searches[key]
        started = time.perf_counter()
        network = pipeline.train(task, found)
        yield network, seconds + time.perf_counter() - started


def _with_truth(
    test: pd.DataFrame, target: str, classes: list[Label], weight_column: str | None
) -> tuple[pd.DataFrame, Truth, list[Label]]:
    """Return the labelled rows, their true classes, and ``classes`` plus those only in ``test``."""
    weight_column = test.attrs.get(FILE_WEIGHTS, weight_column)
    columns = matched_columns({target, weight_column or target}, test)
    column = columns.get(target)
    if column is None or not (labelled := labelled_rows(column)).any():
        raise DataError(f"The test table has no values in the class column {target!r}.")
    test, column = test[labelled], column[labelled]
    is_stranger = Variable(target, tuple(classes)).encode(column) < 0
    if is_stranger.all():
        raise DataError(
            f"The test table has the classes {listed(used_labels(column))}, and training had "
            f"{listed(classes)}.{misspelling(used_labels(column), classes)}"
        )
    if strangers := used_labels(column[is_stranger]):
        warn(
            f"Only the test table has {listed(strangers)} as a class. Those rows count as errors."
            + misspelling(strangers, classes)
        )
        classes = [*classes, *strangers]
    weights = None
    if weight_column in columns:
        weights = checked_weights(numbers_only(columns[weight_column][labelled]), len(test))
    return test, Truth(Variable(target, tuple(classes)).encode(column), weights), classes


def _several(choices: Any) -> Sequence[Any]:
    """Return the choices as a sequence that is not empty. A single choice counts as one."""
    if not (several := choices if isinstance(choices, list | tuple) else [choices]):
        raise SettingError("Comparing needs at least one structure and one parameter learner.")
    return several


def _named_apart(steps: list[Step]) -> list[Step]:
    """Number the steps that share a name, so that each has its own key in the scores."""
    names = [step.name for step in steps]
    return [
        step if names.count(step.name) == 1 else replace(step, name=f"{step.name} {number}")
        for number, step in enumerate(steps, 1)
    ]
