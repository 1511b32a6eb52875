import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from pymoo_bn import (
    BayesianNetwork,
    BNError,
    DataWarning,
    compare_learners,
    fit_network,
    load_dataset,
    load_results,
    run_suite,
)
from pymoo_bn.data.encoding import encode_table
from pymoo_bn.learning.parameters.discriminative.additive.design import design_for
from pymoo_bn.learning.parameters.discriminative.additive.objective import FreeEffects, LogitEffects
from pymoo_bn.network.tables.dense import Dense
from pymoo_bn.problems.cll.rows import index_rows
from pymoo_bn.structures.binding import bind
from tests.reference import random_dag, random_table


def model_of(kind, data, structure):
    table, layout = bind(encode_table(data), structure)
    rows = index_rows(layout, table)
    return kind(layout, table, design_for(layout, table), rows), rows


@pytest.mark.parametrize("name", ["vote", "lymphography"])
def test_on_naive_bayes_it_is_ridge_logistic_regression(name):
    data = load_dataset(name)
    model, rows = model_of(FreeEffects, data, "nb")
    fitted = model.cells(model.fit(rows, 0.7, np.zeros(model.shape), 1e-12))
    X = pd.get_dummies(data.iloc[:, :-1], dummy_na=True)
    C = 0.7**2 * (2 if name == "vote" else 1)  # with two classes it has one coefficient for both
    theirs = LogisticRegression(C=C, tol=1e-10, max_iter=9000).fit(X, data["class"])
    ours = BayesianNetwork(Dense(model.layout, fitted))
    np.testing.assert_allclose(ours.predict_proba(data), theirs.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_gradient_of_penalised_elr_matches_differences(seed):
    rng = np.random.default_rng(seed)
    data = random_table(rng, n_attributes=3, most_states=3)
    model, rows = model_of(LogitEffects, data, random_dag(rng, list(data)))
    point = rng.normal(size=model.shape)
    wanted = approx_fprime(
        point.ravel(), lambda p: model.loss(p.reshape(model.shape), rows)[0], 1e-7
    )
    np.testing.assert_allclose(model.loss(point, rows)[1].ravel(), wanted, atol=1e-4)


@pytest.mark.parametrize("structure", ["tan", "kdb", "pso"])
def test_it_beats_counting_on_new_rows(structure):
    settings = {"search_budget": 300} if structure == "pso" else {}
    data, learners = load_dataset("vehicle").iloc[:, [*range(8), -1]], ["bayes", "regularized"]
    scores = compare_learners(
        data, structures=structure, parameters=learners, folds=2, rounds=1, seed=1, **settings
    )
    counted, ours = scores.values()
    assert ours.accuracy > counted.accuracy + 0.03 and ours.log_loss < counted.log_loss


def test_fine_bins_follow_a_smooth_effect_that_mdl_does_not_cut():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 30))
    data = pd.DataFrame(X).assign(y=X.sum(axis=1) + rng.normal(size=600) > 0)
    assert len(fit_network(data[:300], parameters="bayes").left_out) > 15
    network = fit_network(data[:300], seed=1)
    assert not network.left_out and (network.predict(data[300:]) == data["y"][300:]).mean() > 0.82
    assert fit_network(data[:300], structure=[("y", "0")], seed=1).edges == [("y", "0")]


def test_the_joint_model_has_the_datas_frequencies_and_copes_with_gaps():
    data = load_dataset("vote").dropna()
    ours, counted = (fit_network(data, parameters=p, seed=1) for p in ("regularized", "bayes"))
    for pair in [list(edge) for edge in ours.edges if edge[0] != "class"][:5]:
        shares = data[pair].value_counts(normalize=True)
        for (first, second), share in shares.items():
            rows = pd.DataFrame({pair[0]: first, pair[1]: second, "class": ours.classes})
            with pytest.warns(DataWarning):
                found = sum(np.exp(ours.log_likelihood(rows.iloc[[row]])) for row in (0, 1))
            assert found == pytest.approx(share, abs=0.005)
    holed = data.iloc[:, :-1].mask(np.random.default_rng(0).random((len(data), 16)) < 0.3)
    with pytest.warns(DataWarning):
        right = [(network.predict(holed) == data["class"]).mean() for network in (ours, counted)]
    assert right[0] > right[1] - 0.01


@pytest.mark.parametrize("parameters", ["regularized", "bayes", "exact", "awnb", "wanbia"])
def test_a_weight_is_a_number_of_copies(parameters):
    data = load_dataset("heart")
    weights = np.random.default_rng(0).integers(0, 4, len(data))
    weighed = fit_network(data, parameters=parameters, seed=1, sample_weight=weights)
    copied = fit_network(data.loc[data.index.repeat(weights)], parameters=parameters, seed=1)
    assert weighed.layout.variables == copied.layout.variables
    np.testing.assert_allclose(weighed.predict_proba(data), copied.predict_proba(data), atol=1e-6)


