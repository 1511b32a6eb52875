import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from pymoo_bn import BNError, DataWarning, fit_network, load_dataset, plot_explanation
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
    assert list(why.contributions) == [*rows, "baseline"]


@pytest.mark.filterwarnings("ignore:Summed out")
@pytest.mark.parametrize("make", [reference.random_network, reference.random_mixture])
@given(reference.seeds)
def test_a_contrast_is_the_difference_of_the_two_classes_reasons(make, seed):
    network, data, rng = make(seed)
    row = data.head(1).drop(columns="class")
    row = row.mask(rng.random(row.shape) < 0.2)
    why = network.explain(row, against=rng.choice(network.classes))
    assert why.prediction[0] != why.against[0]
    toward, away = (network.reasons(row, s[0]).contributions for s in (why.prediction, why.against))
    wanted = toward if len(network.classes) == 2 else toward - away
    pd.testing.assert_frame_equal(why.contributions, wanted, atol=1e-9)


@pytest.mark.parametrize("decision", [{"threshold": 0.1}, {"costs": {"present": 9}}])
def test_it_explains_what_predict_decides(decision):
    data = load_dataset("heart")
    network = fit_network(data, parameters="bayes", **decision)
    why, logs = network.explain(data), network.predict_log_proba(data)
    assert why.prediction.equals(network.predict(data))
    wanted = [logs.at[i, why.prediction[i]] - logs.at[i, why.against[i]] for i in data.index]
    np.testing.assert_allclose(why.log_odds, wanted, atol=1e-10)
    overruled = int(why.log_odds.argmin())
    assert why.log_odds[overruled] < 0
    title = plot_explanation(why, row=overruled).get_suptitle()
    assert title.startswith("The threshold or costs choose present; absent is")


def test_the_terms_do_not_depend_on_the_trees_root():
    data = load_dataset("tic-tac-toe")
    a, b, c, target = *data.columns[:3], data.columns[-1]
    to_class = [(target, name) for name in (a, b, c)]
    # Every pair occurs, so maximum likelihood gives one distribution from either root.
    first, second = (
        fit_network(data, structure=to_class + arcs, parameters="mle").explain(data).contributions
        for arcs in ([(a, b), (b, c)], [(c, b), (b, a)])
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-9)


def test_by_hand_and_against_a_chosen_class():
    data = pd.DataFrame({"x": list("uuvuvvv"), "class": list("aaabbbc")})
    network = fit_network(data, parameters="bayes")
    why = network.explain(data.head(1), against="c")
    assert (why.prediction[0], why.against[0], why.states["x"][0]) == ("a", "c", "u")
    # The odds of a against c are 2, times 1.8 for u and 0.6 for v. Three of seven rows have u.
    mean = 3 / 7 * np.log(1.8) + 4 / 7 * np.log(0.6)
    wanted = {"x": np.log(1.8) - mean, "baseline": np.log(2) + mean}
    assert why.contributions.loc[0].to_dict() == pytest.approx(wanted)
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
