"""Each random choice has the distribution that the papers give it."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from pymoo_bn.algorithms.core.archive import ParentArchive
from pymoo_bn.algorithms.core.bounds import pull_inside
from pymoo_bn.algorithms.core.crossovers import exponential_mask
from pymoo_bn.algorithms.core.donors import pbest_donors
from pymoo_bn.algorithms.core.hashing import draw_keys
from pymoo_bn.algorithms.core.operators import draw_controls
from pymoo_bn.algorithms.core.trials import Recipe, build_trials


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def taken_from_mutant(rng, CR, n=4000, n_var=50):
    X = np.zeros((n + 1, n_var))
    X[n], trials = 1, np.empty((n, n_var))
    recipe = Recipe(np.full((n, 5), n), np.ones(n), np.ones(n), np.full(n, CR), draw_keys(rng, n))
    build_trials(X, X[:0], recipe, trials, 0, n)
    return trials


def test_cr_is_the_chance_of_the_mutants_gene_and_genes_are_independent(rng):
    taken = taken_from_mutant(rng, 0.7)
    assert taken.mean() == pytest.approx(0.7 + 0.3 / 50, abs=0.004)
    assert taken.sum(axis=1).var() == pytest.approx(49 * 0.7 * 0.3, rel=0.08)
    assert np.abs(np.corrcoef(taken.T) - np.eye(50)).max() < 0.07
    assert taken_from_mutant(rng, 1.0).all()


def test_one_uniformly_drawn_gene_is_always_the_mutants(rng):
    taken = taken_from_mutant(rng, 0.0)
    assert (taken.sum(axis=1) == 1).all()
    assert stats.chisquare(taken.sum(axis=0)).pvalue > 0.001


def test_exponential_crossover_takes_one_run_of_genes(rng):
    mask = exponential_mask(rng, 0.75, 5000, 60)
    assert ((mask & ~np.roll(mask, 1, axis=1)).sum(axis=1) == 1).all()
    assert mask.sum(axis=1).mean() == pytest.approx(4, abs=0.15)


def test_f_is_a_redrawn_cauchy_and_cr_a_clipped_normal(rng):
    F, CR = draw_controls(rng, np.array([0.3]), np.array([0.9]), 20_000)
    cauchy = stats.cauchy(0.3, 0.1).rvs(30_000, random_state=rng)
    assert stats.ks_2samp(F, np.minimum(cauchy[cauchy > 0], 1)).pvalue > 0.001
    assert stats.ks_2samp(CR, np.clip(rng.normal(0.9, 0.1, 20_000), 0, 1)).pvalue > 0.001
    assert abs(np.corrcoef(F, CR)[0, 1]) < 0.03


def test_f_and_cr_come_from_the_same_memory_cell(rng):
    F, CR = draw_controls(rng, np.array([0.1, 0.9]), np.array([0.9, -np.inf]), 5000)
    assert np.mean(CR == 0) == pytest.approx(0.5, abs=0.03)
    assert np.median(F[CR == 0]) > 0.8 and np.median(F[CR > 0]) < 0.2


@pytest.mark.parametrize(("avoid_self", "best"), [(False, [2, 0, 3]), (True, [2, 3])])
def test_donors_are_distinct_and_uniform(rng, avoid_self, best):
    ranking, top = np.array([2, 0, 3, 1]), np.array([3])
    seen = Counter(
        tuple(pbest_donors(rng.random((1, 3)), ranking, top, 2, avoid_self)[0]) for _ in range(5000)
    )
    allowed = itertools.product([0], best, [0], range(1, 4), range(1, 6))
    assert set(seen) == {donors for donors in allowed if donors[3] != donors[4]}
    assert stats.chisquare(list(seen.values())).pvalue > 0.001


def test_a_gene_outside_goes_midway_between_bound_and_parent():
    trials = np.array([[-3.0, 0.7, 9.0]])
    pull_inside(trials, np.full((1, 3), 0.5), np.array([[0.0] * 3, [1.0] * 3]))
    assert trials.tolist() == [[0.25, 0.7, 0.75]]


def test_an_overfull_archive_keeps_a_uniform_subset(rng):
    kept = Counter()
    for _ in range(3000):
        archive, X = ParentArchive(1), np.arange(6.0)[:, None]
        archive.update(X, np.arange(3), 3, rng)
        archive.update(X, np.arange(3, 6), 2, rng)
        kept[frozenset(archive.X[:, 0])] += 1
    assert len(kept) == 15 and stats.chisquare(list(kept.values())).pvalue > 0.001
