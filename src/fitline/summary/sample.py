"""A uniform sample of fixed size, with the rows that hold each column's extremes, for checks and pictures.

Every row has a priority from 0 to 1, and a piece holds all of its partition's rows whose priority is under a bar.
Merging takes the lower bar, so the sample stays uniform however the rows were cut.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.sources.base import Batch, Labels, Request
from fitline.sources.cells.names import names_at
from fitline.summary.folds import scrambled

SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 1 << 19
DROPPED_LINES = 20
EXTREME_COLUMNS = 100  # beyond so many columns, only the last ones' extreme rows are kept


class Piece(NamedTuple):
    numbers: Array  # columns by rows
    labels: Array  # columns by rows, as objects
    position: Array
    line: Array
    origin: Array
    bar: Array  # the row's priority is a scrambled share of this; infinite for a row kept only as an extreme

    def priority(self) -> Array:
        return self.bar * (1 - scrambled(self.position, seed=1))


@dataclass(frozen=True, eq=False)
class Sample:
    request: Request
    unit: str
    pieces: tuple[Piece, ...]
    bar: float
    spans: Mapping[str, int]  # how many lines of each file it covers, which places the lines of what follows
    dropped: tuple[tuple[str, int], ...]  # the file and line of the first few rows that were dropped

    def __add__(self, later: Sample) -> Sample:
        moved = later.pieces
        for origin in later.spans.keys() & self.spans.keys():
            moved = tuple(p._replace(line=p.line + (p.origin == origin) * self.spans[origin]) for p in moved)
        spans = Counter(self.spans)
        spans.update(later.spans)
        dropped = (*self.dropped, *((origin, line + self.spans.get(origin, 0)) for origin, line in later.dropped))
        bar = min(self.bar, later.bar)
        merged = Sample(self.request, self.unit, self.pieces + moved, bar, spans, dropped[:DROPPED_LINES])
        held = sum(len(piece.line) for piece in merged.pieces)
        return merged.settled if held > 3 * sample_size(self.request) or len(merged.pieces) > 64 else merged

    @cached_property
    def settled(self) -> Sample:
        """The same sample in one piece, without the rows that are no longer needed."""
        piece = Piece(*(np.concatenate(parts, axis=-1) for parts in zip(*self.pieces, strict=True)))
        priority, size = piece.priority(), sample_size(self.request)
        bar = min(self.bar, np.partition(priority, size - 1)[size - 1]) if len(priority) > size else self.bar
        keep = priority <= bar
        if not keep.all():
            numbers = piece.numbers[-EXTREME_COLUMNS:]
            for extreme in (np.fmin, np.fmax):
                keep[(numbers == extreme.reduce(numbers, axis=1, keepdims=True)).argmax(axis=1)] = True
        return replace(self, pieces=(Piece(*(part[..., keep] for part in piece)),), bar=bar)

    @cached_property
    def random(self) -> Array:
        """Which rows of `batch` were drawn at random. The others are there only for their extreme values."""
        return self.settled.pieces[0].priority() <= self.settled.bar

    def thinned(self, count: int) -> Array:
        """About so many rows of `batch`, as indices: a smaller uniform sample, and the extremes."""
        keep = ~self.random
        keep[np.argsort(self.settled.pieces[0].priority())[:count]] = True
        numbers = self.settled.pieces[0].numbers
        keep[numbers.argmin(axis=1)] = keep[numbers.argmax(axis=1)] = True
        return np.flatnonzero(keep)

    @cached_property
    def batch(self) -> Batch:
        piece = self.settled.pieces[0]
        labels = {}
        for name, cells in zip(self.request.labels, piece.labels, strict=True):
            codes: dict[str, int] = {}
            labels[name] = Labels(np.array([codes.setdefault(cell, len(codes)) for cell in cells], int), list(codes))
        numbers = dict(zip(self.request.numbers, piece.numbers, strict=True))

        def where(row: int) -> str:
            return self.place(piece.origin[row], piece.line[row])

        return Batch(len(piece.line), numbers, labels, "the sample", 0, 0, lambda: piece.line, where)

    def place(self, origin: str, line: int) -> str:
        return f"{origin}, " * (len(self.spans) > 1) + f"{self.unit} {line}"

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}


def sample_size(request: Request) -> int:
    return min(SAMPLE_ROWS, max(1000, SAMPLE_CELLS // max(1, len(request.numbers) + len(request.labels))))


def draw(request: Request, unit: str, batch: Batch, dropped: Array, extremes: Array, source_rows: int) -> Sample:
    """A batch's share of the sample. `dropped` is in order; `extremes` has a pair of rows for each column."""
    # A little more than its share, and more again for each dropped row, since the lowest bar sets the size.
    share = 1.1 * sample_size(request) / max(source_rows, 1) * batch.rows / max(batch.rows - len(dropped), 1)
    quota = math.ceil(share * batch.rows) + 8
    if batch.rows <= max(quota, 256):  # a few rows are quicker to keep than to choose among
        bar, rows, spare = 1.0, np.arange(batch.rows), extremes[:0, 0]
    else:
        edges = np.arange(quota + 1) * batch.rows // quota
        jitter = scrambled(edges[:-1] + batch.position) * np.diff(edges)
        bar, rows = quota / batch.rows, edges[:-1] + jitter.astype(np.intp)
        spare = np.unique(extremes[-EXTREME_COLUMNS:])
        spare = spare[~_among(spare, rows)]
    if len(dropped):
        rows = rows[~_among(rows, dropped)]
    bars = np.full(len(rows) + len(spare), bar)
    if len(spare):
        bars[len(rows) :] = np.inf
        rows = np.concatenate([rows, spare])
    wanted = np.concatenate([rows, dropped[:DROPPED_LINES]])
    lines = wanted + 1 if batch.span == batch.rows else batch.lines()[wanted]
    labels = [batch.labels[name] for name in request.labels]
    piece = Piece(
        _gathered([batch.numbers[name] for name in request.numbers], rows),
        np.array([names_at(names, codes[rows]) for codes, names in labels], object).reshape(len(labels), len(rows)),
        rows + batch.position,
        lines[: len(rows)],
        np.array([batch.origin], object).repeat(len(rows)),
        bars,
    )
    first_dropped = tuple((batch.origin, line) for line in lines[len(rows) :].tolist())
    return Sample(request, unit, (piece,), bar, {batch.origin: batch.span}, first_dropped)


def _among(rows: Array, ordered: Array) -> Array:
    return ordered[np.searchsorted(ordered, rows).clip(max=len(ordered) - 1)] == rows


def _gathered(columns: Sequence[Array], rows: Array) -> Array:
    whole = bool(columns) and len(rows) == len(columns[0]) and bool((rows[1:] > rows[:-1]).all())
    return np.array(columns if whole else [column[rows] for column in columns], float).reshape(len(columns), len(rows))
