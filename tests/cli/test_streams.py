"""Terminals, closed streams and full disks."""

import os
import pty
import subprocess
import sys
import threading
from pathlib import Path

import matplotlib
import pytest

import fitline

FITLINE = [sys.executable, "-m", "fitline"]


@pytest.mark.parametrize("words", ["predict m.json t.csv", "export m.json --to sql", "export m.json --to csv"])
def test_escape_codes_in_labels_do_not_reach_a_terminal(command, words):
    rows = [f"{label},{n}" for n, label in enumerate(["plain", "z\x1b]0;title\x07"] * 4)]
    Path("t.csv").write_text("\n".join(["g,y", *rows]))
    command("fit", "t.csv", "--save", "m.json")
    ours, theirs = pty.openpty()
    subprocess.run([*FITLINE, *words.split()], stdout=theirs, stderr=subprocess.DEVNULL, check=True)
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"title" in shown and b"\x1b" not in shown and b"\x07" not in shown


@pytest.mark.parametrize(("closing", "status"), [(">&-", 1), ("2>&-", 0), (">&- 2>&-", 1)])
def test_a_closed_stream_gives_no_traceback(closing, status):
    words = [*FITLINE, "fit", fitline.sample()]
    run = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *words], capture_output=True, text=True)
    assert run.returncode == status and "Traceback" not in run.stdout + run.stderr
    assert ("Intercept" in run.stdout) == (status == 0)


def test_a_pdf_on_a_full_disk_gets_one_message(command):
    words = [*FITLINE, "fit", fitline.sample(), "--plot", "fit.pdf"]
    run = subprocess.run(["sh", "-c", 'ulimit -f 2; exec "$@"', "sh", *words], capture_output=True, text=True)
    assert run.returncode == 1 and "Cannot write fit.pdf" in run.stderr and "Traceback" not in run.stderr
    assert not list(Path().iterdir())


def test_an_option_that_takes_one_value_is_refused_when_it_is_repeated(command):
    run = command("fit", fitline.sample(), "--errors", "hc1", "--errors", "hc3")
    assert run.exit_code == 2 and "--errors is given 2 times" in run.stderr


def test_plotting_from_several_threads_leaves_matplotlib_s_settings():
    model, before = fitline.fit(fitline.sample(), "price ~ size"), dict(matplotlib.rcParams)
    threads = [threading.Thread(target=fitline.plots.residuals, args=[model]) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert dict(matplotlib.rcParams) == before
