"""A trained network meets rows that differ from its training rows."""

import numpy as np
import pandas as pd
import pytest

from pymoo_bn import BayesianNetwork, BNError, DataWarning, fit_network

DATA = pd.DataFrame(
    {
        "colour": ["red", "red", "blue", "blue", "red", "blue"] * 5,
        "doors": [2, 3, 3, 3, 2, 2] * 5,
        "size": [0.5, 1.5, 7.5, 8.5, 2.5, 9.5] * 5,
        "class": ["no", "no", "yes", "yes", "no", "yes"] * 5,
    }
)


@pytest.fixture(scope="module")
def network():
    return fit_network(DATA, structure="nb", parameters="bayes")


def test_a_table_worked_by_hand(network):
    table = network.cpt("doors")
    assert (table.index.name, table.columns.tolist()) == ("class", [2, 3])
    assert table.loc["no"].tolist() == pytest.approx([11 / 17, 6 / 17])
    assert network.variable("size").cuts == (5.0,)


def test_a_new_category_a_gap_and_an_absent_column_are_summed_out_alike(network):
    rows = DATA.head(1)
    wanted = fit_network(DATA, structure="nb", parameters="bayes", ignore="colour").predict_proba(
        rows
    )
    for changed, what in [
        (rows.assign(colour="green"), "1 unseen value in 'colour', such as 'green'"),
        (rows.assign(colour=np.nan), "1 gap in 'colour'"),
        (rows.drop(columns="colour"), "1 absent column, 'colour'"),
    ]:
        with pytest.warns(DataWarning, match=what) as caught:
            np.testing.assert_allclose(network.predict_proba(changed), wanted)
        assert len(caught) == 1
        with pytest.raises(BNError, match=what):
            network.predict(changed, strict=True)


def test_numbers_outside_the_training_range_fall_in_the_outer_bins(network):
    far = network.predict_proba(DATA.head(3).assign(size=[-1e9, -np.inf, 1e300]))
    pd.testing.assert_frame_equal(far, network.predict_proba(DATA.head(3)))


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[rows.columns[::-1]],
        lambda rows: rows.assign(extra=1),
        lambda rows: rows.astype({"colour": pd.CategoricalDtype(["red", "green", "blue"])}),
        lambda rows: rows.astype({"doors": float}),
        lambda rows: rows.astype({"doors": float}).astype({"doors": str, "size": str}),
        lambda rows: rows.rename(columns={"colour": " Colour"}),
    ],
)
def test_the_form_of_new_rows_does_not_matter(network, change):
    pd.testing.assert_frame_equal(network.predict_proba(change(DATA)), network.predict_proba(DATA))


def test_integer_states_stay_labels_after_saving(network, tmp_path):
    network.save(tmp_path / "model.json")
    loaded = BayesianNetwork.load(tmp_path / "model.json")
    assert loaded.variable("doors").states == (2, 3)
    with pytest.warns(DataWarning, match="unseen value in 'doors', such as 1"):
        loaded.predict(DATA.head(1).assign(doors=1))


def test_predictions_keep_the_index(network):
    rows = DATA.head(3).set_axis(["z", "a", "a"])
    assert network.predict(rows).to_dict() == {"z": "no", "a": "yes"}
    assert network.predict_proba(rows).index.tolist() == ["z", "a", "a"]
    assert network.predict_proba(DATA.head(0)).shape == (0, 2)


def test_scoring_refuses_a_class_that_it_does_not_know(network):
    with pytest.raises(BNError, match="holds 'maybe'"):
        network.cll(DATA.assign(**{"class": "maybe"}))
