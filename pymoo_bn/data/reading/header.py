"""Finding where a table starts among rows of text, and whether its first row is a header."""

import itertools
import re
import statistics
from collections.abc import Iterator

from pymoo_bn.data.columns import NAME_BY_POSITION
from pymoo_bn.data.labels import NO_NUMBER
from pymoo_bn.data.numerals import is_number
from pymoo_bn.data.reading.grid import Grid, Record, TextTable, ragged, require_shape, tidy
from pymoo_bn.data.reading.options import ReadOptions
from pymoo_bn.errors import FormatError
from pymoo_bn.support.checks import counted
from pymoo_bn.support.warn import warn

_SAMPLED_CELLS = 20_000
_MOST_TITLE_ROWS = 50
_MOST_SUBHEADINGS = 3
_LEAST_REPEATS = 4
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)
_RAGGED_ADVICE = " Quote values that hold the separator, or remove the line."


def tabulate(records: Iterator[Record], options: ReadOptions, notes: list[str]) -> TextTable:
    """Turn rows of text into a table, without its title, blank rows and unnamed empty columns.

    Each guess is described in ``notes``.
    """
    records = itertools.dropwhile(lambda record: record.line <= (options.skip_rows or 0), records)
    sample = _sample(records)
    head = [record for record in sample if any(record.cells)]
    if not head:
        raise FormatError("The table is empty: it has no rows.")
    start = _first_table_row(head) if options.skip_rows is None else 0
    has_header = options.header
    if has_header is None:
        has_header = _starts_with_header(head[start:], options)
    if start and options.header is not False and _is_short_header(head[start - 1 :], options):
        start, has_header = start - 1, True
    while not has_header and start and _could_be_data(head[start - 1], head[start]):
        start -= 1
    if has_header and options.skip_rows is None and _is_group_row(head[start:]):
        start += 1
    if start:
        notes.append(f"{counted(start, 'title line')} skipped")
    first = head[start]
    body = head[start + 1 :] if has_header else head[start:]

    names = first.cells if has_header else [""] * len(first.cells)
    if has_header and (_has_row_names(first, body) or _is_short_header(head[start:], options)):
        names = ["", *names]
    notes.append(f"header in line {first.line}" if has_header else "no header")
    data_line = first.line + 1 if has_header else first.line
    for place, row in enumerate(body[:_MOST_SUBHEADINGS] if has_header else ()):
        if "".join(row.cells).strip("-–—") and not _is_second_heading(body[place:]):
            break
        notes.append(f"line {row.line} skipped as units or a further header")
        data_line = row.line + 1
    # Among rows to predict, a line of bare separators is a row of gaps and gets a prediction too.
    blank_width = len(names) if options.expected else None
    rest: Iterator[Record] = (
        record
        for record in itertools.chain(sample, records)
        if record.line >= data_line
        and (len(record.cells) == blank_width or "".join(record.cells).strip())
    )
    if has_header:
        rest = _without_repeated_header(rest, first, notes)
    rest = _without_totals(rest)
    least = min(len(names), max(map(_extent, [Record(first.line, names), *head[start:]])))
    grid = Grid(_of_width(rest, len(names), least), len(names), options.most_rows)
    # Without a header, an empty column inside the table keeps the others in their places.
    kept = [
        index
        for index, name in enumerate(names)
        if name or (not has_header and index < least) or not grid.is_blank(index)
    ]
    grid.keep(kept)
    unnamed = "Unnamed: {}" if has_header else NAME_BY_POSITION
    return TextTable([names[index] or unnamed.format(index) for index in kept], grid, has_header)


def _sample(records: Iterator[Record]) -> list[Record]:
    """Take the first records, tidied, for the guesses to look at."""
    head, n_cells = [], 0
    for line, cells in records:
        require_shape(0, len(cells))
        if not cells:
            continue
        head.append(Record(line, [tidy(cell) for cell in cells]))
        if any(cells):
            n_cells += len(cells)
        if n_cells > _SAMPLED_CELLS and len(head) > 20:
            break
    return head


def _filled(record: Record) -> int:
    """Count the cells that are not empty."""
    return sum(map(bool, record.cells))


def _extent(record: Record) -> int:
    """Count the cells up to and including the last filled one."""
    return max(index for index, cell in enumerate(record.cells, 1) if cell or index == 1)


