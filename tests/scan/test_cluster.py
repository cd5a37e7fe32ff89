"""A real scheduler with two worker processes, whose working directory is not ours."""

import gzip
import importlib
import io
import json
import os
import socket
import sys
from pathlib import Path

import psutil
import pytest
from scan.support import ROWS, least_squares, until

import fitline
from fitline.errors import FitlineError, UsageError
from fitline.scan.cluster import Cluster, cluster_pool
from fitline.scan.local_cluster import local_cluster
from fitline.scan.parcel import parcel_of, run_parcel

FORMULA = "y ~ a + b"


@pytest.fixture
def piped(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def after_tasks(monkeypatch, count, action):
    """Do something in the middle of the next pass."""
    wait, waits = Cluster.wait, []

    def counting(self, started):
        waits.append(wait(self, started))
        if len(waits) == count:
            action()
        return waits[-1]

    monkeypatch.setattr(Cluster, "wait", counting)


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize(
    "words",
    [
        ["peek"],
        ["fit", "y ~ a * g + b", "--weights", "w", "--errors", "hc3", "--folds", "5"],
        ["fit", FORMULA, "--cluster", "site", "--folds", "3"],
        ["fit", FORMULA, "--folds", "loo"],
        ["descend", FORMULA],
        ["descend", FORMULA, "--batch", "500", "--epochs", "2", "--standardize"],
        ["compare", FORMULA, "y ~ a"],
        ["summarize", "y ~ a + g"],
    ],
    ids=" ".join,
)
def test_dask_prints_what_threads_print(command, data, address, client, words):
    name, *rest = words
    before = tasks_run(client)
    here, there = (command(name, data, *rest, "--json", *where) for where in ([], ["--scheduler", address]))
    assert (there.exit_code, there.stderr) == (0, "")
    assert there.stdout.replace(f" --scheduler {address}", "") == here.stdout
    assert all(count > before[worker] for worker, count in tasks_run(client).items())


def test_rows_predictions_scores_and_the_lab_match_threads(data, client):
    def results(**where):
        model = fitline.fit(data, FORMULA, rows="rows.csv", **where)
        fitline.predict(model, data, out="new.csv", **where)
        fitline.predict(model, data, out="new.parquet", **where)
        fitline.lab(data, FORMULA, out="lab.html", **where)
        files = [Path(name).read_bytes() for name in ("rows.csv", "new.csv", "new.parquet", "lab.html")]
        return list(map(hash, files)), fitline.score(model, data, **where), model.predict(data, **where).tolist()

    assert results(scheduler=client) == results()
    assert client.status == "running"


def test_bundled_partitions_keep_the_bits_and_rows_with_line_breaks(data, text, columns, client, monkeypatch):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 5000)
    before = sum(tasks_run(client).values())
    assert fitline.fit(data, FORMULA, scheduler=client).coef.tolist() == fitline.fit(data, FORMULA).coef.tolist()
    assert sum(tasks_run(client).values()) - before < len(text) / 5000

    middle = len(text) // 2
    Path(data).write_text(text[:middle] + text[middle:].replace(",q,", ',"q\n\n\n\n\n\n\n\nq",'))
    model = fitline.fit(data, FORMULA, scheduler=client)
    assert model.to_dict()["rows"]["used"] == ROWS
    assert model.coef == pytest.approx(least_squares(columns), rel=1e-10)


def test_pipes_compressed_files_and_arrays_are_sent_to_the_workers(data, text, columns, client, piped, monkeypatch):
    monkeypatch.setattr("fitline.scan.parcel.HEAVY_BYTES", 90_000)  # so some results come home and some do not
    Path("data.gz").write_bytes(gzip.compress(text.encode(), 1))
    piped(text)
    for source in ("-", "data.gz", columns):
        assert fitline.fit(source, FORMULA, scheduler=client).coef == pytest.approx(least_squares(columns), rel=1e-10)


def test_one_summary_comes_back_and_nothing_stays_on_the_cluster(data, client, monkeypatch):
    fetch, fetched = Cluster.fetch, []
    monkeypatch.setattr(Cluster, "fetch", lambda *given: fetched.append(fetch(*given)) or fetched[-1])
    fitline.fit(data, FORMULA, scheduler=client)
    assert [part.numeric.rows for part in fetched] == [ROWS]
    until(lambda: not any(client.has_what().values()))


@pytest.mark.parametrize("source", ["data.csv", "-"])
def test_a_bad_cell_has_its_true_line(data, text, client, piped, source):
    lines = text.splitlines()
    lines[17_000] = "about 12,1,p,1,1,1"
    Path(data).write_text("\n".join(lines))
    piped("\n".join(lines))
    with pytest.raises(FitlineError, match='line 17001, column a: "about 12" is not a number'):
        fitline.fit(source, FORMULA, scheduler=client)


