"""The parts of a date, from its days since 1970. A gap stays a gap."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array

MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
DAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
NUDGE = 1e-10  # of a day: 07:00 as a fraction of a day can be rounded to just before 07:00


class Part(NamedTuple):
    value: Callable[[Array], Array]
    sql: str
    cell: str
    labels: Mapping[int, str] | None = None


def _whole_days(days: Array) -> Array:
    return np.floor(days + NUDGE)


def _months_since_1970(days: Array) -> Array:
    known = np.isfinite(days)
    whole = np.where(known, _whole_days(days), 0).astype(np.int64)
    first, last = whole.min(initial=0), whole.max(initial=0)
    if last - first < whole.size:  # it is quicker to convert each day of the range once
        return np.where(known, _in_months(np.arange(first, last + 1)).take(whole - first), np.nan)
    return np.where(known, _in_months(whole), np.nan)


def _in_months(whole_days: Array) -> Array:
    return whole_days.view("M8[D]").astype("M8[M]").view(np.int64)


def _remainder(whole: Array, divisor: int) -> Array:
    return whole - divisor * np.floor(whole / divisor)  # several times as fast as % on floats


def year(days: Array) -> Array:
    return 1970 + np.floor(_months_since_1970(days) / 12)


def month(days: Array) -> Array:
    return _remainder(_months_since_1970(days), 12) + 1


def quarter(days: Array) -> Array:
    return np.ceil(month(days) / 3)


def weekday(days: Array) -> Array:
    """Monday is 1. 1970 began on a Thursday."""
    return _remainder(_whole_days(days) + 3, 7) + 1


def hour(days: Array) -> Array:
    return _remainder(np.floor((days + NUDGE) * 24), 24)


def _sql_floor(value: str) -> str:
    return f"CAST(FLOOR({value}) AS {{integer}})"


# Databases share no function of dates, so the SQL counts days from March of the year 0, when a leap day ends a year.
# Four centuries have 146,097 days, four years 1,461, and five months from March or from August 153.
_DAY = _sql_floor(f"{{x}} + {NUDGE} + 719468")
_OF_CENTURY = _sql_floor(f"MOD(4 * {_DAY} + 3, 146097) / 4e0")
_OF_YEAR = _sql_floor(f"MOD(4 * {_OF_CENTURY} + 3, 1461) / 4e0")
_FROM_MARCH = _sql_floor(f"(5 * {_OF_YEAR} + 2) / 153e0")
_MONTH = f"(MOD({_FROM_MARCH} + 2, 12) + 1e0)"
_YEAR = (
    f"(100 * FLOOR((4 * {_DAY} + 3) / 146097e0) + FLOOR((4 * {_OF_CENTURY} + 3) / 1461e0) + FLOOR({_OF_YEAR} / 306e0))"
)
_SERIAL = f"INT({{x}}+{NUDGE})+DATE(1970,1,1)"

YEAR = Part(year, _YEAR, f"YEAR({_SERIAL})")
MONTH = Part(month, _MONTH, f"MONTH({_SERIAL})", dict(enumerate(MONTH_NAMES, 1)))
QUARTER = Part(quarter, f"FLOOR(({_MONTH} + 2) / 3)", f"INT((MONTH({_SERIAL})+2)/3)", {n: f"Q{n}" for n in range(1, 5)})
WEEKDAY = Part(weekday, f"(MOD({_DAY} + 2, 7) + 1e0)", f"WEEKDAY({_SERIAL},2)", dict(enumerate(DAY_NAMES, 1)))
HOUR = Part(
    hour,
    f"MOD({_sql_floor(f'({{x}} + {NUDGE}) * 24')} + 24 * 719468, 24)",
    f"MOD(INT(({{x}}+{NUDGE})*24),24)",
    {n: str(n) for n in range(24)},
)
