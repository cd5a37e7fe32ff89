import math
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from databases import mariadb, postgresql  # noqa: F401 (fixtures)
from hypothesis import HealthCheck, settings

from fitline.cli import application
from fitline.native import loop

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def _approx(expected, rel=None, abs=None, nan_ok=False, loose=pytest.approx):
    """A relative tolerance means just that. pytest's own also lets through whatever is within 1e-12."""
    return loose(expected, rel, 0 if rel is not None and abs is None else abs, nan_ok)


pytest.approx = _approx
loop.REPEATS = math.inf  # or which test is told of compiling would depend on those before it


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data, with its certified answers."""
    folder = os.environ.get("FITLINE_REFERENCE_DATA")
    if not folder:
        pytest.skip("set FITLINE_REFERENCE_DATA to the folder of reference data")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"  # in CI everything that a test needs is installed
    return report


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `fitline ...` in this process, in an empty folder. Gives `.exit_code`, `.stdout` and `.stderr`."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        return CliRunner().invoke(application(), list(map(str, words)), catch_exceptions=False, prog_name="fitline")

    return run


@pytest.fixture(params=["extended", "repeated", "blas", "kernel"])
def every_path(request, monkeypatch):
    """Sends a test's small data down each of the paths that data takes as it grows."""
    if request.param == "repeated":
        monkeypatch.setattr("fitline.native.loop.REPEATS", 0)
    elif request.param != "extended":
        monkeypatch.setattr("fitline.scan.summarize.SMALL_ROWS", 0)
    swept = []
    if request.param == "kernel":
        from fitline.summary import kernel

        monkeypatch.setattr("fitline.scan.summarize.COMPILED_IN_MEMORY", 0)
        monkeypatch.setattr("fitline.scan.summarize.COMPILED_IN_FILES", 0)
        code = kernel.machine_code()
        assert code, "the kernel did not pass its check"
        monkeypatch.setattr(kernel, "machine_code", lambda: swept.append(True) or code)
    yield request.param
    assert swept or request.param != "kernel", "the kernel was never reached"
