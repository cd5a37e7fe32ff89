"""`--scheduler local`: a scheduler in this process and a worker process for each thread, on loopback only.

A scheduler runs whatever code it is sent, so each connection must show a certificate that is made for this run alone.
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
from pathlib import Path
from typing import Any

from fitline.errors import FitlineError

HOST = "127.0.0.1"
ANY_PORT = f"{HOST}:0"  # for the web server that Dask starts even with no dashboard. It is given no pages


@contextmanager
def local_cluster(workers: int) -> Iterator[tuple[str, Any]]:
    """Gives the scheduler's address and the credentials for it, once all the workers have joined."""
    import dask
    from distributed import LocalCluster, Security

    try:
        security = Security.temporary()
    except ImportError:
        raise FitlineError('--scheduler local needs cryptography.\nRun pip install "fitline[dask]".') from None
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="fitline-", ignore_cleanup_errors=True))
        stack.enter_context(dask.config.set({"distributed.scheduler.http.routes": []}))
        cluster = stack.enter_context(
            LocalCluster(
                n_workers=0,
                host=HOST,
                security=security,
                dashboard_address=ANY_PORT,
                scheduler_kwargs={"dashboard": False, "local_directory": scratch},
                silence_logs=logging.CRITICAL,
            )
        )
        keys = _key_options(security, scratch)
        started = [stack.enter_context(_worker(cluster.scheduler_address, scratch, keys)) for _ in range(workers)]
        while len(cluster.scheduler.running) < workers:
            if any(process.poll() is not None for process in started):
                raise FitlineError("A local Dask worker could not start.\nTo see why, run dask worker by hand.")
            time.sleep(0.02)
        yield cluster.scheduler_address, security


def _key_options(security: Any, scratch: str) -> list[str]:
    """A worker's credentials, as files in the folder that only this user can open."""
    options = []
    keys = {"ca-file": security.tls_ca_file, "cert": security.tls_worker_cert, "key": security.tls_worker_key}
    for name, text in keys.items():
        Path(scratch, name).write_text(text, encoding="ascii")
        options += [f"--tls-{name}", os.path.join(scratch, name)]
    return options


@contextmanager
def _worker(address: str, scratch: str, keys: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    options = f"--no-nanny --nthreads 1 --memory-limit 0 --death-timeout 30 --host {HOST} --no-dashboard"
    command = [sys.executable, "-P", "-m", "dask", "worker", address, *options.split()]
    command += ["--dashboard-address", ANY_PORT, "--local-directory", scratch, *keys]
    settings = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]"}
    silent = subprocess.DEVNULL
    # In a session of its own it does not hear Ctrl-C. It holds nothing of value, so it is simply killed.
    job = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, env=settings, start_new_session=True)
    with job:
        try:
            yield job
        finally:
            job.kill()
