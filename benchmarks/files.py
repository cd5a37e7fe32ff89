"""Files of any size: whole processes with default options, their peak memory, and Dask.

    python benchmarks/files.py [--scale 0.1] [--cache FOLDER] [PART ...]

At full size the data takes 7 GB in the cache folder, where it is kept, and Polars needs about 12 GB of memory.
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from file_peers import FEATURES
from race import Peer, duration, race, report, verdict

ROWS, LARGER, LINKS = 5_000_000, 10, 200
BYTES_A_ROW = 150  # as CSV and as Parquet together
FORMATS = {"csv": "CSV", "parquet": "Parquet"}
FITLINE = [sys.executable, "-m", "fitline"]
PEERS = [sys.executable, str(Path(__file__).with_name("file_peers.py"))]
PATIENCE = 5  # dask-ml is stopped after this many times fitline's time


class Run:
    """A command that can be run many times. It keeps the last run's seconds and peak memory."""

    def __init__(self, *words: Any, before: Callable[[], None] | None = None) -> None:
        self.words, self.before, self.seconds, self.megabytes = list(map(str, words)), before, 0.0, 0.0

    def __call__(self) -> Any:
        began = time.perf_counter()
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(self.words, stdout=subprocess.PIPE, stderr=errors, preexec_fn=self.before) as process:
                output = process.stdout.read()
                _, status, usage = os.wait4(process.pid, 0)
            errors.seek(0)
            assert not status, f"{self.words} failed: {errors.read().decode()}"
        # A child's peak starts at its parent's, so this process loads nothing large until the last parts.
        self.seconds = time.perf_counter() - began
        self.megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        answer = json.loads(output or "null")
        return [term["estimate"] for term in answer["terms"]] if isinstance(answer, dict) else answer


def fit(path: Path, *options: Any, before: Callable[[], None] | None = None) -> Run:
    return Run(*FITLINE, "fit", path, "--json", *options, before=before)


