"""Exact whole numbers carry no rounding, however large their offset."""

import numpy as np
import polars as pl
import pytest

import fitline

MICRO, NANO = 1_700_000_000_000_000, 1_700_000_000_000_000_000


def clocks(rows, offset):
    random = np.random.default_rng(0)
    sent = np.sort(random.integers(0, 10**9, rows))
    delay = np.rint(random.normal(500, 3, rows)).astype(int)
    return pl.DataFrame({"sent": sent + offset, "got": sent + delay + offset, "load": delay + random.normal(size=rows)})


@pytest.mark.parametrize("rows", [200, 30_000])
@pytest.mark.parametrize("held", ["frame", "gaps", "csv", "csv with gaps", "summary"])
@pytest.mark.parametrize("offset", [MICRO, NANO])
def test_an_offset_changes_no_error(offset, held, rows, tmp_path):
    small, data = clocks(rows, 0), clocks(rows, offset)
    if "gaps" in held:
        data = pl.concat([data[:50], data.clear(1), data[50:]]).with_columns(load=0)
    if "csv" in held:
        data.write_csv(data := tmp_path / "t.csv")
    errors = None if held == "summary" else "hc1"
    if held == "summary":
        sum(fitline.summarize(part, "got ~ sent") for part in (data[:90], data[90:])).save(data := tmp_path / "s.json")
    model, expected = (fitline.fit(each, "got ~ sent", errors=errors) for each in (data, small))
    assert 2.7 < expected.sigma < 3.3
    assert (model.sigma, model.coef[1]) == pytest.approx((expected.sigma, expected.coef[1]), rel=1e-9)
    assert model.stderr[1] == pytest.approx(expected.stderr[1], rel=1e-6)
    codes = {found.code for found in model.findings} - {"rows-dropped"}
    assert codes <= {found.code for found in expected.findings} - {"perfect-fit"}


@pytest.mark.parametrize("offset", [MICRO, NANO])
@pytest.mark.parametrize("formula", ["load ~ sent + got", "load ~ I(got - sent)"])
def test_two_clocks_are_told_apart(offset, formula):
    model, expected = (fitline.fit(clocks(200, each), formula) for each in (offset, 0))
    assert model.coef[1:] == pytest.approx(expected.coef[1:], rel=1e-8)


def test_a_true_perfect_fit_and_one_within_rounding_are_still_perfect():
    sent = clocks(200, MICRO)["sent"].to_numpy()
    for got in (sent + 500, sent / 3, sent * 1000.1):
        assert fitline.fit({"sent": sent, "got": got}, "got ~ sent").sigma == 0


@pytest.mark.parametrize("step", [1, 1000])
def test_a_total_rounded_to_whole_steps_is_still_called_perfect(step):
    parts = np.random.default_rng(0).uniform(0, 1e11, (200, 2))
    model = fitline.fit(parts, np.rint(parts.sum(axis=1) / step) * step)
    assert model.findings[0].code == "perfect-fit"


@pytest.mark.parametrize("folds", [5, "loo"])
@pytest.mark.parametrize("offset", [MICRO, NANO])
def test_an_offset_changes_no_cross_validation(offset, folds):
    model, expected = (fitline.fit(clocks(200, each), "got ~ sent", folds=folds) for each in (offset, 0))
    assert model.cv.rmse == pytest.approx(expected.cv.rmse, rel=1e-6)
