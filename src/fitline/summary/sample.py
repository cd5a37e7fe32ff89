"""A uniform sample of fixed size, with the rows that hold each column's extremes, for checks and pictures.

It is the complete rows with the lowest tickets (`lottery.py`), so it is the same however the rows were stored or cut.
A batch gives all of its rows whose tickets are under a bar, which is high enough to miss none of those.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array, is_wide
from fitline.sources.base import Batch, Labels, Request
from fitline.sources.cells.names import names_at
from fitline.summary.lottery import rows_under, tickets_of
from fitline.words import in_quotes

SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1 << 19
SPARE = 6  # standard deviations more rows than the sample needs, which a bar is expected to let in
DROPPED_LINES = 20
EXTREME_COLUMNS = 100  # beyond so many columns, only the last ones' extreme rows are kept


class Drawn(NamedTuple):
    """Some of the sample's rows, in their order in the source."""

    numbers: Array  # columns by rows
    labels: Array  # columns by rows, as objects
    number: Array
    line: Array
    origin: Array


@dataclass(frozen=True, eq=False)
class Sample:
    request: Request
    unit: str
    parts: tuple[Drawn, ...]
    bar: float
    ranged: int  # how many of the first columns have their extreme rows kept
    spans: Mapping[str, int]  # how many lines of each file it covers, which places the lines of what follows
    dropped: tuple[tuple[str, int], ...]  # the file and line of the first few rows that were dropped
    index: Any = None  # the labels that pandas gives all the rows

    def __add__(self, later: Sample) -> Sample:
        moved = later.parts
        for origin in later.spans.keys() & self.spans.keys():
            if above := self.spans[origin]:
                moved = tuple(part._replace(line=part.line + (part.origin == origin) * above) for part in moved)
        spans = Counter(self.spans)
        spans.update(later.spans)
        dropped = (*self.dropped, *((origin, line + self.spans.get(origin, 0)) for origin, line in later.dropped))
        bar, ranged = min(self.bar, later.bar), max(self.ranged, later.ranged)
        merged = Sample(self.request, self.unit, self.parts + moved, bar, ranged, spans, dropped[:DROPPED_LINES])
        held = sum(len(part.line) for part in merged.parts)
        return merged.settled if held > 3 * sample_size(self.request) or len(merged.parts) > 64 else merged

    @cached_property
    def settled(self) -> Sample:
        """The same sample in one part, without the rows that are no longer needed."""
        rows = Drawn(*(np.concatenate(arrays, axis=-1) for arrays in zip(*self.parts, strict=True)))
        tickets, size, bar = tickets_of(rows.number), sample_size(self.request), self.bar
        if len(tickets) > size:
            bar = min(bar, np.partition(tickets, size - 1)[size - 1])
        keep = tickets <= bar
        if not keep.all():
            numbers = rows.numbers[: self.ranged][-EXTREME_COLUMNS:]
            for extreme in (np.fmin, np.fmax):
                keep[(numbers == extreme.reduce(numbers, axis=1, keepdims=True)).argmax(axis=1)] = True
        return replace(self, parts=(Drawn(*(array.compress(keep, axis=-1) for array in rows)),), bar=bar)

    @cached_property
    def _tickets(self) -> Array:
        return tickets_of(self.settled.parts[0].number)

    @cached_property
    def random(self) -> Array:
        """Which rows of `batch` were drawn at random. The others are there only for their extreme values."""
        return self._tickets <= self.settled.bar

    def thinned(self, count: int) -> Array:
        """About so many rows of `batch`, as indices: a smaller uniform sample, and the extremes."""
        keep = ~self.random
        keep[np.argsort(self._tickets)[:count]] = True
        numbers = self.settled.parts[0].numbers
        keep[numbers.argmin(axis=1)] = keep[numbers.argmax(axis=1)] = True
        return np.flatnonzero(keep)

    @cached_property
    def batch(self) -> Batch:
        drawn = self.settled.parts[0]
        labels = {}
        for name, cells in zip(self.request.labels, drawn.labels, strict=True):
            codes: dict[str, int] = {}
            labels[name] = Labels(np.array([codes.setdefault(cell, len(codes)) for cell in cells], int), list(codes))
        numbers = dict(zip(self.request.numbers, drawn.numbers, strict=True))
        if is_wide(drawn.numbers):  # only whole numbers past float64's digits need the long type
            numbers |= {name: column.astype(float) for name, column in numbers.items() if abs(column).max() <= 2**53}

        def where(row: int) -> str:
            return self.place(drawn.origin[row], drawn.line[row])

        return Batch(len(drawn.line), numbers, labels, "the sample", 0, 0, lambda: drawn.line, where)

    def some(self, rows: Array) -> Sample:
        """The sample of just these rows of `batch`."""
        drawn = Drawn(*(array[..., rows] for array in self.settled.parts[0]))
        return replace(self.settled, parts=(drawn,), dropped=())

    def place(self, origin: str, line: int) -> str:
        place = f"{origin}, {self.unit} {line}" if len(self.spans) > 1 else f"{self.unit} {line}"
        if self.index is None:
            return place
        (label,) = self.index[line - 1 : line].tolist()
        return f"{place} (index {in_quotes(label) if isinstance(label, str) else label})"

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}


