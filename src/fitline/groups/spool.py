"""Each group's rows as a source of their own, from one reading of the data.

The rows go to a temporary file, sorted by group within each partition, and come back a few groups at a time. So memory
does not grow with them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import IO, Any, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.groups.labels import Homeless, homeless_in
from fitline.rows.taken import taken
from fitline.scan.numbered import numbered
from fitline.scan.run import Pool, scan_each
from fitline.sources.base import Batch, Column, Labels, Partition, Request, Source
from fitline.sources.formats.arrays import Ready
from fitline.summary.keyed import Keyed, Keys, keys_in
from fitline.summary.spellings import names_of

Grouper = Callable[[Batch], tuple[Array, Keys]]

TOGETHER = 1 << 21  # cells that are brought back at once
GROUP, LINE, DATA = range(3)  # the columns in the file; from DATA on, the numbers and then the labels


class _Chunk(NamedTuple):
    """One partition's rows in the file: each column whole, then the next."""

    origin: str
    rows: int
    columns: list[tuple[int, np.dtype[Any]]]  # where each starts, and its type


class Spool:
    def __init__(self, file: IO[bytes], source: Source, request: Request) -> None:
        self._file, self._source, self._request = file, source, request
        self._chunks: list[_Chunk] = []
        self._seen: dict[int, Keyed] = {}  # how many rows have each key: for the groups, then each column of labels
        self.described: dict[str, Column] = {}

    @property
    def groups(self) -> Keyed:
        return self._seen[0]

    def fill(self, pool: Pool, by: Sequence[str], grouper: Grouper, check: Callable[[int], None]) -> Homeless:
        """`check` is told how many groups there are so far."""
        request = self._request._replace(labels=tuple(dict.fromkeys([*self._request.labels, *by])), uncoded=())
        coded, homeless = partial(_coded, self._request, by, grouper), None
        for part, columns, keyed, more in scan_each(pool, numbered(self._source, pool), request, coded):
            group, *labels = (self._renumbered(place, *pair) for place, pair in enumerate(keyed))
            check(len(self.groups.keys))
            start = 0
            for origin, rows in part.files:
                self._write(origin, [column[start : start + rows] for column in (group, *columns, *labels)])
                start += rows
            self.described |= part.described
            homeless = more if homeless is None else homeless.merged(more)
        assert homeless is not None
        return homeless

    def _renumbered(self, place: int, codes: Array, keys: Keys) -> Array:
        """A partition's own codes, as codes into all the keys so far."""
        own = Keyed(keys, np.bincount(codes[codes >= 0], minlength=len(keys))[:, None].astype(float))
        self._seen[place], places = self._seen[place].merged(own) if place in self._seen else (own, range(len(keys)))
        return np.append(places, -1).astype(np.int32)[codes]

    def _write(self, origin: str, columns: Sequence[Array]) -> None:
        order, starts = np.argsort(columns[GROUP], kind="stable"), []
        try:
            for column in columns:
                starts.append((self._file.tell(), column.dtype))
                self._file.write(column[order].tobytes())
        except OSError as error:
            raise FitlineError(
                f"--by keeps the rows in a temporary file, which failed: {error.strerror}.\n"
                "Set TMPDIR to a folder that has room."
            ) from None
        self._chunks.append(_Chunk(origin, len(order), starts))

    def _read(self, chunk: _Chunk, column: int, start: int, stop: int) -> Array:
        offset, kind = chunk.columns[column]
        self._file.seek(offset + start * kind.itemsize)
        return np.frombuffer(self._file.read((stop - start) * kind.itemsize), kind)

    def sources(self) -> Iterator[Source]:
        """For each of `groups` in turn."""
        rows = self.groups.sums[:, 0].astype(np.int64)
        width = DATA + len(self._request.numbers) + len(self._request.labels)
        # Neighbouring groups are read together, and one that is too large for that has a stretch to itself.
        large = np.flatnonzero(rows * width > TOGETHER)
        filled = np.flatnonzero(np.diff(np.cumsum(rows) * width // TOGETHER)) + 1
        edges = np.unique(np.concatenate([[0, len(rows)], filled, large, large + 1]))
        cuts = np.array([np.searchsorted(self._read(c, GROUP, 0, c.rows), edges) for c in self._chunks])
        for stretch, (first, stop) in enumerate(pairwise(edges.tolist())):
            bounds = zip(self._chunks, cuts[:, stretch].tolist(), cuts[:, stretch + 1].tolist(), strict=True)
            spans = [(chunk, start, end) for chunk, start, end in bounds if start < end]
            if first in large:
                yield _Rows(self._source, int(rows[first]), partial(self._streamed, spans))
                continue
            files = [self._sorted(origin, list(some)) for origin, some in groupby(spans, lambda span: span[0].origin)]
            for group in range(first, stop):
                yield _Rows(self._source, int(rows[group]), list(self._batches(files, group)).__iter__)

    def _sorted(self, origin: str, spans: Sequence[tuple[_Chunk, int, int]]) -> tuple[str, list[Array]]:
        """These stretches of one file's chunks, by group, and within each in the file's order."""
        width = len(spans[0][0].columns)
        columns = [np.concatenate([self._read(c, column, *ends) for c, *ends in spans]) for column in range(width)]
        order = np.argsort(columns[GROUP], kind="stable")
        return origin, [column[order] for column in columns]

    def _batches(self, files: Sequence[tuple[str, list[Array]]], group: int) -> Iterator[Batch]:
        for origin, columns in files:
            start, stop = np.searchsorted(columns[GROUP], np.array([group, group + 1], np.int32))
            if start < stop:
                yield self._batch(origin, [column[start:stop] for column in columns])

    def _streamed(self, spans: Sequence[tuple[_Chunk, int, int]]) -> Iterator[Batch]:
        return (self._batch(*self._sorted(span[0].origin, [span])) for span in spans)

    def _batch(self, origin: str, columns: Sequence[Array]) -> Batch:
        lines, numbers = columns[LINE], dict(zip(self._request.numbers, columns[DATA:], strict=False))
        labels = {}
        for place, name in enumerate(self._request.labels):
            codes = columns[DATA + len(numbers) + place]
            present = np.unique(codes[codes >= 0])
            names = names_of(self._seen[1 + place].keys[present].columns[0])
            own = np.where(codes < 0, -1, np.searchsorted(present, codes)).astype(np.int32)
            labels[name] = Labels(own, names if len(names) > 1000 else list(names))
        where = partial(_where, f"{origin}, {self._source.unit}", lines)
        return Batch(len(lines), numbers, labels, origin, 0, 0, lines.view, where, described=self.described)


def _coded(request: Request, by: Sequence[str], grouper: Grouper, batch: Batch) -> tuple[Any, ...]:
    """On the worker: where the rows are from, their lines and numbers, the codes and keys of their labels."""
    homeless, (groups, keys) = homeless_in(batch, by), grouper(batch)
    if groups.min(initial=0) < 0:
        batch, groups = taken(batch, np.flatnonzero(groups >= 0)), groups[groups >= 0]
    columns = [batch.lines(), *(batch.numbers[name] for name in request.numbers)]
    keyed = [(groups, keys), *(keys_in(batch, [name]) for name in request.labels)]
    files = [(origin, len(list(rows))) for origin, rows in groupby(batch.origins())] if batch.origins else []
    return _Part(files or [(batch.origin, batch.rows)], dict(batch.described)), columns, keyed, homeless


class _Part(NamedTuple):
    files: list[tuple[str, int]]  # each with how many of the rows are its own
    described: dict[str, Column]


def _where(place: str, lines: Array, row: int) -> str:
    return f"{place} {lines[row]}"


@dataclass(frozen=True)
class _Rows:
    """One group's rows, which are known by the name, columns and lines of the source that they came from."""

    source: Source
    size: int
    batches: Callable[[], Iterator[Batch]]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def preview(self, request: Request) -> Batch:
        first = next(self.partitions(request)).read()
        return first if first.rows <= 1000 else taken(first, np.arange(1000))

    def partitions(self, request: Request) -> Iterator[Partition]:
        for batch in self.batches():
            labels = {name: batch.labels[name] for name in request.labels}
            yield Ready(batch._replace(labels=labels), batch.rows / self.size)