def _first_table_row(head: list[Record]) -> int:
    """Return the position of the first row after any title.

    A title fills at most half a row, or is a narrower block set off by a blank line or ``#``.
    """
    usual = statistics.median_high(map(_filled, head[len(head) // 3 :]))
    start = 0
    for index, record in enumerate(head[:-1][:_MOST_TITLE_ROWS]):
        if _filled(record) >= usual:
            break
        is_set_off = head[index + 1].line > record.line + 1 or record.cells[0].startswith("#")
        is_sparse = _filled(record) <= usual / 2 and index == start
        if is_sparse or (is_set_off and _filled(record) < _filled(head[index + 1])):
            start = index + 1
    return start


def _could_be_data(record: Record, following: Record) -> bool:
    """Say whether a row that was taken for a title could be a row of data with many gaps."""
    return len(record.cells) == len(following.cells) and (
        _extent(record) > 1 or is_number(record.cells[0])
    )


def _columns(top: Record, body: list[Record]) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each column's top cell, the values below it, and whether those are mostly numbers."""
    rows = [
        row.cells for row in body if len(row.cells) >= len(top.cells) and row.cells != top.cells
    ]
    for cell, column in zip(top.cells, zip(*rows, strict=False), strict=False):
        values = [value for value in column if value.lower() not in NO_NUMBER]
        tried = values[:50]
        yield cell, values, bool(tried) and sum(map(is_number, tried)) >= 0.75 * len(tried)


def _is_word(cell: str) -> bool:
    """Say whether a cell is neither a number nor a gap."""
    return cell.lower() not in NO_NUMBER and not is_number(cell)


def _starts_with_header(head: list[Record], options: ReadOptions) -> bool:
    """Guess whether the first row names the columns, by comparing it with the rows below."""
    top, *body = head
    named = {name.casefold() for name in options.expected}
    n_named = sum(cell.casefold() in named for cell in top.cells)
    if 2 * n_named >= min(len(named), len(top.cells)) > 0:
        return True
    columns = list(_columns(top, body))
    if any(numeric and _is_word(cell) and cell not in values for cell, values, numeric in columns):
        return True
    filled = [cell for cell in top.cells if cell]
    if len(filled) > 2 and filled in ([str(i + k) for i in range(len(filled))] for k in (0, 1)):
        return True
    numbers = [cell for cell in filled if is_number(cell)]
    has_repeats = len(set(filled)) < len(filled)
    recurs = [
        cell in values
        for cell, values, numeric in columns
        if not numeric and _is_word(cell) and len(set(values)) <= len(values) * 0.75
    ]
    if recurs and (all(recurs) or (has_repeats and 2 * sum(recurs) > len(recurs))):
        return False
    if not numbers:
        return not options.expected
    # Years can head columns; fractions, repeats and numbers that recur below do not.
    could_be_names = not has_repeats and all(cell.isdigit() for cell in numbers)
    is_new = not any(cell in values for cell, values, _ in columns)
    return could_be_names and is_new and bool(recurs)


def _is_second_heading(rows: list[Record]) -> bool:
    """Say whether the first row holds units or questions, and nothing that occurs in the data.

    It must also have a word above numbers. Or, as a survey's does, it must have words above two
    columns of categories, and repeat a word or leave a column blank that the data always fills.
    """
    columns = list(_columns(rows[0], rows[1:])) if len(rows) > 2 else []
    if any(is_number(cell) or cell in values for cell, values, _ in columns):
        return False
    if any(numeric and _is_word(cell) for cell, _, numeric in columns):
        return any(len(set(values)) < len(values) for _, values, _ in columns)
    words = [
        c
        for c, values, _ in columns
        if _is_word(c) and 0 < len(set(values)) * _LEAST_REPEATS <= len(values)
    ]
    leaves_blank = any(not cell and len(values) == len(rows) - 1 for cell, values, _ in columns)
    return len(words) > 1 and (leaves_blank or len(set(words)) < len(words))


def _is_group_row(rows: list[Record]) -> bool:
    """Say whether the first row only names groups of columns, above the real header."""

    def n_names(record: Record) -> int:
        return len(set(record.cells) - {""})

    return len(rows) > 1 and n_names(rows[0]) < n_names(rows[1]) and _is_second_heading(rows[1:])


def _is_short_header(rows: list[Record], options: ReadOptions) -> bool:
    """Say whether the first row names all columns but the first, which holds words."""
    top, *body = rows
    return (
        len(body) > 2
        and len(top.cells) > 1
        and all(len(row.cells) == len(top.cells) + 1 and _is_word(row.cells[0]) for row in body)
        and any(row.cells[-1] for row in body)
        and all(map(_is_word, top.cells))
        and not _starts_with_header(body, options)
    )


def _has_row_names(header: Record, body: list[Record]) -> bool:
    """Say whether each row starts with a name that has no header cell, as R writes them."""
    return (
        len(body) > 2
        and all(len(row.cells) == len(header.cells) + 1 for row in body)
        and any(row.cells[-1] for row in body)
        and len({row.cells[0] for row in body}) == len(body)
        and not any(is_number(row.cells[0]) and not row.cells[0].isdigit() for row in body)
    )


def _without_repeated_header(
    records: Iterator[Record], header: Record, notes: list[str]
) -> Iterator[Record]:
    """Drop the rows that repeat the header, as in files that were joined end to end."""
    could_be_data = not any(map(_is_word, header.cells))
    n_repeats = 0
    for record in records:
        is_same = record.cells[0].strip() == header.cells[0] and not could_be_data
        if is_same and list(map(tidy, record.cells)) == header.cells:
            n_repeats += 1
        else:
            yield record
    if n_repeats:
        notes.append(f"{counted(n_repeats, 'repeated header')} skipped")


def _without_totals(records: Iterator[Record]) -> Iterator[Record]:
    """Drop a last row that says "Total" or the like and otherwise has only numbers and blanks."""
    last = next(records, None)
    for record in records:
        yield last  # type: ignore[misc]
        last = record
    if last is not None:
        words = [cell for cell in map(tidy, last.cells) if _is_word(cell)]
        says_total = len(words) == 1 and _TOTAL.fullmatch(words[0])
        if says_total and _extent(last) > 1 and "" in last.cells:
            warn(f"Skipped line {last.line} as a row of totals.")
        else:
            yield last


def _of_width(records: Iterator[Record], width: int, least: int) -> Iterator[Record]:
    """Pad or trim each record to ``width`` cells, and refuse a ragged one.

    A record needs at least ``least`` cells, and only empty cells past the last column are trimmed.
    """
    for record in records:
        cells = record.cells
        if len(cells) == width:
            yield record
        elif len(cells) < least or "".join(cells[width:]).strip():
            raise ragged(record, least, _RAGGED_ADVICE)
        else:
            yield Record(record.line, (cells + [""] * width)[:width])
