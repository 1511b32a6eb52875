"""Writing P(class | row) as one query that SQLite, DuckDB and PostgreSQL all run.

The query finds each column's state, adds up the scores, and takes their softmax. A state that
prediction would sum out is NULL, and so makes the row's probabilities NULL.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from pymoo_bn.data.dates import last_seconds
from pymoo_bn.data.labels import GAP_MARKS, GAP_WORDS, Label
from pymoo_bn.data.variable import Variable
from pymoo_bn.errors import FormatError, TooLargeError
from pymoo_bn.network.formats.parts import Parts
from pymoo_bn.network.layout import Members
from pymoo_bn.support.arrays import Floats, Ints

_MOST_COLUMNS, _LONGEST_NAME = 1_600, 63
"""These are PostgreSQL's limits, the lowest of the three."""
_MOST_NUMBERS = 300_000
_ADVICE = "Fit the model on fewer columns, or with fewer subgroups or a lower resolution."
_DOUBLE = "CAST({} AS DOUBLE PRECISION)"
_GAP_TEXTS = sorted(
    {spelling for word in GAP_WORDS for spelling in (word, word.upper(), word.title())} | {"NaN"}
)


def write(parts: Parts, *, table: str = "input", keep: Sequence[str] = ()) -> str:
    layout, terms = parts.layout, parts.tables.terms()
    labels = layout.variables[layout.target].states
    keep, outputs = [keep] if isinstance(keep, str) else keep, [f"p_{label}" for label in labels]
    # Only differences count, so the first class's shared score is 0.
    shared = [(m, t - t[..., :1]) for m, t in terms.tables if t.shape[-1] == len(labels)]
    own = [(m, t) for m, t in terms.tables if t.shape[-1] != len(labels)]
    n_carried = len(keep) + len(layout.attributes)
    groups = _groups_of_classes(np.bincount(terms.classes), len(keep), n_carried)
    in_cases = shared + [(m, t) for m, t in own if len(m) > 1]
    _require_room(n_carried, sum(int(np.count_nonzero(t)) for _, t in in_cases))
    _require_names([*keep, *outputs], [layout.variables[node].name for node in layout.attributes])

    kept = {f"k{place}": f"t.{_name(name)}" for place, name in enumerate(keep)}
    states = {f"x{node}": _state(layout.variables[node]) for node in layout.attributes}
    steps, results, peaks = [kept | states | {"one": "1"}], list[str](), list[str]()
    for group in groups:
        carried = [*kept, *results, *peaks, *(states if group is not groups[-1] else ())]
        members = np.flatnonzero(np.isin(terms.classes, group))
        # Each subgroup's score is its class's sum and its own.
        sums = {f"c{c}": _total(_lookup(m, t[..., c]) for m, t in shared) for c in group}
        for s in members:
            addends = (_own_lookup(m, t[..., s]) for m, t in own)
            sums[f"s{s}"] = _total([_number(terms.biases[s]), *addends])
        sums["unknown_to_null"] = f"0 * {_total(states)}"
        scores = {
            f"z{s}": _DOUBLE.format(f"c{terms.classes[s]} + s{s} + unknown_to_null")
            for s in members
        }
        steps += [_same(carried) | sums, _same(carried) | scores]

        # Each class's odds are relative to the group's largest score.
        peak = _add_largest(steps, list(scores), [*carried, *scores])
        odds = {
            f"e{c}": _total(_exp(f"z{s} - {peak}") for s in members[terms.classes[members] == c])
            for c in group
        }
        steps.append(_same(carried) | odds | {f"peak{len(peaks)}": peak})
        results, peaks = [*results, *odds], [*peaks, f"peak{len(peaks)}"]

    if len(groups) > 1:  # Bring all odds to one scale.
        peak = _add_largest(steps, peaks, [*kept, *results, *peaks])
        scaled = {
            f"e{c}": f"e{c} * {_exp(f'{own_peak} - {peak}')}"
            for group, own_peak in zip(groups, peaks, strict=True)
            for c in group
        }
        steps.append(_same(kept) | scaled)
    steps.append(_same([*kept, *results]) | {"total": _total(results)})
    values = [*kept, *(f"{result} / total" for result in results)]
    return _query(steps, dict(zip(map(_name, [*keep, *outputs]), values, strict=True)), table)


