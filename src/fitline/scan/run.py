"""One pass over a source. Results are taken in the partitions' order, so no schedule can change an answer."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from fitline.scan.progress import progress
from fitline.sources.base import Batch, Partition, Request, Resume, Source

T = TypeVar("T")


class Pool(Protocol):
    """Where the work runs. A handle stands for a result, which may be held elsewhere."""

    @property
    def window(self) -> int:
        """How many partitions may be in flight."""

    def start(self, function: Callable[[Batch], Any], partition: Partition, alone: bool) -> Any:
        """Begin `function(partition.read())`. `alone` says that it is the pass's only partition."""

    def wait(self, started: Any) -> Any:
        """The handle of finished work, or its error raised."""

    def merge(self, combine: Callable[[Any, Any], Any], earlier: Any, later: Any) -> Any: ...

    def fetch(self, handle: Any) -> Any: ...


def scan_each(pool: Pool, source: Source, request: Request, function: Callable[[Batch], T]) -> Iterator[T]:
    """The function's result for each partition, in order. A source with no rows gives one, for no rows."""
    empty = True
    with closing(_finished(pool, source, request, function)) as handles:
        for handle in handles:
            empty = False
            yield pool.fetch(handle)
    if empty:
        yield function(source.preview(request))


def scan_sum(
    pool: Pool,
    source: Source,
    request: Request,
    function: Callable[[Batch], T],
    combine: Callable[[T, T], T] = operator.add,
) -> T:
    """The results merged in a binary tree, whose shape depends only on their number."""
    stack: list[Any] = []
    with closing(_finished(pool, source, request, function)) as handles:
        for count, handle in enumerate(handles, 1):
            stack.append(handle)
            for _ in range((count & -count).bit_length() - 1):
                stack[-2:] = [pool.merge(combine, *stack[-2:])]
    while len(stack) > 1:
        stack[-2:] = [pool.merge(combine, *stack[-2:])]
    return pool.fetch(stack[0]) if stack else function(source.preview(request))


def _finished(pool: Pool, source: Source, request: Request, function: Callable[[Batch], Any]) -> Any:
    partitions = source.partitions(request)
    first = list(islice(partitions, 2))
    alone, partitions = len(first) == 1, chain(iter(first), partitions)
    del first
    flying: deque[tuple[Any, float]] = deque()
    with progress(source) as advance:
        while True:
            for partition in islice(partitions, pool.window - len(flying)):
                flying.append((pool.start(function, partition, alone), partition.share))
            if not flying:
                return
            started, share = flying.popleft()
            try:
                handle = pool.wait(started)
            except Resume as resume:
                flying.clear()
                alone, partitions = False, resume.rest()
                continue
            advance(share)
            yield handle
