"""True row numbers and lines inside a batch's function.

A partition of a file cannot know how many rows lie above it until those have been read. So partitions are read ahead,
in parallel, and each stays where it was read, on a thread or a Dask worker, until the earlier ones have been counted.
Nothing is read twice.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.scan.run import Bundle, Kept, Pool
from fitline.sources.base import Batch, Partition, Request, Resume, Source
from fitline.sources.formats.arrays import Ready

MOST_KEPT_TOGETHER = 8  # their rows wait in a worker's memory


@dataclass(frozen=True)
class Numbered:
    """A source in which `batch.position` is the number of rows before the batch, and `batch.lines()` count from the
    top of the file. Around a source that leaves rows out, it numbers those that remain."""

    source: Source
    pool: Pool
    true_lines: bool = True  # without them, a few rows' lines can often be told without making them all

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def preview(self, request: Request) -> Batch:
        return _placed(self.source.preview(request), 0, 0 if self.true_lines else None)

    def partitions(self, request: Request) -> Iterator[Partition]:
        rows = 0
        lines: Counter[str] = Counter()
        for partition, extent in _read_ahead(self.pool, self.source.partitions(request)):
            above = lines[extent.origin] if self.true_lines else None
            if isinstance(partition, Ready):
                yield Ready(_placed(partition.batch, rows, above), partition.share)
            else:
                yield _Placed(partition, partition.share, rows, above)
            rows += extent.rows
            lines[extent.origin] += extent.span


def numbered(source: Source, pool: Pool) -> Source:
    return source if isinstance(source, Numbered) else Numbered(source, pool)


class _Extent(NamedTuple):
    origin: str
    rows: int
    span: int


def _extents(batches: list[Batch]) -> list[_Extent]:
    return [_Extent(batch.origin, batch.rows, batch.span) for batch in batches]


def _read_ahead(pool: Pool, partitions: Iterator[Partition]) -> Iterator[tuple[Partition, _Extent]]:
    """The same partitions, already read, each with its extent."""
    flying: deque[tuple[list[float], Any, Any]] = deque()
    first = list(islice(partitions, 2))
    alone, partitions = len(first) == 1, chain(iter(first), partitions)
    del first
    while True:
        while len(flying) < pool.window and (partition := next(partitions, None)) is not None:
            if isinstance(partition, Ready) and not flying:
                yield partition, _extents([partition.batch])[0]
                continue
            together = min(pool.bundle(partition), MOST_KEPT_TOGETHER)
            bundle = Bundle([partition, *islice(partitions, together - 1)])
            reading = pool.start(list, bundle, alone)
            flying.append(([each.share for each in bundle.partitions], reading, pool.then(_extents, reading)))
        if not flying:
            return
        shares, reading, measuring = flying.popleft()
        try:
            batches = pool.wait(reading)
        except Resume as resume:
            flying.clear()
            alone, partitions = False, resume.rest()
            continue
        except FitlineError as error:
            yield _Failed(error), _Extent("", 0, 0)  # in its turn, so that a fault in an earlier row is told first
            return
        if isinstance(batches, list):
            yield from zip(map(Ready, batches, shares), _extents(batches), strict=True)
        else:
            kept = Kept(batches, len(shares))
            for place, extent in enumerate(measuring()):
                yield _Elsewhere(kept, place, shares[place]), extent


class _Elsewhere(NamedTuple):
    kept: Any  # which on the worker has become its batches
    place: int
    share: float

    def read(self) -> Batch:
        batches = self.kept.future.result() if isinstance(self.kept, Kept) else self.kept
        return batches[self.place]


class _Failed(NamedTuple):
    error: FitlineError
    share: float = 0.0

    def read(self) -> Batch:
        raise self.error


class _Placed(NamedTuple):
    partition: Partition
    share: float
    rows_above: int
    lines_above: int | None

    def read(self) -> Batch:
        return _placed(self.partition.read(), self.rows_above, self.lines_above)


def _placed(batch: Batch, rows_above: int, lines_above: int | None) -> Batch:
    """With true lines its span becomes 0, since no later line has to be moved down by it."""
    if lines_above is None:
        return batch if batch.position == rows_above else batch._replace(position=rows_above)
    lines = partial(_moved_down, batch.lines, lines_above) if lines_above else batch.lines
    return batch._replace(position=rows_above, span=0, lines=lines)


def _moved_down(lines: Callable[[], Array], above: int) -> Array:
    return lines() + above
