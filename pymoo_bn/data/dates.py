"""Dates as numbers: days since 1970, with the time of day as the fraction."""

import math
import re
import unicodedata
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from pymoo_bn.data.labels import (
    LEAST_SHARE_OF_NUMBERS,
    Label,
    as_numbers,
    factorize,
    is_gap_word,
)
from pymoo_bn.support.arrays import Floats, Ints

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = ORDERS = ("day-first", "month-first", "year-first")
"""How to read 03/04/2024. The last is for a column that does not tell."""
_SECONDS_A_DAY = 86_400
_EPOCH = date(1970, 1, 1)
_FIRST_YEAR_OF_TWO_DIGITS = 1969  # as in POSIX
_GLANCE, _SAMPLE = 50, 2_000  # rows
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: month
    for month, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_DATE = re.compile(
    r"(?P<a>\d{4}|\d\d?|[a-z]{3,9})(?P<mark>[-/.]|\.? )(?P<b>\d\d?|[a-z]{3,9})"
    r"([-/.]|[.,]? )(?P<c>\d{4}|\d\d?)"
    r"((T|,? )(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d)(\.\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(Z|UTC|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?",
    re.I | re.ASCII,
)


class Dates(NamedTuple):
    days: Floats
    words: Ints
    """The rows whose text is no date. Those and gaps are NaN."""
    order: str


def as_days(column: pd.Series, known_order: str = YEAR_FIRST) -> Dates:
    """Day and month go in the order that training had, or else that more of the column fits.

    Where those two disagree or neither tells, only dates that read the same both ways count.
    """
    if column.dtype.kind == "M":
        moments = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[s]")
        days = (moments - np.datetime64(_EPOCH, "s")) / np.timedelta64(1, "D")
        return Dates(days, np.empty(0, dtype=np.intp), known_order)
    positions, labels = factorize(column)
    day_first, month_first = np.array([*map(_readings, labels), (math.nan, math.nan)]).T
    lead = int(np.isnan(month_first).sum() - np.isnan(day_first).sum())
    order = DAY_FIRST if lead > 0 else MONTH_FIRST if lead < 0 else known_order
    order = order if known_order in (order, YEAR_FIRST) else YEAR_FIRST
    undisputed = np.where(day_first == month_first, day_first, np.nan)
    days = {DAY_FIRST: day_first, MONTH_FIRST: month_first, YEAR_FIRST: undisputed}[order]
    is_word = np.isnan(days) & ~np.array([*map(is_gap_word, labels), True])
    return Dates(days[positions], np.flatnonzero(is_word[positions]), order)


def holds_dates(column: pd.Series) -> bool:
    """Whether most cells are dates, and the column shows the order of day and month."""
    if column.dtype.kind == "M":
        return True
    if not resembles_dates(column) or _could_be_year_first(column):
        return False
    return _is_mostly_dates(_sample(column, _SAMPLE)) or _is_mostly_dates(column)


def resembles_dates(column: pd.Series) -> bool:
    return not np.isnan([_readings(str(cell)) for cell in _sample(column, _GLANCE)]).all()


def as_moments(days: Floats) -> np.ndarray:
    return np.round(days * _SECONDS_A_DAY).astype("datetime64[s]")


def numbers_or_days(column: pd.Series) -> Floats:
    """Of a column that ``settle_columns`` has found numeric."""
    return (as_days(column) if column.dtype.kind == "M" else as_numbers(column))[0]


def date_names(cuts: tuple[float, ...]) -> list[str]:
    """The last day below each cut, or where the cuts fall within days, the last second."""
    seconds = np.floor(np.round(np.array(cuts) * _SECONDS_A_DAY, 3)).astype("datetime64[s]")
    days = seconds.astype("datetime64[D]")
    is_by_day = all(2 * cut % 1 == 0 for cut in cuts) and len(set(days.tolist())) == len(cuts)
    return [str(moment).replace("T", " ") for moment in (days if is_by_day else seconds)]


def _sample(column: pd.Series, size: int) -> pd.Series:
    cells = column.dropna()
    return cells.iloc[:: max(len(cells) // size, 1)]


def _is_mostly_dates(column: pd.Series) -> bool:
    days, words, _ = as_days(column)
    n_dates = np.count_nonzero(~np.isnan(days))
    return bool(n_dates and n_dates >= LEAST_SHARE_OF_NUMBERS * (n_dates + len(words)))


def _could_be_year_first(column: pd.Series) -> bool:
    """As in 23-01-31: two digits throughout, and the last field varies more than the first."""
    matches = (_DATE.fullmatch(str(cell).strip()) for cell in _sample(column, _SAMPLE))
    fields = [found.group("a", "b", "c") for found in matches if found]
    if not all(len(a + b + c) == 6 and not math.isnan(_day(a, b, c)) for a, b, c in fields):
        return False
    return len({a for a, _, _ in fields}) < len({c for _, _, c in fields})


def _readings(label: Label) -> tuple[float, float]:
    """With the day first, and with the month first. Most dates read the same both ways."""
    found = _DATE.fullmatch(unicodedata.normalize("NFKC", str(label)).strip())
    if not found:
        return math.nan, math.nan
    a, b, c = found.group("a", "b", "c")
    if a.isdigit() and len(a) == 4:
        days = [_day(a, b, c)] * 2
    elif a.isalpha() or b.isalpha():
        days = [_day(c, a, b) if a.isalpha() else _day(c, b, a)] * 2
    elif "." in found["mark"]:  # nobody puts the month first with points, and 1.2.10 is a version
        days = [_day(c, b, a) if len(c) == 4 or len(a + b) == 4 else math.nan] * 2
    else:
        days = [_day(c, b, a), _day(c, a, b)]
    time = _time_of_day(found) if found["hour"] else 0.0
    return days[0] + time, days[1] + time


def _day(year: str, month: str, day: str) -> float:
    first = _FIRST_YEAR_OF_TWO_DIGITS
    try:
        number = int(year) if len(year) == 4 else first + (int(year) - first) % 100
        found = date(number, _MONTHS.get(month.lower()) or int(month), int(day))
    except ValueError:
        return math.nan
    return (found - _EPOCH) / timedelta(days=1) if len(year) > 1 else math.nan


def _time_of_day(found: re.Match[str]) -> float:
    hour, minute, second, zone_minute = (
        int(found[part] or 0) for part in ("hour", "minute", "second", "zone_minute")
    )
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    if zone := found["zone"]:
        hour, minute = hour - int(zone), minute - int(f"{zone[0]}{zone_minute}")
    return (3600 * hour + 60 * minute + second) / _SECONDS_A_DAY
