"""Excel and Parquet, through pandas."""

import contextlib
import io
import zipfile
from collections.abc import Iterator

import pandas as pd

from pymoo_bn.data.columns import columns_by_name, declared_kinds, find_column
from pymoo_bn.data.encoding import numbers_only
from pymoo_bn.data.kinds import kind_of
from pymoo_bn.data.labels import as_label
from pymoo_bn.data.reading.convert import as_measurements
from pymoo_bn.data.reading.grid import Record, TextTable, require_shape
from pymoo_bn.data.reading.header import tabulate
from pymoo_bn.data.reading.options import ReadOptions
from pymoo_bn.errors import BNError, FormatError
from pymoo_bn.support.checks import listed, suggest
from pymoo_bn.support.files import require_size

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def is_parquet(content: bytes) -> bool:
    return content.startswith(_PARQUET)


def read_workbook(content: bytes, options: ReadOptions, notes: list[str]) -> TextTable:
    with _library_errors("Excel", "excel"):
        if content.startswith(_ZIP):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            require_size(sum(member.file_size for member in members))
            if not any(member.filename.startswith("xl/") for member in members):
                raise FormatError("The file is a zip archive, not an Excel workbook. Unpack it.")
        with pd.ExcelFile(io.BytesIO(content)) as book:
            sheets = list(map(str, book.sheet_names))
            sheet = _chosen_sheet(sheets, options)
            cells = pd.read_excel(book, sheet, header=None, dtype=object, keep_default_na=False)
    others = [name for name in sheets if name != sheet]
    notes.append(f"Excel sheet {sheet!r}" + (f" (not {listed(others)})" if others else ""))
    records = (
        Record(
            line, ["" if pd.isna(cell) else str(as_label(cell)).replace("\0", "") for cell in row]
        )
        for line, row in enumerate(cells.itertuples(index=False, name=None), 1)
    )
    table = tabulate(records, options, notes)
    table.decimal = "."
    return table


def read_parquet(content: bytes, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    with _library_errors("Parquet", "parquet"):
        from pyarrow.parquet import read_metadata

        metadata = read_metadata(io.BytesIO(content))
        require_shape(metadata.num_rows, metadata.num_columns)
        columns = columns_by_name(pd.read_parquet(io.BytesIO(content)).reset_index(drop=True))
    notes.append("Parquet")
    asked = declared_kinds(list(columns), options.categorical, options.numeric)
    for name, column in columns.items():
        if asked.get(name) == "numeric":
            columns[name] = as_measurements(numbers_only(column))
        elif (asked.get(name) or kind_of(column)) == "categorical":
            columns[name] = column.astype("category")
    if not columns or not metadata.num_rows:
        raise FormatError("The table is empty.")
    return pd.DataFrame(columns)


def _chosen_sheet(sheets: list[str], options: ReadOptions) -> str:
    try:
        return find_column(sheets, options.sheet or 0, "")
    except BNError:
        raise FormatError(
            f"There is no sheet {options.sheet!r}. {suggest(options.sheet, sheets)}"
        ) from None


@contextlib.contextmanager
def _library_errors(kind: str, extra: str) -> Iterator[None]:
    try:
        yield
    except BNError:
        raise
    except ImportError:
        raise FormatError(
            f"Reading {kind} needs an optional part: install pymoo-bn with the extra [{extra}]."
        ) from None
    except Exception as error:  # these libraries have no common base for "damaged"
        raise FormatError(f"The {kind} file is damaged or protected: {error}") from None
