"""Which columns are plainly a time, judged by their kind and name alone."""

from __future__ import annotations

import re
from functools import lru_cache

from fitline.sources.base import Column

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# A table may have many rows for each of these, and it is still a time. Months and hours may also just go round.
CALENDAR = {"year", "yr", "yyyy", "date", "datetime", "timestamp", "yearmonth", "yyyymm", "yyyymmdd"}
COUNTED = {"t", "time", "trend", "period", "quarter", "qtr", "month", "week", "day", "hour", "minute", "second"}
FILLERS = {"calendar", "fiscal", "decimal", "index", "number", "num", "no", "id", "step"}
# A column of one of these names may hold a part of the date, which the formula function of that name would give.
PARTS = {"month": "month", "mm": "month", "quarter": "quarter", "qtr": "quarter", "weekday": "weekday", "hour": "hour"}
HIGHEST_OF_TIME = 2  # of its powers that are ever suggested: a cubic fits the past, and then runs wild


def _words(name: str) -> set[str]:
    return {word.lower() for word in WORD.findall(name)} - FILLERS


def names_a_time(name: str) -> bool:
    words = _words(name)
    return bool(words) and words <= CALENDAR | COUNTED and not name[-1].isdigit()


def names_the_calendar(name: str) -> bool:
    return names_a_time(name) and _words(name) <= CALENDAR


def is_clock(column: Column) -> bool:
    return column.kind == "date" or (column.kind == "number" and names_a_time(column.name))


@lru_cache(maxsize=8)
def clocks_among(columns: tuple[Column, ...]) -> list[Column]:
    """The times and the parts of a date, with whole dates first."""
    found = [column for column in columns if is_clock(column) or column.name.lower() in PARTS]
    return sorted(found, key=lambda column: column.kind != "date")
