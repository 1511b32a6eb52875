"""A file's cells as typed DataFrame columns."""

import functools
import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from pymoo_bn.data import numerals
from pymoo_bn.data.columns import Column, columns_by_name, declared_kinds, find_columns
from pymoo_bn.data.dates import holds_dates
from pymoo_bn.data.kinds import are_whole, kind_of, looks_like_codes
from pymoo_bn.data.labels import (
    GAP_MARKS,
    LEAST_SHARE_OF_NUMBERS,
    NO_NUMBER,
    Label,
    as_label,
    holds_numbers,
    numbers_only,
)
from pymoo_bn.data.reading.grid import TextColumn, TextTable
from pymoo_bn.data.reading.options import ReadOptions
from pymoo_bn.errors import FormatError
from pymoo_bn.support.arrays import Bools, Floats
from pymoo_bn.support.checks import counted, listed
from pymoo_bn.support.warn import warn

_SAMPLED_TEXTS = 300
_PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}", re.ASCII)


def to_frame(table: TextTable, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    missing = [options.missing] if isinstance(options.missing, str) else options.missing
    marks = {*GAP_MARKS, *table.gap_marks, *map(str, missing)}
    asked = declared_kinds(table.names, options.categorical, options.numeric)
    verbatim = find_columns(table.names, options.verbatim, "kept")
    decimals = _decimal_marks(table, options)
    if "," in decimals:
        notes.append("decimal commas")

    columns = {}
    for index, name in enumerate(table.names):
        if table.types.get(name) == "ignored":
            continue
        column = table.grid.column(index, name)
        is_gap = np.array([text in marks for text in column.texts])
        declared, variable = table.types.get(name), options.expected.get(name)
        if variable is None:
            # Of new rows, a column that the network does not use cannot be wrong.
            is_text = name in verbatim or (name in options.expected and name not in asked)
        else:
            is_text = any(isinstance(label, str) for label in variable.labels)
        if is_text:
            columns[name] = _categories(column, column.texts, is_gap)
        elif isinstance(declared, list) and asked.get(name) != "numeric":
            columns[name] = _declared_categories(column, declared, is_gap)
        else:
            kind = asked.get(name) or declared
            columns[name] = _typed(column, kind, is_gap, decimals[index])
    return pd.DataFrame(columns, copy=False)


def with_categories(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """For a format that knows its columns' types."""
    columns = columns_by_name(frame.reset_index(drop=True))
    asked = declared_kinds(list(columns), options.categorical, options.numeric)
    for name, column in columns.items():
        if asked.get(name) == "numeric" and not holds_dates(column):
            columns[name] = _as_measurements(numbers_only(column))
        elif (asked.get(name) or kind_of(column)) == "categorical":
            columns[name] = column.astype("category")
    return pd.DataFrame(columns)


def drop_na_class(
    frame: pd.DataFrame, table: TextTable, options: ReadOptions, target: Column | None
) -> None:
    """R writes ``NA`` for every gap. In an attribute that does no harm, since a gap is a state."""
    column = frame.get(target)
    if column is None or "NA" not in getattr(column.dtype, "categories", ()):
        return
    if trained := options.expected.get(str(target)):
        is_gap = "NA" not in trained.labels
    else:
        asked = find_columns(table.names, options.categorical, "categorical")
        is_gap = target not in (*asked, *table.types) and any(
            "NA" in table.grid.column(index, name).texts
            for index, name in enumerate(table.names)
            if name in frame and holds_numbers(frame[name])
        )
    if is_gap:
        frame[target] = column.cat.remove_categories("NA")


def _as_measurements(values: Floats) -> pd.Series:
    """Floats that ``kind_of`` will not take for integer codes with gaps."""
    could_mislead = np.isnan(values).any() and looks_like_codes(values)
    return pd.Series(values, dtype="Float64" if could_mislead else float)


def _decimal_marks(table: TextTable, options: ReadOptions) -> list[str | None]:
    """For each column: what its own numbers show, else what the other columns agree on."""
    if options.decimal:
        return [options.decimal] * len(table.names)
    samples = [table.grid.marked_texts(index, _SAMPLED_TEXTS) for index in range(len(table.names))]
    evident = [numerals.evident_decimal(sample) for sample in samples]
    found = set(evident) - {None}
    usual = table.decimal or (found.pop() if len(found) == 1 else None)

    def assumed(sample: list[str]) -> str | None:
        has_comma = any("," in text and numerals.is_number(text) for text in sample)
        return "," if table.comma_is_decimal and has_comma else None

    return [mark or usual or assumed(sample) for mark, sample in zip(evident, samples, strict=True)]


def _typed(column: TextColumn, kind: object, is_gap: Bools, decimal: str | None) -> pd.Series:
    texts = column.texts
    no_number = is_gap | np.array([text.lower() in NO_NUMBER for text in texts])
    candidates = [text for text, skip in zip(texts, no_number, strict=True) if not skip]
    values = np.full(len(texts), np.nan)
    if kind == "numeric" or any(map(numerals.is_number, candidates[:_SAMPLED_TEXTS])):
        values[~no_number] = numerals.parse_numbers(candidates, decimal or ".")
    is_word = np.isnan(values) & ~no_number
    words = [texts[index] for index in np.flatnonzero(is_word)]
    as_text = functools.cache(lambda: _categories(column, texts, is_gap))
    if kind != "categorical" and words and holds_dates(as_text()):
        return as_text().astype(
            object
        )  # as text, so that a model learns the order of day and month
    if kind == "numeric" and words:
        raise FormatError(
            f"{column.where(words[0])} is not a number. If it stands for a gap, list it as missing."
        )
    if kind == "categorical":
        are_labels = bool(words) or not candidates or not _are_integers(values, candidates)
        labels = texts if are_labels else list(map(as_label, values))
        return _categories(column, labels, is_gap if words or not candidates else no_number)
    if kind != "numeric" and not _holds_numbers(column, values, is_word, candidates):
        return _text(as_text())

    if decimal is None:
        _refuse_ambiguous_commas(column, values)
    if words:
        n_cells = int(np.count_nonzero(is_word[column.positions]))
        warn(
            f"Read {counted(n_cells, 'cell')} of text among numbers as gaps, first "
            f"{column.where(words[0])}. Declare the column categorical to keep them."
        )
    if kind != "numeric" and looks_like_codes(values):
        return _categories(column, list(map(as_label, values)), np.isnan(values))
    by_row = values[column.positions]
    if kind != "numeric" and are_whole(values) and not np.isnan(values).any():
        return pd.Series(by_row.astype(np.int64))
    return _as_measurements(by_row)


def _are_integers(values: Floats, texts: list[str]) -> bool:
    return are_whole(values) and not any(map(numerals.is_code, texts))


def _holds_numbers(column: TextColumn, values: Floats, is_word: Bools, texts: list[str]) -> bool:
    n_numbers = np.count_nonzero(~np.isnan(values)[column.positions])
    n_words = np.count_nonzero(is_word[column.positions])
    if not n_numbers or any(map(numerals.is_code, texts)):
        return False
    is_mostly = n_numbers >= LEAST_SHARE_OF_NUMBERS * (n_numbers + n_words)
    return not n_words or (bool(is_mostly) and not looks_like_codes(values))


def _refuse_ambiguous_commas(column: TextColumn, values: Floats) -> None:
    for text, value in zip(column.texts, values, strict=True):
        if "," in text and not np.isnan(value + numerals.parse_number(text, ",")):
            raise FormatError(
                f"{column.where(text)} may have a decimal comma or a thousands comma. Set the "
                "decimal mark to ',' or '.'."
            )


def _text(categories: pd.Series) -> pd.Series:
    if kind_of(categories) == "identifier":
        return categories.astype(object)
    spellings: dict[str, list[str]] = {}
    for text in categories.cat.categories:
        folded = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        spellings.setdefault(folded, []).append(text)
    # Single letters in both cases are usually codes of their own.
    if alike := [texts for folded, texts in spellings.items() if len(texts) > 1 < len(folded)]:
        warn(
            f"Column {categories.name!r} holds {listed(alike[0])}, which count as different "
            "values. If they are one, spell them alike."
        )
    return categories


def _declared_categories(column: TextColumn, declared: list[str], is_gap: Bools) -> pd.Series:
    known = set(declared)
    for text, gap in zip(column.texts, is_gap, strict=True):
        if not gap and text not in known:
            raise FormatError(
                f"{column.where(text)} is not among the declared values, {listed(declared)}."
            )
    if all(map(_PLAIN_INTEGER.fullmatch, declared)):
        labels = [0 if gap else int(text) for text, gap in zip(column.texts, is_gap, strict=True)]
        return _categories(column, labels, is_gap, list(map(int, declared)))
    return _categories(column, column.texts, is_gap, declared)


def _categories(
    column: TextColumn, labels: Collection[Label], is_gap: Bools, order: Collection[Label] = ()
) -> pd.Series:
    """The column with ``labels`` in place of its texts."""
    used = {label for label, gap in zip(labels, is_gap, strict=True) if not gap}
    ordered = [label for label in dict.fromkeys(order) if label in used] or sorted(used)
    place = {label: code for code, label in enumerate(ordered)}
    codes = np.array([-1 if gap else place[key] for key, gap in zip(labels, is_gap, strict=True)])
    return pd.Series(pd.Categorical.from_codes(codes[column.positions], ordered), name=column.name)
