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
        return _renamed(self.spelled, self.headings, self.source.preview(self._own(request)))

    def partitions(self, request: Request) -> Iterator[Partition]:
        rename = partial(_renamed, self.spelled, self.headings)
        return _parts(partial(self.source.partitions, self._own(request)), rename)


def _renamed(spelled: Mapping[str, str], headings: Sequence[str] | None, batch: Batch) -> Batch:
    numbers = {name: batch.numbers[own] for name, own in spelled.items() if own in batch.numbers}
    labels = {name: batch.labels[own] for name, own in spelled.items() if own in batch.labels}
    carried = batch.carried.rename_columns(headings) if batch.carried is not None and headings else batch.carried
    return batch._replace(numbers=numbers, labels=labels, carried=carried)


def _parts(partitions: Callable[[], Iterator[Partition]], rename: Callable[[Batch], Batch]) -> Iterator[Partition]:
    return (_Part(partition, partition.share, rename) for partition in partitions())


class _Part(NamedTuple):
    partition: Partition
    share: float
    rename: Callable[[Batch], Batch]

    def read(self) -> Batch:
        try:
            return self.rename(self.partition.read())
        except Resume as resume:
            raise Resume(partial(_parts, resume.rest, self.rename)) from None
