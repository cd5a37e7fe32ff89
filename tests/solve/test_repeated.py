"""In a loop of small fits, machine code takes over, and no digit changes."""

from fractions import Fraction

import numpy as np
import pytest

import fitline
from fitline.doubled import Doubled
from fitline.solve import exact
from fitline.summary import blocks
from fitline.summary.gram import EXTENDED_NOISE


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ poly(a, 3)", "y ~ a * g", "y ~ 1", "y ~ t + b"])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"folds": 4}])
def test_the_hundredth_fit_has_the_bits_of_the_first(monkeypatch, formula, options):
    random = np.random.default_rng(0)
    a, b, y = random.normal(3, 1, (3, 700))
    data = {"a": a, "b": b, "y": y, "t": 1.7e9 + 1e5 * a, "w": b * b, "g": random.choice(list("pqr"), 700)}
    first = fitline.fit(data, formula, **options).to_dict()
    monkeypatch.setattr("fitline.native.loop.REPEATS", 0)
    fitline.fit(data, formula)  # which checks the machine code against the plain path
    with monkeypatch.context() as plain_paths:
        plain_paths.setattr(exact, "eliminate", None)
        plain_paths.setattr(blocks, "row_products", None)
        later = fitline.fit(data, formula, **options)
    assert later.to_dict() == first


@pytest.mark.parametrize("seed", range(4))
def test_compiled_sums_are_within_the_noise_that_is_claimed_for_them(seed):
    random = np.random.default_rng(seed)
    table = random.normal(size=(4, 600)) * [[1], [1e-90], [1e90], [1]] + [[1e9], [0], [0], [0]]
    table[3, 5], table[3, 6:] = 1e12, np.nextafter(2.0, 0) if seed else table[3, 6:]
    low, weights, shift = table * random.uniform(-4e-17, 4e-17, table.shape), random.uniform(0, 9, 600), table[:, 0]
    sums = blocks._by_loop(Doubled(table, low), weights, shift, [slice(None)], large=True)[0]
    exactly = np.frompyfunc(Fraction, 1, 1)
    rows = np.vstack([np.ones(600, int), exactly(table) + exactly(low) - exactly(shift)[:, None]])
    rows = rows * exactly(np.sqrt(weights))
    errors, norms = exactly(sums.hi) + exactly(sums.lo) - rows @ rows.T, np.sqrt(sums.hi.diagonal())
    assert (np.abs(errors.astype(float)) <= EXTENDED_NOISE * np.outer(norms, norms)).all()


def test_each_group_has_its_own_compiled_sums_across_pieces():
    table = np.random.default_rng(0).integers(-99, 99, (2, 60_000)).astype(float)
    groups = [np.arange(0, 60_000, 2), np.arange(0), np.arange(1, 50_000, 2)]
    sums = blocks._by_loop(table, None, np.zeros(2), groups, large=True)
    for rows, found in zip(groups, sums.hi, strict=True):
        whole = np.vstack([np.ones(len(rows)), table[:, rows]])
        assert np.array_equal(found, whole @ whole.T)
