"""Dates as people write them, read as days since 1970."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, timedelta
from functools import cache

from fitline.sources.base import clean_name

EPOCH = datetime(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_LAYOUTS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t)",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)" + _YEAR,
    r"(?P<day>\d\d?)[- ]?(?P<month>[a-z]{3,9})[-, ]*" + _YEAR,
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9})[- ](?P<year>\d{4})",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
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
    part = found.groupdict("0")
    if "first" in part:
        part["day"], part["month"] = (part["first"], part["next"])[:: 1 if order == "dmy" else -1]
    year = int(part["year"])
    if len(part["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX has it
    hour = int(part["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    zone = timedelta(hours=abs(int(part["zone"])), minutes=int(part["zone_minute"]))
    try:
        moment = datetime(year, _month(part["month"]), int(part.get("day", 1)), hour, int(part["minute"]))
        return days(moment + timedelta(seconds=float(part["second"])) + (zone if part["zone"][0] == "-" else -zone))
    except (ValueError, OverflowError):
        return None


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return next((number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(text)), 0)
