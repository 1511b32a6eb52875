"""``read_table``: any table file as a DataFrame with the class last."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from pymoo_bn.data.columns import NAME_BY_POSITION, Column, Columns, find_column, require_distinct
from pymoo_bn.data.reading import arff, binary, orange
from pymoo_bn.data.reading.convert import to_frame
from pymoo_bn.data.reading.delimited import read_delimited
from pymoo_bn.data.reading.grid import TextTable, require_shape
from pymoo_bn.data.reading.options import ReadOptions
from pymoo_bn.errors import FormatError
from pymoo_bn.support.files import FilePath, naming, read_bytes
from pymoo_bn.support.text import decode

CLASS_NAMES = ("class", "target", "label")

TEXT_FORMATS = [(arff.is_arff, arff.read_arff), (orange.is_orange, orange.read_orange)]
"""How to recognise and read each format. Any other text is delimited."""


@dataclass(frozen=True)
class TableFile:
    """A table in its file's column order, and the guesses that went into it."""

    frame: pd.DataFrame
    target: str
    why_target: str
    notes: list[str]
    has_header: bool = True

    def with_class_last(self) -> pd.DataFrame:
        return self.frame[[*self.frame.columns.drop(self.target), self.target]]


def read_table(
    path: FilePath,
    target: Column | None = None,
    *,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Collection[str] = (),
    categorical: Columns | None = None,
    numeric: Columns | None = None,
    sheet: Column | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, ARFF, KEEL, Orange, Excel or Parquet, compressed or not.

    The content decides the format, not the name. Categorical columns get the type ``category``,
    and the class column is moved last, where the learners look for it. Whatever is ``None`` is
    guessed by the rules in docs/data.md. Columns go by name, or by position from 0.

    ``skip_rows`` is the number of lines above the table, and ``missing`` lists further texts that
    stand for a gap.
    """
    options = ReadOptions(
        target,
        header,
        skip_rows,
        separator,
        decimal,
        encoding,
        missing,
        categorical,
        numeric,
        sheet,
    )
    return open_table(path, options).with_class_last()


def open_table(path: FilePath, options: ReadOptions) -> TableFile:
    notes: list[str] = []
    declared, has_header = None, True
    with naming(path):
        content = read_bytes(path)
        if binary.is_parquet(content):
            frame = binary.read_parquet(content, options, notes)
        else:
            table = _text_table(content, options, notes)
            del content
            if not table.has_header and options.expected:
                table.names = _names_for_new_rows(len(table.names), options)
            require_distinct(table.names)
            frame = to_frame(table, options, notes)
            declared, has_header = table.target, table.has_header
        if frame.columns.empty:
            raise FormatError("The table is empty: it has no columns.")
        wanted = None if options.expected else options.target
        return TableFile(frame, *choose_class(list(frame), wanted, declared), notes, has_header)


def choose_class(names: list[str], wanted: Column | None, declared: str | None) -> tuple[str, str]:
    """The class column, and why."""
    if wanted is not None:
        return find_column(names, wanted, "the class"), "as asked"
    if declared is not None and declared in names:
        return declared, "as the file says"
    named = [name for name in names if name.lower() in CLASS_NAMES]
    if len(named) == 1 and named[0] != names[-1]:
        return named[0], "by its name"
    return names[-1], "the last column"


def _text_table(content: bytes, options: ReadOptions, notes: list[str]) -> TextTable:
    if binary.is_workbook(content):
        return binary.read_workbook(content, options, notes)
    text, encoding = decode(content, options.encoding)
    require_shape(max(text.count("\n"), text.count("\r")) - 1, 0)
    if not text or text.isspace():
        raise FormatError("The file is empty.")
    read = next((read for matches, read in TEXT_FORMATS if matches(text)), read_delimited)
    table = read(text, options, notes)
    notes.insert(1, encoding)
    return table


def _names_for_new_rows(width: int, options: ReadOptions) -> list[str]:
    """Rows without a header match a network only by position, with or without its class."""
    names = [NAME_BY_POSITION.format(index) for index in range(len(options.expected))]
    if set(names) != set(options.expected):
        raise FormatError(
            "The first row does not name the network's columns. Add a header, with names such as "
            f"{next(iter(options.expected))!r}."
        )
    if width == len(names) - 1:
        return [name for name in names if name != options.target]
    if width != len(names):
        raise FormatError(
            f"The table has no header and {width} columns. The network was trained on "
            f"{len(names)}, the class included, so they cannot be matched."
        )
    return names
