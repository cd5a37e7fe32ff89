"""The pool that is used unless a scheduler is named: threads of this process."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import Any

from fitline.sources.base import Batch, Partition

MOST_BY_DEFAULT = 16  # each thread holds a partition in memory, and past this many the disk is the limit
WAKE_SECONDS = 0.2  # a signal that lands on another thread, or just before a wait, does not end the wait


# Threads whose call has ended wait for the next, since starting and joining them is a tenth of a narrow fit.
_resting: dict[int, Any] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resting.clear)  # a forked process has none of its parent's threads


class Threads:
    def __init__(self, count: int | None = None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.count = count or min(cores, MOST_BY_DEFAULT)
        self.window = 2 * self.count
        self._executor: Any = None
        self._unfinished: set[Any] = set()

    def __enter__(self) -> Threads:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if self._executor is None:
            return
        executor, self._executor = self._executor, None
        with self._cleanup:
            is_idle = all(future.done() for future in self._unfinished.copy())
            if not is_idle or _resting.setdefault(self.count, executor) is not executor:
                # After Ctrl-C, a partition that is slow to finish is not waited for.
                executor.shutdown(wait=kind is None or issubclass(kind, Exception), cancel_futures=True)

    def bundle(self, first: Partition) -> int:
        return 1

    def start(self, function: Callable[[Batch], Any], partition: Partition, alone: bool) -> Callable[[], Any]:
        def work() -> Any:
            return function(partition.read())

        if alone:
            return work
        return partial(_result, self._submit(work))

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """For work that is not a pass over a source."""
        return list(map(_result, [self._submit(partial(function, item)) for item in items]))

    def _submit(self, work: Callable[[], Any]) -> Any:
        if self._executor is None:
            from concurrent.futures import ThreadPoolExecutor

            self._cleanup = ExitStack()
            self._cleanup.enter_context(one_blas_thread())
            self._executor = _resting.pop(self.count, None) or ThreadPoolExecutor(self.count, "fitline")
        future = self._executor.submit(work)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def wait(self, started: Callable[[], Any]) -> Any:
        return started()

    def then(self, function: Callable[[Any], Any], started: Any) -> None:
        return None

    def merge(self, combine: Callable[[Any, Any], Any], earlier: Any, later: Any) -> Any:
        return combine(earlier, later)

    def fetch(self, handle: Any) -> Any:
        return handle


def _result(future: Any) -> Any:
    while not future.done():
        with suppress(TimeoutError):
            future.exception(WAKE_SECONDS)
    return future.result()


_lock = threading.Lock()
_limits: list[Any] = []


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight ours for the cores. The limit is process-wide, so overlapping fits share it."""
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()
