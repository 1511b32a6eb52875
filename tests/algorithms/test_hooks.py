"""What a variant written outside the package can rely on, and pymoo's own tools around ours."""

import inspect
import re

import numpy as np
import pytest
from pymoo.algorithms.hyperparameters import (
    HyperparameterProblem,
    MultiRun,
    SingleObjectiveSingleRun,
    create,
)
from pymoo.constraints.adaptive import AdaptiveConstraintHandling
from pymoo.constraints.as_obj import ConstraintsAsObjective
from pymoo.constraints.as_penalty import ConstraintsAsPenalty
from pymoo.constraints.eps import AdaptiveEpsilonConstraintHandling
from pymoo.constraints.from_bounds import ConstraintsFromBounds
from pymoo.core.evaluator import Evaluator
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import Problem
from pymoo.core.repair import NoRepair
from pymoo.core.variable import Choice, Integer, Real
from pymoo.operators.repair.rounding import RoundingRepair
from pymoo.optimize import minimize
from pymoo.problems import get_problem

from pymoo_bn import (
    JADE,
    JSO,
    LSHADE,
    LSRTDE,
    MOS,
    NLSHADERSP,
    SHADE,
    SHADEILS,
    BNCLLProblem,
    BNError,
    ClassicDE,
    MASWChains,
    load_dataset,
)

ALL = [ClassicDE, JADE, SHADE, LSHADE, JSO, SHADEILS, NLSHADERSP, LSRTDE, MOS, MASWChains]
SPHERE = get_problem("sphere", n_var=3)


def variant(base, **hooks):
    return type("Variant", (base,), hooks)


def run(algorithm, problem=SPHERE, budget=400, **options):
    return minimize(problem, algorithm, ("n_eval", budget), seed=1, **options)


class HalfPlane(Problem):
    """The optimum is 1, at (1, 0)."""

    def __init__(self):
        super().__init__(n_var=2, n_ieq_constr=1, xl=-3.0, xu=3.0)

    def _evaluate(self, X, out, *args, **kwargs):
        out["F"], out["G"] = (X**2).sum(axis=1), 1 - X[:, 0]


@pytest.mark.parametrize("hook", ["mutate", "crossover", "propose", "select", "absorb"])
@pytest.mark.parametrize(
    ("base", "settings"), [(JSO, {}), (ClassicDE, {"variant": "DE/best/2/exp"})]
)
def test_a_hook_that_only_passes_on_gives_the_compiled_run(base, settings, hook):
    calls = []

    def passing(self, *arguments):
        calls.append(hook)
        return getattr(base, hook)(self, *arguments)

    for problem in (SPHERE, BNCLLProblem(load_dataset("corral"))):
        found = run(variant(base, **{hook: passing})(20, **settings), problem)
        np.testing.assert_array_equal(found.X, run(base(20, **settings), problem).X)
    assert calls


@pytest.mark.parametrize("kind", [NLSHADERSP, LSRTDE, MOS, MASWChains])
def test_the_four_later_algorithms_use_the_public_hooks_alone(kind):
    private = set(re.findall(r"\.(_[a-z]\w*)", inspect.getsource(inspect.getmodule(kind))))
    base = kind.__mro__[1]().setup(SPHERE)
    base.next()
    assert not [name for name in private if hasattr(base, name) or hasattr(base.population, name)]


@pytest.mark.parametrize(
    "hook", ["default_size", "draw_controls", "count_best", "adapt", "next_size"]
)
def test_a_hook_with_an_underscore_is_refused_by_its_right_name(hook):
    members = {f"_{hook}": lambda self, *arguments: None}
    with pytest.raises(BNError, match=f"Old defines _{hook}.* named {hook}:"):
        type("Old", (LSHADE,), members)
    with pytest.raises(BNError, match=f"Mixin defines _{hook}.* named {hook}:"):
        type("Old", (type("Mixin", (), members), LSHADE), {})


def test_a_hook_may_have_a_helper_of_its_own_name():
    class Fixed(LSHADE):
        def next_size(self):
            return self._next_size()

        def _next_size(self):
            return len(self.population)

    assert len(run(Fixed(20)).pop) == 20


def test_a_variant_keeps_its_own_f_its_own_size_and_its_best_point():
    class Mixin:
        def draw_controls(self, n):
            return self.random_state.normal(self.F, 0.01, n), 0.9

    class Comma(Mixin, JADE):
        def start(self):
            self.F = 0.25

        def absorb(self, trials):
            self.population = trials.best(max(len(trials) - 1, 5))

    problem, costs = get_problem("rastrigin"), []
    problem.callback = lambda X, out: costs.extend(out["F"].ravel())
    result = run(Comma(20), problem)
    assert result.algorithm.F == 0.25 and abs(result.algorithm.controls[0].mean() - 0.25) < 0.05
    assert len(result.pop) == 5 and result.F[0] == min(costs)


def test_a_population_can_grow_and_a_careless_selection_keeps_the_best():
    seen = []
    careless = variant(
        JADE, next_size=lambda self: 30, select=lambda self, trials, gains: gains < np.inf
    )
    result = run(careless(10), callback=lambda a: seen.append(a.pop.get("F").min()))
    assert len(result.pop) == 30 and result.F[0] == min(seen) < seen[-1]


