"""Columns given as arrays beside any other source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fitline.errors import FitlineError
from fitline.sources import open_source
from fitline.sources.base import Batch, Column, Partition, ReadOptions, Request, Source
from fitline.sources.formats.arrays import Ready
from fitline.sources.pieces import in_sequence


@dataclass(frozen=True)
class Joined:
    """A source with more columns, given in memory with one value for each of its rows: a target, weights, clusters."""

    source: Source
    extra: Source

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    @property
    def columns(self) -> Sequence[Column]:
        return (*self.source.columns, *self.extra.columns)

    def _split(self, request: Request) -> tuple[Request, Batch]:
        added = {column.name for column in self.extra.columns}

        def among(names: Sequence[str], wanted: bool) -> tuple[str, ...]:
            return tuple(name for name in names if (name in added) == wanted)

        own, extra = (Request(among(request.numbers, side), among(request.labels, side)) for side in (False, True))
        partition = next(self.extra.partitions(extra._replace(cells=1 << 62)), None)
        whole = partition.read() if partition else self.extra.preview(extra)
        return request._replace(numbers=own.numbers, labels=own.labels, hopeless=None), whole

    def _mismatch(self) -> FitlineError:
        names = " and ".join(column.name for column in self.extra.columns)
        return FitlineError(f"{names} has {self.extra.size:,} values, which is not one for each row of {self.name}.")

    def _joined(self, batch: Batch, extra: Batch, start: int) -> Batch:
        rows = slice(start, start + batch.rows)
        if rows.stop > extra.rows:
            raise self._mismatch()
        numbers: Mapping[str, Any] = {name: column[rows] for name, column in extra.numbers.items()}
        labels = {name: column._replace(codes=column.codes[rows]) for name, column in extra.labels.items()}
        described = {**batch.described, **extra.described}
        return batch._replace(
            described=described, numbers={**batch.numbers, **numbers}, labels={**batch.labels, **labels}
        )

    def preview(self, request: Request) -> Batch:
        own, extra = self._split(request)
        return self._joined(self.source.preview(own), extra, 0)

    def partitions(self, request: Request) -> Iterator[Partition]:
        # Read in order, since a partition's first row is known only when those before it have been counted.
        own, extra = self._split(request)
        start = 0
        for batch, share in in_sequence(self.source.partitions(own), lambda part: (part.read(), part.share)):
            yield Ready(self._joined(batch, extra, start), share)
            start += batch.rows
        if start != extra.rows:
            raise self._mismatch()


def joined(source: Source, columns: Mapping[str, Any]) -> Source:
    return Joined(source, open_source(dict(columns), ReadOptions()))
