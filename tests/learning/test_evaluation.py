import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, log_loss

from pymoo_bn import compare_learners, fit_network, load_dataset
from pymoo_bn.learning.folds import assign_folds


@given(st.lists(st.integers(0, 3), min_size=5, max_size=60), st.integers(2, 5))
def test_folds_are_even_in_all_and_in_each_class(classes, n_folds):
    folds = assign_folds(np.array(classes), n_folds, 1, 0)
    for chosen in [folds, *(folds[np.array(classes) == label] for label in range(4))]:
        assert np.ptp(np.bincount(chosen, minlength=n_folds)) <= 1


def test_scores_are_scikit_learns():
    data = load_dataset("vehicle")
    train, test = data.iloc[::2], data.iloc[1::2]
    scores = compare_learners(train, parameters="bayes", test=test)["tan + bayes"]
    network = fit_network(train, parameters="bayes")
    assert scores.log_loss == pytest.approx(log_loss(test["class"], network.predict_proba(test)))
    wanted = confusion_matrix(test["class"], network.predict(test))
    np.testing.assert_array_equal(scores.confusion, wanted)
    assert scores.accuracy == wanted.trace() / wanted.sum()


def test_a_class_with_a_single_row_is_simply_missed():
    data = pd.DataFrame({"x": list("uuuuvvvvv"), "class": list("aaaabbbbc")})
    scores = compare_learners(data, parameters="bayes", folds=3, rounds=1, seed=1)["tan + bayes"]
    assert scores.confusion.to_numpy().tolist() == [[4, 0, 0], [0, 4, 0], [0, 1, 0]]
    assert np.isfinite(scores.log_loss)
