"""The network formats, by name."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pymoo_bn.errors import FormatError
from pymoo_bn.network.formats import bif, dot, native, xmlbif
from pymoo_bn.network.formats.parts import Parts
from pymoo_bn.support.checks import one_of
from pymoo_bn.support.files import FilePath, as_path, naming, read_bytes, write_text


class Format(NamedTuple):
    extensions: tuple[str, ...]
    write: Callable[[Parts], str]
    read: Callable[[bytes, str | None], Parts] | None = None
    opening: bytes = b""
    """A pattern for how such a file starts. The content decides how to read, not the name."""


FORMATS = {
    "json": Format((".json",), native.write, native.read, rb"\{"),
    "xmlbif": Format((".xmlbif", ".xml", ".bifxml", ".xbif"), xmlbif.write, xmlbif.read, rb"<"),
    "bif": Format((".bif",), bif.write, bif.read, rb"/[/*]|(network|variable|probability)[\s{(]"),
    "dot": Format((".dot", ".gv"), dot.write),
}
# Extensions of other things, under which JSON would mislead.
_MISLEADING = {".png", ".svg", ".pdf", ".csv", ".tsv", ".net", ".xdsl", ".gz", ".pkl", ".pickle"}


def format_for(path: FilePath, name: str | None, must_be_known: bool = False) -> Format:
    """The format of this name, else of the path's extension, else JSON."""
    if name is not None:
        return FORMATS[one_of("format", name, FORMATS)]
    extension = as_path(path).suffix.lower()
    for format in FORMATS.values():
        if extension in format.extensions:
            return format
    if must_be_known or extension in _MISLEADING:
        usual = ", ".join(format.extensions[0] for format in FORMATS.values())
        raise FormatError(f"{path}: a network's file name must end in one of {usual}.")
    return FORMATS["json"]


def write_network(parts: Parts, path: FilePath, name: str | None) -> None:
    write_text(path, format_for(path, name).write(parts))


def read_network(path: FilePath, target: str | None) -> Parts:
    with naming(path):
        content = read_bytes(path)
        start = content[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").lstrip()
        for format in FORMATS.values():
            if format.read and re.match(format.opening, start, re.I):
                return format.read(content, target)
        if not start:
            raise FormatError("The file is empty.")
        readable = ", ".join(name.upper() for name, format in FORMATS.items() if format.read)
        raise FormatError(f"The file is not a network in one of the formats {readable}.")
