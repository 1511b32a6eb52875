import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.speed.sparse import SparseProblem
from pymoo_bn import BNCLLProblem, load_dataset
from tests import reference


def assert_plain_cll(problem, data, X):
    wanted = [-reference.cll(problem.network(x), data) for x in X]
    np.testing.assert_allclose(problem.evaluate(X)[:, 0], wanted, rtol=1e-10, atol=1e-10)


@given(reference.seeds, st.sampled_from([1, 3, 16, 17]), st.sampled_from([0, 0.3]))
def test_any_dag_and_population_size_with_or_without_zero_cells(seed, size, share_of_zeros):
    problem, data, rng = reference.random_problem(seed)
    X = rng.random((size, problem.n_var))
    X[rng.random(X.shape) < share_of_zeros] = 0
    assert_plain_cll(problem, data, X)


@pytest.mark.parametrize("name", ["chess", "soybean-large", "waveform-21"])
@pytest.mark.parametrize("sharpness", [1, 30])
def test_many_blocks_of_rows_equal_the_sparse_baseline(name, sharpness):
    problem = SparseProblem(load_dataset(name))
    X = np.random.default_rng(0).random((21, problem.n_var)) ** sharpness
    ours = BNCLLProblem(load_dataset(name)).evaluate(X, return_values_of=["F", "X"])
    np.testing.assert_allclose(ours[0], problem.evaluate(ours[1]), rtol=1e-11)


@pytest.mark.parametrize("n_attributes", [1, 2000])
def test_one_attribute_and_thousands(n_attributes):
    rng = np.random.default_rng(0)
    data = reference.random_table(rng, n_rows=8, n_attributes=n_attributes, most_states=2)
    problem = BNCLLProblem(data, structure="nb")
    assert_plain_cll(problem, data, rng.random((2, problem.n_var)) ** 8)


def test_with_only_constant_columns_the_prior_decides():
    problem = BNCLLProblem(pd.DataFrame({"same": "x", "class": list("aab")}))
    assert problem.left_out == {"same": "constant"}
    assert problem.evaluate(np.array([0.25, 0.75]))[0] == pytest.approx(-np.log(0.25**2 * 0.75))


@given(reference.seeds)
def test_a_weight_is_a_number_of_copies(seed):
    problem, data, rng = reference.random_problem(seed)
    weights, X = rng.integers(1, 4, len(data)), rng.random((3, problem.n_var))
    weighed = BNCLLProblem(data, structure=problem.structure, sample_weight=weights)
    copied = BNCLLProblem(data.loc[data.index.repeat(weights)], structure=problem.structure)
    np.testing.assert_allclose(weighed.evaluate(X), copied.evaluate(X), rtol=1e-12)


def test_an_individuals_value_does_not_depend_on_its_company():
    problem = BNCLLProblem(load_dataset("vehicle"))
    X = np.random.default_rng(0).random((40, problem.n_var))
    X[7] **= 200
    together = problem.evaluate(X)
    for size in (1, 4, 5, 9, 20):
        np.testing.assert_array_equal(problem.evaluate(X[6 : 6 + size]), together[6 : 6 + size])
