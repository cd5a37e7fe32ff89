"""A pass on threads: its order, its bounds, and its progress line."""

import gc
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest
from scan.support import ROWS, least_squares

import fitline
from fitline.scan.progress import progress
from fitline.scan.run import scan_each, scan_sum
from fitline.scan.threads import Threads
from fitline.sources import ReadOptions, open_source
from fitline.sources.base import Request
from fitline.summary import fill


def counting(count):
    """A source whose partitions are the single rows 0, 1, 2, ..."""
    return open_source({"x": list(range(count))}, ReadOptions()), Request(("x",), cells=1)


def value(batch):
    return int(batch.numbers["x"][0])


def test_every_thread_count_gives_the_same_bits(data, columns):
    fits = [fitline.fit(data, "y ~ a + log(b) + g", errors="hc3", folds=4, threads=n).to_dict() for n in (1, 2, 7)]
    assert fits[0] == fits[1] == fits[2]
    assert fits[0]["rows"]["used"] == ROWS
    assert fitline.fit(data, "y ~ a + b", threads=7).coef == pytest.approx(least_squares(columns), rel=1e-10)


@pytest.mark.parametrize("bundle", [1, 2, 4, 16])
def test_the_tree_has_one_shape_however_partitions_are_bundled(bundle):
    with Threads(3) as pool:
        pool.bundle = lambda _: bundle
        tree = scan_sum(pool, *counting(11), value, lambda earlier, later: (earlier, later))
    assert tree == ((((0, 1), (2, 3)), ((4, 5), (6, 7))), ((8, 9), 10))


def test_results_come_in_order_and_reading_never_runs_far_ahead():
    read = []
    with Threads(2) as pool:
        for number, result in enumerate(scan_each(pool, *counting(50), lambda b: read.append(1) or value(b))):
            assert result == number
            assert len(read) <= number + pool.window
    assert len(read) == 50


def test_rows_are_freed_without_waiting_for_the_garbage_collector(data, monkeypatch):
    evaluate, seen = fill.evaluate, []

    def watched(products, batch, *more):
        seen.append(weakref.ref(batch.numbers["a"]))
        return evaluate(products, batch, *more)

    monkeypatch.setattr(fill, "evaluate", watched)
    gc.disable()
    try:
        fitline.fit(data, "y ~ a + log(a)")
        assert len(seen) > 3
        assert all(column() is None for column in seen[1:])  # the first is the top of the file
    finally:
        gc.enable()


def test_a_file_that_changes_between_passes_is_refused(command, data, text, monkeypatch):
    merge = Threads.fetch
    monkeypatch.setattr(Threads, "fetch", lambda *given: Path(data).write_text(text + "\n") and merge(*given))
    result = command("fit", data, "--errors", "hc1", "--save", "model.json")
    assert (result.exit_code, Path("model.json").exists()) == (1, False)
    assert "data.csv changed while it was being read" in result.stderr


def test_the_progress_line_has_the_share_the_rate_and_the_time_left(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    monkeypatch.setattr("fitline.scan.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress(SimpleNamespace(size=8_000_000)) as advance:
        advance(0)
        now[0] = 4
        advance(0.26)
    assert "\r[#####               ]  26%  520k rows/s  00:11 left" in capsys.readouterr().err


@pytest.mark.parametrize(("terminal", "quiet", "shown"), [(True, 0, True), (False, 0, False), (True, 3600, False)])
def test_progress_is_for_long_work_on_a_terminal(data, monkeypatch, capsys, terminal, quiet, shown):
    monkeypatch.setattr("fitline.scan.progress.QUIET_SECONDS", quiet)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    fitline.fit(data, "y ~ a")
    output, errors = capsys.readouterr()
    assert (output, "rows/s" in errors) == ("", shown)
    assert errors.endswith(" \r") == shown  # erased
