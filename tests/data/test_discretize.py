import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pymoo_bn.data.discretize import DISCRETIZERS, find_cuts
from tests.reference import seeds


def cuts(values, classes=None, method="mdl", bins=4, weights=None):
    classes = np.zeros(len(values), dtype=np.int16) if classes is None else classes
    weights = np.ones(len(values)) if weights is None else weights
    return find_cuts(
        np.asarray(values, float), np.asarray(classes, np.int16), weights, method, bins
    )


@pytest.mark.parametrize("name", ["diabetes", "glass", "iris"])
def test_mdl_cuts_are_wekas(shared, name):
    results = json.loads((shared / "golden" / f"weka_mdl_{name}.json").read_text())
    data = pd.read_csv(shared / "golden" / results["csv"])
    classes = pd.factorize(data.iloc[:, -1])[0]
    for column, wanted in results["cuts"].items():
        assert list(cuts(data[column], classes)) == pytest.approx(wanted, abs=1e-9), column


def test_each_method_by_hand():
    assert cuts(range(40), [0] * 15 + [1] * 25) == (14.5,)
    assert cuts(range(40), [0, 1] * 20) == ()
    assert cuts([0, 1, 2, 3, 4, 5, 6, 100], method="quantile") == (1.5, 3.5, 5.5)
    assert cuts([0, 1, np.nan, 100, np.inf], method="equal-width") == (25, 50, 75)


@given(seeds, st.sampled_from(list(DISCRETIZERS)))
def test_a_weight_is_a_number_of_copies_and_order_is_nothing(seed, method):
    rng = np.random.default_rng(seed)
    classes, weights = rng.integers(3, size=50), rng.integers(1, 4, 50)
    values = np.round(classes + rng.normal(size=50) / 2, 1)
    copies = rng.permutation(np.repeat(np.arange(50), weights))
    wanted = cuts(values[copies], classes[copies], method)
    assert cuts(values, classes, method, weights=weights.astype(float)) == wanted
