"""``exact`` against scikit-learn's unpenalised logistic regression on the families' indicators."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from benchmarks.speed.timing import print_table
from pymoo_bn import fit_network, list_datasets, load_dataset


def regression_cll(network, data):
    """The regression's CLL, and the seconds that its fit took."""
    codes = pd.DataFrame(
        {name: network.variable(name).encode(data[name]) for name in network.nodes}
    )
    truth = codes.pop(network.target).to_numpy()
    families = (
        [m for m in (*network.structure.parents(name), name) if m in codes] for name in codes
    )
    X = OneHotEncoder().fit_transform(np.transpose([codes.groupby(f).ngroup() for f in families]))
    started = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(C=np.inf, tol=1e-8, max_iter=5000).fit(X, truth)
    seconds = time.perf_counter() - started
    return np.log(model.predict_proba(X)[np.arange(len(truth)), truth]).sum(), seconds


def main():
    for name in ("vehicle", "tic-tac-toe"):  # loads the compiled code
        fit_network(load_dataset(name), parameters="exact")
    shortfalls, ours, theirs = [], 0.0, 0.0
    for name in list_datasets().index:
        data = load_dataset(name)
        network = fit_network(data, parameters="exact")
        cll, seconds = regression_cll(network, data)
        shortfalls.append(abs(cll - network.cll(data)) / (cll - network.training.generative_cll))
        ours, theirs = ours + network.training.seconds, theirs + seconds
    print_table(
        "The exact optimum with TAN, on all 20 data sets",
        ("seconds", "scikit-learn's", "largest difference, of the gap"),
        [(ours, theirs, f"{max(shortfalls):.3%}")],
    )
