"""What ``parameters="auto"`` chooses, and that the answers of its networks are right."""

import warnings

import numpy as np
import pandas as pd
import pytest

from pymoo_bn import (
    BNClassifier,
    DataWarning,
    compare_learners,
    fit_network,
    load_dataset,
    load_results,
    run_suite,
)
from tests.reference import misfit

ARCS = [("A0", "A1"), *(("class", name) for name in load_dataset("corral").columns[:-1])]


@pytest.mark.parametrize(
    ("settings", "learner", "own"),
    [
        ({}, "regularized", {"subgroups": "auto"}),
        ({"structure": "nb"}, "regularized", {"subgroups": "auto"}),
        ({"structure": "tan-bic"}, "regularized", {"subgroups": "auto"}),
        ({"structure": "kdb", "max_parents": 1}, "regularized", {"subgroups": "auto"}),
        ({"structure": ARCS}, "regularized", {"subgroups": "auto"}),
        ({"monotone": {"A0": 1}}, "regularized", {"subgroups": 1}),
        ({"subgroups": 2}, "regularized", {}),
        ({"structure": "kdb"}, "backoff", {}),
        ({"structure": "pso", "search_budget": 200}, "backoff", {}),
        ({"structure": [("A0", "class"), ("A1", "class")]}, "backoff", {}),
        ({"gaps": "skip"}, "backoff", {}),
        ({"structure": "kdb", "penalty": 2}, "regularized", {}),
        ({"structure": "kdb", "monotone": {"A0": 1}}, "regularized", {}),
    ],
)
@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
def test_it_only_chooses(settings, learner, own):
    data = load_dataset("corral")
    chosen = fit_network(data, seed=1, **settings)
    named = fit_network(data, parameters=learner, seed=1, **settings, **own)
    assert chosen.training.parameters == learner
    assert np.array_equal(chosen.cells, named.cells)


def test_a_comparisons_keys_name_the_choice_unless_that_learner_is_in_it_too():
    data = load_dataset("corral")
    sides = {"data": data[::2], "test": data[1::2], "structures": ["tan", "kdb"], "seed": 1}
    assert list(compare_learners(**sides)) == ["tan + regularized", "kdb + backoff"]
    assert list(compare_learners(**sides, parameters=["auto", "regularized"])) == [
        *("tan + auto", "tan + regularized", "kdb + backoff", "kdb + regularized")
    ]


def test_the_classifier_the_commands_and_suites_have_the_same_default(command, tmp_path):
    data = load_dataset("corral")
    wanted = fit_network(data, seed=1)
    found = BNClassifier(random_state=1).fit(data.drop(columns="class"), data["class"]).network_
    assert found.hidden == wanted.hidden != []
    assert "backoff" in command("fit", "corral", "--structure", "kdb").out
    (tmp_path / "s.yaml").write_text("problems: {data: corral, structures: kdb}")
    run_suite(tmp_path / "s.yaml", tmp_path / "results")
    counted = fit_network(data, structure="kdb", parameters="backoff")
    assert load_results(tmp_path / "results")["cll"].item() == pytest.approx(counted.cll(data))


@pytest.mark.parametrize("structure", ["tan", "kdb"])
@pytest.mark.parametrize("name", ["heart", "tic-tac-toe", "lymphography"])
def test_simple_rates_are_those_of_the_rows(name, structure):
    data = load_dataset(name)
    network = fit_network(data, structure=structure, seed=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        assert network.misfit == pytest.approx(misfit(network, data), abs=1e-6)
    assert network.misfit < 2.5


def test_rates_are_right_with_many_classes():
    rng = np.random.default_rng(0)
    classes = rng.integers(40, size=2000)
    typical = rng.integers(4, size=(40, 8))[classes]
    values = np.where(rng.random(typical.shape) < 0.75, typical, rng.integers(4, size=(2000, 8)))
    data = pd.DataFrame(values).astype(str).add_prefix("x").assign(y=[f"c{c}" for c in classes])
    assert fit_network(data, subgroups=1, seed=1).misfit < 2.5


@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
def test_a_column_stands_in_for_its_absent_twin():
    """The class follows from ``cause`` alone, so ``twin`` has no effect in a full row."""
    rng = np.random.default_rng(0)
    cause = rng.normal(size=2000)
    data = pd.DataFrame({"cause": cause, "twin": cause + rng.normal(size=2000) / 2})
    data["y"] = rng.logistic(size=2000) < 3 * cause
    grid = pd.DataFrame({"twin": [-1.5, -0.5, 0.5, 1.5]})
    # Given the twin, the cause is normal, with the mean 0.8 twin and the variance 0.2.
    causes = 0.8 * grid.to_numpy() + 0.2**0.5 * rng.normal(size=100_000)
    wanted = (1 / (1 + np.exp(-3 * causes))).mean(axis=1)
    found = fit_network(data, seed=1).predict_proba(grid)[True]
    np.testing.assert_allclose(found, wanted, atol=0.07)


@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
def test_a_pair_that_the_rows_lack_by_chance_stays_possible():
    """The columns are independent, so each of the 144 pairs has a probability of 1/144."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(12, size=(200, 2)), columns=["a", "b"]).astype(str) + "th"
    assert len(data.drop_duplicates()) < 120
    network = fit_network(data.assign(y=rng.choice(["no", "yes"], 200)), seed=1)
    found = np.array([network.query("b", {"a": a}) for a in data["a"].unique()])
    assert 1 / 12 / 20 < found.min() < found.max() < 0.5


@pytest.mark.parametrize("structure", ["tan", "kdb"])
@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
def test_two_rows_are_enough(structure):
    data = pd.DataFrame({"a": ["x", "y"], "b": ["u", "v"], "c": [0.5, 2.5], "y": ["no", "yes"]})
    found = fit_network(data, structure=structure, seed=1).predict_proba(data)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert found["no"].iloc[0] >= found["no"].iloc[1]


def test_a_misfit_that_sampling_error_explains_brings_no_warning():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(8, size=(300, 3))).astype(str).add_prefix("x") + "th"
    network = fit_network(data.assign(y=[f"c{at % 60}" for at in range(300)]), seed=1)
    assert network.misfit > 2.5
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        network.query("y", {"x0": "0th"})
