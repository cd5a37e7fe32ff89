"""The sample tables are what their scripts draw, under any way of asking."""

import subprocess
import sys
from pathlib import Path

import pytest

import fitline


@pytest.mark.parametrize("table", ["houses", "sales"])
def test_a_sample_is_what_its_script_draws(table, tmp_path):
    script = Path(__file__).parents[2] / "scripts" / f"make_{table}.py"
    drawn = subprocess.run([sys.executable, script], capture_output=True, check=True).stdout
    subprocess.run([sys.executable, "-m", "fitline", "sample", table], cwd=tmp_path, check=True)
    assert (tmp_path / f"{table}.csv").read_bytes() == drawn
    assert fitline.sample(table).read_bytes() == drawn
    (tmp_path / "again").mkdir()
    assert fitline.sample(tmp_path / "again" / f"{table}.csv").read_bytes() == drawn


def test_an_unknown_sample_is_refused(tmp_path):
    with pytest.raises(fitline.FitlineError, match="sales"):
        fitline.sample("slaes", out=tmp_path / "x.csv")
