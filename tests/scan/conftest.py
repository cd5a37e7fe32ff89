import json
import subprocess
import sys

import numpy as np
import pytest
from scan.support import ROWS, until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Farm:
    """`dask scheduler` and `dask worker` processes, in a folder of their own."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []
        self.scheduler = self._start("scheduler", "--port", "0")

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *words, "--scheduler-file", "scheduler.json", *LOOPBACK]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def add_worker(self):
        self.workers.append(self._start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", "scratch"))

    @property
    def address(self):
        note = self.folder / "scheduler.json"
        until(lambda: note.exists() and note.read_text().rstrip().endswith("\n}"))
        return json.loads(note.read_text())["address"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("farm")) as running:
        running.add_worker()
        running.add_worker()
        yield running


@pytest.fixture
def empty_farm(tmp_path):
    with Farm(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def _client(farm):
    from distributed import Client

    with Client(farm.address, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def client(_client):
    _client.wait_for_workers(2, timeout=60)
    return _client


@pytest.fixture
def address(farm, client):
    return farm.address


@pytest.fixture(scope="session")
def columns():
    """Whole numbers, so that text holds them exactly. The label z comes only in the last rows."""
    random = np.random.default_rng(0)
    a, b, w, noise = random.integers(1, 1000, (4, ROWS))
    g = np.array([*random.choice(["p", "q", "r"], ROWS - 2), "z", "z"])
    return {"a": a, "b": b, "g": g, "w": w, "site": a % 37, "y": 5 + 2 * a - b + 100 * (g == "q") + noise}


@pytest.fixture(scope="session")
def text(columns):
    return (
        ",".join(columns)
        + "\n"
        + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns.values(), strict=True))
    )


@pytest.fixture
def data(text, tmp_path, monkeypatch):
    """A relative path to a file of several partitions."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 100_000)
    (tmp_path / "data.csv").write_text(text)
    return "data.csv"
