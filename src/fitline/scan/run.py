"""One pass over a source. Results are taken in the partitions' order, so no schedule can change an answer."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol, TypeVar

from fitline.scan.progress import progress
from fitline.sources.base import Batch, Partition, Request, Resume, Source

T = TypeVar("T")


class Pool(Protocol):
    """Where the work runs. A handle stands for a result, which may be held elsewhere."""

    @property
    def count(self) -> int:
        """How many threads of this process do the work."""

    @property
    def window(self) -> int:
        """How many tasks may be in flight."""

    def bundle(self, first: Partition) -> int:
        """How many partitions, from this one on, a task of a sum should take. A power of two keeps the tree's shape."""

    def start(self, function: Callable[[Any], Any], partition: Partition, alone: bool) -> Any:
        """Begin `function(partition.read())`. `alone` says that it is the pass's only partition."""

    def wait(self, started: Any) -> Any:
        """The handle of finished work, or its error raised."""

    def then(self, function: Callable[[Any], Any], started: Any) -> Any:
        """For work whose result stays elsewhere: begin `function(result)` there, and give a call that brings that."""

    def merge(self, combine: Callable[[Any, Any], Any], earlier: Any, later: Any) -> Any: ...

    def fetch(self, handle: Any) -> Any: ...


class Kept(NamedTuple):
    """Batches that a Dask worker has read and holds. Work that refers to them gets them in its place."""

    future: Any
    batches: int


def scan_each(pool: Pool, source: Source, request: Request, function: Callable[[Batch], T]) -> Iterator[T]:
    """The function's result for each partition, in order. A source with no rows gives one, for no rows."""
    empty = True
    with closing(_finished(pool, source, request, function, None)) as handles:
        for handle, _ in handles:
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
    with closing(_finished(pool, source, request, function, combine)) as handles:
        root = _tree(handles, partial(pool.merge, combine))
    return pool.fetch(root[0]) if root else function(source.preview(request))


def _tree(counted: Iterable[tuple[T, int]], merge: Callable[[T, T], T]) -> list[T]:
    """Each value comes with the number of partitions in it, and equal numbers pair off. Gives the root, if any."""
    values: list[T] = []
    counts: list[int] = []
    for value, count in counted:
        while counts and counts[-1] <= count:
            value, count = merge(values.pop(), value), counts.pop() + count
        values.append(value)
        counts.append(count)
    while len(values) > 1:
        values[-2:] = [merge(*values[-2:])]
    return values


class Bundle(NamedTuple):
    """Neighbouring partitions that one task reads in turn, to sum a whole branch of the tree."""

    partitions: list[Partition]

    @property
    def share(self) -> float:
        return sum(partition.share for partition in self.partitions)

    def read(self) -> Any:
        for done, partition in enumerate(self.partitions):
            try:
                yield partition.read()
            except Resume as resume:
                raise Resume(partial(_again, self.partitions[:done], resume.rest)) from None


def _again(earlier: list[Partition], rest: Callable[[], Iterator[Partition]]) -> Iterator[Partition]:
    return chain(earlier, rest())


def _branch(function: Callable[[Batch], T], combine: Callable[[T, T], T], batches: Iterable[Batch]) -> T:
    return _tree(((function(batch), 1) for batch in batches), combine)[0]


def _finished(
    pool: Pool, source: Source, request: Request, function: Callable[[Batch], Any], combine: Any
) -> Generator[tuple[Any, int], None, None]:
    """Each task's handle, with the number of its partitions: more than one only if there is a way to `combine`."""
    partitions = source.partitions(request._replace(threads=pool.count))
    first = list(islice(partitions, 2))
    alone, partitions = len(first) == 1, chain(iter(first), partitions)
    del first
    flying: deque[tuple[Any, float, int]] = deque()
    with progress(source) as advance:
        while True:
            while len(flying) < pool.window and (partition := next(partitions, None)) is not None:
                work: Any = function
                count = 1
                if combine and (wanted := pool.bundle(partition)) > 1:
                    partition = Bundle([partition, *islice(partitions, wanted - 1)])
                    work, count = partial(_branch, function, combine), len(partition.partitions)
                flying.append((pool.start(work, partition, alone), partition.share, count))
            if not flying:
                return
            started, share, count = flying.popleft()
            try:
                handle = pool.wait(started)
            except Resume as resume:
                flying.clear()
                alone, partitions = False, resume.rest()
                continue
            advance(share)
            yield handle, count
