"""What a fit with --time knows about time, and how that is saved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.series.lags import Past
from fitline.series.order import ROW, Placer, Places, one_series, placer_for
from fitline.series.step import Step, spelled_times
from fitline.shapes import (
    ARRAY,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    list_of,
    map_of,
    maybe,
    one_of,
    record,
    require,
    through,
    tuple_of,
)
from fitline.summary.keyed import Keys, ids_of
from fitline.words import counted, defined, figure, listing

TARGET = "target"
DRAWN_PERIODS, DRAWN_VALUES = 400, 40_000  # the most history that is kept for each series, and for all of them


@dataclass(frozen=True, eq=False)
class Timeline:
    time: str
    units: tuple[str, ...]
    dated: bool
    step: Step | None
    first: float  # the earliest time that was fitted
    last: Array  # the latest, for each series that was fitted
    keys: Keys | None  # of those series, if there are units
    durbin_watson: float | None
    autocorrelation: float | None  # of each error with the one before it
    past: Past  # the last values of what is lagged, from which a forecast starts
    history: Past | None = None  # the target's last values, to draw before a forecast. No file or pickle holds them

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"history": None}

    @property
    def name(self) -> str:
        """As --time spells it."""
        return "line()" if self.time == ROW else self.time

    def placer(self) -> Placer:
        return placer_for(self.time, self.units, self.keys)

    def facts(self) -> dict[str, Any]:
        step = self.step and str(self.step)
        about = {"time": self.name, "unit": list(self.units), "step": step}
        return about | {"durbin_watson": defined(self.durbin_watson or np.nan), "lags": None}

    def sentences(self) -> list[str]:
        each = f", within each {listing(self.units)} ({len(self.last):,} series)" if self.units else ""
        if self.time == ROW:
            order = f"Time is the order of the rows{each}."
        else:
            first, last = spelled_times(np.array([self.first, self.last.max()]), self.dated)
            steps = f"in steps of {self.step}" if self.step else "at uneven times"
            order = f"Time is {self.time}, from {first} to {last} {steps}{each}."
        if self.step and self.step.holidays:
            order += f" Taken as holidays: {counted(len(self.step.holidays), 'weekday')} with no rows."
        if self.durbin_watson is None:
            return [order]
        scale = "2 when neighbouring errors are unrelated, and toward 0 as they grow alike"
        return [order, f"Durbin-Watson {figure(self.durbin_watson, 4)} ({scale})."]


def _keys(labels: list[list[str]]) -> Keys:
    require(labels, len(set(map(len, labels))) == 1)
    return Keys(tuple(map(ids_of, labels)))


def _places(times: Array, series: Array) -> Places:
    require(times.ndim == 1, times.shape == series.shape, np.isfinite(times).all(), (series >= 0).all())
    return Places(times, series.astype(np.int32) if series.any() else one_series(len(times)))


def _timeline(**saved: Any) -> Timeline:
    timeline = Timeline(**saved)
    count = len(timeline.keys) if timeline.keys else 1
    require(timeline.last.shape == (count,), np.isfinite(timeline.last).all())
    require(len(timeline.units) == (len(timeline.keys.columns) if timeline.keys else 0))
    require(timeline.step is None or timeline.step.size > 0)
    (times, series), values = timeline.past
    require((series < count).all(), *(column.shape == times.shape for column in values.values()))
    return timeline


_STEP = record(
    Step,
    writing=one_of("number", "date", "yyyymm", "yyyymmdd"),
    scale=one_of("number", "days", "weekdays", "months"),
    size=NUMBER,
    origin=NUMBER,
    holidays=tuple_of(WHOLE),
    day_of_month=NUMBER,
)
_PAST = record(Past, places=record(_places, times=ARRAY, series=ARRAY), values=map_of(ARRAY))
SAVED = record(
    _timeline,
    time=TEXT,
    units=tuple_of(TEXT),
    dated=FLAG,
    step=maybe(_STEP),
    first=NUMBER,
    last=ARRAY,
    keys=maybe(through(list_of(list_of(TEXT)), Keys.labels, _keys)),
    durbin_watson=maybe(NUMBER),
    autocorrelation=maybe(NUMBER),
    past=_PAST,
)
