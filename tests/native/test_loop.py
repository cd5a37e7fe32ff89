"""Machine code answers only when it is right and ours, and is never the reason for a failure."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from fitline.native import cache, machine
from fitline.native.loop import Loop

FACTOR = 2


def scaled(value):
    return FACTOR * value


def double(values, out):
    for i in range(len(values)):
        out[i] = scaled(values[i])
    return len(values)


def path_taken(values=None):
    """Which path a new process would answer by. The answer must be right on either."""
    calls = []

    def plain(values, out):
        calls.append(len(values))
        out[:] = FACTOR * values
        return len(values)

    values = np.arange(9.0) if values is None else values
    out = np.zeros(9)
    assert Loop(double, plain=plain, example=lambda: ([1, 2, 3], [0, 0, 0]))(values, out) == 9
    assert np.array_equal(out, FACTOR * values)
    return "plain" if 9 in calls else "machine"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "fitline"


@pytest.fixture
def compiles(folder, monkeypatch):
    """Counts them."""
    made, compiled = [], machine.compiled
    monkeypatch.setattr(machine, "compiled", lambda *given: made.append(1) or compiled(*given))
    return made


def test_code_is_compiled_once_for_each_type(compiles):
    assert [path_taken(), path_taken(), path_taken(np.arange(9, dtype=np.int32))] == ["machine"] * 3
    assert len(compiles) == 2


def test_an_array_that_the_code_cannot_read_takes_the_plain_path(folder):
    assert path_taken(np.arange(18.0)[::2]) == path_taken(np.arange(9, dtype=">f8")) == "plain"


def test_a_numba_that_fails_leaves_the_plain_path(folder, monkeypatch, capsys):
    monkeypatch.setattr(machine, "compiled", lambda *_: 1 / 0)
    assert path_taken() == "plain"
    assert "division by zero" in capsys.readouterr().err


def test_code_that_gives_a_wrong_answer_is_neither_used_nor_kept(folder, monkeypatch):
    compiled = machine.compiled
    monkeypatch.setattr(machine, "compiled", lambda _, *rest: compiled(lambda values, out: len(values), *rest))
    assert path_taken() == "plain"
    assert not folder.exists()


def test_the_key_follows_constants_settings_and_the_target(folder, monkeypatch):
    monkeypatch.setattr(machine, "compiled", lambda *_: 1 / 0)
    entries = set()
    monkeypatch.setattr(cache, "read", entries.add)
    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "FACTOR", 3),
        lambda: monkeypatch.setenv("NUMBA_OPT", "0"),
        lambda: monkeypatch.setattr("llvmlite.binding.get_process_triple", lambda: "riscv64-unknown-linux-gnu"),
        lambda: monkeypatch.setattr(cache, "find_spec", lambda _: None),
    ]
    for count, change in enumerate(changes, 1):
        change()
        path_taken()
        path_taken()
        assert len(entries) == count


@pytest.mark.parametrize("fault", ["open folder", "open file", "another owner", "another name"])
def test_code_that_someone_else_could_have_written_is_not_read(folder, monkeypatch, fault):
    entry = cache.entry_for("loop", "recipe")
    cache.write(entry, b"code")
    assert cache.read(entry) == b"code"
    if fault == "another owner":
        monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    elif fault == "another name":
        entry = entry.rename(cache.entry_for("loop", "other"))
    else:
        (folder if fault == "open folder" else entry).chmod(0o775)
    assert cache.read(entry) is None


def test_entries_that_have_long_been_unused_are_removed(folder):
    unused, used, new = (cache.entry_for("loop", recipe) for recipe in "abc")
    for entry in (unused, used):
        cache.write(entry, b"code")
    (folder / "notes.txt").touch()
    for file in folder.iterdir():
        os.utime(file, (0, time.time() - 40 * cache.DAY))
    cache.read(used)
    cache.write(new, b"code")
    assert set(folder.iterdir()) == {used, new, folder / "notes.txt"}


LARGE_FIT = """
import numpy as np, fitline
x, g = np.arange(400_000.0) % 97, np.arange(400_000) % 3
print(fitline.fit({"x": x, "g": g, "y": 1 + 2 * x + 3 * g}, "y ~ x + C(g)").coef.round(9).tolist())
"""


@pytest.mark.parametrize("fault", ["os.environ['NUMBA_DISABLE_JIT'] = '1'", "sys.modules['llvmlite'] = None"])
def test_a_large_fit_needs_no_compiler(fault):
    run = subprocess.run([sys.executable, "-c", f"import os, sys; {fault}{LARGE_FIT}"], capture_output=True, text=True)
    assert run.stdout == "[1.0, 2.0, 3.0, 6.0]\n", run.stderr
