"""The rules that tell categories, numbers, dates and identifiers apart."""

import re

import numpy as np
import pandas as pd

from pymoo_bn.data.dates import holds_dates
from pymoo_bn.data.labels import Label, as_numbers, holds_numbers, meaning, used_labels
from pymoo_bn.data.variable import MAX_STATES
from pymoo_bn.errors import DataError
from pymoo_bn.support.arrays import Floats

MOST_CODES = 10
"""Whole numbers with at most this many distinct values are codes for categories."""

_FEWEST_IDENTIFIERS = 20
_MOST_NUMBERED_CLASSES = 100
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|key|no\.?|nr\.?)|id[\W_].*|index|row|unnamed: \d+)|.*[a-z](Id|ID)"
)


def kind_of(column: pd.Series) -> str:
    """Categorical, numeric, date or identifier, by the rules in docs/data.md."""
    if column.dtype.kind == "c":
        raise DataError(f"Column {column.name!r} holds complex numbers, which have no order.")
    if column.dtype == object:
        column = column.infer_objects()
    if holds_numbers(column):
        return _kind_of_numbers(column)
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if not is_declared and holds_dates(column):
        return "date"
    labels = used_labels(column)
    if not is_declared and _spells_numbers(column, labels):
        return "numeric"
    n_values, n_rows = len(labels), column.count()
    all_differ = n_values == n_rows >= MOST_CODES
    is_identifier = all_differ or n_values >= MAX_STATES or _rarely_repeats(n_values, n_rows)
    return "identifier" if is_identifier else "categorical"


def looks_like_codes(numbers: Floats) -> bool:
    values = pd.unique(numbers[~np.isnan(numbers)])
    return len(values) <= MOST_CODES and are_whole(values)


def are_whole(numbers: Floats) -> bool:
    """Whether every number, gaps aside, is an integer that a float holds exactly."""
    numbers = numbers[~np.isnan(numbers)]
    return bool(np.all((np.abs(numbers) <= 2**53) & (numbers == np.round(numbers))))


def require_class_labels(column: pd.Series, labels: list[Label]) -> None:
    """Refuse a class column that holds measurements or identifiers."""
    n_values, n_rows = len(labels), len(column)
    fractions = any(isinstance(label, float) for label in labels)
    many = n_values > (MOST_CODES if fractions else _MOST_NUMBERED_CLASSES)
    scattered = _rarely_repeats(n_values, n_rows) or (fractions and n_values > max(2, n_rows / 2))
    if holds_numbers(column) and (many or scattered):
        raise DataError(
            f"The class column {column.name!r} looks continuous: {n_values:,} different numbers "
            f"in {n_rows:,} rows. Name another class column, bin this one, or declare it "
            "categorical."
        )
    if scattered and not isinstance(column.dtype, pd.CategoricalDtype):
        raise DataError(
            f"The class column {column.name!r} has {n_values:,} different values in {n_rows:,} "
            "rows, like an identifier. Name another class column, or declare it categorical."
        )


def _kind_of_numbers(column: pd.Series) -> str:
    numbers = as_numbers(column)[0]
    # NumPy has no integer gap, so pandas turns integers with gaps into its plain floats.
    was_integer = column.dtype.kind != "f" or (
        isinstance(column.dtype, np.dtype) and column.hasnans
    )
    if was_integer and looks_like_codes(numbers):
        return "categorical"
    if len(numbers) >= _FEWEST_IDENTIFIERS and are_whole(numbers):
        counts_rows = was_integer and numbers[0] in (0, 1) and np.all(np.diff(numbers) == 1)
        named_so = _IDENTIFIER_NAME.fullmatch(str(column.name))
        if counts_rows or (named_so and _rarely_repeats(column.nunique(), column.count())):
            return "identifier"
    return "numeric"


def _spells_numbers(column: pd.Series, labels: list[Label]) -> bool:
    """Measurements that are text only because of how they were loaded, as with ``?`` or ``$3``."""
    if len(labels) <= MOST_CODES:
        return False
    numbers, words = as_numbers(column)
    is_plain = are_whole(numbers) and not any(isinstance(meaning(label), str) for label in labels)
    return not len(words) and not is_plain


def _rarely_repeats(n_values: int, n_rows: int) -> bool:
    return n_values >= _FEWEST_IDENTIFIERS and n_values > n_rows / 2
