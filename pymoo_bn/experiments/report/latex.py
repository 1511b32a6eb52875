"""Tables for pdfLaTeX that need no package."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

# pylatexenc knows many more characters, but its commands for them need packages. So do the ones
# after the bar, which LaTeX's default font encoding lacks.
_NEEDS_PACKAGE = re.compile("[^ -~\xa0-žΑ-ΡΣ-Ωα-ω–—‘’“”†…€−∞≈≤≥]|[«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")
_OWN_RULES = [
    # LaTeX reads accented letters itself, and pylatexenc gives some of them a wrong accent.
    (re.compile("[À-ÖØ-öø-ž]"), r"\g<0>"),
    # At the start of a row, these would be arguments of the \\ before them.
    (re.compile(r"[\[*]"), r"{\g<0>}"),
    # The default font would show these as a dash or a quotation mark.
    (re.compile("-(?=-)"), "-{}"),
    (re.compile(r"\|"), r"\\textbar"),
    (re.compile("`"), r"\\textasciigrave"),
]
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_REGEX, _OWN_RULES), "defaults"]
)
_COLUMNS_A_BLOCK, _ROWS_A_BLOCK, _LONGEST_LINE = 3, 50, 18

Cell = tuple[int, int]


def escaped(text: str) -> str:
    """Escape text. A character that pdfLaTeX cannot set becomes its code point."""
    composed = unicodedata.normalize("NFC", text)
    settable = _NEEDS_PACKAGE.sub(lambda found: f"(U+{ord(found[0]):04X})", composed)
    return _ENCODER.unicode_to_latex(settable)


def tabular(rows: Sequence[Sequence[str]], sides: Sequence[str], n_footers: int = 0) -> str:
    """Lay out escaped cells, the first row being the header."""
    lines = [" & ".join(row) + r" \\" for row in rows]
    if n_footers:
        lines.insert(-n_footers, r"\hline")
    frame = [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\hline", lines[0], r"\hline"]
    return "\n".join([*frame, *lines[1:], r"\hline", "\\end{tabular}\n"])


def paper_tables(
    rows: Sequence[Sequence[str]], bold: Collection[Cell], caption: str, n_footers: int
) -> str:
    """Write a table as floats that each fit a page of the standard article.

    The first column is repeated in each. ``bold`` holds (row, column), counting the header.
    """
    cells = [
        [
            rf"\textbf{{\boldmath {escaped(text)}}}"
            if (row, column) in bold
            else escaped(text)
            if row and column
            else _stacked(text, "r" if column else "l")
            for column, text in enumerate(texts)
        ]
        for row, texts in enumerate(rows)
    ]
    floats: list[str] = []
    n_body = len(cells) - n_footers
    for left in range(1, len(cells[0]), _COLUMNS_A_BLOCK):
        for top in range(1, n_body, _ROWS_A_BLOCK):
            is_last = top + _ROWS_A_BLOCK >= n_body
            chosen = [cells[0], *cells[top : len(cells) if is_last else top + _ROWS_A_BLOCK]]
            block = [[row[0], *row[left : left + _COLUMNS_A_BLOCK]] for row in chosen]
            floats.append(
                "\\begin{table}[htbp]\n\\centering\n"
                f"\\caption{{{'Continued.' if floats else escaped(caption)}}}\n"
                "\\scriptsize\\setlength{\\tabcolsep}{2pt}\n"
                + tabular(block, "l" + "r" * (len(block[0]) - 1), n_footers if is_last else 0)
                + "\\end{table}\n"
            )
    return "\n".join(floats)


def _stacked(text: str, side: str) -> str:
    lines = list(map(escaped, textwrap.wrap(text, _LONGEST_LINE))) or [""]
    return lines[0] if len(lines) == 1 else rf"\shortstack[{side}]{{" + r"\\ ".join(lines) + "}"
