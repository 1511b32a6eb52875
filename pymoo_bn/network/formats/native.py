"""The JSON model: everything about a network, at full precision."""

import dataclasses
import json
import math
from itertools import pairwise
from typing import Any

import numpy as np

from pymoo_bn.data.dates import ORDERS
from pymoo_bn.data.variable import Variable
from pymoo_bn.errors import FormatError
from pymoo_bn.network.formats.parts import Node, Parts, assemble, nodes_of
from pymoo_bn.network.training import Optimum, Training
from pymoo_bn.support.text import decode

FORMAT = "pymoo-bn network"
VERSION = 1
_NUMBER = (int, float)
_MOST_DAYS = 1e9


def write(parts: Parts) -> str:
    layout = parts.layout
    head = {
        "format": FORMAT,
        "version": VERSION,
        "target": layout.variables[layout.target].name,
        "left_out": parts.left_out,
        "training": parts.training and dataclasses.asdict(parts.training),
    }
    nodes = [
        describe_variable(variable) | {"parents": parents, "table": table.tolist()}
        for variable, parents, table in nodes_of(parts)
    ]
    # A line per key and per node: short enough to diff, and an error's line number means something.
    lines = [f'"{key}": {_dumps(value)},' for key, value in head.items()]
    return "\n".join(["{", *lines, '"nodes": [', ",\n".join(map(_dumps, nodes)), "]", "}\n"])


def read(content: bytes, target: str | None) -> Parts:
    document = parse_json(decode(content)[0])
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FormatError("The file is JSON, but not a model that pymoo-bn has saved.")
    version = _field(document, "version", int)
    if not 1 <= version <= VERSION:
        raise FormatError(
            f"The model has format version {version}, and this pymoo-bn reads up to version "
            f"{VERSION}. Upgrade pymoo-bn to open a newer model."
        )
    nodes = [_node(entry) for entry in _list(document, "nodes", dict)]
    saved_target = _field(document, "target", str)
    parts = assemble(nodes, saved_target if target is None else target)
    left_out = {name: str(why) for name, why in _field(document, "left_out", dict).items()}
    training = _field(document, "training", (dict, type(None)))
    is_same_task = target in (None, saved_target)
    return parts._replace(
        left_out=left_out, training=_training(training) if training and is_same_task else None
    )


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(
            f"The model is truncated or damaged at line {error.lineno}, column {error.colno}."
        ) from None
    except (RecursionError, ValueError):
        raise FormatError("The JSON is nested too deeply, or holds an endless number.") from None


def describe_variable(variable: Variable) -> dict[str, Any]:
    states = {"labels": variable.labels} if variable.cuts is None else {"cuts": variable.cuts}
    dates = {"dates": variable.dates} if variable.dates else {}
    return {"name": variable.name, **states, **dates, "gap_state": variable.gap_state}


def variable_from(entry: dict[str, Any]) -> Variable:
    name, gap_state = _field(entry, "name", str), _field(entry, "gap_state", bool)
    if "cuts" not in entry:
        return Variable(name, tuple(_list(entry, "labels", (str, *_NUMBER))), None, gap_state)
    cuts = _floats(_list(entry, "cuts", _NUMBER), f"The cuts of {name!r}").tolist()
    if not all(low < high for low, high in pairwise([-math.inf, *cuts, math.inf])):
        raise FormatError(f"The cuts of {name!r} must be finite and rising.")
    dates = entry.get("dates", "")
    if dates not in ("", *ORDERS) or (dates and max(map(abs, cuts), default=0) > _MOST_DAYS):
        raise _bad_field(entry, "dates")
    return Variable(name, (), tuple(cuts), gap_state, dates)


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _node(entry: dict[str, Any]) -> Node:
    variable = variable_from(entry)
    table = _floats(_list(entry, "table", list), f"The table of {variable.name!r}")
    return Node(variable, _list(entry, "parents", str), table)


def _training(entry: dict[str, Any]) -> Training:
    kinds: dict[Any, Any] = {str: str, int: int, float: _NUMBER}
    scalars = {
        field.name: _field(entry, field.name, kinds[field.type])
        for field in dataclasses.fields(Training)
        if field.type in kinds
    }
    trace = _floats(_list(entry, "trace", list), "The trace")
    if trace.size and (trace.shape[1:] != (2,) or not np.isfinite(trace).all()):
        raise FormatError("The trace must be pairs of evaluations and CLL.")
    optimum = _field(entry, "optimum", (list, type(None)))
    if optimum is not None:
        if [type(value) for value in optimum] != [float, bool, bool]:
            raise _bad_field(entry, "optimum")
        scalars["optimum"] = Optimum(*optimum)
    return Training(**scalars, trace=tuple((int(n), cll) for n, cll in trace.tolist()))


def _floats(values: list[Any], subject: str) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise FormatError(f"{subject} must be numbers, in rows of one length.") from None


def _field(entry: dict[str, Any], key: str, kinds: Any) -> Any:
    if key not in entry or not isinstance(entry[key], kinds):
        raise _bad_field(entry, key)
    return entry[key]


def _list(entry: dict[str, Any], key: str, kinds: Any) -> list[Any]:
    items = _field(entry, key, list)
    if not all(isinstance(item, kinds) for item in items):
        raise _bad_field(entry, key)
    return items


def _bad_field(entry: dict[str, Any], key: str) -> FormatError:
    owner = f" of node {entry['name']!r}" if isinstance(entry.get("name"), str) else ""
    return FormatError(f"The model is damaged: {key!r}{owner} is absent or of the wrong type.")