def _groups_of_classes(n_scores: Ints, n_kept: int, n_carried: int) -> list[range]:
    """Divide the classes into runs whose scores fit into one step, beside the carried columns."""
    if n_kept + 2 * n_scores.sum() + 1 <= _MOST_COLUMNS:
        return [range(len(n_scores))]
    # A step holds each score and its match's winner, and the odds and peaks of the runs before it.
    room = (_MOST_COLUMNS - n_carried - 2 * len(n_scores) - 1) // 2
    length = room // n_scores.max()
    if length < 1:
        raise TooLargeError(
            f"The query needs more than PostgreSQL's {_MOST_COLUMNS:,} columns. {_ADVICE}"
        )
    classes = range(len(n_scores))
    return [classes[first : first + length] for first in classes[::length]]


def _add_largest(steps: list[dict[str, str]], rivals: list[str], carried: list[str]) -> str:
    """Add the steps that find the largest of some columns, and return the name of the result."""
    # The engines share no function for that, so the values meet in pairs.
    while len(rivals) > 1:
        pairs = zip(rivals[::2], [*rivals[1::2], rivals[-1]], strict=False)
        winners = {
            f"m{len(steps)}_{at}": f"CASE WHEN {a} > {b} THEN {a} ELSE {b} END"
            for at, (a, b) in enumerate(pairs)
        }
        steps.append(_same(carried) | winners)
        rivals = list(winners)
    return rivals[0]


def _exp(value: str) -> str:
    # PostgreSQL raises an error where an exponential, or a product of two, underflows.
    return f"CASE WHEN {value} < -300 THEN 0 ELSE EXP({value}) END"


def _query(steps: list[dict[str, str]], final: dict[str, str], table: str) -> str:
    sources = [
        ".".join(map(_name, table.split("."))) + " AS t",
        *(f"bn_step_{at}" for at in range(len(steps))),
    ]
    # Without MATERIALIZED, an engine would paste each step into the next, many times over.
    clauses = [
        f"{name} AS MATERIALIZED (\n{_select(step, source)}\n)"
        for step, source, name in zip(steps, sources, sources[1:], strict=False)
    ]
    return "WITH " + ",\n".join(clauses) + f"\n{_select(final, sources[-1])}\n"


def _require_room(n_columns: int, n_numbers: int) -> None:
    if n_columns > _MOST_COLUMNS:
        raise TooLargeError(
            f"The query needs {n_columns:,} columns; PostgreSQL takes {_MOST_COLUMNS:,}. {_ADVICE}"
        )
    if n_numbers > _MOST_NUMBERS:
        raise TooLargeError(
            f"The query needs {n_numbers:,} numbers, and the limit is {_MOST_NUMBERS:,}, "
            f"to bound an engine's planning. {_ADVICE}"
        )


def _require_names(outputs: list[str], inputs: list[str]) -> None:
    """Refuse names that some engine would take for one."""
    for names in (outputs, inputs):
        seen: dict[bytes, str] = {}
        for name in names:
            if (key := name.encode().lower()[:_LONGEST_NAME]) in seen:
                raise FormatError(
                    f"SQL cannot tell {seen[key]!r} from {name!r}: SQLite and DuckDB ignore case, "
                    f"and PostgreSQL keeps {_LONGEST_NAME} bytes of a name. Rename one."
                )
            seen[key] = name