@pytest.mark.parametrize(
    ("hooks", "error", "message"),
    [
        ({"mutate": lambda self, F: F}, BNError, r"mutate returned the shape \(20,\)"),
        ({"crossover": lambda self, p, m, CR: m[1:]}, BNError, "crossover returned"),
        ({"crossover": lambda self, p, m, CR: np.copyto(p, m)}, ValueError, "read-only"),
        ({"draw_controls": lambda self, n: ([1, 2], 0.5)}, BNError, "draw_controls returned"),
        ({"choose_donors": lambda self, n: np.ones((n, 3))}, BNError, "must return indices"),
        ({"choose_donors": lambda self, n: np.full((n, 3), 99)}, IndexError, "A donor"),
        ({"choose_donors": lambda self, n: self.draw_others(n, 20)}, BNError, "min_size = 21"),
        ({"select": lambda self, trials, gains: gains}, BNError, "20 truth values"),
        ({"absorb": lambda self, t: self.population.replace([50], t)}, IndexError, "not in the"),
    ],
)
def test_a_hooks_mistake_is_named(hooks, error, message):
    with pytest.raises(error, match=message):
        run(variant(JADE, **hooks)(20))


@pytest.mark.parametrize("kind", ALL)
def test_a_tuner_finds_the_settings_and_sets_them_as_the_constructor_would(kind):
    problem = HyperparameterProblem(kind(20), SingleObjectiveSingleRun(SPHERE))
    rng = np.random.default_rng(0)
    chosen = {name: each.sample(random_state=rng) for name, each in problem.vars.items()}
    assert chosen and set(chosen) <= set(inspect.signature(kind).parameters)
    np.testing.assert_array_equal(run(create(kind(20), chosen)).X, run(kind(20, **chosen)).X)


def test_settings_may_be_variables_and_are_tuned():
    algorithm = ClassicDE(
        Integer(bounds=(6, 12)),
        F=Real(0.7, (0.2, 0.9)),
        variant=Choice(options=["DE/rand/1/bin", "DE/best/2/exp"]),
    )
    assert (algorithm.pop_size, algorithm.F) == (9, 0.7)
    runs = MultiRun(SPHERE, seeds=[1, 2], termination=("n_eval", 100))
    result = minimize(
        HyperparameterProblem(algorithm, runs), MixedVariableGA(4), ("n_gen", 2), seed=1
    )
    assert set(result.X) == {"pop_size", "F", "CR", "variant"}
    assert runs(create(algorithm, result.X))["F"] == result.F
    with pytest.raises(BNError, match="c must be"):
        run(create(JADE(), {"c": 7}))


@pytest.mark.parametrize("kind", [JADE, LSRTDE, MOS])
@pytest.mark.parametrize("wrap", [AdaptiveEpsilonConstraintHandling, AdaptiveConstraintHandling])
def test_adaptive_constraint_handling_ends_feasible(kind, wrap):
    result = run(wrap(kind(20)), HalfPlane(), 2500)
    assert result.G[0] <= 0 and result.algorithm.evaluator.n_eval == 2500
    # L-SRTDE converges while ε is still wide, and cannot follow it back.
    if (kind, wrap) != (LSRTDE, AdaptiveEpsilonConstraintHandling):
        assert result.F[0] == pytest.approx(1, abs=0.02)


def test_epsilon_lets_the_population_cross_the_constraint_for_a_while():
    def least_x(algorithm):
        seen = []
        run(
            algorithm,
            HalfPlane(),
            2000,
            callback=lambda a: seen.append(a.population.X[:, 0].mean()),
        )
        return min(seen[10:])

    assert least_x(AdaptiveEpsilonConstraintHandling(JADE(20))) < 0.7 < 0.99 < least_x(JADE(20))


def test_the_wrappers_of_problems_work():
    penalised = run(JADE(20), ConstraintsAsPenalty(HalfPlane(), penalty=10.0), 2000)
    bounded = run(JADE(20), ConstraintsFromBounds(HalfPlane()), 2000)
    assert [penalised.F[0], bounded.F[0]] == pytest.approx([1, 1], abs=1e-3) and len(bounded.G) == 5
    assert run(JADE(20), ConstraintsAsObjective(HalfPlane(), append=False)).X[0] >= 1
    with pytest.raises(BNError, match="one objective"):
        run(JADE(20), ConstraintsAsObjective(HalfPlane()))


@pytest.mark.parametrize("options", [{}, {"evaluator": Evaluator(callback=len)}])
def test_individuals_know_their_generation(options):
    born = {}

    def note(algorithm):
        for individual in algorithm.off:
            assert individual.get("n_gen") == algorithm.n_gen
            born[individual.X.tobytes()] = algorithm.n_gen

    result = run(LSHADE(20), callback=note, **options)
    assert [born[x.tobytes()] for x in result.pop.get("X")] == result.pop.get("n_gen").tolist()


@pytest.mark.parametrize("kind", [JADE, MOS])
def test_a_rounding_repair_hands_the_problem_whole_numbers(kind):
    class Lookup(Problem):
        def _evaluate(self, X, out, *args, **kwargs):
            out["F"] = np.array([5, 3, 0, 4, 9, 7])[X].sum(axis=1)

    result = run(kind(20, repair=RoundingRepair()), Lookup(n_var=3, xl=0, xu=5, vtype=int), 1000)
    assert result.X.tolist() == [2, 2, 2] and result.X.dtype.kind == "i"


def test_without_the_repair_genes_stay_unnormalised_and_costs_stay_true():
    data = load_dataset("corral")
    problem = BNCLLProblem(data)
    result = run(LSHADE(20, repair=NoRepair()), problem)
    assert np.abs(problem.repaired([result.X]) - result.X).max() > 0.01
    assert problem.network(result.X).cll(data) == pytest.approx(-result.F[0])
    slowly = run(LSHADE(20, repair=NoRepair()), problem, evaluator=Evaluator(callback=len))
    np.testing.assert_array_equal(slowly.X, result.X)
