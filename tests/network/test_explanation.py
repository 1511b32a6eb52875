import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from pymoo_bn import BNError, DataWarning, fit_network, plot_explanation
from tests import reference
from tests.awkward import awkward_table


@given(reference.seeds)
def test_contributions_sum_to_the_log_odds_also_with_gaps(seed):
    network, data, rng = reference.random_network(seed, most_states=3)
    rows = data.head(6).drop(columns="class").mask(rng.random((6, 4)) < 0.2)
    rows.iloc[0, 0] = None
    with pytest.warns(DataWarning):
        why = network.explain(rows)
    logs = np.sort(reference.log_posteriors(network, rows), axis=1)
    np.testing.assert_allclose(why.log_odds, logs[:, -1] - logs[:, -2], atol=1e-10)
    assert (why.contributions["(unknown cells)"][rows.notna().all(axis=1)] == 0).all()


def test_by_hand_and_against_a_chosen_class():
    data = pd.DataFrame({"x": list("uuvuvvv"), "class": list("aaabbbc")})
    network = fit_network(data, parameters="bayes")
    why = network.explain(data.head(1), against="c")
    assert (why.prediction[0], why.against[0], why.states["x"][0]) == ("a", "c", "u")
    assert np.exp(why.contributions.loc[0]).to_dict() == pytest.approx({"x": 1.8, "class": 2})
    with pytest.raises(BNError, match="no class 'd'"):
        network.explain(data, against="d")


def test_the_plot_and_the_command_show_the_same_terms(command):
    data = awkward_table()
    data.to_csv("t.csv", index=False)
    network = fit_network(data, seed=1)
    network.save("model.json")
    why = network.explain(data)
    bars = plot_explanation(why, row=2).axes[0].patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(why.log_odds[2])
    out = command("predict", "model.json", "t.csv", "--explain", "--plot", "why.svg").out
    table = pd.read_csv(io.StringIO(out))
    np.testing.assert_allclose(table.filter(like="from "), why.contributions)
    np.testing.assert_allclose(table["log-odds"], why.log_odds)
