"""Taking each batch's share of the sample: all its rows whose tickets are under a bar, and its extreme rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array, is_wide
from fitline.sources.base import Batch, Request
from fitline.sources.cells.names import names_at, whole_numbers
from fitline.summary.lottery import BLOCK, low_places, rows_under
from fitline.summary.sample import DROPPED_LINES, EXTREME_COLUMNS, Drawn, Sample, sample_size

SPARE = 5  # standard deviations more rows than the sample needs, which a bar is expected to let in


class Copies(NamedTuple):
    """Room for the kernel to copy rows as it passes them. Fetching them afterwards takes a third as long again."""

    bar: float
    places: Array  # which of each block
    filled: Array  # how many rows have been copied, as its one entry
    rows: Array
    numbers: Array  # the first columns, by rows


def room_for(bar: float, rows: int, columns: int) -> Copies:
    places = low_places(bar)
    most = min((rows // BLOCK + 2) * len(places), rows) + 2 * EXTREME_COLUMNS
    return Copies(bar, places, np.zeros(1, np.int64), np.empty(most, np.int64), np.empty((columns, most)))


@dataclass(eq=False)
class Drawing:
    """For one pass over a numbered source."""

    unit: str
    # The complete rows met so far. The more there are, the fewer a batch need give. Threads may miss one another's,
    # and Dask's workers do: the sample is then the same, but more rows are drawn to be thrown away.
    met: int = 0

    def room(self, request: Request, batch: Batch, columns: int) -> Copies:
        """For the rows that will be wanted if the batch has few gaps."""
        return room_for(_bar(request, self.met + batch.rows, SPARE + 1), batch.rows, columns)

    def __call__(
        self, request: Request, batch: Batch, dropped: Array, extremes: Array, copies: Copies | None = None
    ) -> Sample:
        """`extremes` has a pair of rows for each of the first columns."""
        self.met += batch.rows - len(dropped)
        bar, columns = _bar(request, self.met, SPARE), [batch.numbers[name] for name in request.numbers]
        ends = extremes[-EXTREME_COLUMNS:].ravel()
        if copies and copies.bar >= bar:
            bar, (rows, numbers) = copies.bar, _completed(copies, columns, ends)
        elif bar == 1:
            rows, numbers = np.arange(batch.rows), _table(columns, batch.rows)
        else:
            rows = np.concatenate([rows_under(bar, batch.position, batch.rows), ends])
            numbers = _gathered(columns, rows)
        first_dropped: tuple[tuple[str, int], ...] = ()
        if len(dropped):
            kept = np.ones(batch.rows, bool)
            kept[dropped] = False
            rows, numbers = rows[kept[rows]], numbers.compress(kept[rows], axis=1)
            first = dropped[:DROPPED_LINES]
            files = batch.origins()[first] if batch.origins else [batch.origin] * len(first)
            first_dropped = tuple(zip(files, _lines(batch, first).tolist(), strict=True))
        labels = np.empty((len(request.labels), len(rows)), object)
        for place, name in enumerate(request.labels):
            codes, names = batch.labels[name]
            ids = whole_numbers(names)  # which become text only if the sample is looked at
            if ids is not None and len(ids):
                labels[place] = ids[codes[rows]]
            elif len(names) < len(rows):  # each is made once, instead of once a row
                labels[place] = np.array([*names, ""], object)[codes[rows]]
            else:
                labels[place] = names_at(names, codes[rows])
        drawn = Drawn(numbers, labels, rows + batch.position, _lines(batch, rows), batch.origin)
        spans = {batch.origin: batch.span}
        if batch.origins:
            drawn = drawn._replace(origin=batch.origins()[rows]).in_order(fresh=True)
            spans |= dict.fromkeys(drawn.origin, 0)
        return Sample(request, self.unit, (drawn,), bar, len(extremes), spans, first_dropped)


def _bar(request: Request, complete_rows: int, spare: int) -> float:
    size = sample_size(request)
    return min((size + spare * math.sqrt(size)) / max(complete_rows, 1), 1.0)


def _completed(copies: Copies, columns: Sequence[Array], ends: Array) -> tuple[Array, Array]:
    """What the kernel copied, with the extreme rows, and any columns that it was not given."""
    count, swept = int(copies.filled[0]), len(copies.numbers)
    rows, numbers = copies.rows[: count + len(ends)], copies.numbers[:, : count + len(ends)]
    rows[count:], numbers[:, count:] = ends, [column[ends] for column in columns[:swept]]
    if swept < len(columns):
        numbers = np.vstack([numbers, _gathered(columns[swept:], rows)])
    return rows, numbers


def _lines(batch: Batch, rows: Array) -> Array:
    return rows + 1 if batch.span == batch.rows else batch.lines()[rows]


def _gathered(columns: Sequence[Array], rows: Array) -> Array:
    return _table([column[rows] for column in columns], len(rows))


def _table(columns: Sequence[Array], rows: int) -> Array:
    return np.array(columns, np.longdouble if any(map(is_wide, columns)) else float).reshape(len(columns), rows)
