import itertools

import numpy as np
import pandas as pd
import pytest

from pymoo_bn import BayesianNetwork, fit_network, load_dataset
from pymoo_bn.data.encoding import encode_table
from pymoo_bn.learning.parameters.depths import least_depths
from pymoo_bn.learning.parameters.weighted import tree_weights, weighted_cells
from pymoo_bn.network.tables.dense import Dense
from tests.reference import assert_golden_tables, golden_edges, random_table


@pytest.mark.parametrize("structure", ["nb", "tan"])
def test_awnb_turns_weights_into_bnclassifys_tables(golden, structure):
    results, data = golden
    wanted = results[f"awnb_{structure}_smooth1_seed1"]
    arcs = "nb" if structure == "nb" else golden_edges(results)
    plain = fit_network(data, structure=arcs, parameters="bayes")
    weights = np.array([wanted["weights"].get(name, 0) for name in plain.nodes])
    network = BayesianNetwork(
        Dense(plain.layout, weighted_cells(plain.layout, plain.cells, weights))
    )
    assert_golden_tables(network, wanted)
    assert network.cll(data) == pytest.approx(wanted["cll"], abs=1e-9)


def test_awnb_weights_are_near_bnclassifys(golden):
    results, data = golden
    table = encode_table(data)
    wanted = [results["awnb_weights_100trees_seed1"][name] for name in table.attributes]
    assert np.abs(tree_weights(table, 100, seed=1)[:-1] - wanted).mean() < 0.04


def test_one_tree_on_all_rows_has_rparts_depths(golden):
    results, data = golden
    table = encode_table(data)
    depths = least_depths(table.codes, table.sizes, table.target_index, table.weights)
    found = {name: depth for name, depth in zip(table.names, depths, strict=True) if depth < np.inf}
    assert found == results["awnb_one_tree_no_resampling"]["min_depth"]


def test_awnb_drops_an_attribute_that_no_tree_needs():
    data = pd.DataFrame({"x": list("uv") * 30, "noise": list("pqq") * 20, "class": list("ab") * 30})
    network = fit_network(data.assign(noise=list("pqpp") * 15), structure="nb", parameters="awnb")
    assert (network.cpt("noise") == 0.5).all(axis=None)
    assert network.cpt("x").loc["a", "u"] == pytest.approx(31 / 32)


def test_wanbia_reaches_at_least_bnclassifys_cll(golden):
    results, data = golden
    cll = fit_network(data, structure="nb", parameters="wanbia").cll(data)
    wanted = results["wanbia_nb_smooth1"]["cll"]
    assert wanted - 1e-6 <= cll < wanted * 0.9


def test_dfe_equals_a_plain_loop():
    data, counts = load_dataset("corral").iloc[::5], {}
    network = fit_network(data, structure="tan", parameters="dfe", passes=1, seed=1)

    def cell(node, case):
        return node, *(case[member] for member in (*network.structure.parents(node), node))

    def probability(node, case):
        both = [counts.get(cell(node, case | {node: state}), 0) + 1 for state in (0, 1)]
        return both[case[node]] / sum(both)

    for row in data.iloc[np.random.default_rng(1).permutation(len(data))].to_dict("records"):
        joints = [np.prod([probability(n, row | {"class": c}) for n in row]) for c in (0, 1)]
        for node in row:
            counts[cell(node, row)] = (
                counts.get(cell(node, row), 0) + 1 - joints[row["class"]] / sum(joints)
            )
    wanted = sum(np.log(probability(n, row)) for row in data.to_dict("records") for n in row)
    assert network.log_likelihood(data) == pytest.approx(wanted)


@pytest.mark.parametrize(("alpha", "arc_prior"), [(1.0, 0.5), (0.3, 0.1)])
def test_manb_is_the_average_of_every_selective_naive_bayes(alpha, arc_prior):
    """Each model's evidence comes from predicting the rows one after another."""
    data = random_table(np.random.default_rng(3), n_rows=25, n_attributes=3)
    rows, sizes, names = data.to_dict("records"), data.nunique(), list(data)[:-1]

    def predictive(row, earlier, chosen):
        shares = []
        for name in data:
            alike = [r for r in earlier if name not in chosen or r["class"] == row["class"]]
            n_same = sum(r[name] == row[name] for r in alike)
            shares.append((n_same + alpha) / (len(alike) + alpha * sizes[name]))
        return np.prod(shares)

    network = fit_network(data, structure="nb", parameters="manb", alpha=alpha, arc_prior=arc_prior)
    joints = np.zeros((5, len(network.classes)))
    for chosen in (c for k in range(4) for c in itertools.combinations(names, k)):
        weight = arc_prior ** len(chosen) * (1 - arc_prior) ** (3 - len(chosen))
        weight *= np.prod([predictive(row, rows[:at], chosen) for at, row in enumerate(rows)])
        for at, label in itertools.product(range(5), range(len(network.classes))):
            case = rows[at] | {"class": network.classes[label]}
            joints[at, label] += weight * predictive(case, rows, chosen)
    wanted = joints / joints.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(network.predict_proba(data.head(5)), wanted, rtol=1e-9)
