"""The step between the times of a series, worked out from the times themselves.

A step counts ticks of one scale: the numbers as they are, days, weekdays or months. So a month is one step though
months differ in length, and Monday is one step after Friday where nothing happens at weekends.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fitline.doubled import Array

Scale = Literal["number", "days", "weekdays", "months"]
Writing = Literal["number", "date", "yyyymm", "yyyymmdd"]

JUDGED_TIMES = 30_000  # the earliest so many different times settle the step: over a century of trading days
SINGLE_STEPS = 0.25  # the share of neighbouring times that must be just one step apart
WOBBLE = 0.3  # of a step: how far a time may lie from its place, as when a holiday moves a weekly reading
LONGEST_CLOSURE = 6  # weekdays; a longer hole in trading days is missing data
MOST_HOLIDAYS = 0.12  # of the weekdays
SECONDS_A_DAY = 86_400
_CLOCK = (("week", 7 * SECONDS_A_DAY), ("day", SECONDS_A_DAY), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True)
class Step:
    writing: Writing
    scale: Scale
    size: float = 1.0  # in ticks of the scale
    origin: float = 0.0  # the tick of period 0
    holidays: tuple[int, ...] = ()  # weekdays with no rows, as days since 1970
    day_of_month: float = 0.0  # where in its month a time lies, in days from the start; 31 stands for the last day

    def places(self, times: Array) -> Array:
        """How many steps each time is from the origin: a whole number, or nearly, if the time keeps to the step."""
        return (self._ticks(as_days(times, self.writing)) - self.origin) / self.size

    def is_between_all(self, times: Array) -> bool:
        """A quick test that each of these rising times is one step after the last. It may miss that they are."""
        if self.scale not in ("number", "days") or self.writing not in ("number", "date"):
            return False
        intervals = np.diff(times)
        return bool(self.size * 0.999 < intervals.min() and intervals.max() < self.size * 1.001)

    def moved(self, times: Array, steps: Array | int) -> Array:
        """The times that are so many steps later."""
        periods = np.rint(self.places(np.asarray(times, float))) + steps
        return _as_written(self._days(self.origin + periods * self.size), self.writing)

    def _ticks(self, days: Array) -> Array:
        if self.scale == "months":
            return _dates(days).astype("M8[M]").astype(float)
        if self.scale == "weekdays":
            dates = _dates(days)
            ticks = np.busday_count(np.datetime64(0, "D"), dates, holidays=_dates(np.array(self.holidays)))
            return np.where(np.is_busday(dates), ticks, np.nan)
        return days

    def _days(self, ticks: Array) -> Array:
        if self.scale == "months":
            months = np.rint(ticks).astype(np.int64).astype("M8[M]")
            first, last = (month.astype("M8[D]").astype(float) for month in (months, months + 1))
            return np.minimum(first + self.day_of_month, last - 1 + self.day_of_month % 1)
        if self.scale == "weekdays":
            holidays = _dates(np.array(self.holidays))
            return np.busday_offset("1970-01-01", ticks.astype(np.int64), "forward", holidays=holidays).astype(float)
        return ticks

    @property
    def days(self) -> float | None:
        """About how long it is, if the times are dates."""
        return {"number": None, "days": self.size, "weekdays": 1.0, "months": 30.44 * self.size}[self.scale]

    def __str__(self) -> str:
        if self.scale == "number":
            return f"{self.size:.6g}"
        if self.scale == "weekdays":
            return "1 trading day"
        if self.scale == "months":
            return _in_largest(self.size, (("year", 12), ("quarter", 3)), "month")
        return _in_largest(round(self.size * SECONDS_A_DAY, 3), _CLOCK, "second")


def step_of(times: Array, dated: bool) -> Step | None:
    """The step of some different times, in order. None if they keep to no step."""
    times = np.asarray(times[:JUDGED_TIMES], float)
    if len(times) < 2:
        return None
    writing = "date" if dated else _writing_of(times)
    if writing == "number":
        return _evenly(Step(writing, "number"), times)
    days = as_days(times, writing)
    return _by_months(writing, days) or _by_weekdays(writing, days) or _evenly(Step(writing, "days"), days)


def _evenly(step: Step, ticks: Array) -> Step | None:
    """The shortest interval, if every other is a multiple of it; or the usual one, if the times wobble about it."""
    intervals, span = np.diff(ticks), ticks[-1] - ticks[0]
    shortest, usual = (_tidied(interval, step.scale) for interval in (intervals.min(), np.median(intervals)))
    tries = [(shortest, 1e-3)]
    if len(ticks) >= 10 and usual > 0:  # fewer times than this would fit some step by chance
        tries += [(usual, WOBBLE), (span / np.rint(intervals / usual).sum(), WOBBLE)]
    found = []
    for size, wobble in tries:
        if size <= 0:
            continue
        steps = np.rint(intervals / size)
        offsets = ticks - np.append(0, steps.cumsum()) * size
        origin = float(np.sort(offsets)[len(offsets) // 2])
        if steps.min() >= 1 and np.mean(steps == 1) >= SINGLE_STEPS and np.abs(offsets - origin).max() <= wobble * size:
            # A size that is a little wrong leaves most times off their places, and a holiday only a few.
            typical = round(float(np.median(np.abs(offsets - origin))) / size, 3)
            found.append((typical, replace(step, size=float(size), origin=origin)))
            if not typical:
                break
    return min(found, key=lambda each: each[0])[1] if found else None


def _tidied(interval: float, scale: Scale) -> float:
    """Without the rounding error of the subtraction that gave it."""
    return round(interval * SECONDS_A_DAY, 3) / SECONDS_A_DAY if scale == "days" else float(f"{interval:.9g}")


def _by_months(writing: Writing, days: Array) -> Step | None:
    """One time a month at most, all near the same day of it: the first, say, or the last trading day."""
    if np.diff(days).min() < 20:
        return None
    months = _dates(days).astype("M8[M]")
    from_start = days - months.astype("M8[D]").astype(float)
    to_end = (months + 1).astype("M8[D]").astype(float) - days
    at_end = to_end.max() <= 5 and np.ptp(to_end) <= np.ptp(from_start)
    wobble = np.ptp(to_end if at_end else from_start)
    in_whole_weeks = wobble > 0 and np.ptp(np.diff(days)) == 0 and (days[1] - days[0]) % 7 == 0
    if wobble > 6 or in_whole_weeks:
        return None
    day = 31.0 if at_end else float(np.sort(from_start)[len(days) // 2])
    step = _evenly(Step(writing, "months", day_of_month=day), months.astype(float))
    return step if step and step.size.is_integer() else None


def _by_weekdays(writing: Writing, days: Array) -> Step | None:
    """Days that pass over every weekend. A short run of weekdays with no row at all is taken for a holiday."""
    dates = _dates(days)
    if days[-1] - days[0] < len(days) or not np.is_busday(dates).all():
        return None
    skipped = np.busday_count(dates[:-1], dates[1:]) - 1
    if skipped.min() != 0 or np.mean(skipped == 0) < 0.5 or np.ptp(np.diff(days)) < 1.5:
        return None
    closed = np.flatnonzero((skipped > 0) & (skipped <= LONGEST_CLOSURE))
    if skipped[closed].sum() > max(MOST_HOLIDAYS * len(days), 2):
        return Step(writing, "weekdays")
    holidays = (np.busday_offset(dates[i], np.arange(1, skipped[i] + 1)).astype(int) for i in closed)
    return Step(writing, "weekdays", holidays=tuple(int(day) for run in holidays for day in run))


def _writing_of(numbers: Array) -> Writing:
    """Numbers such as 202312, 202401 are months, and 20231231, 20240101 days: a count would not jump like that."""
    if numbers[0] < 150_001 or numbers[-1] > 24_001_231 or (numbers % 1).any() or np.diff(numbers).max() < 60:
        return "number"
    writing: Writing = "yyyymm" if numbers[-1] <= 240_012 else "yyyymmdd"
    real = np.array_equal(_as_written(as_days(numbers, writing), writing), numbers)
    return writing if real and (writing == "yyyymm" or numbers[0] >= 15_000_101) else "number"


def as_days(times: Array, writing: Writing) -> Array:
    """Days since 1970, if the times are dates in any writing."""
    if writing in ("number", "date"):
        return times
    months, day = np.divmod(times, 100) if writing == "yyyymmdd" else (times, 1)
    since_1970 = (months // 100 - 1970) * 12 + months % 100 - 1
    return since_1970.astype(np.int64).astype("M8[M]").astype("M8[D]").astype(float) + day - 1


def _as_written(days: Array, writing: Writing) -> Array:
    if writing in ("number", "date"):
        return days
    months = _dates(days).astype("M8[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    written = (year + 1970) * 100.0 + month + 1
    return written if writing == "yyyymm" else written * 100 + days - months.astype("M8[D]").astype(float) + 1


def _dates(days: Array) -> Array:
    return np.floor(days + 1e-9).astype(np.int64).astype("M8[D]")


def _in_largest(amount: float, larger: tuple[tuple[str, int], ...], smallest: str) -> str:
    name, size = next(((name, size) for name, size in larger if amount % size == 0), (smallest, 1))
    return f"{amount / size:g} {name}{'' if amount == size else 's'}"


def as_moments(days: Array) -> Array:
    """Days since 1970 as NumPy's dates, which have a time of day only if one of them needs it."""
    moments = np.rint(np.asarray(days, float) * SECONDS_A_DAY * 1000).astype(np.int64).astype("M8[ms]")
    coarser = (moments.astype(f"M8[{unit}]") for unit in ("D", "s", "ms"))
    return next(each for each in coarser if (each == moments).all())


def spelled_times(times: Array, dated: bool) -> list[str]:
    if not dated:
        return [f"{time:.15g}" for time in times]
    texts = [text.replace("T", " ") for text in np.datetime_as_string(as_moments(times)).tolist()]
    whole_minutes = all(len(text) > 10 and text.endswith(":00") for text in texts)
    return [text.removesuffix(":00") for text in texts] if whole_minutes else texts
