"""A generation with costs chosen by hand shows each rule that published libraries got wrong."""

import numpy as np
import pytest
from pymoo.core.evaluator import Evaluator
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.problems.functional import FunctionalProblem
from pymoo.problems.static import StaticProblem

from pymoo_bn import (
    JADE,
    JSO,
    LSHADE,
    LSRTDE,
    MOS,
    NLSHADERSP,
    SHADE,
    ClassicDE,
    MASWChains,
    builtin_de,
)
from pymoo_bn.algorithms.classic import VARIANTS
from pymoo_bn.algorithms.core.donors import draw_unlike

N = 10


def tell(algorithm, costs):
    trials = algorithm.ask()
    costs = np.resize(np.array(costs, dtype=float), len(trials))
    Evaluator().eval(StaticProblem(algorithm.problem, F=costs[:, None]), trials)
    algorithm.tell(trials)
    return trials.get("X")


def started(algorithm, budget=10**9, costs=(10,)):
    algorithm.setup(Problem(n_var=3, xl=0.0, xu=1.0), termination=("n_eval", budget), seed=1)
    return algorithm, tell(algorithm, costs)


def two_successes(algorithm):
    """Trials 0 and 1 gain 1 and 3, and the rest lose."""
    tell(algorithm, [9, 7] + [11] * (N - 2))
    return algorithm.F[:2], algorithm.CR[:2], np.array([1, 3])


def test_jade_moves_f_to_the_lehmer_mean_and_cr_to_the_plain_one():
    jade = started(JADE(N, c=0.25))[0]
    F, CR, _ = two_successes(jade)
    assert jade.mean_F == pytest.approx(0.375 + 0.25 * (F**2).sum() / F.sum())
    assert jade.mean_CR == pytest.approx(0.375 + 0.25 * CR.mean())


@pytest.mark.parametrize(("kind", "old"), [(SHADE, None), (LSHADE, None), (JSO, (0.3, 0.8))])
def test_the_memory_takes_means_weighted_by_gain(kind, old):
    algorithm = started(kind(N))[0]
    F, CR, d = two_successes(algorithm)
    wanted = np.array([d @ F**2 / (d @ F), d @ CR / 4 if kind is SHADE else d @ CR**2 / (d @ CR)])
    memory = algorithm.memory
    assert [memory.F[0], memory.CR[0]] == pytest.approx((wanted + old) / 2 if old else wanted)
    assert memory.position == 1


@pytest.mark.parametrize("kind", [JADE, SHADE, LSHADE, JSO])
def test_the_archive_gets_a_copy_of_the_parent_and_not_the_child(kind):
    algorithm, parents = started(kind(N))
    two_successes(algorithm)
    tell(algorithm, [11])
    np.testing.assert_array_equal(algorithm.parent_archive.X, parents[:2])


def test_jade_without_an_archive_keeps_none():
    jade = started(JADE(N, archive=False))[0]
    two_successes(jade)
    assert len(jade.parent_archive) == 0


def test_a_tie_is_no_success_and_replaces_only_in_the_shade_family():
    (jade, parents), (lshade, _) = started(JADE(N)), started(LSHADE(N))
    tell(jade, [10])
    trials = tell(lshade, [10])
    np.testing.assert_array_equal(jade.pop.get("X"), parents)
    np.testing.assert_array_equal(lshade.pop.get("X"), trials)
    assert jade.mean_F == 0.5 and lshade.memory.position == 0
    assert len(jade.parent_archive) == len(lshade.parent_archive) == 0


def test_a_terminal_cell_stays_terminal():
    lshade = started(LSHADE(N, memory_size=1))[0]
    lshade.adapt(np.array([0.5]), np.array([0.0]), np.array([1.0]))
    lshade.adapt(np.array([0.5]), np.array([0.9]), np.array([1.0]))
    tell(lshade, [1])
    assert not lshade.CR.any()


@pytest.mark.parametrize(("kind", "wanted"), [(LSHADE, 0.9), (JSO, (0.9 + (0.8 - 1) / 2) / 2)])
def test_a_terminal_cell_can_be_revived_as_in_the_authors_code(kind, wanted):
    algorithm = started(kind(N, memory_size=1, revive_terminal=True))[0]
    algorithm.adapt(np.array([0.5]), np.array([0.0]), np.array([1.0]))
    assert not algorithm.memory.draw(algorithm.random_state, 100)[1].any()
    algorithm.adapt(np.array([0.5]), np.array([0.9]), np.array([1.0]))
    assert algorithm.memory.CR[0] == pytest.approx(wanted)


def test_nl_shade_rsp_sorts_its_rates_and_shrinks_non_linearly():
    algorithm = started(NLSHADERSP(100), budget=400, costs=np.arange(100)[::-1])[0]
    tell(algorithm, [1000])
    assert (np.diff(algorithm.CR) <= 0).all() and np.ptp(algorithm.CR) > 0.2
    assert len(algorithm.population) == round(100 - 96 * 0.5**0.5)


def test_l_srtde_takes_f_from_the_success_rate_and_replaces_the_oldest():
    algorithm = started(LSRTDE(200), costs=range(200))[0]
    trials = tell(algorithm, [-1] * 20 + [1000] * 180)
    np.testing.assert_array_equal(algorithm.newest.X[:20], trials[:20])
    assert sorted(algorithm.population.cost)[:21] == [-1] * 20 + [0]
    tell(algorithm, [1000])
    assert algorithm.controls[0].mean() == pytest.approx(0.4 + 0.25 * np.tanh(0.5), abs=0.005)


