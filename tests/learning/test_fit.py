import re

import numpy as np
import pandas as pd
import pytest
from pymoo.algorithms.soo.nonconvex.cmaes import CMAES
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.termination.default import DefaultSingleObjectiveTermination
from scipy.stats import mannwhitneyu

from pymoo_bn import (
    BNCLLProblem,
    BNError,
    ClassicDE,
    DataWarning,
    builtin_de,
    fit_network,
    load_dataset,
)
from pymoo_bn.learning.registry import PARAMETER_LEARNERS
from pymoo_bn.support import progress


@pytest.mark.parametrize("parameters", PARAMETER_LEARNERS)
def test_each_learner_repeats_and_reports_the_true_cll(parameters):
    data = load_dataset("hepatitis")
    first, again = (fit_network(data, parameters=parameters, seed=3) for _ in range(2))
    np.testing.assert_array_equal(first.cells, again.cells)
    assert first.training.cll == pytest.approx(first.cll(data))
    for name in first.nodes:
        np.testing.assert_allclose(first.cpt(name).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("settings", "per_column", "low", "high"),
    [
        ({"parameters": "de"}, 5000, -21, -14),
        ({"parameters": "de", "CR": 0.3}, 5000, -11, -8.5),
        ({"parameters": "jade", "archive": False}, 2000, -8.7, -6.2),
        ({"parameters": "jade"}, 2000, -7.2, -4.8),
        ({"parameters": "lshade"}, 2000, -2.0, -0.7),
    ],
)
def test_the_papers_variants_end_where_an_independent_prototype_did(
    settings, per_column, low, high
):
    runs = [fit_network(load_dataset("vote"), seed=s, **settings).training for s in (1, 2, 3)]
    assert low < np.median([run.cll for run in runs]) < high
    assert runs[0].evaluations == 17 * per_column == runs[0].trace[-1][0]
    assert runs[0].generative_cll == pytest.approx(-50.30, abs=0.005)


def test_pymoos_de_and_ours_cannot_be_told_apart_but_another_cr_can():
    data = load_dataset("corral")

    def results(algorithm):
        runs = (fit_network(data, parameters=algorithm, budget=1500, seed=s) for s in range(1, 16))
        return [run.training.cll for run in runs]

    theirs = results(builtin_de(50))
    assert mannwhitneyu(theirs, results(ClassicDE(50))).pvalue > 0.01
    assert mannwhitneyu(theirs, results(ClassicDE(50, F=0.1, CR=0.3))).pvalue < 0.01


@pytest.mark.parametrize("algorithm", [GA, CMAES])
@pytest.mark.parametrize("seed", [0, 2**40])
def test_any_pymoo_algorithm_repeats_with_any_seed(algorithm, seed):
    data = load_dataset("corral")
    first, again = (fit_network(data, parameters=algorithm(), budget=300, seed=seed) for _ in "ab")
    np.testing.assert_array_equal(first.cells, again.cells)


def test_a_drawn_seed_is_recorded():
    data, settings = load_dataset("corral"), {"parameters": "jade", "budget": 500}
    first = fit_network(data, **settings)
    assert (
        fit_network(data, seed=first.training.seed, **settings).training.cll == first.training.cll
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parameters": "l-shade"}, "Did you mean 'lshade'"),
        ({"parameters": GA}, "algorithm object"),
        ({"parameters": "bayes", "budget": 5}, "tan with bayes has no setting 'budget'"),
        ({"parameters": "bayes", "alpha": -1}, "alpha must"),
        ({"parameters": "GA", "pop_size": "many"}, "GA failed with the settings"),
        ({"seed": -1}, "seed must"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(BNError, match=message):
        fit_network(load_dataset("corral"), **settings)


@pytest.mark.parametrize("kind", [GA, ClassicDE])
def test_an_algorithms_own_termination_counts_but_not_pymoos_default(kind):
    data, limited = load_dataset("corral").iloc[:, -2:], kind(pop_size=50)
    limited.termination = DefaultSingleObjectiveTermination(n_max_evals=300)
    assert fit_network(data, parameters=limited, seed=1).training.evaluations == 300
    assert fit_network(data, parameters=kind(pop_size=50), seed=1).training.evaluations == 4000


def test_losing_every_attribute_gets_a_warning_whose_advice_works():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=300), "class": rng.choice(list("abcdef"), 300)})
    for build in (lambda: fit_network(data, parameters="exact"), lambda: BNCLLProblem(data)):
        with pytest.warns(DataWarning, match="no attribute is left.*'quantile'.*'auto'"):
            build()
    assert "x" in fit_network(data, parameters="exact", discretizer="quantile").nodes
    assert "x" in fit_network(data).nodes


def test_a_gap_that_is_next_to_nil_has_no_share():
    data = pd.DataFrame(np.random.default_rng(0).integers(3, size=(50, 45)))
    training = fit_network(data.assign(y=[0, 1] * 25), seed=1, gap_closed=True).training
    assert 0.001 < training.optimum.cll - training.generative_cll < 0.5
    assert training.gap_closed is None


def test_a_long_stage_shows_progress_only_on_request(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    fit_network(load_dataset("heart"))
    assert capsys.readouterr().err == ""
    fit_network(load_dataset("heart"), progress=True)
    shown = set(re.findall(r"\r([a-z ]+?) +\d+%", capsys.readouterr().err))
    assert shown >= {"columns", "bins", "fine bins", "pairs", "effects", "penalties"}
    assert shown >= {"subgroups", "joint model"}
