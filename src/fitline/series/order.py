"""Where each row stands in time: its series, its time, and the order that these put the rows in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from fitline.design.values import gaps_in
from fitline.doubled import Array
from fitline.sources.base import Batch, Column, Labels, Request
from fitline.sources.cells.identity import Identities
from fitline.summary.keyed import Keyed, Keys, keys_in
from fitline.summary.spellings import identities_of

ROW = "(row)"  # the time of a row when the file's own order is the order: its number within its series

# "together": each series is in one run of rows, oldest or newest first. "interleaved": each is in such an order, among
# the rows of others. "shuffled": anything else.
Layout = Literal["together", "interleaved", "shuffled"]


class Places(NamedTuple):
    """A row with a gap in its time or its unit has no place: its time is NaN."""

    times: Array
    series: Array

    def chosen(self, rows: Array | slice) -> Places:
        times = self.times[rows]
        return Places(times, one_series(len(times)) if self.alone else self.series[rows])

    @property
    def alone(self) -> bool:
        """Whether there are no units, so that all rows are of one series."""
        return self.series.strides == (0,)

    def continuing(self) -> Array | np.bool:
        """For each row but the first, whether it is of the same series as the row before."""
        return np.True_ if self.alone else self.series[1:] == self.series[:-1]


def one_series(rows: int) -> Array:
    return np.broadcast_to(np.int32(0), rows)


def joined(parts: Sequence[Places]) -> Places:
    parts = [part for part in parts if len(part.times)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    times = np.concatenate([part.times for part in parts])
    alone = all(part.alone for part in parts)
    return Places(times, one_series(len(times)) if alone else np.concatenate([part.series for part in parts]))


@dataclass
class Placer:
    """Gives the places of batch after batch, numbering the series in the order in which they are first met."""

    time: str
    units: tuple[str, ...]
    keys: Keys | None = None  # of the series met so far
    rows: Array = field(default_factory=lambda: np.zeros(1, np.int64))  # how many each has had, for ROW
    identities: Mapping[str, Identities] = field(default_factory=dict)  # of the units that are spelled in several ways

    @property
    def request(self) -> Request:
        return Request(
            () if self.time == ROW else (self.time,), self.units, uncoded=() if self.identities else self.units
        )

    def places(self, batch: Batch) -> Places:
        series = self._series(batch) if self.units else one_series(batch.rows)
        times = self._counted(series) if self.time == ROW else batch.numbers[self.time]
        if times.dtype.kind == "f" and np.isinf(times).any():
            gaps_in([self.time], batch, np.flatnonzero(np.isinf(times)))  # which refuses them
        if self.units and series.min(initial=0) < 0:
            times = np.where(series < 0, np.nan, times)
        return Places(times, series)

    def _series(self, batch: Batch) -> Array:
        respelled = {name: _respelled(batch, name, known) for name, known in self.identities.items()}
        codes, keys = keys_in(batch._replace(labels={**batch.labels, **respelled}), self.units)
        if self.keys is None:
            self.keys = keys
            return codes
        known, met = (Keyed(each, np.zeros((len(each), 0))) for each in (self.keys, keys))
        both, places = known.merged(met)
        self.keys = both.keys
        return np.append(places, np.int32(-1))[codes]

    def _counted(self, series: Array) -> Array:
        if not self.units:
            self.rows = self.rows + len(series)
            return np.arange(self.rows[0] - len(series), self.rows[0]) + 1.0
        counts = np.bincount(series + 1, minlength=len(self.rows))  # the first is of the rows with no series
        earlier = np.pad(self.rows, (0, len(counts) - len(self.rows)))
        self.rows = earlier + counts
        numbers = np.empty(len(series))
        firsts = earlier - (counts.cumsum() - counts)
        numbers[np.argsort(series, kind="stable")] = np.arange(1, len(series) + 1) + firsts.repeat(counts)
        return numbers


def placer_for(time: str, units: tuple[str, ...], keys: Keys | None) -> Placer:
    """For other rows than those that gave these keys. A series among them keeps its code, however it is spelled."""
    known = identities_of(keys, [Column(name, "label") for name in units]) if keys else []
    return Placer(time, units, keys, identities=dict(zip(units, known, strict=False)))


def _respelled(batch: Batch, name: str, known: Identities) -> Labels:
    """A label that is not known keeps its own spelling."""
    codes, names = batch.labels[name]
    found = known.find(batch._replace(labels={name: Labels(np.arange(len(names)), names)}), name)
    return Labels(
        codes, [own if code < 0 else known.names[code] for own, code in zip(names, found.tolist(), strict=True)]
    )


def sorting(places: Places) -> Array | slice:
    """The rows that have a place, by series and then by time. Rows of one time stay in their order."""
    times, series = places
    if len(times) > 1 and places.alone:
        if (times[1:] > times[:-1]).all():
            return slice(None)
        if (times[1:] < times[:-1]).all():
            return slice(None, None, -1)
    placed = ~np.isnan(times)
    if not places.alone and placed.all():
        next_series, next_time = series[1:] > series[:-1], places.continuing() & (times[1:] > times[:-1])
        if (next_series | next_time).all():
            return slice(None)
    rows = np.flatnonzero(placed)
    return rows[np.lexsort((times[rows], series[rows]))]


def first_repeat(places: Places, order: Array | slice) -> tuple[int, int] | None:
    """The first row to have the time and series of an earlier one: that earlier row, and then it."""
    if isinstance(order, slice):
        return None
    ordered = places.chosen(order)
    repeats = np.flatnonzero(ordered.continuing() & (ordered.times[1:] == ordered.times[:-1]))
    if not len(repeats):
        return None
    first = repeats[order[repeats + 1].argmin()]
    return int(order[first]), int(order[first + 1])


def layout_of(places: Places, order: Array | slice) -> Layout:
    if isinstance(order, slice):
        return "together"
    moves = np.diff(order)[np.broadcast_to(places.chosen(order).continuing(), max(len(order) - 1, 0))]
    if not ((moves > 0).all() or (moves < 0).all()):
        return "shuffled"
    return "together" if (np.diff(places.series[~np.isnan(places.times)]) >= 0).all() else "interleaved"
