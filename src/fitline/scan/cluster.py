"""The pool for `--scheduler`: Dask workers read their own partitions, and merge the results among themselves.

A result is a future that Dask can compute again, so a lost worker loses no row and counts none twice.
"""

from __future__ import annotations

import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from fitline.errors import FitlineError, UsageError
from fitline.scan.local_cluster import local_cluster
from fitline.scan.parcel import Parcel, check_version, parcel_of, run_parcel
from fitline.scan.run import Kept, Pool
from fitline.scan.threads import WAKE_SECONDS, Threads
from fitline.sources.base import Batch, Partition
from fitline.version import __version__

CONNECT_SECONDS = 5.0
NO_WORKER_SECONDS = 30.0
FETCH_SECONDS = 300.0
MOST_BUNDLED = 16  # a task costs the scheduler a few milliseconds, which is too much for one partition
MOST_HEAVY_IN_FLIGHT = 8


@contextmanager
def cluster_pool(scheduler: Any, threads: int | None) -> Iterator[Pool]:
    """`scheduler` is an address, "local" or a client. None means the current client, or threads if there is none."""
    if scheduler is None and "distributed" in sys.modules:
        with suppress(ValueError):
            scheduler = sys.modules["distributed"].default_client()
    if scheduler is None:
        with Threads(threads) as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ImportError:
        raise FitlineError('--scheduler needs Dask.\nInstall it with pip install "fitline[dask]".') from None
    with ExitStack() as stack:
        if isinstance(scheduler, Client):
            client, patience = scheduler, float("inf")  # its cluster may start workers only when there is work
        else:
            client, patience = stack.enter_context(_connected(scheduler, threads)), NO_WORKER_SECONDS
        stack.enter_context(client.as_current())  # which also computes the first rows of a Dask DataFrame
        yield Cluster(client, patience)


@contextmanager
def _connected(address: Any, threads: int | None) -> Iterator[Any]:
    from distributed import Client
    from distributed.comm import get_address_host_port
    from distributed.utils import silence_logging_cmgr

    if not isinstance(address, str) or not address.strip():
        raise UsageError(f'--scheduler takes an address such as tcp://host:8786, "local" or a client, not {address!r}.')
    with ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        security = None
        if address == "local":
            address, security = stack.enter_context(local_cluster(Threads(threads).count))
        try:
            if not address.startswith("inproc://"):
                # A client that fails on its address is left open, and can deadlock the next one when it is collected.
                get_address_host_port(address)
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, security=security)
        except (ValueError, TypeError) as error:
            raise UsageError(f"--scheduler {address}: {error}.\nGive an address such as tcp://host:8786.") from None
        except (OSError, ImportError):
            raise FitlineError(
                f"Cannot reach a Dask scheduler at {address}.\nCheck the address, and that dask scheduler runs there."
            ) from None
        yield stack.enter_context(closing(client))


class _Started(NamedTuple):
    future: Any
    parcel: Parcel
    here: Callable[[], Any]


