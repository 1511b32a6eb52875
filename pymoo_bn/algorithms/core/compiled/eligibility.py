"""Which runs may skip the hooks: those in which the user could not tell the difference."""

import math

import numpy as np
from pymoo.core.callback import Callback
from pymoo.termination.max_eval import MaximumFunctionCallTermination
from pymoo.termination.max_gen import MaximumGenerationTermination
from pymoo.util.display.display import Display

from pymoo_bn.algorithms.core.bridge import ArrayAlgorithm

# DE/rand/1 needs a parent and three others. The compiled generations do not check for them.
_FEWEST_INDIVIDUALS = 4


def is_eligible(algorithm: ArrayAlgorithm, min_size: int) -> bool:
    """Tell whether the generations would run none of the user's code, and show the user nothing.

    ``min_size`` is the smallest size to which the population may shrink.
    """
    return (
        algorithm._can_skip_populations()
        and _ends_at_a_plain_limit(algorithm)
        and not _is_watched(algorithm)
        and _has_plain_state(algorithm)
        and len(algorithm.population) >= min_size >= _FEWEST_INDIVIDUALS
        and not _is_patched(algorithm)
    )


def _ends_at_a_plain_limit(algorithm: ArrayAlgorithm) -> bool:
    """Tell whether the termination is only a limit on evaluations, or one on generations."""
    termination = algorithm.termination
    return (
        type(termination) in (MaximumFunctionCallTermination, MaximumGenerationTermination)
        and not termination.force_termination
        and min(algorithm.limits) < math.inf
    )


def _is_watched(algorithm: ArrayAlgorithm) -> bool:
    """Tell whether a callback, a display or the history wants to see each generation."""
    callback = algorithm.callback
    if type(callback) is not Callback or any(map(callable, vars(callback).values())):
        return True
    display = algorithm.display
    if type(display) is not Display or display.verbose or display.progress:
        return True
    return bool(algorithm.save_history)


def _has_plain_state(algorithm: ArrayAlgorithm) -> bool:
    """Tell whether a pool can hold the whole state, and compiled code can draw the same numbers."""
    return (
        type(algorithm.random_state.bit_generator) is np.random.PCG64
        and algorithm.set_aside is None
        and "pop" not in algorithm._views  # The user has read pop, and may have edited it.
        and algorithm.population.values.keys() == {"X", "F"}
        and bool(np.isfinite(algorithm.population.cost).all())
    )


def _is_patched(algorithm: object) -> bool:
    """Tell whether a method was replaced, on the object or on one of its classes."""
    kind = type(algorithm)
    for holder in (algorithm, *kind.__mro__[:-1]):
        for name, value in vars(holder).items():
            if not (callable(value) and callable(getattr(kind, name, None))):
                continue
            # A wrapper may copy a function's module, but not its globals.
            module = getattr(value, "__globals__", {}).get("__name__", "")
            if holder is algorithm or module.partition(".")[0] not in ("pymoo", "pymoo_bn"):
                return True
    return False
