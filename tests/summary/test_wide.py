"""Very many columns or labels are summed in little memory, to the same sums."""

import tracemalloc

import numpy as np
import pytest

import fitline


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize("folds", [None, 3])
def test_one_set_of_sums_for_all_partitions_is_exact(monkeypatch, folds, extended):
    for name, value in {"WIDE_SUMS": 0, "WIDE_BATCH_CELLS": 9000, "SMALL_CELLS": 10**9 * extended}.items():
        monkeypatch.setattr(f"fitline.scan.summarize.{name}", value)
    monkeypatch.setattr("fitline.scan.wide.PANEL", 8)
    random = np.random.default_rng(0)
    table, g = random.integers(-50, 200, (5000, 20)).astype(float), np.sort(random.integers(0, 3, 5000))
    weights = random.choice([0.0, 1, 4], 5000)
    data = {f"x{j}": table[:, j] for j in range(19)} | {"g": np.array(list("abc"))[g], "y": table[:, -1]}
    gram = fitline.fit(data, "y ~ .", weights=weights, folds=folds).first_pass.gram
    whole = np.column_stack([np.ones(5000), table[:, :-1], g == 1, g == 2, table[:, -1]])
    assert gram.extended == extended
    assert np.array_equal(gram.uncentred.hi, whole.T @ (whole * weights[:, None]))


def peak_of(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_folds_of_many_labels_are_refused_before_their_sums_are_made():
    data = {"g": np.arange(20_000) % 1000, "y": np.arange(20_000.0)}

    def refused():
        with pytest.raises(fitline.FitlineError, match=r"too many to hold.*\nUse --folds 49 or fewer"):
            fitline.fit(data, "y ~ C(g)", folds=100)

    assert peak_of(refused) < 50e6


def test_a_tuned_penalty_holds_little_more_than_each_folds_sums(monkeypatch):
    monkeypatch.setattr("fitline.scan.summarize.WIDE_SUMS", 0)
    x = np.random.default_rng(0).normal(size=(750, 301))
    fitline.fit(x[:, :3], ridge="cv")  # so that imports are not counted
    assert peak_of(lambda: fitline.fit(x, ridge="cv")) < 2 * 10 * 302**2 * 16


def test_a_repeated_column_among_hundreds_is_eliminated_band_by_band():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400, 300)), random.normal(size=400)
    x[:, 250] = x[:, 3] - x[:, 200]
    model = fitline.fit(x, y)
    expected = np.linalg.lstsq(np.column_stack([np.ones(400), np.delete(x, 250, axis=1)]), y)[0]
    assert model.aliased == ["x251"]
    assert np.delete(model.coef, 251) == pytest.approx(expected, abs=1e-11)
