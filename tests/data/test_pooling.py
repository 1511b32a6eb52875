import numpy as np
import pandas as pd
import pytest

from pymoo_bn import BayesianNetwork, DataWarning, fit_network


def shops(n_rows, n_levels):
    """The class follows from two columns of many levels, of which some are far more usual."""
    rng = np.random.default_rng(0)
    shop, item = (n_levels * rng.random((2, n_rows)) ** 4).astype(int)
    is_yes = rng.random(n_rows) < 0.05 + 0.8 * (shop % 2) + 0.1 * (item % 2)
    return pd.DataFrame(
        {"shop": [f"s{s}" for s in shop], "item": [f"i{i}" for i in item], "y": is_yes}
    )


@pytest.mark.parametrize("n_levels", [1500, 6000])
def test_the_default_learner_keeps_the_column_and_spends_few_cells(tmp_path, n_levels):
    data = shops(15_000, n_levels)
    network = fit_network(data[:12_000], seed=1)
    assert not network.left_out and network.n_free_parameters < 200_000
    counts, kept = data["shop"][:12_000].value_counts(), network.variable("shop").states
    is_right = network.predict(data[12_000:], strict=True) == data["y"][12_000:]
    assert is_right[data["shop"].map(counts) >= 5].mean() > 0.87  # The rule itself reaches 0.9.
    assert set(kept) == {*counts.index[counts > 1], "(other)"}
    network.save(tmp_path / "model.json")
    rare = pd.DataFrame({"shop": ["never seen", counts.index[-1]], "item": "i0"})
    first, second = (
        BayesianNetwork.load(tmp_path / "model.json").predict_proba(rare, strict=True).to_numpy()
    )
    assert first.tolist() == second.tolist()


def test_more_frequent_levels_than_a_variable_holds():
    codes = np.arange(3000).repeat(np.where(np.arange(3000) < 1500, 4, 3))
    data = pd.DataFrame({"zip": codes, "y": codes % 2})
    assert fit_network(data, categorical="zip", seed=1).variable("zip").states == (
        *range(1500),
        "(other)",
    )


def test_the_other_learners_leave_it_out_and_name_the_way_to_keep_it():
    with pytest.warns(DataWarning, match="'shop'.*'auto', keeps"):
        assert (
            "shop" in fit_network(shops(12_000, 6000).assign(item="a"), parameters="bayes").left_out
        )


@pytest.mark.parametrize("weight", [1, 1.1, 0.3])
def test_a_long_tail_makes_no_identifier_whatever_the_weights(weight):
    codes = np.concatenate([np.arange(2000) % 30, np.arange(30, 2030)])
    data = pd.DataFrame({"z": [f"z{code}" for code in codes], "y": (codes < 30) & (codes % 2 == 0)})
    network = fit_network(data, seed=1, sample_weight=np.full(len(data), weight))
    assert network.variable("z").size == 31 and (network.predict(data) == data["y"]).all()