def _state(variable: Variable) -> str:
    """Write the expression that gives a column's state, or NULL if it has none."""
    # SQLite would read a misspelled bare name as text. With the table's alias, it is an error.
    cell = f"t.{_name(variable.name)}"
    text, gap = f"CAST({cell} AS TEXT)", variable.size - 1 if variable.gap_state else "NULL"
    cases: list[tuple[str, object]]
    if variable.cuts is None:
        known = list(enumerate(variable.labels))
        cases = [(_matches(cell, text, label), state) for state, label in known]
        marks = _GAP_TEXTS if variable._labels_are_numbers else sorted(GAP_MARKS)
        cases.append((f"{cell} IS NULL OR {text} IN {_texts(marks)}", gap))
        if variable.pooled:  # Padding hides a known label, which must not pass for a rare one.
            cases.append((f"{text} = TRIM({text})", len(known) - 1))
    else:
        cases = [(f"{cell} IS NULL OR {text} IN {_texts([*_GAP_TEXTS, *variable.gap_words])}", gap)]
        if variable.dates:
            value = f"REPLACE({text}, 'T', ' ')"
            is_read = f"({value} LIKE '____-__-__' OR {value} LIKE '____-__-__ __:__:__')"
            cuts = [_text(str(moment).replace("T", " ")) for moment in last_seconds(variable.cuts)]
        else:
            value = _DOUBLE.format(cell)
            is_read, cuts = f"{value} = {cell}", list(map(_exactly, variable.cuts))
        cases += [
            (f"NOT {is_read}", "NULL"),
            *((f"{value} <= {cut}", at) for at, cut in enumerate(cuts)),
        ]
        cases.append(("1 = 1", len(cuts)))
    return "CASE" + "".join(f"\n    WHEN {test} THEN {state}" for test, state in cases) + " END"


def _matches(cell: str, text: str, label: Label) -> str:
    """Compare as text, which every type of column allows, in each spelling that an engine gives."""
    if isinstance(label, bool):
        return f"LOWER({text}) IN {_texts([str(label).lower(), str(int(label)), f'{label:.1f}'])}"
    if isinstance(label, float):
        return f"{_DOUBLE.format(cell)} = {_exactly(label)}"
    return f"{text} IN {_texts([label] if isinstance(label, str) else [str(label), f'{label}.0'])}"


def _lookup(members: Members, table: Floats) -> str:
    if not table.any():
        return "0"
    if not members:
        return _number(table)
    return (
        f"CASE x{members[0]}"
        + "".join(
            f" WHEN {state} THEN {_lookup(members[1:], part)}" for state, part in enumerate(table)
        )
        + " END"
    )


def _own_lookup(members: Members, table: Floats) -> str:
    """Cut a subgroup's number for one column out of a text, which an engine need not plan."""
    if len(members) > 1:
        return _lookup(members, table)
    numbers = [f"{value:.15g}" for value in table]
    width = max(map(len, numbers)) + 1
    text = "".join(number.rjust(width) for number in numbers)
    return _DOUBLE.format(f"SUBSTR('{text}', {width} * x{members[0]} + 1, {width})")


def _total(addends: Iterable[str]) -> str:
    """Add in a balanced tree, since the engines limit an expression's depth."""
    parts = [addend for addend in addends if addend != "0"] or ["0"]
    while len(parts) > 1:
        parts = [
            "(" + "\n    + ".join(parts[at : at + 16]) + ")" for at in range(0, len(parts), 16)
        ]
    return parts[0]


def _number(value: Floats | float) -> str:
    return f"{float(value):.14e}"


def _exactly(number: float) -> str:
    """Write a number that every engine reads to the bit. SQLite's decimals can be one bit off."""
    if abs(number) < 1e9 and (number * 64).is_integer():
        return repr(number)
    fraction, exponent = math.frexp(number)
    return f"{int(fraction * 2**53)} * POWER({_DOUBLE.format(2)}, {exponent - 53}) /* {number!r} */"


def _same(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def _select(columns: dict[str, str], source: str) -> str:
    listed = (name if name == value else f"{value} AS {name}" for name, value in columns.items())
    return "SELECT\n  " + ",\n  ".join(listed) + f"\nFROM {source}"


def _name(name: str) -> str:
    return '"' + _storable(name).replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + _storable(text).replace("'", "''") + "'"


def _texts(texts: Iterable[str]) -> str:
    return f"({', '.join(map(_text, texts))})"


def _storable(text: str) -> str:
    if "\0" in text:
        raise FormatError(f"SQL cannot hold {text!r}, which has a null character.")
    return text
