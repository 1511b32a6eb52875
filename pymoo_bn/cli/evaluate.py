"""Measure how well learners predict, by cross-validation or on a test file.

pymoo-bn evaluate vote --structure nb tan --parameters bayes lshade
pymoo-bn evaluate train.csv --test test.csv
pymoo-bn evaluate test.csv --model model.json
"""

import argparse
import json
import statistics
import sys
from typing import TYPE_CHECKING, Any

from pymoo_bn.cli.arguments import add_data, add_learning, add_strict, learner_settings
from pymoo_bn.errors import DataError, SettingError
from pymoo_bn.learning.registry import DEFAULT_PARAMETERS, DEFAULT_STRUCTURE
from pymoo_bn.support.terminal import printable, text_table

if TYPE_CHECKING:
    from pymoo_bn.learning.evaluation.scores import Scores

_MOST_CLASSES_SHOWN = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, metavar="K", help="stratified folds (default: 5)")
    parser.add_argument("--rounds", type=int, metavar="R", help="repetitions (default: 2)")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--test", metavar="FILE", help="train on DATA, and test on this table")
    instead.add_argument("--model", metavar="MODEL", help="test this saved network on DATA")
    parser.add_argument("--test-sheet", metavar="SHEET", help="of --test, as --sheet is of DATA")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--predictions", metavar="FILE", help="write the held-out ones as CSV")
    add_strict(parser)
    add_data(parser)
    add_learning(parser, several=True)


def run(arguments: argparse.Namespace) -> None:
    from pymoo_bn.cli import inputs, summary

    if (arguments.test or arguments.model) and (arguments.folds, arguments.rounds) != (None, None):
        raise SettingError("--folds and --rounds do not apply with --test or --model.")
    if arguments.test_sheet and not arguments.test:
        raise SettingError("--test-sheet needs --test. To use two sheets of DATA, name it again.")
    inputs.require_outputs(
        [arguments.predictions], [arguments.data, arguments.test, arguments.model]
    )
    lines, scores = _test_model(arguments) if arguments.model else _compare(arguments)
    if arguments.predictions:
        _write_predictions(scores, arguments.predictions)
    if arguments.json:
        results = [_as_json(name, result) for name, result in scores.items()]
        about = {label.lower().replace(" ", "_"): text for label, text in lines if text}
        print(json.dumps({"version": 1, "about": about, "results": results}, indent=2))
        return
    first = next(iter(scores.values()))
    majority = first.confusion.sum(axis=1).idxmax()
    event = "" if first.positive is None else f"{first.positive}, for AUC and average precision"
    summary.show_lines(
        [
            *lines,
            ("Baseline", f"{first.baseline:.2%} by always saying {majority}"),
            ("Event", event),
        ]
    )
    rows = [
        (
            name,
            _with_spread([100 * share for share in result.accuracies], "{:.2f}", "%"),
            _with_spread(result.log_losses, "{:.4f}"),
            *(f"{value:.4f}" for value in (result.auc, result.average_precision, result.brier)),
            f"{statistics.median(result.seconds):.2f} s",
        )
        for name, result in scores.items()
    ]
    header = ("learner", "accuracy", "log-loss", "AUC", "avg precision", "Brier", "a fit")
    print(f"\n{text_table([header, *rows])}")
    for name, result in scores.items():
        if len(result.classes) > _MOST_CLASSES_SHOWN:
            print("\nWith this many classes, only --json gives the confusion matrix.")
            break
        counts = [
            (label, *(f"{round(n, 1):.12g}" for n in row))
            for label, *row in result.confusion.itertuples()
        ]
        print(f"\nConfusion of {printable(name)}: true classes down, predicted across")
        print(text_table([("", *result.classes), *counts]))
        rates = [
            (label, *(f"{rate:.1%}" if rate == rate else "-" for rate in row))
            for label, *row in result.by_class.itertuples()
        ]
        print(f"\n{text_table([('', 'precision', 'recall'), *rates])}")


def _write_predictions(scores: dict[str, "Scores"], path: str) -> None:
    """Write each learner's held-out predictions, with the rows counted from 0."""
    import pandas as pd

    from pymoo_bn.support.files import replacing, warn_of_extension
    from pymoo_bn.support.spreadsheet import write_csv

    warn_of_extension(path, "CSV", (".csv",))
    parts = {name: each.predictions.sort_index(kind="stable") for name, each in scores.items()}
    with replacing(path) as file:
        write_csv(pd.concat(parts, names=["learner", "row"]).reset_index(), file)


