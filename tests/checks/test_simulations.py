"""A quick run of scripts/simulate_checks.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "simulate_checks.py")))


@pytest.mark.parametrize(("rows", "trials"), [(50, 25), (500, 15), (100_000, 1)])
def test_at_most_a_tenth_of_clean_data_sets_get_any_finding(rows, trials):
    assert np.mean([script.false_alarms(kind, rows, trials) for kind in script.CLEAN]) <= 0.1


@pytest.mark.parametrize(("rows", "trials"), [(500, 15), (100_000, 1)])
@pytest.mark.parametrize("fault", script.FAULTS, ids=lambda fault: script.FAULTS[fault].__name__ + "-" + fault[0])
def test_a_planted_fault_is_found_nine_times_in_ten(fault, rows, trials):
    assert script.detection(fault, rows, trials) >= 0.9


def test_intervals_cover_the_truth_95_times_in_100():
    assert 0.94 <= np.mean([script.coverage(kind, 500, 200) for kind in script.INTERVALS]) <= 0.96
