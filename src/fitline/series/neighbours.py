"""Sums of products of neighbouring rows, which merge although they depend on the rows' order.

Only rows within `reach` of a stretch's ends can meet a row of another stretch. So a stretch is kept as those rows, its
edges, and as its sum less theirs. Joining two stretches then needs only the edges.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.series.order import Layout, Places, joined, sorting

CHUNK_CELLS = 1 << 16  # so that a chunk and its running sums stay in the processor's cache


class Rows(NamedTuple):
    """Rows in order of time within each series. The rows of a series are together."""

    values: Array  # columns by rows
    series: Array  # each row's, as a code

    def chosen(self, rows: Array | slice) -> Rows:
        return Rows(self.values[:, rows], self.series[rows])

    def starts(self) -> Array:
        """Where each series starts, and then the end of the last."""
        count = len(self.series)
        if count and self.series[0] == self.series[-1]:
            return np.array([0, count])
        changes = np.flatnonzero(self.series[1:] != self.series[:-1]) + 1
        return np.concatenate([[0], changes, [count]]) if count else np.zeros(1, int)

    def ends(self, first: int, last: int) -> Rows:
        """The `first` and `last` so many rows of each series."""
        starts = self.starts()
        if len(starts) == 2 and len(self.series) > first + last:
            return self.chosen(np.r_[:first, len(self.series) - last : len(self.series)])
        lengths, rows = np.diff(starts), np.arange(len(self.series))
        return self.chosen((rows < starts[:-1].repeat(lengths) + first) | (rows >= starts[1:].repeat(lengths) - last))

    def followed_by(self, later: Rows) -> Rows:
        return gathered(np.hstack([self.values, later.values]), np.concatenate([self.series, later.series]))


def gathered(values: Array, series: Array) -> Rows:
    """Rows that are in order within each series, with each series brought together."""
    rows = Rows(values, series)
    alone = series.strides == (0,)
    return rows if alone or (series[1:] >= series[:-1]).all() else rows.chosen(np.argsort(series, kind="stable"))


@dataclass(frozen=True, eq=False)
class Stretch:
    add_up: Callable[[Rows, int], Array]  # any sum over single rows, and over pairs of rows at most `reach` apart
    reach: int
    interleaved: bool  # whether a series may come back after another has begun
    inner: Array
    edges: Rows

    def __add__(self, later: Stretch) -> Stretch:
        seam = stretch_of(self.edges.followed_by(later.edges), self.add_up, self.reach, self.interleaved)
        return Stretch(self.add_up, self.reach, self.interleaved, self.inner + later.inner + seam.inner, seam.edges)

    def total(self) -> Array:
        return self.inner + self.add_up(self.edges, self.reach)


def stretch_of(rows: Rows, add_up: Callable[[Rows, int], Array], reach: int, interleaved: bool) -> Stretch:
    open_ended, starts = rows, rows.starts()
    if not interleaved and len(starts) > 3:  # the series between the first and the last are complete
        open_ended = rows.chosen(np.r_[: starts[1], starts[-2] : starts[-1]])
    edges = open_ended.ends(reach, reach)
    return Stretch(add_up, reach, interleaved, add_up(rows, reach) - add_up(edges, reach), edges)


@dataclass(frozen=True, eq=False)
class Unsorted:
    """Rows that come in no order are all kept, and sorted when the last has come."""

    add_up: Callable[[Rows, int], Array]
    reach: int
    pieces: tuple[tuple[Array, Places], ...]  # values, and their rows' places

    def __add__(self, later: Unsorted) -> Unsorted:
        return Unsorted(self.add_up, self.reach, self.pieces + later.pieces)

    def total(self) -> Array:
        values, places = zip(*self.pieces, strict=True)
        whole = joined(places)
        order = sorting(whole)
        return self.add_up(Rows(np.hstack(values)[:, order], whole.chosen(order).series), self.reach)


def neighbours(
    add_up: Callable[[Rows, int], Array], reach: int, layout: Layout, values: Array, places: Places
) -> Stretch | Unsorted:
    """A sum over these rows, to which the rows that follow them in the file can be added.

    The sums here are the same backward as forward, so a file may have its newest rows first.
    """
    if layout == "shuffled":
        return Unsorted(add_up, reach, ((values, places),))
    return stretch_of(gathered(values, places.series), add_up, reach, layout == "interleaved")


def newey_west(rows: Rows, lags: int) -> Array:
    """The sum of the outer products of all pairs of rows in a series, weighted by 1 - distance / (lags + 1).

    Slide a window of lags + 1 rows along the series. Two rows share it in lags + 1 - distance of its positions, so the
    outer products of the window's totals add up to the same thing, at a cost that does not grow with the lags.
    """
    width, window = len(rows.values), lags + 1
    padded = _with_zeros_between(rows, lags)
    total = np.zeros((width, width))
    step = max(CHUNK_CELLS // max(width, 1), 4 * window)
    for start in range(0, padded.shape[1] + lags, step):
        stop = min(start + step, padded.shape[1] + lags)
        # Running sums from `window` rows before the chunk. Before the first row and after the last there are zeros.
        running = np.zeros((width, stop - start + window))
        part, skipped = padded[:, max(start - window, 0) : stop], max(window - start, 0)
        running[:, skipped : skipped + part.shape[1]] = part
        np.cumsum(running, axis=1, out=running)
        totals = running[:, window:] - running[:, :-window]
        total += totals @ totals.T
    return total / window


def _with_zeros_between(rows: Rows, zeros: int) -> Array:
    """The values with so many zeros between one series and the next, which no window can then span."""
    lengths = np.diff(rows.starts())
    if len(lengths) < 2:
        return rows.values
    places = np.arange(len(rows.series)) + zeros * np.arange(len(lengths)).repeat(lengths)
    padded = np.zeros((len(rows.values), places[-1] + 1))
    padded[:, places] = rows.values
    return padded


def successive(rows: Rows, reach: int = 1) -> Array:
    """Of one column: the sum of squares, and over neighbours the sums of products, of squared changes, and of 1."""
    (values,) = rows.values
    earlier, later = values[:-1], values[1:]
    if len(rows.starts()) > 2:
        neighbours = rows.series[1:] == rows.series[:-1]
        earlier, later = earlier[neighbours], later[neighbours]
    change = later - earlier
    return np.array([values @ values, earlier @ later, change @ change, len(change)])
