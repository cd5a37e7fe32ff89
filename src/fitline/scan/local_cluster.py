"""`--scheduler local`: a scheduler in this process and a worker process for each thread, on loopback only.

The workers are plain `dask worker` commands. Dask's own launcher would run the user's script again in each of them,
and takes seconds to stop them.
"""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fitline.errors import FitlineError

HOST = "127.0.0.1"
ANY_PORT = f"{HOST}:0"  # for the status pages, which Dask serves even with no dashboard


@contextmanager
def local_cluster(workers: int) -> Iterator[str]:
    """Gives the scheduler's address, once all the workers have joined."""
    from distributed import LocalCluster

    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="fitline-", ignore_cleanup_errors=True))
        cluster = stack.enter_context(
            LocalCluster(
                n_workers=0,
                host=HOST,
                dashboard_address=ANY_PORT,
                scheduler_kwargs={"dashboard": False, "local_directory": scratch},
                silence_logs=logging.CRITICAL,
            )
        )
        started = [stack.enter_context(_worker(cluster.scheduler_address, scratch)) for _ in range(workers)]
        while len(cluster.scheduler.running) < workers:
            if any(process.poll() is not None for process in started):
                raise FitlineError("A local Dask worker could not start.\nTo see why, run dask worker by hand.")
            time.sleep(0.02)
        yield cluster.scheduler_address


@contextmanager
def _worker(address: str, scratch: str) -> Iterator[subprocess.Popen[bytes]]:
    options = f"--no-nanny --nthreads 1 --memory-limit 0 --death-timeout 30 --host {HOST} --no-dashboard"
    command = [sys.executable, "-P", "-m", "dask", "worker", address, *options.split()]
    command += ["--dashboard-address", ANY_PORT, "--local-directory", scratch]
    settings = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    silent = subprocess.DEVNULL
    # In a session of its own it does not hear Ctrl-C. It holds nothing of value, so it is simply killed.
    job = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, env=settings, start_new_session=True)
    with job:
        try:
            yield job
        finally:
            job.kill()
