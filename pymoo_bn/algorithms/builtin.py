"""pymoo's own DE, set up as the textbook DE/rand/1/bin."""

from typing import Any

from pymoo.algorithms.soo.nonconvex.de import DE, Variant
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.repair import NoRepair, Repair
from pymoo.core.variable import Variable
from pymoo.operators.control import NoParameterControl
from pymoo.termination.max_eval import MaximumFunctionCallTermination

from pymoo_bn.algorithms.core.base import EvolutionaryAlgorithm, require_population_memory
from pymoo_bn.algorithms.core.hints import Hints, default_budget
from pymoo_bn.algorithms.core.limits import Limits
from pymoo_bn.support.checks import known_arguments, real_number, whole_number

# Storn and Price allow F up to this. It also limits how far a mutant can leave the bounds.
_LARGEST_F = 2


def builtin_de(pop_size: int = 200, F: float = 0.5, CR: float = 0.7, **options: Any) -> DE:
    """Set up pymoo's ``DE`` as the textbook DE/rand/1/bin.

    pymoo's polynomial mutation and parameter control are switched off, and the run takes the
    problem's suggested repair, sampling and budget. ``ClassicDE`` is the same algorithm [1]_,
    many times faster.

    Parameters
    ----------
    pop_size : int, default=200
        The number of individuals, at least 4.
    F : float, default=0.5
        The factor, in (0, 2], that scales the difference vector.
    CR : float, default=0.7
        The probability, in [0, 1], that a gene of a trial comes from the mutant.
    **options : dict
        Any of pymoo's ``sampling``, ``repair``, ``termination``, ``seed``, ``verbose``,
        ``callback``, ``save_history``, ``output``, ``display``, ``evaluator``, ``archive`` and
        ``return_least_infeasible``. The first three default to the problem's suggestions, if it
        makes any. An array or a ``Population`` as ``sampling`` overrides ``pop_size``.

    Returns
    -------
    pymoo.algorithms.soo.nonconvex.de.DE
        The algorithm, to pass to ``minimize``. It never exceeds a budget of evaluations.

    Raises
    ------
    BNError
        If a setting is unknown or out of range.

    References
    ----------
    .. [1] R. Storn and K. Price, "Differential Evolution – A Simple and Efficient Heuristic for
       Global Optimization over Continuous Spaces", Journal of Global Optimization 11, 341–359,
       1997.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo_bn import BNCLLProblem, builtin_de, load_dataset
    >>> problem = BNCLLProblem(load_dataset("corral"))
    >>> minimize(problem, builtin_de(), ("n_eval", 1050), seed=1).algorithm.evaluator.n_eval
    1050
    """
    known_arguments("builtin_de", options, ("pop_size", "F", "CR", *EvolutionaryAlgorithm.options))
    variant = _RawVariant(
        selection="rand",
        n_diffs=1,
        F=F if isinstance(F, Variable) else real_number("F", F, 0, _LARGEST_F, above=True),
        crossover="bin",
        CR=CR if isinstance(CR, Variable) else real_number("CR", CR, 0, 1),
        prob_mut=0.0,
        control=NoParameterControl,
    )
    return _HintedDE(whole_number("pop_size", pop_size, 4, " for DE's mutation"), variant, options)


class _RawVariant(Variant):
    """A variant whose repair gets the raw trials, which pymoo would first bounce into bounds."""

    raw_repair: Repair | None = None

    def do(self, problem: Problem, pop: Population, n_offsprings: int, **kwargs: Any) -> Population:
        if self.raw_repair is None:
            return super().do(problem, pop, n_offsprings, **kwargs)
        # No mutant can leave these wider bounds, so pymoo's bounce-back never acts.
        margin = _LARGEST_F * (problem.xu - problem.xl)
        wide = Problem(n_var=problem.n_var, xl=problem.xl - margin, xu=problem.xu + margin)
        return self.raw_repair(problem, super().do(wide, pop, n_offsprings, **kwargs), **kwargs)


class _HintedDE(DE):
    """pymoo's ``DE``, made to follow the problem's hints and to meet a budget exactly."""

    def __init__(self, pop_size: int, variant: _RawVariant, options: dict[str, Any]) -> None:
        super().__init__(pop_size=pop_size, variant=variant)
        self._options = options

    def setup(self, problem: Problem, **options: Any) -> DE:
        known_arguments("Running builtin_de", options, (*EvolutionaryAlgorithm.options, "progress"))
        require_population_memory(problem, self.pop_size, archive_rate=0)
        hints = Hints.of(problem)
        defaults = {
            "repair": hints.suggested_repair,
            "sampling": hints.suggested_sampling,
            "termination": MaximumFunctionCallTermination(default_budget(problem)),
        }
        # The run's options override the constructor's, which override the problem's suggestions.
        merged = {
            key: value
            for layer in (defaults, self._options, options)
            for key, value in layer.items()
            if value is not None
        }
        self.mating.raw_repair = merged.pop("repair", None)
        self.initialization.repair = self.mating.raw_repair or NoRepair()
        self.initialization.sampling = merged.pop("sampling", self.initialization.sampling)
        return super().setup(problem, **merged)

    def _initialize_infill(self) -> Population:
        population = super()._initialize_infill()
        self.pop_size = self.n_offsprings = len(population)
        return self._within_budget(population)

    def _infill(self) -> Population:
        return self._within_budget(super()._infill())

    def _within_budget(self, infills: Population) -> Population:
        left = Limits.of(self.termination).evaluations_left(self.evaluator.n_eval)
        return infills[: int(min(len(infills), left))]
