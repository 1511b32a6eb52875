"""A generative TAN on chess against scikit-learn's ordinal encoder and naive Bayes."""

import warnings

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.speed.timing import best_seconds, in_own_process, print_table
from pymoo_bn import BNClassifier, DataWarning, load_dataset

N_ROWS = 1_000_000


def chess():
    data = load_dataset("chess")
    X = data.drop(columns="class")
    return X, data["class"], X.sample(N_ROWS, replace=True, random_state=0, ignore_index=True)


def predict_all():
    X, y, many = chess()
    return len(BNClassifier("tan", "bayes").fit(X, y).predict(many))


def main():
    (X, y, many), rng = chess(), np.random.default_rng(0)
    holed = pd.DataFrame({name: many[name].mask(rng.random(N_ROWS) < 0.1) for name in many})
    ours, theirs = BNClassifier("tan", "bayes"), make_pipeline(OrdinalEncoder(), CategoricalNB())
    fits = best_seconds(lambda: ours.fit(X, y), lambda: theirs.fit(X, y))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        full, gappy, peer = best_seconds(
            lambda: ours.predict(many),
            lambda: ours.predict(holed),
            lambda: theirs.predict(many),
            rounds=1,
        )
    print_table(
        "A generative TAN on chess: times faster than CategoricalNB",
        ("fit", "predict 1M rows", "peak MB", "times slower with 10% gaps"),
        [(fits[1] / fits[0], peer / full, in_own_process(predict_all)[1], gappy / full)],
    )
