"""The parts of a time that has a zone are never taken from the wrong clock in silence."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fitline

FORMULA = "y ~ 0 + month(d)"


def monthly(zone="Europe/Berlin"):
    """Local midnight on each first of the month, which in UTC is still the month before."""
    table = pd.DataFrame({"d": pd.date_range("2020-01-01", periods=48, freq="MS", tz=zone)})
    return table.assign(y=table.d.dt.month + np.tile(np.repeat([0.1, -0.1], 12), 2))


@pytest.fixture(params=["pandas", "polars", "objects", "csv", "parquet"])
def data(request, tmp_path):
    table, path = monthly(), tmp_path / "table"
    if request.param == "csv":
        table.to_csv(path, index=False)
    elif request.param == "parquet":
        table.to_parquet(path, row_group_size=5)
    objects = {"d": [time.to_pydatetime() for time in table.d], "y": table.y.tolist()}
    return {"pandas": table, "polars": pl.from_pandas(table), "objects": objects}.get(request.param, path)


def test_the_clock_is_asked_for_only_where_it_matters(data):
    for call in ({"formula": FORMULA}, {"formula": "y ~ d", "where": "d >= '2021-01-01'"}):
        with pytest.raises(fitline.FitlineError, match="--type d=local"):
            fitline.fit(data, **call)
    assert fitline.fit(data, "y ~ d", where="d >= '2021-01-01T00:00+01:00'").to_dict()["rows"]["used"] == 36


def test_local_reads_the_column_s_own_clock_and_date_reads_utc(data):
    assert fitline.fit(data, FORMULA, type="d=local").coef == pytest.approx(np.arange(1, 13))
    assert fitline.fit(data, FORMULA, type="d=date").coef == pytest.approx(np.roll(np.arange(1, 13), -1))
    assert fitline.fit(data, "y ~ d", type="d=local", where="d >= '2021-01-01'").to_dict()["rows"]["used"] == 36


def test_a_saved_model_reads_new_rows_by_the_same_clock(data, tmp_path):
    fitline.fit(data, FORMULA, type="d=local", save=tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    for rows in (data, monthly("Asia/Tokyo"), monthly(None)):
        assert model.predict(rows) == pytest.approx(np.tile(np.arange(1, 13), 4))
    with pytest.raises(fitline.FitlineError, match="own clock"):
        fitline.export(model, to="sql")


def test_times_in_utc_or_with_no_zone_raise_no_question_but_zoned_new_rows_do(tmp_path):
    for zone in ("UTC", None):
        monthly(zone).to_csv(tmp_path / "table.csv", index=False)
        for data in (monthly(zone), tmp_path / "table.csv"):
            model = fitline.fit(data, FORMULA)
            assert model.coef == pytest.approx(np.arange(1, 13))
    with pytest.raises(fitline.FitlineError, match="--type d=local"):
        model.predict(monthly())


def test_a_missed_season_says_whose_months_it_names_and_its_command_runs():
    data = monthly().assign(y=lambda table: 10 * (table.d.dt.month == 1) + np.sin(np.arange(48) ** 2))
    finding = fitline.fit(data, "y ~ d").findings[0]
    assert "in UTC" in finding.message
    model = eval(finding.command, {"fitline": fitline, "data": data})
    assert model.term("month(d)[T.Dec]").estimate == pytest.approx(-10, abs=1.5)


def test_peek_shows_a_time_past_the_years_that_python_has():
    table = pl.DataFrame({"d": np.array(["2020-01-01", "12020-03-04"], "M8[ms]"), "y": [1.0, 2.0]})
    assert "12020-03-04" in str(fitline.peek(table))
