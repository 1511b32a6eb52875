"""The hard limits inside a pymoo termination."""

import math
from typing import Any, NamedTuple

from pymoo.core.termination import TerminateIfAll
from pymoo.termination.max_eval import MaximumFunctionCallTermination

from pymoo_bn.errors import SettingError


class Limits(NamedTuple):
    """The limits at which a run ends, if it has not ended before.

    A schedule needs them, because a termination's own progress, ``perc``, jumps with its criteria
    for stalling.
    """

    evaluations: float = math.inf
    generations: float = math.inf
    seconds: float = math.inf

    @classmethod
    def of(cls, termination: Any) -> "Limits":
        """Find the limits in a termination, looking inside those that wrap or combine others."""
        # The usual case goes first, because this runs in every generation.
        if type(termination) is MaximumFunctionCallTermination:
            return cls(_limit(termination, "n_max_evals"))
        parts = _parts_of(termination)
        if not parts:
            return cls(
                evaluations=_limit(termination, "n_max_evals"),
                generations=_limit(termination, "n_max_gen"),
                seconds=_limit(termination, "max_time"),
            )
        # A run ends at the nearest of its parts' limits, unless it waits for all of them.
        combine = max if isinstance(termination, TerminateIfAll) else min
        evaluations, generations, seconds = zip(*map(cls.of, parts), strict=True)
        return cls(combine(evaluations), combine(generations), combine(seconds))

    def evaluations_left(self, spent: int) -> float:
        """Return the number of evaluations left in the budget.

        Once the budget is spent this is inf, so that a caller who keeps stepping past the end
        gets whole generations.
        """
        left = self.evaluations - spent
        return math.ceil(left) if 0 < left < math.inf else math.inf


def _parts_of(termination: Any) -> Any:
    """Return the terminations that this one combines or wraps, under any of pymoo's names."""
    parts = getattr(termination, "criteria", None) or getattr(termination, "terminations", ())
    if not parts and hasattr(termination, "termination"):
        return [termination.termination]
    return parts


def _limit(termination: Any, name: str) -> float:
    """Read one limit of a termination, which is inf where it has none."""
    value = getattr(termination, name, None)
    if value is not None and not value > 0:
        raise SettingError(f"The termination's {name} must be above 0, not {value!r}.")
    return math.inf if value is None else value
