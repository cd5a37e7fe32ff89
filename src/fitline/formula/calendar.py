"""The parts of a date, from its days since 1970. A gap stays a gap."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array

MONTHS = dict(enumerate(("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"), 1))
WEEKDAYS = dict(enumerate(("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), 1))
QUARTERS = {number: f"Q{number}" for number in range(1, 5)}
HOURS = {number: str(number) for number in range(24)}
NUDGE = 1e-10  # of a day: 07:00 as a fraction of a day can be rounded to just before 07:00


def _whole_days(days: Array) -> Array:
    return np.floor(days + NUDGE)


def _months_since_1970(days: Array) -> Array:
    known = np.isfinite(days)
    dates = np.where(known, _whole_days(days), 0).astype(np.int64).view("M8[D]")
    return np.where(known, dates.astype("M8[M]").view(np.int64), np.nan)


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
