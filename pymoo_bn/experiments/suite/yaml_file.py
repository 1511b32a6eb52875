"""YAML without its surprises, and with the line of every value.

Scalars follow YAML 1.2: ``1e-3`` is a number, and ``no``, ``007`` and ``1:30`` are text.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pymoo_bn.errors import BNError, SuiteError
from pymoo_bn.support.files import naming, read_bytes
from pymoo_bn.support.text import decode

MAX_BYTES = 2**20
MAX_VALUES = 100_000
MAX_DEPTH = 20

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Located:
    """A value with its file and line. The values inside a mapping or a list are located too."""

    content: Any
    file: Path
    line: int

    def error(self, message: str) -> SuiteError:
        """Make an error whose message starts with this value's file and line."""
        return SuiteError(f"{self.file}, line {self.line}: {message}")

    def plain(self) -> Any:
        """Return the value as plain dicts, lists and scalars, without the locations."""
        if isinstance(self.content, dict):
            return {key: value.plain() for key, value in self.content.items()}
        if isinstance(self.content, list):
            return [value.plain() for value in self.content]
        return self.content

    def as_path(self) -> Path:
        """Return the value as a path, relative to the file that holds it."""
        return self.file.parent / Path(str(self.content).replace("\\", "/")).expanduser()

    def items(self) -> list["Located"]:
        """Return a list's values. A single value counts as a list of one."""
        return self.content if isinstance(self.content, list) else [self]

    def at(self, *path: Any) -> "Located":
        """Follow a path of keys and indices, and return the last value on it that exists."""
        here = self
        for step in path:
            values = (
                dict(enumerate(here.content)) if isinstance(here.content, list) else here.content
            )
            here = values.get(step, here) if isinstance(values, dict) else here
        return here


@contextlib.contextmanager
def blaming(place: Located) -> Iterator[None]:
    """Put the file and line before the message of any mistake."""
    try:
        yield
    except SuiteError:
        raise
    except BNError as error:
        raise place.error(str(error)) from None


def read_yaml(path: Path) -> Located:
    """Read a YAML file into located values."""
    with naming(path):
        content = read_bytes(path)
        if len(content) > MAX_BYTES:
            raise SuiteError(f"A suite's file may hold up to {MAX_BYTES // 2**20} MiB.")
        # Text copied from a web page has no-break spaces.
        text = decode(content, flag=None)[0].replace("\xa0", " ")
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = " ".join(filter(None, [error.context, error.problem]))
        problem = "use spaces, not tabs" if "'\\t'" in problem else problem
        raise Located(None, path, line).error(f"This is not valid YAML: {problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise SuiteError(
            f"{path}: The file has control characters, or is nested too deeply."
        ) from None
    if root is None:
        raise SuiteError(f"{path}: The file is empty. 'pymoo-bn bench --example' prints a suite.")
    return _Reader(path).located(root, root.start_mark.line + 1, 0)


class _Reader:
    """A converter from YAML's nodes to located values, which enforces the limits on their size."""

    def __init__(self, path: Path) -> None:
        self._path, self._n_values = path, 0

    def located(self, node: yaml.Node, line: int, depth: int) -> Located:
        self._n_values += 1
        place = Located(None, self._path, line)
        if depth > MAX_DEPTH or self._n_values > MAX_VALUES:
            raise place.error(f"The limits are {MAX_DEPTH} levels and {MAX_VALUES:,} values.")
        if node.tag.rpartition(":")[2] not in ("str", "seq", "map"):
            raise place.error(f"The tag {node.tag!r} has no meaning in a suite. Remove it.")
        content: Any
        if isinstance(node, yaml.MappingNode):
            content = self._mapping(node, depth)
        elif isinstance(node, yaml.SequenceNode):
            content = [self.located(v, v.start_mark.line + 1, depth + 1) for v in node.value]
        else:
            content = node.value if getattr(node, "style", None) else _scalar(node.value)
        return Located(content, self._path, line)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Located]:
        own: dict[str, Located] = {}
        for key, value in node.value:
            found = self.located(value, key.start_mark.line + 1, depth + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise found.error("A key must be a plain word.")
            if key.value in own:
                raise found.error(f"The key {key.value!r} is also in line {own[key.value].line}.")
            own[key.value] = found
        for merged in own.pop("<<").items() if "<<" in own else ():
            if not isinstance(merged.content, dict):
                raise merged.error("Only mappings can be merged with <<.")
            own = merged.content | own
        return own


def _scalar(text: str) -> Any:
    """Read an unquoted scalar as a truth value, None, a number or text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
