"""Making a user's text safe to show, and laying it out in plain tables."""

import re
import unicodedata
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(value: object) -> str:
    """Escape control characters, so that a label cannot steer a terminal or break XML."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


def probability(p: float) -> str:
    """Write a probability with four decimals, and never a small one as 0."""
    return f"{p:.0e}" if 0 < p < 1e-4 else f"{p:.4f}"


def text_table(rows: Sequence[Sequence[object]], n_left: int = 1) -> str:
    """Lay rows out in columns. The first ``n_left`` are aligned left, and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (c + pads[i] if i < n_left else pads[i] + c for i, c in enumerate(row))
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    """Count the terminal columns that a text fills. Wide East Asian characters take two."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
