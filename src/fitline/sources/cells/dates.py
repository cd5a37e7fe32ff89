"""Dates as people write them, read as days since 1970."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache

from fitline.sources.base import MISSING_SPELLINGS, clean_name

EPOCH = datetime(1970, 1, 1)
MONTHS = tuple("january february march april may june july august september october november december".split())  # noqa: SIM905
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_RECENT = r"(?P<year>(?:1[6-9]|20)\d\d)"  # so that a part number such as 4417Q2 is no date
_LAYOUTS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t)",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)" + _YEAR,
    r"(?P<day>\d\d?)[- ]?(?P<month>[a-z]{3,9})[-, ]*" + _YEAR,
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
    r"(?P<year>\d{4})[- ](?P<month>[a-z]{3,9})(?:[- ](?P<day>\d\d?))?",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
    _RECENT + r"[- ]?m(?P<month>\d\d?)",
    _RECENT + r"[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ]" + _RECENT,
    _RECENT + r"[- ]?w(?P<week>\d\d)(?:-(?P<weekday>[1-7]))?",
)


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(layout + _TIME, re.ASCII) for layout in _LAYOUTS]


def days(moment: date) -> float:
    if not isinstance(moment, datetime):
        return float((moment - EPOCH.date()).days)
    return (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)) / timedelta(days=1)


def read_date(text: str, order: str) -> float | None:
    text = clean_name(text).lower()
    if len(text) < 6 or not any(map(str.isdigit, text)):
        return None
    found = next((match for pattern in _patterns() if (match := pattern.fullmatch(text))), None)
    if found is None:
        return None
    part = found.groupdict("")
    if "first" in part:
        part["day"], part["month"] = (part["first"], part["next"])[:: 1 if order == "dmy" else -1]
    year = int(part["year"])
    if len(part["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    hour = int(part["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    zone = timedelta(hours=abs(int(part["zone"] or 0)), minutes=int(part["zone_minute"] or 0))
    try:
        moment = _day(year, part)
        moment = moment.replace(hour=hour, minute=int(part["minute"] or 0))
        moment += timedelta(seconds=float(part["second"] or 0))
        return days(moment + zone if part["zone"].startswith("-") else moment - zone)
    except (ValueError, OverflowError):
        return None


def _day(year: int, part: Mapping[str, str]) -> datetime:
    """A month, a quarter and an ISO week stand for their first day."""
    if "week" in part:
        return datetime.fromisocalendar(year, int(part["week"]), int(part["weekday"] or 1))
    if "quarter" in part:
        return datetime(year, 3 * int(part["quarter"]) - 2, 1)
    month = int(part["month"]) if part["month"].isdigit() else place_in(MONTHS, part["month"])
    return datetime(year, month, int(part.get("day") or 1))


def with_dashes(digits: str) -> str:
    """`20200131`, `202001` or `2020` as an ISO date. Only `--type` tells these from numbers."""
    if not digits.isdigit() or len(digits) not in (4, 6, 8):
        return digits
    return f"{digits[:4]}-{digits[4:6] or '01'}-{digits[6:] or '01'}"


def place_in(names: Sequence[str], text: str) -> int:
    """The place, from 1, of the name that starts with these three letters or more; 0 if none does."""
    start = text.lower().removesuffix(".")
    return next((place for place, name in enumerate(names, 1) if len(start) >= 3 and name.startswith(start)), 0)


def calendar_order(labels: Collection[str]) -> list[str] | None:
    """The labels in order, if they are all months or all weekdays. Those that look like gaps may follow."""
    for names in (MONTHS, WEEKDAYS):
        if all(place_in(names, label) or label.casefold() in MISSING_SPELLINGS for label in labels):
            return sorted(labels, key=lambda label: (place_in(names, label) or len(names) + 1, label))
    return None
