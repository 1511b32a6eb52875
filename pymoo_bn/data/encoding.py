"""Learning each column's states from training rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pymoo_bn.data.columns import (
    Column,
    Columns,
    columns_by_name,
    declared_kinds,
    find_column,
    find_columns,
)
from pymoo_bn.data.discretize import DEFAULT_BINS, DISCRETIZERS, find_cuts
from pymoo_bn.data.kinds import holds_dates, kind_of, require_class_labels
from pymoo_bn.data.labels import as_numbers, factorize, used_labels
from pymoo_bn.data.table import MAX_COLUMNS, EncodedTable
from pymoo_bn.data.variable import GAP, MAX_STATES, Variable
from pymoo_bn.data.weights import ClassWeight, checked_weights, class_factors
from pymoo_bn.errors import DataError, SettingError, TooLargeError
from pymoo_bn.support.arrays import Bools, Floats
from pymoo_bn.support.checks import counted, known_arguments, listed, one_of, whole_number
from pymoo_bn.support.warn import warn

DATA_SETTINGS: tuple[str, ...] = ("categorical", "numeric", "ignore", "discretizer", "bins", "gaps")
DATA_SETTINGS += ("sample_weight", "class_weight")
NO_CUT = "no cut separates the classes"
_WHY_UNUSED = {"ignored": "ignored on request", "identifier": "an identifier or free text"}


def as_table(
    data: pd.DataFrame | EncodedTable, target: Column | None, settings: dict[str, Any], owner: str
) -> EncodedTable:
    """Encode a DataFrame with the settings that ``owner`` was given; pass an encoded table on."""
    if isinstance(data, EncodedTable):
        known_arguments(owner, settings, ())
        return data
    known_arguments(owner, settings, DATA_SETTINGS)
    return encode_table(data, target, **settings)


def encode_table(
    data: pd.DataFrame,
    target: Column | None = None,
    *,
    categorical: Columns | None = None,
    numeric: Columns | None = None,
    ignore: Columns | None = None,
    discretizer: str = "mdl",
    bins: int | None = None,
    gaps: str = "state",
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
) -> EncodedTable:
    """Learn each column's states from these rows, and encode them. See docs/data.md."""
    bins = _checked_bins(discretizer, bins)
    one_of("gaps setting", gaps, ("state", "skip"))
    columns, target, kinds = _roles(data, target, categorical, numeric, ignore)
    weights = checked_weights(sample_weight, len(data))
    rows = (weights > 0) & labelled_rows(columns[target])
    if not rows.all():
        columns, weights = {name: column[rows] for name, column in columns.items()}, weights[rows]
    class_variable = _class_variable(target, columns[target], target in kinds)
    classes = class_variable.encode(columns[target])
    by_class = class_factors(class_weight, class_variable, classes, weights)
    weights = weights * by_class[classes]
    kinds = _with_guesses(columns, kinds | {target: "class"})

    encoded, numbers, left_out = {}, {}, {}
    for name, column in columns.items():
        kind = kinds[name]
        if kind == "class":
            encoded[class_variable] = classes
            continue
        if kind in _WHY_UNUSED:
            left_out[name] = _WHY_UNUSED[kind]
            continue
        if kind == "numeric":
            numbers[name] = numbers_only(column)
            cuts = find_cuts(numbers[name], classes, weights, discretizer, bins)
            variable = Variable(name, cuts=cuts)
        else:
            variable = Variable(name, tuple(used_labels(column)))
        codes = _within_state_limit(variable).encode(column)
        is_gap = codes == GAP
        if gaps == "state" and is_gap.any() and not is_gap.all():
            codes[is_gap] = variable.size
            variable = replace(variable, gap_state=True)
        if variable.size > 1:
            encoded[variable] = codes
        elif name in numbers and column.nunique() > 1:
            left_out[name] = NO_CUT
        else:
            left_out[name] = "empty" if is_gap.all() else "constant"
    codes = np.stack(list(encoded.values()))
    return EncodedTable(
        tuple(encoded), target, codes, weights, numbers, left_out, by_class, discretizer != "mdl"
    )


