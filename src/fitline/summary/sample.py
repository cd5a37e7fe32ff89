"""A uniform sample of fixed size, with the rows that hold each column's extremes, for checks and pictures.

It is the complete rows with the lowest tickets (`lottery.py`), so it is the same however the rows were stored or cut.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array, is_wide
from fitline.sources.base import Batch, Labels, Request
from fitline.summary.lottery import tickets_of
from fitline.words import in_quotes

SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1 << 19
DROPPED_LINES = 20
EXTREME_COLUMNS = 100  # beyond so many columns, only the last ones' extreme rows are kept


class Drawn(NamedTuple):
    """Some of the sample's rows. Fresh from a batch they have one origin, are in no order, and may repeat."""

    numbers: Array  # columns by rows
    labels: Array  # columns by rows, as strings or whole numbers
    number: Array
    line: Array
    origin: Any  # for each row, or one for all

    def in_order(self, fresh: bool = False) -> Drawn:
        of_one = isinstance(self.origin, str)
        if not (of_one or fresh):
            return self
        _, firsts = np.unique(self.number, return_index=True)
        origins = np.array([self.origin], object).repeat(len(firsts)) if of_one else self.origin[firsts]
        numbers, labels = self.numbers.take(firsts, axis=1), self.labels.take(firsts, axis=1)
        return Drawn(numbers, labels, self.number[firsts], self.line[firsts], origins)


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
                moved = tuple(part._replace(line=part.line + above * (part.origin == origin)) for part in moved)
        spans = Counter(self.spans)
        spans.update(later.spans)
        dropped = (*self.dropped, *((origin, line + self.spans.get(origin, 0)) for origin, line in later.dropped))
        bar, ranged = min(self.bar, later.bar), max(self.ranged, later.ranged)
        merged = Sample(self.request, self.unit, self.parts + moved, bar, ranged, spans, dropped[:DROPPED_LINES])
        held = sum(len(part.line) for part in merged.parts)
        return merged.settled if held > 4 * sample_size(self.request) or len(merged.parts) > 64 else merged

    @cached_property
    def settled(self) -> Sample:
        """The same sample in one part, without the rows that are no longer needed."""
        parts = [part.in_order() for part in self.parts]
        rows = Drawn(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))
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
            labels[name] = Labels(
                np.array([codes.setdefault(str(cell), len(codes)) for cell in cells], int), list(codes)
            )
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
