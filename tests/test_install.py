"""What is built holds all that fitline needs, and works away from the checkout."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-d", folder], cwd=ROOT, check=True, capture_output=True
    )
    return next(folder.glob("*.whl")), next(folder.glob("*.tar.gz"))


def test_the_wheel_and_sdist_hold_every_file_of_the_package(built):
    source = ROOT / "src"
    files = {
        p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file() and "__pycache__" not in p.parts
    }
    assert {"fitline/py.typed", "fitline/data/houses.csv", "fitline/display/lab/page.html"} <= files
    with zipfile.ZipFile(built[0]) as wheel, tarfile.open(built[1]) as sdist:
        assert files <= set(wheel.namelist())
        assert files <= {name.partition("/src/")[2] for name in sdist.getnames()}


def test_the_kernel_runs_where_nothing_can_be_cached(built, tmp_path):
    with zipfile.ZipFile(built[0]) as wheel:
        wheel.extractall(tmp_path)
    # Files where the cache folders would go stop even root, whom permissions do not.
    for blocked in (tmp_path / "fitline/summary/__pycache__", tmp_path / "home"):
        blocked.touch()
    script = """
import fitline, numpy
x = numpy.random.default_rng(0).random((300_000, 9))
print([fitline.__file__.startswith(__import__("os").getcwd()) + 0, *fitline.fit(x, 2 + x[:, 0]).coef[:2].tolist()])
"""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
    settings |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert json.loads(run.stdout) == pytest.approx([1, 2, 1]), run.stderr
    assert "compiling" in run.stderr
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_sample_is_what_its_script_makes():
    made = subprocess.run([sys.executable, ROOT / "scripts/make_houses.py"], capture_output=True, text=True, check=True)
    assert made.stdout == (ROOT / "src/fitline/data/houses.csv").read_text()