def test_donors_by_rank_follow_their_distribution_and_avoid_the_taken():
    drawn = draw_unlike(np.random.default_rng(0), np.arange(10), np.full(50_000, 1), pressure=3)
    wanted = np.exp(-3 * np.arange(10) / 10)
    wanted[1] = 0
    np.testing.assert_allclose(np.bincount(drawn) / 50_000, wanted / wanted.sum(), atol=0.006)


def test_mos_shifts_its_budget_to_the_technique_that_gains_most():
    mos = started(MOS(N, step_share=0.03), budget=1000)[0]
    mos.searches = [lambda *_: np.array([4.0, 0.0]), lambda *_: np.array([1.0, -5.0])]
    tell(mos, [9])  # The mean gains are 1, 2 and 0.5, so the losers give up 2.5% and 3.75%.
    np.testing.assert_allclose(3 * mos.participation, [0.975, 1.0625, 0.9625])


def test_ma_sw_chains_resumes_a_chain_and_restarts_when_all_have_stalled():
    chains = []
    minimize(
        get_problem("rosenbrock", n_var=5),
        MASWChains(10, stretch=30, local_share=0.9),
        ("n_eval", 600),
        seed=1,
        callback=lambda algorithm: chains.extend(algorithm.chains.values()),
    )
    assert len(set(map(id, chains))) < len(chains) / 2
    flat = FunctionalProblem(2, lambda x: 0.0, xl=0.0, xu=1.0)
    assert minimize(flat, MASWChains(4, stretch=5), ("n_eval", 200), seed=1).algorithm.n_restarts


def test_beating_nan_or_inf_leaves_the_memory_finite():
    lshade = started(LSHADE(N), costs=[np.nan, np.inf, 1e308, 10])[0]
    tell(lshade, [1, 1, -1e308, 9])
    assert 0 < lshade.memory.F[0] <= 1 and 0 < lshade.memory.CR[0] <= 1


def test_the_population_shrinks_by_evaluations_loses_its_worst_and_takes_the_archive_along():
    lshade, rng = started(LSHADE(50, archive_rate=1.4), budget=1000)[0], np.random.default_rng(0)
    while lshade.has_next():
        before = lshade.pop.get("F")[:, 0]
        costs = rng.random(len(before)) - lshade.n_gen / 3
        n_trials = len(tell(lshade, costs))
        before[:n_trials] = np.minimum(before, costs)[:n_trials]
        size = int(50 - 46 * (lshade.evaluator.n_eval / 1000) + 0.5)
        assert sorted(lshade.pop.get("F")[:, 0]) == sorted(before)[:size]
        assert len(lshade.parent_archive) <= 1.4 * size + 0.5
    assert len(lshade.pop) == 4


def test_with_a_limit_on_generations_it_shrinks_over_those():
    sizes = []
    minimize(
        get_problem("sphere"),
        LSHADE(44),
        ("n_gen", 10),
        callback=lambda a: sizes.append(len(a.pop)),
    )
    assert sizes == [44, 36, 32, 28, 24, 20, 16, 12, 8, 4]


@pytest.mark.parametrize("kind", [JADE, LSHADE, lambda n: ClassicDE(n, variant="DE/best/1/bin")])
def test_the_best_is_that_of_the_latest_generation(kind):
    algorithm = started(kind(N), costs=range(N))[0]
    tell(algorithm, [20] * (N - 2) + [-1, -2])
    donors = algorithm._draw_recipe(N).donors
    best = donors[:, 0] if isinstance(algorithm, ClassicDE) else donors[:, 1]
    assert set(best) <= {N - 2, N - 1}


@pytest.mark.parametrize(
    ("t", "least_CR", "most_F", "greed"),
    [(0.1, 0.7, 0.7, 0.7), (0.3, 0.6, 0.7, 0.8), (0.55, 0, 0.7, 1.2), (0.9, 0, 1, 1.2)],
)
def test_jso_follows_its_schedules(t, least_CR, most_F, greed):
    jso = started(JSO(400), budget=10**6)[0]
    jso.evaluator.n_eval, jso.memory.CR[0] = t * 10**6, -np.inf
    recipe = jso._draw_recipe(400)
    assert (recipe.CR.min(), recipe.second_scale.max()) == (least_CR, most_F)
    np.testing.assert_allclose(recipe.first_scale, greed * recipe.second_scale)
    assert jso.count_best(1)[0] == pytest.approx(100 * (1 - t / 2), abs=0.5)


@pytest.mark.parametrize("kind", [JADE, LSHADE, ClassicDE, builtin_de])
def test_a_repair_sees_trials_that_are_outside_the_bounds(kind):
    outside = []

    class Clipping(Repair):
        def _do(self, problem, X, **kwargs):
            outside.append(np.count_nonzero((X < 0) | (X > 1)))
            return np.clip(X, 0, 1)

    minimize(get_problem("sphere"), kind(30, repair=Clipping()), ("n_gen", 3), seed=1)
    assert sum(outside) > 10


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_classic_variant_solves_the_sphere(variant):
    algorithm = ClassicDE(40, F=0.6, CR=0.8, variant=variant)
    assert minimize(get_problem("sphere", n_var=4), algorithm, ("n_eval", 6000), seed=1).F[0] < 1e-6
