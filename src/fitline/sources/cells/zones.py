"""Times that have a zone. They are read as instants, in UTC, unless `--type COL=local` asks for their own clock."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from fitline.sources.cells.coded import Coded, library
from fitline.sources.cells.values import distinct
from fitline.sources.pieces import Values

_ZONED = re.compile(r"(.*\d:?\d\d(?:\.\d+)? ?(?:[ap]m)?) ?([-+]\d\d(?::?\d\d)?)", re.IGNORECASE)
_UTC = re.compile(r"(etc/)?(utc|gmt)|z|(utc)?[-+]00(:?00)?", re.IGNORECASE)


def zone_of(values: Values, cells: Iterable[Any]) -> str | None:
    """The zone of a column of dates, if that is not UTC: by its type, or else by some of its `cells`."""
    zones = [_zone_of_type(values), *map(_zone_of_cell, cells)]
    return next((zone for zone in zones if zone and not _UTC.fullmatch(zone)), None)


def on_own_clock(values: Values, encoding: str | None) -> Values:
    """The times as their clocks showed them, with no zone."""
    if _zone_of_type(values):
        import pyarrow.compute as pc

        from fitline.sources.cells.arrow import native

        return pc.local_timestamp(native(values))
    coded = distinct(values, encoding)
    return Coded(coded.codes, [_without_zone(cell) for cell in coded.cells])


def _zone_of_type(values: Values) -> str | None:
    zone = None
    if library(values) == "polars":
        zone = getattr(values.dtype, "time_zone", None)
    elif library(values) == "pandas":
        zone = getattr(getattr(values.dtype, "pyarrow_dtype", values.dtype), "tz", None)
    elif library(values) == "pyarrow":
        zone = getattr(values.type, "tz", None)
    return None if zone is None else str(zone)


def _zone_of_cell(cell: Any) -> str | None:
    if isinstance(cell, datetime):
        return None if cell.tzinfo is None else str(cell.tzinfo)
    found = _written_zone(cell)
    return found[2] if found else None


def _without_zone(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None)
    found = _written_zone(cell)
    return found[1].rstrip() if found else cell


def _written_zone(cell: Any) -> re.Match[str] | None:
    """A zone follows a time of day, so the end of `2024-01-05` is none."""
    has_time = isinstance(cell, str) and re.search(r"\d:\d\d|\dt\d{4}", cell, re.IGNORECASE)
    return _ZONED.fullmatch(cell.strip()) if has_time else None