def sample_size(request: Request) -> int:
    return min(SAMPLE_ROWS, max(1000, SAMPLE_CELLS // max(1, len(request.numbers) + len(request.labels))))


class Ahead(NamedTuple):
    """Rows for the kernel to copy as it passes them, since fetching them afterwards takes a third as long again."""

    bar: float
    rows: Array
    numbers: Array


@dataclass(eq=False)
class Drawing:
    """Takes each batch's share of the sample, in one pass over a numbered source."""

    unit: str
    # The complete rows met so far. The more there are, the fewer a batch need give. Threads may miss one another's,
    # and Dask's workers do: the sample is then the same, but more rows are drawn to be thrown away.
    met: int = 0

    def ahead(self, request: Request, batch: Batch, columns: int) -> Ahead:
        """The rows that will be wanted if the batch has few gaps, with room for their first columns."""
        bar = _bar(request, self.met + batch.rows, SPARE + 2)
        rows = rows_under(bar, batch.position, batch.rows)
        return Ahead(bar, rows, np.empty((columns, len(rows))))

    def __call__(
        self, request: Request, batch: Batch, dropped: Array, extremes: Array, ahead: Ahead | None = None
    ) -> Sample:
        """`dropped` is in order. `extremes` has a pair of rows for each of the first columns."""
        self.met += batch.rows - len(dropped)
        bar, columns = _bar(request, self.met, SPARE), [batch.numbers[name] for name in request.numbers]
        if ahead and ahead.bar >= bar:
            bar, rows, numbers = ahead
            if len(numbers) < len(columns):
                numbers = np.vstack([numbers, _gathered(columns[len(numbers) :], rows)])
        else:
            rows = np.arange(batch.rows) if bar == 1 else rows_under(bar, batch.position, batch.rows)
            numbers = _gathered(columns, rows)
        if bar < 1:
            ends = np.array(sorted(set(extremes[-EXTREME_COLUMNS:].ravel().tolist())), np.intp)
            ends = ends[~_among(ends, rows)]
            places, more = np.searchsorted(rows, ends), _gathered(columns, ends)
            rows, numbers = np.insert(rows, places, ends), _inserted(numbers, places, more)
        if len(dropped):
            kept = ~_among(rows, dropped)
            rows, numbers = rows[kept], numbers.compress(kept, axis=1)
        wanted = np.concatenate([rows, dropped[:DROPPED_LINES]])
        lines = wanted + 1 if batch.span == batch.rows else batch.lines()[wanted]
        labels = [batch.labels[name] for name in request.labels]
        drawn = Drawn(
            numbers,
            np.array([names_at(names, codes[rows]) for codes, names in labels], object).reshape(len(labels), len(rows)),
            rows + batch.position,
            lines[: len(rows)],
            np.array([batch.origin], object).repeat(len(rows)),
        )
        first_dropped = tuple((batch.origin, line) for line in lines[len(rows) :].tolist())
        return Sample(request, self.unit, (drawn,), bar, len(extremes), {batch.origin: batch.span}, first_dropped)


def _bar(request: Request, complete_rows: int, spare: int) -> float:
    size = sample_size(request)
    return min((size + spare * math.sqrt(size)) / max(complete_rows, 1), 1.0)


def _inserted(numbers: Array, places: Array, more: Array) -> Array:
    """As `np.insert` along the rows, but by whole stretches, which is many times faster."""
    stretches = np.split(numbers, places, axis=1)
    between = [part for i, stretch in enumerate(stretches) for part in (stretch, more[:, i : i + 1])]
    return np.concatenate(between, axis=1)


def _among(rows: Array, ordered: Array) -> Array:
    if not len(ordered):
        return np.zeros(len(rows), bool)
    return ordered[np.searchsorted(ordered, rows).clip(max=len(ordered) - 1)] == rows


def _gathered(columns: Sequence[Array], rows: Array) -> Array:
    """`rows` are distinct and in order."""
    whole = bool(columns) and len(rows) == len(columns[0])
    chosen = columns if whole else [column[rows] for column in columns]
    return np.array(chosen, np.longdouble if any(map(is_wide, chosen)) else float).reshape(len(columns), len(rows))
