"""Whole processes that are interrupted, or whose output fails. They must leave nothing behind."""

import io
import os
import pty
import re
import resource
import select
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from scan.support import until

import fitline

PREDICT = ["predict", "model.json"]


@pytest.fixture
def folder(data, tmp_path, monkeypatch):
    """The working folder, with a model. Afterwards neither it nor the temporary folder may have gained a file."""
    fitline.fit(data, "y ~ a + b", save="model.json")
    (tmp_path / "out.csv").write_text("yesterday's")
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    before = set(tmp_path.rglob("*"))
    yield tmp_path
    assert set(tmp_path.rglob("*")) == before
    assert (tmp_path / "out.csv").read_text() == "yesterday's"


@pytest.fixture(scope="module")
def endless(text, tmp_path_factory):
    """A folder of more rows than any test waits for."""
    folder = tmp_path_factory.mktemp("endless")
    (folder / "0.csv").write_text(text + text.partition("\n")[2] * 50)
    for number in range(1, 300):
        (folder / f"{number}.csv").symlink_to("0.csv")
    return folder


@contextmanager
def started(*words, program=("-m", "fitline"), **options):
    options = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "start_new_session": True} | options
    with subprocess.Popen([sys.executable, *program, *words], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def stop(process, number):
    """As a terminal or a job runner does it: the whole group gets the signal."""
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, number)
    assert process.wait(20) == 128 + number
    assert not any(child.is_running() for child in children)
    return children


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, 0), (signal.SIGINT, 1), (signal.SIGTERM, 1)], ids=str)
def test_a_signal_leaves_no_output_and_no_worker(folder, endless, number, workers):
    where = ["--scheduler", "local", "--threads", "1"] * workers
    with started(*PREDICT, endless, "--out", "out.csv", *where) as process:
        until(lambda: any(scratch.stat().st_size for scratch in folder.glob(".fitline-*")))
        assert len(stop(process, number)) == workers
        assert not process.stderr.read().strip()


def test_a_terminal_shows_progress_and_ctrl_c_clears_it(folder, endless):
    ours, theirs = pty.openpty()
    shown = b""
    with open(ours, "rb", 0) as screen, open(theirs, "wb"):
        with started("fit", endless, "y ~ a + g", "--save", "out.csv", stderr=theirs) as process:
            while not re.search(rb"\r\[[# ]{20}\] +\d+%  [\d.]+[kM] rows/s  [\d:]+ left", shown):
                assert select.select([screen], [], [], 60)[0]
                shown += screen.read(1000)
            stop(process, signal.SIGINT)
        while select.select([screen], [], [], 0.1)[0]:
            shown += screen.read(1000)
    assert re.search(rb"\r {40,}\r\s*$", shown)


def test_a_signal_does_not_wait_for_a_slow_partition(folder, text):
    script = """import time, fitline.cli, fitline.scan.summarize, fitline.sources.text.reader
fitline.sources.text.reader.PARTITION_BYTES = 100_000
fitline.scan.summarize.part_of = lambda *_: print(flush=True) or time.sleep(600)
fitline.cli.main()"""
    with started("fit", "-", program=("-c", script), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(text.encode())
        process.stdin.close()
        assert process.stdout.readline()
        assert list(Path("temporary").iterdir())
        stop(process, signal.SIGTERM)


def test_ctrl_c_on_an_idle_pipe_removes_the_copy_of_standard_input(folder, text):
    with started("fit", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(text.encode())
        process.stdin.flush()
        assert list(Path("temporary").iterdir())
        stop(process, signal.SIGINT)


def test_a_closed_pipe_gets_one_line(folder, data, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # so that the write which is cut short raises nothing
    with started(*PREDICT, data, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"a,b,g,w,site,y,predicted,low,high\n"
        process.stdout.close()
        assert process.stderr.read() == b"The output was closed before all of it was written.\n"
        assert process.wait() == 1


def test_a_full_standard_output_gets_one_line(folder, data):
    with open("/dev/full", "wb") as full, started(*PREDICT, data, stdout=full) as process:
        assert re.fullmatch(rb".*No space left on device.*\n", process.stderr.read())
        assert process.wait() == 1


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_a_full_disk_leaves_the_old_file(folder, data, command, out):
    with full_disk():
        result = command(*PREDICT, data, "--out", out)
    assert (result.exit_code, result.stderr.splitlines()[0]) == (1, f"Cannot write {out}: File too large.")


def test_no_room_for_standard_input_names_the_temporary_folder(folder, text, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(folder / "temporary"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    with full_disk(), pytest.raises(fitline.FitlineError, match=r"no room for a copy of standard input in .*temporary"):
        fitline.fit("-")
