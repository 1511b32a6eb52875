"""What a problem may tell an algorithm about itself. pymoo has no hook for that."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from pymoo.core.problem import Problem
from pymoo.core.repair import Repair

from pymoo_bn.support.arrays import Floats
from pymoo_bn.support.lbfgs import Smooth, UnboundedForm

EVALUATIONS_PER_VARIABLE = 10_000
"""The budget of the CEC competitions, for a problem that suggests none."""


@dataclass(frozen=True)
class Hints:
    """The optional attributes of a problem. The user's own arguments override them."""

    suggested_repair: Repair | None = None
    """The repair that gets the raw trials. It must bring them inside the bounds."""
    suggested_sampling: Any = None
    suggested_budget: int | None = None
    """The number of evaluations to spend when the user gives no termination."""
    repair_in_place: Callable[[Floats], None] | None = None
    """A thread-safe function that applies ``suggested_repair`` to any rows of a matrix."""
    threads: int = 1
    """The most threads that may build and repair the trials."""
    cost_of_repaired: Callable[[Floats], Floats] | None = None
    """The objective of rows that ``suggested_repair`` returned, where there are no constraints."""
    batch_scorer: Callable[[], Any] | None = None
    """A function that makes the object by which compiled generations repair and score trials.

    That object has the methods ``repair_and_score``, ``sketch`` and ``bound_costs``.
    """
    cost_and_gradient: Smooth | None = None
    """The objective of one vector, and its gradient."""
    unbounded_form: Callable[[], UnboundedForm] | None = None
    """An alternative to ``cost_and_gradient``, where the variables suit gradient steps badly."""
    size_note: str = ""
    """A sentence on why there are so many variables, for the error when memory is short."""

    @classmethod
    def of(cls, problem: Problem) -> "Hints":
        """Collect the hints that a problem offers."""
        offered = [field.name for field in fields(cls) if hasattr(problem, field.name)]
        return cls(**{name: getattr(problem, name) for name in offered})


def default_budget(problem: Problem) -> int:
    """Return the number of evaluations to spend when the user gives no termination."""
    return Hints.of(problem).suggested_budget or EVALUATIONS_PER_VARIABLE * problem.n_var
