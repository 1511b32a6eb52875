"""Settings that pymoo's ``HyperparameterProblem`` can find and change."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from pymoo.core.variable import Integer, Real, Variable

from pymoo_bn.support.checks import real_number, whole_number


class Tunable:
    """An attribute that reads as a plain value, while the object's ``__dict__`` holds a Variable.

    pymoo looks for Variables there, and sets them without any check, so a run checks them again.
    ``check(name, value)`` returns a valid value. If there is a ``default_range``, a plain value is
    kept in a copy of that Variable, so that the setting is tuned even if the user gave no range.
    """

    def __init__(
        self, check: Callable[[str, Any], Any], default_range: Variable | None = None
    ) -> None:
        self._check = check
        self._default_range = default_range

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        try:
            held = instance.__dict__[self._name]
        except KeyError:
            raise AttributeError(self._name) from None
        return held.value if isinstance(held, Variable) else held

    def __set__(self, instance: Any, given: Any) -> None:
        # The range is the given one, or else the one that the setting had, or else the default.
        earlier = instance.__dict__.get(self._name)
        if isinstance(given, Variable):
            variable, value = given, _value_of(given)
        elif isinstance(earlier, Variable):
            variable, value = earlier, given
        else:
            variable, value = self._default_range, given
        value = self._check(self._name, value)
        if variable is None:
            instance.__dict__[self._name] = value
        else:
            variable = copy.copy(variable)  # Other objects may hold the same one.
            variable.set(value)
            instance.__dict__[self._name] = variable


def real(low: float, high: float, tuned: tuple[float, float] | None, above: bool = False) -> Any:
    """Declare a number in [low, high], or in (low, high] if it must be ``above`` the first.

    Unless the user gives a range, it is tuned within ``tuned``, or not at all if that is None.
    """
    check = partial(real_number, low=low, high=high, above=above)
    return Tunable(check, None if tuned is None else Real(None, tuned))


def whole(least: int, tuned: tuple[int, int] | None) -> Any:
    """Declare a whole number of at least ``least``. ``tuned`` is as for ``real``."""
    check = partial(whole_number, minimum=least)
    return Tunable(check, None if tuned is None else Integer(None, tuned))


def _value_of(variable: Any) -> Any:
    """Return a Variable's value or, if it has none yet, its first option or its bounds' middle."""
    if variable.value is not None:
        return variable.value
    options = list(getattr(variable, "options", None) or ())
    if options:
        return options[0]
    bounds: Any = getattr(variable, "bounds", (None, None))
    if None in bounds:
        return None
    return variable.vtype(sum(bounds) / 2)


def check_tunables(instance: Any) -> None:
    """Check an object's settings again, as they are now."""
    for name in list(vars(instance)):
        if isinstance(getattr(type(instance), name, None), Tunable):
            setattr(instance, name, getattr(instance, name))
