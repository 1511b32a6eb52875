"""How well the default fills gaps and chooses the next test, on the 21 medium tables.

python -m benchmarks.questions [TABLE ...]

Each table is split as in benchmarks.real_size. A filled cell is right if it has the true category,
or falls in the true value's bin. No method sees the class.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

from benchmarks.real_size import HIDDEN, TABLES, halves
from pymoo_bn import DataWarning, fit_network

LARGE = ("adult", "connect-4", "letter")
N_FILLED, N_ASKED, SHARE_OF_GAIN = 500, 200, 0.9


def codes_of(network, rows):
    return pd.DataFrame(
        {name: network.variable(name).encode(rows[name]) for name in rows}, rows.index
    )


def by_neighbours(network, training, holed):
    """KNNImputer, with standardised numbers and one column for each of the 50 commonest levels."""
    both, parts = pd.concat([training[list(holed)], holed], ignore_index=True), {}
    for name, column in both.items():
        if network.variable(name).cuts is None:
            levels = column.value_counts().index[:50]
            flags = pd.DataFrame({level: column == level for level in levels}, dtype=float)
            parts[name] = flags.mask(column.isna(), axis=0)
        else:
            parts[name] = ((column - column.mean()) / column.std()).to_frame()
    matrix = pd.concat(parts, axis=1)
    known, unknown = np.split(matrix.to_numpy(float), [len(training)])
    filled = pd.DataFrame(KNNImputer().fit(known).transform(unknown), columns=matrix.columns)
    return pd.DataFrame(
        {
            name: filled[name].idxmax(axis=1)
            if network.variable(name).cuts is None
            else filled[name].iloc[:, 0] * column.std() + column.mean()
            for name, column in both.items()
        }
    )


def filling(network, training, rows):
    def comparable(table):
        binned = [name for name in rows if network.variable(name).cuts is not None]
        return table[list(rows)].astype(object).assign(**codes_of(network, table[binned]))

    is_hidden = (np.random.default_rng(7).random(rows.shape) < HIDDEN) & rows.notna().to_numpy()
    holed, truth = rows.mask(is_hidden), comparable(rows).to_numpy()
    guesses = {
        "impute": comparable(network.impute(holed)),
        "mode": comparable(training).mask(training.isna()).mode().head(1),
        "KNNImputer": comparable(by_neighbours(network, training, holed)),
    }
    return {
        key: 100 * (truth == each.to_numpy())[is_hidden].mean() for key, each in guesses.items()
    }


def asking(network, rows, classes):
    """Count the columns after which the mean log-loss has come 90% of the way to the full rows'."""
    truth = network.variable(network.target).encode(classes)
    fixed = network.effects().by_column.index.tolist()

    def log_loss(known):
        shares = [
            network.query(network.target, each).iloc[at]
            for each, at in zip(known, truth, strict=True)
        ]
        return -np.log(shares).mean()

    # A test whose result is a gap has still been asked for.
    records = [
        {name: network.variable(name).states[state] for name, state in row.items() if state >= 0}
        for row in codes_of(network, rows).to_dict("records")
    ]
    prior, full = log_loss([{}] * len(rows)), log_loss(records)
    goal, found = prior - SHARE_OF_GAIN * (prior - full), {}
    for method, ranked in {
        "next_test": lambda known: network.next_test(known).index,
        "fixed": lambda known: fixed,
    }.items():
        known = [{} for _ in records]
        for count in range(1, rows.shape[1] + 1):
            for so_far, record in zip(known, records, strict=True):
                names = [name for name in ranked(so_far) if name in record and name not in so_far]
                so_far.update((name, record[name]) for name in names[:1])
            found[method] = count
            if log_loss(known) <= goal:
                break
    return found


def main():
    warnings.simplefilter("ignore", DataWarning)
    results = {}
    for name in sys.argv[1:] or [name for name in TABLES if name not in LARGE]:
        training, test = halves(name)
        network = fit_network(training, seed=1)
        rows = test[[column for column in test.columns[:-1] if column in network.nodes]]
        results[name] = filling(network, training, rows.head(N_FILLED)) | asking(
            network, rows.head(N_ASKED), test.iloc[:N_ASKED, -1]
        )
        print(name, *(f"{key} {value:.3g}" for key, value in results[name].items()), flush=True)
    print(f"\n{pd.DataFrame(results).mean(axis=1).round(1).to_string()}")


if __name__ == "__main__":
    main()
