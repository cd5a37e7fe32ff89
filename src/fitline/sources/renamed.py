"""A source under other names: those that a model knows its columns by."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fitline.sources.base import Batch, Partition, Request, Resume, Source


@dataclass(frozen=True)
class Renamed:
    source: Source
    spelled: Mapping[str, str]  # the source's name for each of the model's
    headings: Sequence[str] | None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def _own(self, request: Request) -> Request:
        numbers, labels = (tuple(self.spelled[name] for name in names) for names in request[:2])
        return request._replace(numbers=numbers, labels=labels)

    def preview(self, request: Request) -> Batch:
        return _Renaming(self.spelled, self.headings).batch(self.source.preview(self._own(request)))

    def partitions(self, request: Request) -> Iterator[Partition]:
        return _Renaming(self.spelled, self.headings).partitions(self.source.partitions(self._own(request)))


class _Renaming(NamedTuple):
    spelled: Mapping[str, str]
    headings: Sequence[str] | None

    def batch(self, batch: Batch) -> Batch:
        numbers = {name: batch.numbers[own] for name, own in self.spelled.items() if own in batch.numbers}
        labels = {name: batch.labels[own] for name, own in self.spelled.items() if own in batch.labels}
        carried = (
            batch.carried.rename_columns(self.headings)
            if batch.carried is not None and self.headings
            else batch.carried
        )
        return batch._replace(numbers=numbers, labels=labels, carried=carried)

    def partitions(self, partitions: Iterator[Partition]) -> Iterator[Partition]:
        return (_Part(partition, self) for partition in partitions)

    def resumed(self, rest: Callable[[], Iterator[Partition]]) -> Iterator[Partition]:
        return self.partitions(rest())


class _Part(NamedTuple):
    partition: Partition
    renaming: _Renaming

    @property
    def share(self) -> float:
        return self.partition.share

    def read(self) -> Batch:
        try:
            return self.renaming.batch(self.partition.read())
        except Resume as resume:
            raise Resume(partial(self.renaming.resumed, resume.rest)) from None