def settle_columns(
    data: pd.DataFrame, target: Column | None, settings: dict[str, Any]
) -> tuple[pd.DataFrame, str, dict[str, Any]]:
    """Guess the columns' kinds once, so that every fold treats a column alike.

    Returns the labelled rows, the class's name, and settings for ``encode_table`` with no guess
    left in them.
    """
    asked = (settings.get(key) for key in ("categorical", "numeric", "ignore"))
    columns, target, kinds = _roles(data, target, *asked)
    data = pd.DataFrame(columns, copy=False)[labelled_rows(columns[target])]
    _class_variable(target, data[target], target in kinds)
    kinds = _with_guesses(dict(data.items()), kinds | {target: "categorical"})
    settled = {
        "categorical": [name for name, kind in kinds.items() if kind == "categorical"],
        "numeric": [name for name, kind in kinds.items() if kind == "numeric"],
        "ignore": [name for name, kind in kinds.items() if kind in _WHY_UNUSED],
    }
    return data, target, {key: settings[key] for key in DATA_SETTINGS if key in settings} | settled


def _roles(
    data: pd.DataFrame,
    target: Column | None,
    categorical: Columns | None,
    numeric: Columns | None,
    ignore: Columns | None,
) -> tuple[dict[str, pd.Series], str, dict[str, str]]:
    """The columns, the class's name, and the kinds that the user has chosen."""
    columns = columns_by_name(data)
    names = list(columns)
    _require_usable_shape(len(data), names)
    target = names[-1] if target is None else find_column(names, target, "the class")
    kinds = declared_kinds(names, categorical, numeric)
    kinds |= dict.fromkeys(find_columns(names, ignore, "ignored"), "ignored")
    if kinds.get(target, "categorical") != "categorical":
        raise DataError(f"The class column {target!r} cannot be {kinds[target]}.")
    return columns, target, kinds


def _with_guesses(columns: dict[str, pd.Series], chosen: dict[str, str]) -> dict[str, str]:
    kinds = {name: chosen.get(name) or kind_of(column) for name, column in columns.items()}
    if identifiers := [name for name, kind in kinds.items() if kind == "identifier"]:
        warn(
            f"Left out as an identifier or free text: {listed(identifiers)}. Declare a column "
            "categorical or numeric to keep it."
            + " Turn a date into a number first, such as a year or an age."
            * any(holds_dates(columns[name]) for name in identifiers)
        )
    return kinds


def labelled_rows(classes: pd.Series) -> Bools:
    """A mask of the rows that have a class. Warns of the others."""
    positions, labels = factorize(classes)
    labelled = np.array([*(label != "" for label in labels), False])[positions]
    if labelled.any():
        warn_of_unlabelled(labelled, str(classes.name))
    return labelled


def warn_of_unlabelled(labelled: Bools, target: str) -> None:
    if n_dropped := int(np.count_nonzero(~labelled)):
        warn(f"Dropped {counted(n_dropped, 'row')} without a class in column {target!r}.")


def _checked_bins(discretizer: str, bins: int | None) -> int:
    one_of("discretizer", discretizer, DISCRETIZERS)
    if bins is None:
        return DEFAULT_BINS
    if discretizer == "mdl":
        raise SettingError(
            "The discretizer 'mdl' chooses its own number of bins. To set bins, choose the "
            "discretizer 'quantile' or 'equal-width'."
        )
    if whole_number("bins", bins, 2) >= MAX_STATES:
        raise TooLargeError(f"bins must be below {MAX_STATES:,}, not {bins:,}.")
    return int(bins)


def _require_usable_shape(n_rows: int, names: list[str]) -> None:
    if not n_rows or not names:
        raise DataError(f"The table is empty: it has no {'rows' if names else 'columns'}.")
    if len(names) == 1:
        raise DataError(
            f"The table has only the column {names[0]!r}. It needs a class and an attribute."
        )
    if len(names) > MAX_COLUMNS:
        raise TooLargeError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")


def _class_variable(name: str, column: pd.Series, declared: bool) -> Variable:
    labels = used_labels(column)
    if len(labels) < 2:
        found = f"only one class, {labels[0]!r}" if labels else "no values"
        raise DataError(f"The class column {name!r} has {found}. It needs at least two classes.")
    if not declared:
        require_class_labels(column.infer_objects(), labels)
    return _within_state_limit(Variable(name, tuple(labels)))


def numbers_only(column: pd.Series) -> Floats:
    numbers, words = as_numbers(column)
    if len(words):
        raise DataError(f"Column {column.name!r} is numeric, but holds {column.iloc[words[0]]!r}.")
    return numbers


def _within_state_limit(variable: Variable) -> Variable:
    if variable.size > MAX_STATES:
        raise TooLargeError(
            f"Column {variable.name!r} has {variable.size:,} states; the limit is {MAX_STATES:,}."
        )
    return variable
