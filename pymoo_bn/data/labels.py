"""Cell values as labels and as numbers."""

import math
import re
import unicodedata
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from pymoo_bn.data.numerals import NUMBER, is_number, parse_with_point
from pymoo_bn.errors import DataError
from pymoo_bn.support.arrays import Floats, Ints

Label = str | int | float | bool

GAP_MARKS = frozenset({"", "?"})
"""Text that means "no value" in any column of a file."""

GAP_WORDS = GAP_MARKS | {"na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-", "--", "."}
"""Text, in lower case, that means "no value" among numbers."""

LEAST_SHARE_OF_NUMBERS = 0.75
"""With this share of numbers or dates in a column, its words are gaps."""
_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
NO_NUMBER = frozenset(GAP_WORDS | _SPREADSHEET_ERRORS)
"""Text, in lower case, that is a gap among numbers."""

WHOLE_NUMBER = re.compile(r"[+-]?\d{1,300}", re.ASCII)
_SAMPLED_WORDS = 50
_TRUTH = {"true": True, "false": False}


def as_label(value: Any) -> Label:
    """A plain Python value that JSON can hold. ``1.0`` becomes ``1``."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        number = float(value)
        return int(number) if number.is_integer() else number
    return str(value)


def normalized(text: str) -> str:
    """Without the differences that nobody can see: how accents are coded, and no-break spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def meaning(label: Label) -> Label:
    """What a label spells, so that ``1``, ``"1"`` and ``" 1.0"`` can find each other."""
    if not isinstance(label, str):
        return label
    text = normalized(label).strip()
    if WHOLE_NUMBER.fullmatch(text):
        return int(text)
    if NUMBER.fullmatch(text):
        return float(text)
    return _TRUTH.get(text.lower(), text)


def factorize(column: pd.Series) -> tuple[Ints, list[Label]]:
    """Each row's position in a list of labels, or -1 for a gap. Some labels may be unused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        positions, values = column.array.codes, column.array.categories
    else:
        try:
            positions, values = pd.factorize(column)
        except TypeError:  # lists and the like count as their text
            positions, values = pd.factorize(column.map(str, na_action="ignore"))
    return positions, [as_label(value) for value in values.tolist()]


def used_labels(column: pd.Series) -> list[Label]:
    """The labels that occur: in the column's own order for categories, else sorted."""
    positions, labels = factorize(column)
    counts = np.bincount(positions.astype(np.intp) + 1, minlength=len(labels) + 1)[1:]
    used = [label for label, count in zip(labels, counts, strict=True) if count and label != ""]
    if any(isinstance(label, str) for label in used):
        # 1 and "1" in one column are one label: no file format could tell them apart.
        used = list(dict.fromkeys(str(label) for label in used))
    return used if isinstance(column.dtype, pd.CategoricalDtype) else sorted(used)


def is_gap_word(label: Label) -> bool:
    return isinstance(label, str) and label.strip().lower() in GAP_WORDS


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's own type is an integer or a float."""
    return column.dtype.kind in "iuf"


def as_numbers(column: pd.Series) -> tuple[Floats, Ints]:
    """The column as floats, and the rows whose text is no number. Those and gaps are NaN."""
    if holds_numbers(column):
        return column.to_numpy(dtype=float, na_value=np.nan), np.empty(0, dtype=np.intp)
    positions, labels = factorize(column)
    meanings = [meaning(label) for label in labels]
    numbers = np.array(
        [*(math.nan if isinstance(m, str) else float(m) for m in meanings), math.nan]
    )
    is_word = np.array([*(isinstance(m, str) and not is_gap_word(m) for m in meanings), False])
    words = np.flatnonzero(is_word)
    if any(is_number(str(meanings[at])) for at in words[:_SAMPLED_WORDS]):
        numbers[words] = parse_with_point([str(meanings[at]) for at in words])
        is_word[words] = np.isnan(numbers[words])
    return numbers[positions], np.flatnonzero(is_word[positions])


def numbers_only(column: pd.Series) -> Floats:
    numbers, words = as_numbers(column)
    if len(words):
        raise DataError(f"Column {column.name!r} is numeric, but holds {column.iloc[words[0]]!r}.")
    return numbers
