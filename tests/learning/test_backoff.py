"""The learner ``backoff``, against counts and against networks whose tables are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from pymoo_bn import BayesianNetwork, fit_network
from tests.reference import random_dag, random_table, seeds

pytestmark = pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")


@given(seeds)
def test_with_many_cases_the_tables_are_the_counts(seed):
    rng = np.random.default_rng(seed)
    data = random_table(rng, n_rows=3000, n_attributes=3, most_states=2)
    structure = random_dag(rng, list(data))
    found = fit_network(data, structure=structure, parameters="backoff")
    for node in found.nodes:
        parents = list(found.structure.parents(node))
        counts = data.groupby([*parents, node]).size().to_numpy().reshape(-1, 2)
        totals = counts.sum(axis=1, keepdims=True)
        # Three standard errors of a rate of one half
        assert (abs(found.cpt(node).to_numpy() - counts / totals) < 1.5 / totals**0.5).all()


@given(seeds)
def test_a_weight_is_a_repeated_row(seed):
    rng = np.random.default_rng(seed)
    data = random_table(rng)
    weights, settings = rng.integers(1, 4, size=len(data)), {"structure": "kdb"}
    weighted = fit_network(data, sample_weight=weights, **settings)
    repeated = fit_network(data.loc[data.index.repeat(weights)], **settings)
    np.testing.assert_allclose(weighted.cells, repeated.cells, atol=1e-12)


def test_a_rule_stays_sharp_and_an_unseen_row_leans_on_the_parent_that_matters():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((2000, 2)) < 0.5, columns=["a", "b"])
    data["shelf"] = rng.integers(20, size=2000).astype(str).astype(object) + "th"
    data["either"] = data["a"] | data["b"]
    data["y"] = rng.random(2000) < np.where(data["either"], 0.9, 0.2)
    data = data[(data["shelf"] != "0th") | data["either"]]
    arcs = [("a", "either"), ("b", "either"), ("either", "y"), ("shelf", "y")]
    network = fit_network(data, structure=arcs)
    assert network.query("either", {"a": True})[True] > 0.999
    for shelf in data["shelf"].unique():
        found = network.query("y", {"either": False, "shelf": shelf})[True]
        assert found == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize(("name", "target"), [("asia", "lung"), ("alarm", "HYPOVOLEMIA")])
def test_samples_of_a_known_network_give_its_tables_and_answers(shared, name, target):
    truth = BayesianNetwork.load(shared / "datasets/as-found/networks" / f"{name}.bif", target)
    rows = truth.sample(5000, seed=1)
    found = fit_network(rows, target, structure=truth)
    errors = []
    for node in truth.nodes:
        parents = list(truth.structure.parents(node))
        cases = rows.groupby(parents, observed=True) if parents else [((), rows)]
        for states, group in cases:
            evidence = dict(zip(parents, states, strict=True))
            wanted = truth.query(node, evidence)
            stated = found.query(node, evidence).reindex(wanted.index, fill_value=0)
            # In standard errors, with the variance of at least one case
            variance = np.maximum(wanted * (1 - wanted), 1 / len(group)) / len(group)
            errors += ((stated - wanted) / variance**0.5).tolist()
    assert np.sqrt(np.mean(np.square(errors))) < 1.1 and np.abs(errors).max() < 4.5