def prepared(cache: Path, rows: int) -> Path:
    """A folder with small.csv, small.parquet, and the same rows ten times over as large.*."""
    folder = cache / str(rows)
    if not (folder / "ready").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "linked").mkdir(parents=True)
        if shutil.disk_usage(folder).free < (needed := rows * (LARGER + 4) * BYTES_A_ROW):
            sys.exit(f"{folder} needs {needed / 1e9:.1f} GB free. Give another --cache, or a smaller --scale.")
        Run(*PEERS, "generate", rows, folder / "small.csv", folder / "small.parquet")()
        Run(*PEERS, "repeat_parquet", folder / "small.parquet", LARGER, folder / "large.parquet")()
        with open(folder / "small.csv", "rb") as small, open(folder / "large.csv", "wb") as large:
            large.write(header := small.readline())
            for _ in range(LARGER):
                small.seek(len(header))
                shutil.copyfileobj(small, large)
        for number in range(LINKS // LARGER):
            os.link(folder / "large.parquet", folder / f"linked/{number:02}.parquet")
        (folder / "ready").touch()
    return folder


def warmed(path: Path) -> Path:
    """Read once, so that no program pays for the disk."""
    with open(path, "rb") as file:
        while file.read(1 << 20):
            pass
    return path


def fits(folder: Path, rows: int) -> None:
    for suffix, name in FORMATS.items():
        small, large = folder / f"small.{suffix}", folder / f"large.{suffix}"
        ours, polars = fit(small), Run(*PEERS, "polars_ds", small)
        peers = {"pandas + statsmodels": Peer(Run(*PEERS, "statsmodels", small), 3)}
        race(f"{rows:,} x 10, {name}", ours, peers | {"Polars + polars-ds": Peer(polars, 1 / 1.2)}, rounds=3)
        ratio = polars.megabytes / ours.megabytes
        report("its memory", f"{ours.megabytes:.0f} MB", f"{ratio:.1f}x less than Polars {verdict(ratio >= 3, '3')}")

        larger = fit(warmed(large))
        parsers = {name: Run(*PEERS, f"parse_{name.lower()}", large) for name in ("pyarrow", "Polars")}
        peers = {f"only parsing, with {name}": Peer(run, 1 / 1.25, agrees=False) for name, run in parsers.items()}
        race(f"{rows * LARGER:,} x 10, {name}", larger, peers, rounds=3)
        peers = {
            "DuckDB": Peer(Run(*PEERS, "duckdb", large), 1),
            "Polars + polars-ds": Peer(Run(*PEERS, "polars_ds", large), 1),  # last, as it empties the disk's cache
        }
        race("the same, timed once", larger, peers, rounds=0)
        growth = larger.megabytes / ours.megabytes
        report(
            "its memory",
            f"{larger.megabytes:.0f} MB {verdict(larger.megabytes < 500, '500')}",
            f"{growth:.2f}x that of a tenth of the rows {verdict(growth <= 1.25, '1.25')}",
        )


def capped(folder: Path, rows: int) -> None:
    path = warmed(folder / "large.csv")
    run = fit(path, before=partial(resource.setrlimit, resource.RLIMIT_DATA, (10**9, 10**9)))
    run()
    work = f"{path.stat().st_size / 1e9:.1f} GB of CSV under a 1 GB cap (ulimit -d)"
    report(work, duration(run.seconds), f"completes in {run.megabytes:.0f} MB")


def billion(folder: Path, rows: int) -> None:
    one, many = fit(warmed(folder / "large.parquet")), fit(folder / "linked")
    assert max(abs(a - b) for a, b in zip(one(), many(), strict=True)) < 1e-9
    rate, before = rows * LINKS / many.seconds, rows * LARGER / one.seconds
    report(
        f"{rows * LINKS:,} rows, one Parquet file linked {LINKS // LARGER} times",
        f"{duration(many.seconds)}, {many.megabytes:.0f} MB {verdict(many.megabytes < 500, '500')}",
        f"{rate / 1e6:.1f}M rows/s, {rate / before:.2f}x the file alone {verdict(rate / before > 0.95, 'the same')}",
    )


def predict(folder: Path, rows: int) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        model = Path(scratch, "model.json")
        coefficients = json.dumps(fit(folder / "small.parquet", "--save", model)())
        for suffix, name in FORMATS.items():
            path, outs = warmed(folder / f"small.{suffix}"), [Path(scratch, f"{who}.{suffix}") for who in "ab"]
            ours = Run(*FITLINE, "predict", model, path, "--out", outs[0])
            theirs = Peer(Run(*PEERS, "scikit_learn", path, outs[1], coefficients), 3, agrees=False)
            work = f"predict {rows:,} rows, {name} to {name}"
            race(work, ours, {"pandas + scikit-learn, with no intervals": theirs}, rounds=0 if suffix == "csv" else 2)
            one, other = (Run(*PEERS, "mean_prediction", out)() for out in outs)
            assert abs(one - other) <= 1e-9 * abs(other)
            report("its memory", f"{ours.megabytes:.0f} MB {verdict(ours.megabytes < 500, '500')}", "")


def interrupt(folder: Path, rows: int) -> None:
    for name, options in {"threads": [], "Dask": ["--scheduler", "local"]}.items():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            model, out = Path(scratch, "model.json"), Path(scratch, "out.csv")
            fit(folder / "small.parquet", "--save", model)()
            with subprocess.Popen([*FITLINE, "predict", model, folder / "linked", "--out", out, *options]) as process:
                while process.poll() is None and not any(p.stat().st_size for p in Path(scratch).glob(".fitline-*")):
                    time.sleep(0.05)
                began = time.perf_counter()
                process.send_signal(signal.SIGINT)
            seconds = time.perf_counter() - began
            assert (process.returncode, os.listdir(scratch)) == (130, [model.name])
        report(f"Ctrl-C on {name}", f"{duration(seconds)} {verdict(seconds < 1, '1 s')}", "")


def dask(folder: Path, rows: int) -> None:
    from distributed import Client

    import fitline
    from fitline.scan.local_cluster import local_cluster

    def coefficients(path: Path, **where: Any) -> Any:
        return fitline.fit(path, **where).coef

    def tasks() -> int:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    with local_cluster(2) as (address, security), Client(address, security=security) as client:
        for suffix, name in FORMATS.items():
            for where in ({"threads": 2}, {"scheduler": client}):
                coefficients(folder / f"small.{suffix}", **where)  # start-up is left aside
            path = warmed(folder / f"large.{suffix}")
            ours, threads = partial(coefficients, path, scheduler=client), partial(coefficients, path, threads=2)
            work = f"Dask, two workers, {rows * LARGER:,} rows of {name}"
            race(work, ours, {"two threads": Peer(threads, 1 / 1.5)}, rounds=0, tolerance=1e-12)
        before, began, busy = tasks(), time.perf_counter(), time.process_time()
        expected = ours()
        seconds, each = time.perf_counter() - began, (time.process_time() - busy) / (tasks() - before)
        report("one Dask task", f"{duration(each)} of the client's and the scheduler's processor time", "")
        _against_dask_ml(work, path, expected, seconds)


def _against_dask_ml(work: str, path: Path, expected: Any, seconds: float) -> None:
    import dask.dataframe as dd
    from dask_ml.linear_model import LinearRegression

    class Late(BaseException):
        pass

    def give_up(*_: object) -> None:
        raise Late

    dd.read_parquet(path, split_row_groups=1).head(1)  # the workers' imports are start-up too
    signal.signal(signal.SIGALRM, give_up)
    began, outcome = time.perf_counter(), "which was stopped there"
    signal.setitimer(signal.ITIMER_REAL, PATIENCE * seconds)
    with suppress(Late):
        table = dd.read_parquet(path, split_row_groups=8).to_dask_array().persist().compute_chunk_sizes()
        model = LinearRegression().fit(table[:, : len(FEATURES)], table[:, -1])
        signal.setitimer(signal.ITIMER_REAL, 0)
        outcome = f"whose default, iterative answer is off by {abs(model.coef_ - expected[1:]).max():.1g}"
    ratio = (time.perf_counter() - began) / seconds
    report(work, duration(seconds), f"{ratio:.1f}x dask-ml, {outcome} {verdict(ratio >= 2, '2')}")


def partitions(folder: Path, rows: int) -> None:
    """What one partition costs a cluster, in bytes and in processor time."""
    from fitline.api.opening import opened
    from fitline.scan.parcel import parcel_of
    from fitline.scan.summarize import summarize_source
    from fitline.scan.threads import Threads
    from fitline.spec import spec_of

    costs: dict[str, list[float]] = {}

    def measured(name: str, work: Callable[[], Any]) -> Any:
        began = time.thread_time()
        result = work()
        costs.setdefault(name, []).append(time.thread_time() - began)
        costs.setdefault(f"{name} bytes", []).append(len(pickle.dumps(result)))
        return result

    class Measuring(Threads):
        def start(self, function: Any, partition: Any, alone: bool) -> Any:
            if function is list:  # the reading, whose rows stay on the worker until they are numbered and summed
                costs.setdefault("task bytes", []).append(len(parcel_of(function, partition).pickled))
                return partial(measured, "read", lambda: list(partition.read()))
            return partial(measured, "sum", lambda: function(partition.read()))

        def merge(self, combine: Any, earlier: Any, later: Any) -> Any:
            return measured("merge", partial(combine, earlier, later))

    for suffix, name in FORMATS.items():
        costs.clear()
        with opened(folder / f"large.{suffix}", None, spec_of("fit", {})) as job:
            summarize_source(Measuring(1), job.data, job.design)
        usual = {what: statistics.median(values) for what, values in costs.items()}
        report(
            f"one of {len(costs['sum']):,} partitions of {name}",
            f"{duration(usual['read'] + usual['sum'])} to read and sum, "
            f"{duration(statistics.mean(costs['merge']))} to merge",
            f"{usual['task bytes'] / 1e3:.1f} kB out, {usual['sum bytes'] / 1e3:.1f} kB back; "
            f"the largest merged result is {max(costs['merge bytes']) / 1e6:.1f} MB",
        )


PARTS = {part.__name__: part for part in (fits, capped, billion, predict, interrupt, partitions, dask)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the rows to use")
    parser.add_argument("--cache", type=Path, default=Path(__file__).parents[1] / "build" / "bench-data")
    asked = parser.parse_args()
    count = round(ROWS * asked.scale)
    for chosen in [PARTS[name] for name in asked.parts] or PARTS.values():
        chosen(prepared(asked.cache.resolve(), count), count)
