"""What the default learner promises besides accuracy, measured.

python -m benchmarks.default [partial] [structures] [extremes]

partial     Answers from some columns, against a refit on just those, on the 21 medium tables
structures  Misfit and log-loss with tan, kdb and pso, on the paper's 20 data sets
extremes    Tiny and very wide synthetic tables, against the plain additive fit
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.questions import LARGE, codes_of
from benchmarks.real_size import TABLES, halves
from pymoo_bn import DataWarning, fit_network, list_datasets, load_dataset

MOST_ROWS, N_TEST_ROWS = 10_000, 2_000


def log_loss(network, test, known=None):
    known = [name for name in (test if known is None else known) if name != network.target]
    truth = pd.Index(network.classes).get_indexer(test[network.target])
    chances = network.predict_proba(test[known]).to_numpy()[np.arange(len(test)), truth]
    return -np.log(np.maximum(chances[truth >= 0], 1e-15)).mean()


def correlations_kept(network, training):
    """Regress a sample's rank correlations between the binned columns on the training rows'."""
    names = [name for name in network.nodes if network.variable(name).cuts is not None]
    if len(names) < 3:
        return np.nan
    pairs = np.triu_indices(len(names), 1)
    real, drawn = (
        np.nan_to_num(codes_of(network, rows[names]).corr("spearman").to_numpy()[pairs])
        for rows in (training, network.sample(20_000, seed=1))
    )
    return real @ drawn / (real @ real)


def partial():
    for name in [name for name in TABLES if name not in LARGE]:
        training, test = (half.head(MOST_ROWS) for half in halves(name))
        network = fit_network(training, seed=1)
        ranked = network.effects().by_column.index.tolist()
        columns = [column for column in training if column in ranked]
        half = np.random.default_rng(7).permutation(columns)[: -(-len(columns) // 2)].tolist()
        found = {}
        for case, known in {"top absent": ranked[1:], "half absent": half}.items():
            kept = [column for column in training if column in [*known, network.target]]
            refit = fit_network(training[kept], seed=1)
            found[case] = log_loss(network, test, known) / log_loss(refit, test, known)
        yield {"table": name} | found | {"correlations kept": correlations_kept(network, training)}


def scores(training, test, structure, parameters):
    started = time.process_time()
    network = fit_network(training, structure=structure, parameters=parameters, seed=1)
    seconds = time.process_time() - started
    accuracy = 100 * np.mean(network.predict(test).to_numpy() == test[network.target].to_numpy())
    return {"accuracy": accuracy, "log_loss": log_loss(network, test), "seconds": seconds}


def structures():
    """Each half of a data set trains once. Misfit is that of the default's fit on all rows."""
    for name in list_datasets().index:
        data = load_dataset(name)
        sides = train_test_split(data, test_size=0.5, random_state=7, stratify=data["class"])
        for structure in ("tan", "kdb", "pso"):
            for parameters in ("auto", "regularized", "bayes"):
                both = [scores(*pair, structure, parameters) for pair in (sides, sides[::-1])]
                found = {"table": name, "method": f"{structure} + {parameters}"}
                found |= pd.DataFrame(both).mean().to_dict()
                if parameters == "auto":
                    found["misfit"] = fit_network(data, structure=structure, seed=1).misfit
                yield found


def synthetic(kind, n_rows, n_columns, seed):
    """Half of the columns are numbers and half categories. The class follows from up to six."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows + N_TEST_ROWS, n_columns))
    x[:, 1:] += 0.5 * x[:, :-1]
    log_odds = {
        "sum": x[:, :6] @ rng.normal(size=6),
        "pair": 2 * x[:, 0] * x[:, 2] + x[:, 1],
        "rules": 4.0 * ((x[:, 0] > 0) & (x[:, 1] > 0) | (x[:, 2] > 0.5) & (x[:, 3] < 0)) - 2,
        "noise": np.zeros(len(x)),
    }[kind]
    columns = {
        f"a{at}": pd.Categorical(np.digitize(column, [-0.6, 0, 0.6])) if at % 2 else column
        for at, column in enumerate(x.T)
    }
    data = pd.DataFrame(columns | {"class": rng.logistic(size=len(x)) < log_odds})
    return data[:n_rows], data[n_rows:]


def extremes():
    for n_rows, n_columns, n_seeds in ((60, 8, 10), (300, 2_000, 1)):
        for kind in ("sum", "pair", "rules", "noise"):
            for seed in range(n_seeds):
                sides = synthetic(kind, n_rows, n_columns, seed)
                for parameters in ("auto", "regularized"):
                    label = {"table": kind, "method": f"{n_rows} × {n_columns}, {parameters}"}
                    yield label | scores(*sides, "tan", parameters)


def main():
    warnings.simplefilter("ignore", DataWarning)
    fit_network(load_dataset("diabetes"), seed=1)  # Compiling is not timed.
    sections = {section.__name__: section for section in (partial, structures, extremes)}
    for name in sys.argv[1:] or sections:
        records = []
        with threadpool_limits(1):
            for record in sections[name]():
                print(*(f"{v:.4f}" if isinstance(v, float) else v for v in record.values()))
                records.append(record)
        results = pd.DataFrame(records).drop(columns="table")
        if "method" in results:
            results = results.groupby("method", sort=False)
        summary = results.agg(["mean", "median", "max"]).round(4)
        print(f"\n{name}\n{summary.to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
