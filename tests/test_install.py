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


LARGE_FIT = """
import os, sys, fitline, numpy
x = numpy.random.default_rng(0).random((300_000, 9))
coef = fitline.fit(x, 2 + x[:, 0] + numpy.tile([1e-2, -1e-2], 150_000)).coef
print([int(fitline.__file__.startswith(os.getcwd())), int("numba" in sys.modules), *coef[:2].tolist()])
"""


def test_the_kernel_is_compiled_once_and_also_runs_where_nothing_can_be_cached(built, tmp_path):
    def fit(cache):
        settings = os.environ | {"XDG_CACHE_HOME": str(tmp_path / cache)}
        run = subprocess.run(
            [sys.executable, "-c", LARGE_FIT], cwd=tmp_path, env=settings, capture_output=True, text=True
        )
        from_the_wheel, compiled, *coef = json.loads(run.stdout or pytest.fail(run.stderr))
        assert (from_the_wheel, compiled, coef) == (1, "compiling" in run.stderr, pytest.approx([2, 1], abs=1e-3))
        return compiled, coef

    with zipfile.ZipFile(built[0]) as wheel:
        wheel.extractall(tmp_path)
    (tmp_path / "blocked").touch()  # a file in the folder's place stops even root, whom permissions do not
    compiled, coef = fit("blocked")
    assert compiled
    assert [fit("cache"), fit("cache")] == [(True, coef), (False, coef)]
    (saved,) = (tmp_path / "cache/fitline").iterdir()
    saved.write_bytes(saved.read_bytes()[:999])
    assert fit("cache") == (True, coef)


@pytest.mark.parametrize("name", ["houses", "sales", "standards", "trial"])
def test_the_sample_is_what_its_script_makes(name):
    made = subprocess.run(
        [sys.executable, ROOT / f"scripts/make_{name}.py"], capture_output=True, text=True, check=True
    )
    assert made.stdout == (ROOT / f"src/fitline/data/{name}.csv").read_text()
