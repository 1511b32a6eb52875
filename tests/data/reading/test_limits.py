"""A table past a limit is refused before it is loaded."""

import gzip
import lzma
import tracemalloc

import pytest

from pymoo_bn import BNError, read_table
from pymoo_bn.data.reading import grid
from pymoo_bn.support import files

WIDE = b",".join(b"c%d" % place for place in range(20_001)) + b"\n"
ARFF = b"@relation r\n" + b"".join(b"@attribute a%d numeric\n" % place for place in range(10))


@pytest.mark.parametrize(
    "pack", [bytes, lambda c: gzip.compress(c, 1), lambda c: lzma.compress(c, preset=0)]
)
@pytest.mark.parametrize(
    ("head", "row", "message"),
    [
        (WIDE, b"1," * 20_000 + b"1\n", "20,000 columns"),
        (b"a,b\n", b"1,x\n", "900,000 rows"),
        (ARFF + b"@data\n", b"{1 1}\n", "cells|rows"),
        (b"a\tb\tc\tk\nc\tc\tc\td\n\t\t\tclass\n", b"1.25\t2.25\t3.25\tyes\n", "2,000,000 cells"),
    ],
    ids=["wide", "long", "sparse ARFF", "Orange"],
)
def test_a_large_file_is_refused_without_being_held(
    tmp_path, monkeypatch, pack, head, row, message
):
    monkeypatch.setattr(grid, "MAX_ROWS", 900_000)
    monkeypatch.setattr(grid, "MAX_VALUES", 2_000_000)
    (tmp_path / "t").write_bytes(pack(head + row * (2**25 // len(row))))
    assert peak_while_refused(tmp_path / "t", message) < 2**25


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_columns_are_counted_from_a_start_that_ends_within_a_character(
    tmp_path, monkeypatch, encoding
):
    monkeypatch.setattr(grid, "MAX_VALUES", 2_000_000)
    rows = "x,😀😀😀,y\n" * 2**21
    (tmp_path / "t").write_bytes(f"a,bc,d\n{rows}".encode(encoding))
    with pytest.raises(UnicodeDecodeError):
        (tmp_path / "t").read_bytes()[: 2**21].decode(encoding)
    assert peak_while_refused(tmp_path / "t", "2,000,000 cells") < 2**25


def test_a_file_that_unpacks_past_the_limit_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**25)
    for pack in (gzip.compress, lambda content: lzma.compress(content, preset=0)):
        (tmp_path / "t").write_bytes(pack(b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 40_000))
        assert peak_while_refused(tmp_path / "t", "unpacked") < 2**25


def test_a_small_sparse_file_is_refused_before_its_first_row(read):
    header = "".join(f"@attribute a{place} numeric\n" for place in range(15_000))
    with pytest.raises(BNError, match="500,000,000 cells"):
        read(f"@relation r\n{header}@data\n{{broken\n" + "{2 1}\n" * 40_000)


def peak_while_refused(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(BNError, match=message):
            read_table(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
