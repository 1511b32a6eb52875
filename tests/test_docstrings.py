"""Every public name has a numpydoc docstring. pytest runs their examples as doctests."""

import inspect

import pytest
from numpydoc.validate import Validator, get_doc_object, validate

import pymoo_bn
from tests.test_compatibility import WITH_PUBLIC_MEMBERS

# A summary may stand on the opening line, and needs no longer text and no "See Also" after it.
NOT_ASKED = {"GL01", "ES01", "SA01"}
EXPORTED = [getattr(pymoo_bn, name) for name in pymoo_bn.__all__]
OWNERS = list(dict.fromkeys([*EXPORTED, *WITH_PUBLIC_MEMBERS]))


def members(is_wanted):
    return [
        f"{owner.__module__}.{owner.__name__}.{name}"
        for owner in filter(inspect.isclass, OWNERS)
        for name, member in vars(owner).items()
        if not name.startswith("_")
        and is_wanted(member)
        # A hook is described once, where it is introduced.
        and not any(name in vars(base) for base in owner.__mro__[1:] if base in OWNERS)
    ]


METHODS = members(lambda member: inspect.isfunction(getattr(member, "__func__", member)))
CALLABLES = [f"{owner.__module__}.{owner.__name__}" for owner in OWNERS] + METHODS


@pytest.mark.parametrize("name", CALLABLES)
def test_a_class_function_or_method_states_its_arguments_and_results(name):
    # An example must show a use, and a small method may have none to show.
    not_asked = NOT_ASKED | {"EX01"} if name in METHODS else NOT_ASKED
    assert [error for error in validate(name)["errors"] if error[0] not in not_asked] == []
    documented = Validator(get_doc_object(Validator._load_obj(name)))
    if inspect.isclass(documented.obj) and issubclass(documented.obj, Exception):
        return
    for parameter in inspect.signature(documented.obj).parameters.values():
        if isinstance(parameter.default, str | int | float | None):
            stated = documented.parameter_type(parameter.name).replace('"', "'")
            assert f"default={parameter.default!r}" in stated, parameter.name


@pytest.mark.parametrize("name", members(lambda member: isinstance(member, property)))
def test_a_property_says_what_it_is(name):
    assert (Validator._load_obj(name).__doc__ or "").strip().endswith(".")
