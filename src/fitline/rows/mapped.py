"""A source whose every batch goes through one function, on the worker that reads it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fitline.sources.base import Batch, Partition, Request, Resume, Source


@dataclass(frozen=True)
class Mapped:
    source: Source
    needs: Callable[[Request], Request]  # what must be read from `source` to answer a request
    change: Callable[[Request, Batch], Batch]  # the answer, from what was read; it is pickled for Dask

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def preview(self, request: Request) -> Batch:
        return self.change(request, self.source.preview(self.needs(request)))

    def partitions(self, request: Request) -> Iterator[Partition]:
        return _changed(partial(self.source.partitions, self.needs(request)), partial(self.change, request))


def _changed(partitions: Callable[[], Iterator[Partition]], change: Callable[[Batch], Batch]) -> Iterator[Partition]:
    return (_Changed(partition, partition.share, change) for partition in partitions())


class _Changed(NamedTuple):
    partition: Partition
    share: float
    change: Callable[[Batch], Batch]

    def read(self) -> Batch:
        try:
            return self.change(self.partition.read())
        except Resume as resume:
            raise Resume(partial(_changed, resume.rest, self.change)) from None
