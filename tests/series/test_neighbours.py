"""Sums over neighbouring rows are those of the textbook, however the rows are cut."""

import operator
from functools import reduce

import numpy as np
import pytest

from fitline.series import neighbours
from fitline.series.neighbours import gathered, newey_west, stretch_of, successive


def pair_by_pair(values, series, lags):
    total = 0
    for code in set(series.tolist()):
        own = values[:, series == code]
        apart = np.abs(np.subtract.outer(*[np.arange(own.shape[1])] * 2))
        total = total + own @ np.maximum(1 - apart / (lags + 1), 0) @ own.T
    return total


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("units", [1, 3, 40])
@pytest.mark.parametrize("lags", [0, 1, 7, 300])
def test_any_cutting_of_the_rows_gives_the_same_sum(lags, units, interleaved, monkeypatch):
    monkeypatch.setattr(neighbours, "CHUNK_CELLS", 64)
    random = np.random.default_rng(lags + units)
    values, series = random.normal(size=(3, 200)), random.integers(units, size=200)
    series = series if interleaved else np.sort(series)
    pieces = np.split(np.arange(200), np.sort([0, 50, 50, 51, *random.integers(200, size=6)]))
    stretches = [stretch_of(gathered(values[:, rows], series[rows]), newey_west, lags, interleaved) for rows in pieces]
    halves = reduce(operator.add, stretches[:5]) + reduce(operator.add, stretches[5:])
    np.testing.assert_allclose(halves.total(), pair_by_pair(values, series, lags), rtol=1e-10, atol=1e-10)


def test_changes_stay_within_a_series():
    rows = gathered(np.array([[1.0, 10, 3, 14, 2]]), np.array([0, 1, 0, 1, 0]))
    assert successive(rows).tolist() == [310, 3 + 6 + 140, 4 + 1 + 16, 3]