def _test_model(arguments: argparse.Namespace) -> tuple[list[Any], dict[str, "Scores"]]:
    """Score a saved network on DATA, and return the lines of the summary and the scores."""
    from pymoo_bn.cli import inputs, summary
    from pymoo_bn.data.columns import find_column
    from pymoo_bn.data.variable import Variable
    from pymoo_bn.learning.evaluation.comparison import score_network, weight_columns
    from pymoo_bn.support.files import naming

    settings = learner_settings(arguments)
    weights = settings.pop("sample_weight", None)
    if arguments.structure or arguments.parameters or settings:
        raise SettingError("--model tests a network as it is, so no learning option applies.")
    network = inputs.network_from(arguments)
    trained_with = weight_columns(network)
    expected = inputs.columns_of(network) | {name: Variable(name, cuts=()) for name in trained_with}
    table = inputs.new_rows(arguments.data, arguments, network.target, expected)
    with naming(arguments.data, DataError):
        column = next((name for name in trained_with if name in table.frame), None)
        if weights is not None:
            column = find_column(list(table.frame), weights, "weights")
        scores = score_network(network, table.frame, arguments.strict, column)
    lines = [summary.table_lines(arguments.data, table)[0], ("Weights", column or "")]
    return lines, {arguments.model: scores}


def _compare(arguments: argparse.Namespace) -> tuple[list[Any], dict[str, "Scores"]]:
    """Train and score the learners, and return the lines of the summary and the scores."""
    from pymoo_bn.cli import inputs, summary
    from pymoo_bn.data.encoding import encode
    from pymoo_bn.data.schema import infer_schema
    from pymoo_bn.learning.evaluation import comparison
    from pymoo_bn.learning.evaluation.leaks import warn_of_leaks
    from pymoo_bn.learning.folds import Folding
    from pymoo_bn.learning.pipeline import seed_or_fresh
    from pymoo_bn.support.files import naming
    from pymoo_bn.support.settings import call_with

    words = _words(arguments.structure, DEFAULT_STRUCTURE)
    structures = [inputs.structure_from(word, arguments.model_encoding) for word in words]
    file, kinds = inputs.training_table(arguments)
    settings, seed = kinds | learner_settings(arguments), seed_or_fresh(arguments.seed)
    learners = _words(arguments.parameters, DEFAULT_PARAMETERS)
    pipelines = comparison.pipelines_for(structures, learners, settings)
    with naming(arguments.data, DataError):
        table = call_with(infer_schema, settings, file.frame, file.target)
        warn_of_leaks(call_with(encode, settings, table))
    schema = table.schema
    folds = comparison.DEFAULT_FOLDS if arguments.folds is None else arguments.folds
    rounds = comparison.DEFAULT_ROUNDS if arguments.rounds is None else arguments.rounds
    if arguments.test:
        reading = argparse.Namespace(**vars(arguments) | {"sheet": arguments.test_sheet})
        rows = inputs.new_rows(arguments.test, reading, schema.target, inputs.columns_like(table))
        held_out = rows.frame
        protocol = f"{len(held_out):,} rows of {arguments.test} ({', '.join(rows.notes)})"
    else:
        held_out = Folding(table, folds, seed)
        protocol = f"{rounds} x {folds}-fold stratified cross-validation"
        if held_out.cases is not None:
            protocol = f"{rounds} x {folds}-fold cross-validation over the counted cases"
    with naming(arguments.test or arguments.data, DataError):
        options = seed, arguments.strict, sys.stderr.isatty()
        scores = comparison.compare(table, pipelines, held_out, rounds, *options)
    constant = [
        name
        for name in schema.named("categorical", "numeric", "date")
        if table.columns[name].nunique(dropna=False) < 2
    ]

    def attributes(*kinds: str) -> str:
        return summary.names(
            [n for n in schema.named(*kinds) if n not in (schema.target, *constant)]
        )

    lines = summary.table_lines(arguments.data, file) + [
        ("Categorical", attributes("categorical")),
        ("Numeric", attributes("numeric", "date")),
        ("Left out", summary.names(schema.named("ignored", "identifier") + constant)),
        ("Weights", schema.weight_column or ""),
        ("Test", f"{protocol}, seed {seed}"),
    ]
    return lines, scores


def _words(values: list[str] | None, default: str) -> list[str]:
    """Split learners' names at commas, so that ``a,b`` means ``a b``.

    Arcs and file names keep their commas.
    """
    words = []
    for value in values or [default]:
        words += [value] if "->" in value or "." in value else value.split(",")
    return list(dict.fromkeys(words))


def _with_spread(values: list[float], form: str, unit: str = "") -> str:
    """Format the mean of the values, with their standard deviation if there are several."""
    mean = form.format(statistics.fmean(values)) + unit
    return f"{mean} (sd {form.format(statistics.stdev(values))})" if len(values) > 1 else mean


def _as_json(name: str, scores: "Scores") -> dict[str, Any]:
    return {
        "learner": name,
        "accuracy": scores.accuracy,
        "log_loss": scores.log_loss,
        "classes": scores.classes,
        "confusion": scores.confusion.to_numpy().tolist(),
        "accuracies": scores.accuracies,
        "log_losses": scores.log_losses,
        "seconds": scores.seconds,
        "positive": scores.positive,
        **{
            key: _or_null(getattr(scores, key))
            for key in ("baseline", "auc", "average_precision", "brier")
        },
        **{key: list(map(_or_null, rates)) for key, rates in scores.by_class.items()},
    }


def _or_null(value: float) -> float | None:
    return value if value == value else None