def test_a_path_that_workers_cannot_see_is_named(command, data, address):
    result = command("fit", f"/proc/self/cwd/{data}", "--scheduler", address, "--save", "model.json")
    assert result.exit_code == 1
    assert "every worker must see it at that path" in result.stderr
    assert os.listdir() == [data]


def test_a_file_that_changes_between_passes_is_refused(command, data, text, address, monkeypatch):
    fetch = Cluster.fetch

    def changing(*given):
        result = fetch(*given)
        Path(data).write_text(text + "1,1,p,1,1,1\n")
        return result

    monkeypatch.setattr(Cluster, "fetch", changing)
    result = command("fit", data, FORMULA, "--rows", "rows.csv", "--scheduler", address)
    assert (result.exit_code, os.listdir()) == (1, [data])
    assert "data.csv changed while it was being read" in result.stderr


def test_a_worker_with_another_version_is_named(data, client):
    worker = min(client.nthreads())

    def pretend(version):
        for module in ("fitline", "fitline.version"):
            client.run(
                lambda name: setattr(importlib.import_module(name), "__version__", version), module, workers=[worker]
            )

    pretend("0.0.1")
    try:
        with pytest.raises(FitlineError, match=f"worker at {worker} has fitline 0.0.1, and this is"):
            fitline.fit(data, scheduler=client)
    finally:
        pretend(fitline.__version__)


def test_a_worker_that_joins_late_checks_the_version_before_it_opens_the_work():
    with pytest.raises(FitlineError, match=r"and this is 9\.9"):
        run_parcel("9.9", b"not a pickle", 0)


def test_blas_has_one_thread_in_a_task():
    from threadpoolctl import threadpool_info, threadpool_limits

    with threadpool_limits(2, "blas"):
        found = run_parcel(fitline.__version__, parcel_of(threadpool_info).pickled, 0)
    assert {each["num_threads"] for each in found if "numpy" in each["filepath"]} == {1}


def test_a_worker_killed_in_mid_run_changes_nothing(data, columns, farm, client, monkeypatch):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 20_000)
    victim = farm.workers.pop(0)
    after_tasks(monkeypatch, 10, victim.kill)
    try:
        model = fitline.fit(data, FORMULA, scheduler=client)
        assert victim.wait(10) == -9
    finally:
        victim.kill()
        farm.add_worker()
    assert model.to_dict()["rows"]["used"] == ROWS
    assert model.coef.tolist() == fitline.fit(data, FORMULA).coef.tolist()
    assert model.coef == pytest.approx(least_squares(columns), rel=1e-10)


def test_a_scheduler_with_no_workers_or_one_that_dies_is_explained(command, data, empty_farm, monkeypatch):
    monkeypatch.setattr("fitline.scan.cluster.NO_WORKER_SECONDS", 0)
    result = command("fit", data, "--scheduler", empty_farm.address)
    assert (result.exit_code, "has no workers" in result.stderr) == (1, True)

    monkeypatch.setattr("fitline.scan.cluster.NO_WORKER_SECONDS", 60)
    wait = Cluster.wait
    monkeypatch.setattr(Cluster, "wait", lambda *given: empty_farm.scheduler.kill() or wait(*given))
    result = command("fit", data, "--scheduler", empty_farm.address)
    assert (result.exit_code, "was lost" in result.stderr) == (1, True)


def test_an_unreachable_scheduler_is_explained(command, data, monkeypatch):
    monkeypatch.setattr("fitline.scan.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, but not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = command("fit", data, "--scheduler", address)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Cannot reach a Dask scheduler at {address}.")


@pytest.mark.parametrize("scheduler", ["", 8786, "nonsense://127.0.0.1:1", "127.0.0.1", "127.0.0.1:port"])
def test_what_is_no_address_is_a_wrong_call(data, scheduler):
    with pytest.raises(UsageError, match="tcp://host:8786"):
        fitline.fit(data, scheduler=scheduler)


def test_without_dask_the_message_says_what_to_install(command, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = command("fit", data, "--scheduler", "local")
    assert (result.exit_code, 'pip install "fitline[dask]"' in result.stderr) == (1, True)
    assert json.loads(command("fit", data, "--json").stdout)["rows"]["used"] == ROWS


def test_a_local_cluster_listens_on_loopback_only_and_leaves_nothing(capfd):
    ours = psutil.Process()
    before, listening = set(ours.children()), ours.net_connections()
    with cluster_pool("local", 1):
        (worker,) = set(ours.children()) - before
        sockets = [each for each in worker.net_connections() + ours.net_connections() if each not in listening]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert not worker.is_running()
    assert capfd.readouterr() == ("", "")


def test_a_local_cluster_lets_in_only_its_own_client():
    from distributed import Client, Security

    with local_cluster(1) as (address, security):
        with Client(address, security=security, set_as_default=False) as own:
            assert [worker[:6] for worker in own.nthreads()] == ["tls://"]
        for other, keys in ((address.replace("tls", "tcp"), None), (address, Security.temporary())):
            with pytest.raises(OSError):
                Client(other, security=keys, timeout=0.5, set_as_default=False)