class Cluster:
    """A handle is a future, or the result itself where that was brought here."""

    count = 0

    def __init__(self, client: Any, patience: float) -> None:
        self._client, self._patience = client, patience
        self._address = getattr(client.scheduler, "address", "the client's address")
        self._threads, self._heavy = 1, False
        self._counted = self._staffed = time.monotonic()
        with self._explained():
            if self._client.status != "running":
                raise CancelledError
            self._count_threads()
            self._check_versions()

    def _check_versions(self) -> None:
        def installed() -> str | None:  # a local function travels whole, so it runs where there is no fitline
            try:
                return __import__("fitline").__version__
            except ImportError:
                return None

        check_version("The Dask scheduler", self._client.run_on_scheduler(installed), __version__)
        for address, found in self._client.run(installed, on_error="ignore").items():
            check_version(f"The Dask worker at {address}", found, __version__)

    @property
    def window(self) -> int:
        return min(3 * self._threads, MOST_HEAVY_IN_FLIGHT) if self._heavy else 3 * self._threads

    def bundle(self, first: Partition) -> int:
        parcel = parcel_of(first.read)
        if parcel.inputs and not parcel.has_frames:
            return parcel.inputs[0].batches  # those that one worker holds together
        if parcel.heavy or parcel.has_frames or not first.share:
            return 1
        most = min(MOST_BUNDLED, int(1 / (first.share * 8 * self._threads)))  # enough tasks to keep the load even
        return 1 << max(most.bit_length() - 1, 0)

    def start(self, function: Callable[[Batch], Any], partition: Partition, alone: bool) -> _Started:
        parcel = parcel_of(_work, function, partition)
        self._heavy = parcel.heavy
        return _Started(self._submit(parcel), parcel, lambda: _work(function, partition))

    def wait(self, started: _Started) -> Any:
        if error := self._error_of(started.future):
            # Doing it again here gives the error in full: a worker cannot count the lines above a cell in a pipe.
            # If it works here, the worker is at fault.
            if not started.parcel.has_frames:
                started.here()
            raise error
        # The scheduler keeps a task's input while anything depends on it, so rows must not stay behind in a tree.
        return self.fetch(started.future) if started.parcel.heavy else started.future

    def then(self, function: Callable[[Any], Any], started: _Started) -> Any:
        return (
            None if started.parcel.heavy else partial(self._result, self._submit(parcel_of(function), started.future))
        )

    def merge(self, combine: Callable[[Any, Any], Any], earlier: Any, later: Any) -> Any:
        futures = [handle for handle in (earlier, later) if _is_future(handle)]
        if len(futures) < 2 or any(future.status == "error" for future in futures):
            return combine(self.fetch(earlier), self.fetch(later))
        return self._submit(parcel_of(combine), earlier, later)

    def fetch(self, handle: Any) -> Any:
        return self._result(handle) if _is_future(handle) else handle

    def _result(self, handle: Any) -> Any:
        while True:
            if error := self._error_of(handle):
                raise error
            with self._explained(), suppress(TimeoutError):  # the result may be lost, with no worker left to redo it
                return handle.result(timeout=FETCH_SECONDS)

    def _submit(self, parcel: Parcel, *results: Any) -> Any:
        from dask import delayed

        inputs = [each.future if isinstance(each, Kept) else each for each in parcel.inputs]
        arguments = (__version__, parcel.pickled, len(inputs), *inputs, *results)
        with self._explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if parcel.has_frames:
                return self._client.compute(delayed(run_parcel)(*arguments))
            return self._client.submit(run_parcel, *arguments, pure=False)

    def _error_of(self, future: Any) -> BaseException | None:
        """Wait for a task, and give what it raised. Trouble with the cluster itself is raised instead."""
        from distributed import KilledWorker

        with self._explained():
            while True:
                if time.monotonic() - self._counted > 1 and not future.done():
                    self._count_threads()
                with suppress(TimeoutError):
                    error = future.exception(timeout=WAKE_SECONDS) if future.status != "finished" else None
                    break
            if future.cancelled():
                raise CancelledError
        if isinstance(error, KilledWorker):
            raise FitlineError(
                "Several Dask workers died on the same partition.\nTheir logs say why: most often, too little memory."
            )
        return error

    def _count_threads(self) -> None:
        threads = sum(self._client.nthreads().values())
        self._threads, self._counted = max(threads, 1), time.monotonic()
        if threads:
            self._staffed = self._counted
        elif self._counted - self._staffed > self._patience:
            raise FitlineError(
                f"The Dask scheduler at {self._address} has no workers.\nStart some with dask worker {self._address}."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed.client import ClosedClientError

        try:
            yield
        except (OSError, CancelledError, ClosedClientError):
            raise FitlineError(
                f"The connection to the Dask scheduler at {self._address} was lost.\nCheck that it runs, and try again."
            ) from None


def _is_future(handle: Any) -> bool:
    from distributed import Future

    return isinstance(handle, Future)


def _work(function: Callable[[Batch], Any], partition: Partition) -> Any:
    return function(partition.read())
