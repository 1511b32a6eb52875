"""Networks with hidden nodes, against enumeration of their own tables."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from pymoo_bn import BayesianNetwork, BNError, DataWarning, fit_network, plot_network
from pymoo_bn.data.variable import CODE_TYPE
from pymoo_bn.network.tables import mixture
from pymoo_bn.network.tables.hidden_nodes import with_fewer_profiles
from pymoo_bn.network.tables.mixture import Mixture
from pymoo_bn.network.tables.mixture_parts import Profiles, Subgroups
from tests import reference
from tests.reference import planted_table, random_mixture, seeds

pytestmark = pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")


def with_gaps(data, rng):
    return data.mask(rng.random(data.shape) < 0.3).assign(**{"class": data["class"]})


@pytest.fixture(scope="module")
def planted():
    data = planted_table(0, 2000)[0].rename(columns={"x11": "subgroup"})
    return fit_network(data, subgroups="auto", seed=1), data


@given(seeds)
def test_predictions_and_likelihoods_are_those_of_the_tables(seed):
    network, data, rng = random_mixture(seed)
    rows = pd.concat([data, with_gaps(data, rng)])
    np.testing.assert_allclose(
        network.predict_log_proba(rows), reference.log_posteriors(network, rows), atol=1e-9
    )
    truth = [network.classes.index(label) for label in rows["class"]]
    joints = reference.log_joints(network, rows)[np.arange(len(rows)), truth]
    assert network.log_likelihood(rows) == pytest.approx(joints.sum())
    for node in network.nodes:
        np.testing.assert_allclose(network.cpt(node).sum(axis=1), 1)


def enumerated(network):
    """List every case of a network, with the product of its tables."""
    states = [network.variable(node).states for node in network.nodes]
    codes = np.indices([len(each) for each in states]).reshape(len(states), -1)
    chances = np.ones(codes.shape[1])
    for node in network.nodes:
        family = [network.nodes.index(name) for name in (*network.structure.parents(node), node)]
        table = network.cpt(node).to_numpy().reshape([len(states[at]) for at in family])
        chances *= table[tuple(codes[family])]
    return dict(zip(network.nodes, codes, strict=True)), pd.Series(chances)


@given(seeds)
def test_a_table_is_that_of_the_expanded_network_with_the_hidden_nodes_summed_out(seed):
    network, data, _ = random_mixture(seed)
    assert set(network.nodes) == set(data) == {node for edge in network.edges for node in edge}
    cases, chances = enumerated(network.expanded())
    assert set(cases) == {*data, *network.hidden}
    for node in network.nodes:
        family = [cases[name] for name in (*network.structure.parents(node), node)]
        joint = chances.groupby(family).sum().to_numpy()
        rows = joint.reshape(-1, network.variable(node).size)
        np.testing.assert_allclose(network.cpt(node), rows / rows.sum(axis=1, keepdims=True))


def test_free_parameters_are_the_directions_in_which_the_parts_move_the_distribution():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(60, 8))).add_prefix("a")
    fitted = fit_network(data, subgroups=2, seed=1).tables
    layout, classes = with_fewer_profiles(fitted.layout, 1), fitted.subgroups.classes
    shapes = [part.shape for part in (*fitted.subgroups[1:], fitted.profiles.log_factors[:1])]
    parts, cases = [rng.normal(size=shape) for shape in shapes], np.indices([2] * 8).reshape(8, -1)

    def moved(step):
        *own, factors = (part + step * rng.normal(size=part.shape) for part in parts)
        return Mixture(layout, Subgroups(classes, *own), Profiles(factors, np.ones(1)))

    codes = np.vstack([cases, -np.ones(256)]).astype(CODE_TYPE)
    changes = [
        (moved(1e-7).log_joint(codes) - moved(0).log_joint(codes)).ravel() for _ in range(80)
    ]
    assert BayesianNetwork(moved(0)).n_free_parameters == np.linalg.matrix_rank(changes, 1e-11)


def test_a_large_export_has_fewer_profiles_and_the_same_posteriors(planted, tmp_path, monkeypatch):
    network, data = planted
    monkeypatch.setattr(mixture, "_MOST_EXPANDED_CELLS", network.n_cells // 3)
    with pytest.warns(DataWarning, match="fewer profiles"):
        pickle.loads(pickle.dumps(network)).save(tmp_path / "model.bif")
    loaded = BayesianNetwork.load(tmp_path / "model.bif")
    assert loaded.n_cells <= network.n_cells // 3
    np.testing.assert_allclose(loaded.predict_proba(data), network.predict_proba(data), atol=1e-9)


@given(seeds)
def test_a_full_rows_subgroups_are_the_softmax_of_their_log_weights(seed):
    network, data, _ = random_mixture(seed)
    classes, biases, shared, deviations = network.tables.subgroups
    scores, first_pair, first_state = np.tile(biases, (len(data), 1)), 0, 0
    for name in data.columns.drop("class"):
        own = network.variable(name)
        given_ = [
            network.variable(p)
            for p in network.structure.parents(name)
            if p in data and p != "class"
        ]
        states = own.encode(data[name])
        pairs = states + own.size * sum(parent.encode(data[parent.name]) for parent in given_)
        scores += shared[first_pair + pairs][:, classes] + deviations[first_state + states]
        first_pair += own.size * (given_[0].size if given_ else 1)
        first_state += own.size
    wanted = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(network.subgroup_proba(data, strict=True), wanted, atol=1e-12)


@given(seeds)
def test_an_explanation_sums_to_the_log_odds(seed):
    network, data, rng = random_mixture(seed)
    for rows in (data, with_gaps(data, rng)):
        logs, why = np.sort(reference.log_posteriors(network, rows)), network.explain(rows)
        np.testing.assert_allclose(why.log_odds, logs[:, -1] - logs[:, -2], atol=1e-9)
        assert list(why.contributions) == [*data.columns.drop("class"), "baseline"]


@pytest.mark.parametrize("extension", ["json", "xmlbif", "bif", "net", "xdsl"])
@given(seeds)
def test_a_file_keeps_the_hidden_nodes(tmp_path, extension, seed):
    network, data, rng = random_mixture(seed)
    network.save(tmp_path / f"model.{extension}")
    loaded, rows = BayesianNetwork.load(tmp_path / f"model.{extension}"), with_gaps(data, rng)
    assert loaded.hidden == network.hidden and loaded.structure == network.structure
    np.testing.assert_allclose(
        loaded.subgroup_proba(rows), network.subgroup_proba(rows), atol=1e-12
    )
    np.testing.assert_allclose(loaded.subgroups()["share"], network.subgroups()["share"])


@given(seeds)
def test_another_node_can_be_the_class(tmp_path, seed):
    network, data, _ = random_mixture(seed)
    network.save(tmp_path / "model.json")
    other = BayesianNetwork.load(tmp_path / "model.json", "a1")
    np.testing.assert_allclose(
        other.predict_log_proba(data, strict=True), reference.log_posteriors(other, data), atol=1e-9
    )
    as_dict = other.predict_proba(data.iloc[0].to_dict())
    np.testing.assert_allclose(as_dict, other.predict_proba(data.head(1)), atol=1e-12)


def test_a_column_may_be_called_subgroup(planted):
    network, data = planted
    assert set(network.nodes) - set(network.hidden) == set(data) and len(network.hidden) == 2
    extra = data.assign(**dict.fromkeys(network.hidden, 1))
    assert network.predict_proba(extra, strict=True).equals(network.predict_proba(data))


def test_files_and_pickles_hold_the_parts_alone(planted, tmp_path):
    network, data = planted
    network.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    assert (tmp_path / "model.json").stat().st_size < network.cells.nbytes / 2
    assert len(pickle.dumps(network)) < network.cells.nbytes / 2
    assert (
        pickle.loads(pickle.dumps(network)).predict_proba(data).equals(network.predict_proba(data))
    )


@pytest.mark.parametrize("key", ["classes", "biases", "shares", "shared", "deviations", "profiles"])
def test_a_damaged_mixture_is_refused(planted, tmp_path, key):
    planted[0].save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    document["mixture"][key].pop()
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(BNError, match="mixture does not fit"):
        BayesianNetwork.load(tmp_path / "model.json")


def test_the_graph_shows_hidden_nodes_only_once_expanded(planted):
    network, _ = planted
    for each, wanted in ((network, set()), (network.expanded(), set(network.hidden))):
        shown = {text.get_text() for text in plot_network(each).axes[0].texts}
        assert shown >= set(network.nodes) and shown & set(network.hidden) == wanted


def test_its_arcs_serve_as_a_structure(planted):
    network, data = planted
    for arcs in (network, network.structure, network.edges):
        again = fit_network(data, structure=arcs, parameters="bayes")
        assert set(again.edges) == {edge for edge in network.edges if set(edge) <= set(data)}