def test_class_weights():
    data = load_dataset("flare")
    prior = fit_network(data, parameters="mle", class_weight="balanced").cpt("class")
    np.testing.assert_allclose(prior, 0.5)
    rare = data["class"].value_counts().idxmin()
    plain, tilted = (
        fit_network(data, seed=1, class_weight=w).predict(data) for w in (None, {rare: 5})
    )
    assert (tilted == rare).sum() > 2 * (plain == rare).sum()
    with pytest.raises(BNError, match="class_weight names 'typo'"):
        fit_network(data, class_weight={"typo": 2})


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_classes"),
    [(2, 1, 2), (10, 3, 2), (11, 2, 10), (300, 4, 100), (20, 300, 3)],
)
def test_odd_shapes_give_finite_probabilities(n_rows, n_columns, n_classes):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns)))
    data.iloc[0, 0], data.iloc[1, -1] = np.inf, 1e300
    data["class"] = pd.Categorical([f"c{row % n_classes}" for row in range(n_rows)])
    found = fit_network(data, seed=1).predict_proba(data)
    assert (found > 0).all(axis=None) and np.allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(4))
def test_on_noise_probabilities_stay_near_the_prior(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(1000, 8))).join(
        pd.DataFrame(rng.integers(4, size=(1000, 8))).add_prefix("c")
    )
    data["class"] = rng.random(1000) < 0.3
    found = fit_network(data[:500], seed=1).predict_proba(data[500:])[True]
    assert np.abs(found - data["class"][:500].mean()).mean() < 0.06


@pytest.mark.parametrize("weight", [2, 50])
def test_copies_of_a_row_do_not_pass_for_evidence_against_the_penalty(weight):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 8))).assign(y=rng.random(600) < 0.5)
    network = fit_network(data[:300], seed=1, sample_weight=np.full(300, weight))
    assert network.cll(data[300:]) / 300 > -0.73


def test_a_table_of_few_possible_rows_is_learned_in_full():
    data = pd.DataFrame({"x": [f"v{row % 40}" for row in range(2000)], "y": list("abcd") * 500})
    assert fit_network(data, seed=1).cll(data) / 2000 > -0.02


def test_arcs_of_columns_without_a_cut_are_honoured():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
    data["y"] = data["a"] * data["b"] > 0
    arcs = [("y", "a"), ("y", "b"), ("a", "b")]
    given = fit_network(data[:300], structure=arcs, seed=1)
    assert (
        set(given.edges) == set(arcs)
        and (given.predict(data[300:]) == data["y"][300:]).mean() > 0.9
    )
    searched = fit_network(data, structure="kdb", required=arcs[2:], forbidden=[("y", "c")], seed=1)
    assert set(searched.edges) == set(arcs)


def test_bins_that_the_user_chose_stay():
    network = fit_network(load_dataset("heart"), discretizer="quantile", bins=3, seed=1)
    assert network.variable("age").size == 3


@pytest.mark.parametrize("structure", ["tan", "tan-bic", "kdb", "tan-hc"])
def test_two_columns_that_matter_only_together_are_found_among_noise(structure):
    data = pd.DataFrame(
        np.random.default_rng(0).normal(size=(3000, 10)), columns=list("pqrasbtuvw")
    )
    data["y"] = data["a"] * data["b"] > 0
    network = fit_network(data[:1000], structure=structure, seed=1)
    assert [set(edge) for edge in network.edges if edge[0] != "y"] == [{"a", "b"}]
    assert (network.predict(data[1000:]) == data["y"][1000:]).mean() > 0.95


@pytest.mark.filterwarnings("ignore:No cut of")
def test_comparisons_and_suites_search_on_each_learners_own_bins(tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 4)), columns=list("abcd"))
    data["y"] = data["a"] * data["b"] > 0
    learners = ["bayes", "regularized"]
    scores = compare_learners(data, parameters=learners, folds=2, rounds=1, seed=1)
    data.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "suite.yaml").write_text(
        f"problems: t.csv\nalgorithms: {learners}\nprotocol: {{runs: 0, cross_validation: {{}}}}"
    )
    run_suite(tmp_path / "suite.yaml", tmp_path)
    in_suite = load_results(tmp_path).groupby("algorithm")["accuracy"].mean()
    for counted, ours in ([score.accuracy for score in scores.values()], in_suite):
        assert counted < 0.55 and ours > 0.95


def test_columns_without_a_cut_do_not_count_against_a_searchs_limit():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 230))).assign(y=[0, 1] * 30)
    assert len(fit_network(data, structure="tan-hc", seed=1).nodes) == 231


def test_fine_bins_are_merged_where_a_table_has_no_room_and_supervised_cuts_stay():
    data = load_dataset("vehicle").iloc[:, [0, 1, 2, 3, -1]]
    ours, counted = (
        fit_network(data, structure="kdb", parameters=p, seed=1) for p in ("regularized", "bayes")
    )
    assert 1000 < max(ours.cpt(name).size for name in ours.nodes) / 4 <= 1200
    for name in counted.nodes[:-1]:
        assert set(counted.variable(name).cuts) < set(ours.variable(name).cuts)
