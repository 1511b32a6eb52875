"""Local searches that improve one individual, within an allowance of evaluations."""

import contextlib
import math
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from pymoo_bn.algorithms.core.base import EvolutionaryAlgorithm
from pymoo_bn.algorithms.core.hints import Hints
from pymoo_bn.algorithms.core.population import HUGE_GAIN
from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.lbfgs import EVALUATIONS_PER_GRADIENT, Smooth, descend

# L-BFGS has converged when its last steps gain less than this share of the best cost.
_RELATIVE_TOLERANCE = 1e-7
# A finite difference moves a variable by this share of its size, about the root of a float's ε.
_DIFFERENCE_STEP = 1e-8
# At most this many points of the finite differences are in memory at once.
_PROBES_AT_ONCE = 256
# MTS-LS1's step starts as this share of a variable's bounds, and again once it is this small.
_FIRST_STEP = 0.2
_SMALLEST_STEP = 1e-15


def offers_gradient(hints: Hints) -> bool:
    return bool(hints.cost_and_gradient or hints.unbounded_form)


def follow_gradient(algorithm: EvolutionaryAlgorithm, individual: int, allowance: int) -> bool:
    """Improve an individual by L-BFGS, and return whether the descent converged.

    It spends at most ``allowance`` evaluations. The gradient is the problem's own, or else comes
    from finite differences.
    """
    hints = Hints.of(algorithm.problem)
    x = algorithm.population.X[individual].copy()
    price = EVALUATIONS_PER_GRADIENT if offers_gradient(hints) else len(x) + 1
    most_gradients = (allowance - 1) // price  # One evaluation is kept for the end point.
    if most_gradients < 1:
        return False

    if hints.unbounded_form:
        form = hints.unbounded_form()
        tolerance = _RELATIVE_TOLERANCE * max(algorithm.best_cost, 1.0)
        end = descend(form.cost_and_gradient, form.enter(x), most_gradients, tolerance)
        x = form.leave(end.x)
        n_gradients, converged = end.n_gradients, end.converged
    else:
        function = hints.cost_and_gradient or partial(_by_differences, algorithm)
        x, n_gradients, converged = _within_bounds(function, x, algorithm.box, most_gradients)

    if offers_gradient(hints):  # Finite differences were counted as they were evaluated.
        algorithm.evaluator.n_eval += EVALUATIONS_PER_GRADIENT * n_gradients
    algorithm.try_point(individual, x)
    return converged


class CoordinateSearch:
    """MTS-LS1, the first local search of Tseng and Chen (2008), as SHADE-ILS uses it.

    It moves one variable at a time, and keeps each variable's step and gain from call to call.
    """

    def __init__(self, spans: Floats) -> None:
        self._first_steps = _FIRST_STEP * spans
        self.steps = self._first_steps.copy()
        self._gains = np.full(len(spans), np.inf)  # Untried variables go first.

    def __call__(self, algorithm: EvolutionaryAlgorithm, individual: int, allowance: int) -> None:
        """Improve an individual until ``allowance`` evaluations are spent.

        The first pass tries each variable once, in random order. Later passes go in order of the
        last gain, and stay on a variable while it improves.
        """
        end = algorithm.evaluator.n_eval + allowance
        while True:
            # The sort is stable, so variables of equal gain stay in their random order.
            shuffled = algorithm.random_state.permutation(len(self.steps))
            for gene in shuffled[np.argsort(-self._gains[shuffled], kind="stable")]:
                is_untried = self._gains[gene] == np.inf
                total_gain = 0.0
                while True:
                    if algorithm.evaluator.n_eval >= end:
                        return
                    gain = self._try(algorithm, individual, gene, end)
                    total_gain = min(total_gain + max(gain, 0.0), HUGE_GAIN)
                    self._gains[gene] = total_gain
                    if is_untried or gain <= 0:
                        break

    def _try(self, algorithm: EvolutionaryAlgorithm, individual: int, gene: int, end: int) -> float:
        """Apply MTS-LS1's rule to variable j = ``gene`` with its step s_j, and return the gain."""
        x = algorithm.population.X[individual].copy()
        step = self.steps[gene]
        # The first try is x_j − s_j. If that is worse, the second is x_j + s_j / 2.
        x[gene] -= step
        gain = algorithm.try_point(individual, x)
        if gain < 0 and algorithm.evaluator.n_eval < end:
            x[gene] += 1.5 * step
            gain = algorithm.try_point(individual, x)
        # Without an improvement s_j halves, and below 1e-15 it returns to its first size.
        if gain <= 0:
            self.steps[gene] = step / 2 if step / 2 >= _SMALLEST_STEP else self._first_steps[gene]
        return gain


def _within_bounds(function: Smooth, x: Floats, box: Floats, most: int) -> tuple[Floats, int, bool]:
    """Run SciPy's L-BFGS-B for at most ``most`` calls, since its own limit is not exact.

    Return the best point, the number of calls, and whether SciPy stopped by itself.
    """
    from scipy.optimize import Bounds, minimize  # It is slow to import, and seldom needed.

    best_x = x
    best_cost = np.inf
    n_calls = 0

    def counted(point: Floats) -> tuple[float, Floats]:
        """Note the best point, and break out of SciPy at the limit or at a value it cannot use."""
        nonlocal best_x, best_cost, n_calls
        if n_calls == most:
            raise StopIteration
        cost, gradient = function(point)
        n_calls += 1
        if not (np.isfinite(cost) and np.isfinite(gradient).all()):
            raise StopIteration
        if cost < best_cost:
            best_x, best_cost = point.copy(), cost
        return cost, gradient

    converged = False
    # Sums split among BLAS threads would make the result depend on their number.
    with contextlib.suppress(StopIteration), threadpool_limits(1):
        options = {"maxfun": most + 1, "maxiter": most + 1, "ftol": 1e-13, "gtol": 1e-10}
        minimize(counted, x, jac=True, method="L-BFGS-B", bounds=Bounds(*box), options=options)
        converged = True
    return best_x, n_calls, converged


def _by_differences(algorithm: EvolutionaryAlgorithm, x: Floats) -> tuple[float, Floats]:
    """Return the cost at ``x`` and its gradient by one-sided differences, in n_var + 1 calls."""
    # A step goes up, or down where that would pass the upper bound.
    steps = _DIFFERENCE_STEP * np.maximum(np.abs(x), 1)
    steps[x + steps > algorithm.box[1]] *= -1
    cost = algorithm.evaluate(x[None]).cost
    # Each probe is x with one variable moved by its step.
    probe_costs = []
    for genes in np.array_split(np.arange(len(x)), math.ceil(len(x) / _PROBES_AT_ONCE)):
        probes = np.tile(x, (len(genes), 1))
        probes[np.arange(len(genes)), genes] += steps[genes]
        probe_costs.append(algorithm.evaluate(probes).cost)
    with np.errstate(invalid="ignore", over="ignore"):
        return float(cost[0]), (np.concatenate(probe_costs) - cost) / steps
