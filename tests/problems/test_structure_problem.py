import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pymoo_bn import BNError, BNStructureProblem, fit_network, knee, learn_structure, load_dataset
from tests.reference import leave_one_out_error, random_table, seeds


@given(seeds, st.booleans())
def test_both_objectives_equal_brute_force(seed, optional):
    rng = np.random.default_rng(seed)
    data = random_table(rng, n_rows=25)
    problem = BNStructureProblem(data, optional_class_arcs=optional)
    x = rng.random(problem.n_var)
    structure = problem.structure(x)
    mdl, naive = (
        fit_network(data, structure=s, parameters="mle").mdl(data) for s in (structure, "nb")
    )
    wanted = [mdl / naive, leave_one_out_error(data, structure)]
    assert problem.evaluate(x).tolist() == pytest.approx(wanted, abs=1e-12)


@given(seeds, st.integers(1, 3), st.sampled_from([20, 10_000]))
def test_every_vector_is_a_dag_within_the_bounds(seed, max_parents, max_cells):
    rng = np.random.default_rng(seed)
    data = random_table(rng, n_attributes=6, most_states=3)
    data = data[rng.permutation(data.columns)]
    required, forbidden = [("a3", "a1"), ("a1", "a0")], [("a4", "a5"), ("class", "a2")]
    bounds = {"max_parents": max_parents, "max_cells": max_cells}
    problem = BNStructureProblem(data, "class", required=required, forbidden=forbidden, **bounds)
    for x in rng.choice([0.0, 0.7, 0.9, 1.0, np.nan], (10, problem.n_var)):
        structure = problem.structure(x)  # which raises on a cycle
        assert set(required) <= set(structure.edges) and not set(forbidden) & set(structure.edges)
        for node in ("a3", "a4", "a5"):
            parents = structure.parents(node)
            assert parents[-1] == "class" and len(parents) <= 1 + max_parents
            assert math.prod(data[[*parents, node]].nunique()) <= max_cells


def test_a_node_keeps_its_strongest_parents_among_the_earlier():
    problem = BNStructureProblem(random_table(np.random.default_rng(0)))
    keys, pairs = [0.9, 0.1, 0.2, 0.3], [0.6, 0.8, 0.4, 0.7, 0.1, 0.51]
    edges = {edge for edge in problem.structure(keys + pairs).edges if edge[0] != "class"}
    assert edges == {("a2", "a0"), ("a3", "a0"), ("a2", "a3")}


def test_vector_encodes_a_structure():
    data = load_dataset("vote")
    problem = BNStructureProblem(data)
    for method in ("nb", "tan", "kdb"):
        structure = learn_structure(data, method)
        assert problem.structure(problem.vector(structure)) == structure


def test_with_optional_class_arcs_one_always_stays():
    problem = BNStructureProblem(load_dataset("corral"), optional_class_arcs=True)
    assert problem.structure(np.zeros(problem.n_var)).edges == [("class", "A0")]


def test_a_weight_is_a_number_of_copies():
    rng = np.random.default_rng(0)
    data, weights, X = random_table(rng), rng.integers(1, 4, 40), rng.random((9, 10))
    copied = BNStructureProblem(data.loc[data.index.repeat(weights)]).evaluate(X)
    np.testing.assert_allclose(BNStructureProblem(data, sample_weight=weights).evaluate(X), copied)


@pytest.mark.parametrize(
    ("F", "row"),
    [
        ([3, 4], 0),
        ([[1, 9], [2, 3]], 1),
        ([[1, 1], [1, 1]], 0),
        ([[0, 4], [1, 3], [2, 2], [3, 1], [4, 0]], 2),
        ([[0, 3], [1, 2], [2, 1], [3, 0]], 2),
        ([[9, 9], [0, 1], [0.2, 0.2], [0.2, 0.2], [1, 0]], 2),
        ([[-1e308, 1e-300], [-9e307, 1e-301], [1e308, 0]], 1),
    ],
)
def test_knees_by_hand(F, row):
    assert knee(F) == row


@given(arrays(float, (8, 2), elements=st.integers(0, 9)), st.sampled_from([1e-9, 3, 1e12]))
def test_the_knee_is_never_dominated_and_ignores_scales(F, scale):
    chosen = F[knee(F)]
    assert not any((point <= chosen).all() and (point < chosen).any() for point in F)
    assert knee((F + 5) * [scale, 1]) == knee(F)


@pytest.mark.parametrize("F", [[], [[1, np.nan]], None, "ab", list(itertools.repeat([[1]], 2))])
def test_what_is_no_front_is_refused(F):
    with pytest.raises(BNError, match="finite objectives"):
        knee(F)
