"""The figures of docs/learners.md and docs/structures.md, from the suites' summaries.

python -m benchmarks.learners
"""

import pandas as pd
from scipy.stats import gmean

from benchmarks.summaries import series_of
from benchmarks.verdicts import duel, show, wide


def means(series: pd.DataFrame) -> pd.DataFrame:
    """Average each method over the data sets, with the geometric mean of its median seconds."""
    by_method = series.groupby("method", sort=False)
    scores = series.columns.intersection(["accuracy", "log_loss", "hidden_accuracy"])
    return by_method[scores].mean().assign(seconds=by_method["seconds"].agg(gmean))


def gap_closed() -> None:
    closed = wide(series_of("large"), "gap_closed")
    table = pd.DataFrame({"mean": closed.mean(), "waveform-21": closed.loc["waveform-21"]})
    show("large: gap closed", table.sort_values("mean"))

    series = series_of("gradients")
    closed = wide(series, "gap_closed", "algorithm")
    by_structure = closed.groupby("structure")
    show("gradients: least gap closed, in percent", (100 * by_structure.min()).to_string())
    show("Median gap closed", by_structure.median())
    apart = (closed["memetic"] - closed["L-BFGS"]).abs()
    show("Most between memetic and L-BFGS", apart.groupby("structure").max())
    descents = series[series["algorithm"] == "L-BFGS"].groupby("structure")
    show("Median evaluations of L-BFGS", descents["evaluations"].median())
    show("Networks with only an upper bound", descents.size() - descents["is_attainable"].sum())


def accuracy() -> None:
    series = series_of("accuracy")
    show("accuracy", means(series))
    scores = wide(series, "accuracy")
    show("By data set", "\n".join(duel(scores, "auto", m) for m in scores.columns[1:]))
    hidden = wide(series, "hidden_accuracy").loc["tic-tac-toe", ["auto", "regularized", "TAN"]]
    show("Accuracy on tic-tac-toe with cells hidden", hidden)


def structures() -> None:
    series = series_of("structures")
    scores, cells = (wide(series, column) for column in ("accuracy", "cells"))
    show("structures", pd.DataFrame({"accuracy": scores.mean(), "cells": cells.agg(gmean)}))
    pairs = [duel(table, "Bayes + pso", "Bayes + tan") for table in (scores, -cells)]
    show("By accuracy, and by fewest cells", "\n".join(pairs))


def main() -> None:
    gap_closed()
    accuracy()
    show("penalty", means(series_of("penalty")))
    structures()


if __name__ == "__main__":
    main()
