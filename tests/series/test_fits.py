"""Lags and Newey-West errors are R's, in any order of the rows, whether they are held or streamed."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import fitline
from fitline import FitlineError
from fitline.series import source

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
R = json.loads((FIXTURES / "time.json").read_text())
with (FIXTURES / "time.csv").open() as file:
    HEADER, *ROWS = csv.reader(file)
PANEL = {"time": "year", "unit": "shop"}
HAC = {"errors": "hac", "lags": 4}
ORDERS = {
    "by shop": ROWS,
    "by year": sorted(ROWS, key=lambda row: row[1]),
    "newest first": ROWS[::-1],
    "shuffled": [ROWS[row] for row in np.random.default_rng(0).permutation(len(ROWS))],
}


def written(rows, folder, files=1):
    """Each file of a folder is a batch of its own."""
    for number, part in enumerate(np.array_split(np.array(rows), files)):
        (folder / f"{number:02}.csv").write_text("\n".join(map(",".join, [HEADER, *part])) + "\n")
    return folder if files > 1 else folder / "00.csv"


@pytest.fixture(params=["held", "streamed"])
def size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(source, "HELD_ROWS", 0)
        monkeypatch.setattr(source, "HELD_CELLS", 0)


@pytest.mark.parametrize("order", ORDERS)
def test_a_panel_in_any_order_gives_the_answers_of_r(order, size, tmp_path):
    data = written(ORDERS[order], tmp_path, files=7)
    lagged = fitline.fit(data, "diff(y) ~ lag(x, 2) + lag(y)", **PANEL)
    assert [lagged.profile.rows] == R["lagged_rows"]
    np.testing.assert_allclose(lagged.coef, R["lagged"], rtol=1e-10)
    for formula, name in (("y ~ x", "panel"), ("y ~ x | shop", "absorbed"), ("y ~ 1 | x ~ z", "instrumented")):
        np.testing.assert_allclose(fitline.fit(data, formula, **PANEL, **HAC).stderr, R[name], rtol=1e-9)


@pytest.mark.parametrize("order", ORDERS)
def test_one_series_gives_the_answers_of_r(order, size, tmp_path):
    data, options = written(ORDERS[order], tmp_path, files=7), {"time": "year", "where": "shop == 'c'", **HAC}
    model = fitline.fit(data, "y ~ x", **options)
    np.testing.assert_allclose([*model.stderr, model.durbin_watson], R["plain"] + R["durbin_watson"], rtol=1e-10)
    assert model.lags == 4
    np.testing.assert_allclose(fitline.fit(data, "y ~ x", weights="w", **options).stderr, R["weighted"], rtol=1e-10)


def test_the_time_and_unit_may_be_in_a_frame_s_index():
    import pandas as pd

    frame = pd.read_csv(FIXTURES / "time.csv", index_col=["shop", "year"])
    model = fitline.fit(frame, "diff(y) ~ lag(x, 2) + lag(y)", **PANEL)
    np.testing.assert_allclose(model.coef, R["lagged"], rtol=1e-10)
    assert [model.score(frame).rows] == R["lagged_rows"] and "year" not in frame


def test_an_infinite_time_is_refused():
    with pytest.raises(FitlineError, match="row 3, column t: inf is not a finite number"):
        fitline.fit({"t": [1, 2, np.inf], "y": [1, 3, 2]}, "y ~ 1", time="t")


def test_each_group_is_a_series(tmp_path):
    fits = fitline.fit(written(ORDERS["shuffled"], tmp_path), "y ~ x", by="shop", time="year", **HAC)
    np.testing.assert_allclose(fits["c"].stderr, R["plain"], rtol=1e-10)
    fits.save(tmp_path / "shops.json")
    forecast = fitline.predict(tmp_path / "shops.json", {"shop": list("cab"), "x": [1, 2, 3]}, ahead=1)
    assert (forecast.units["shop"].tolist(), forecast.time.tolist()) == (list("abc"), [2021] * 3)
    expected = [fits[shop].coef @ [1, x] for shop, x in zip("abc", (2, 3, 1), strict=True)]
    np.testing.assert_allclose(forecast.predicted, expected)


def test_the_file_s_own_order_takes_the_row_before(size, tmp_path):
    model = fitline.fit(written(ORDERS["by year"], tmp_path, files=7), "diff(y) ~ 1", time="line()", unit="shop")
    changes = np.concatenate([np.diff([float(row[-1]) for row in ROWS if row[0] == shop]) for shop in "abc"])
    assert (model.profile.rows, model.coef[0]) == (len(changes), pytest.approx(changes.mean()))


def test_lags_are_taken_before_rows_are_excluded(size, tmp_path):
    data = written(ROWS, tmp_path, files=7)
    model = fitline.fit(data, "lag(y) ~ 1", where="year == 2010 and diff(year) == 1", **PANEL)
    assert model.coef[0] == pytest.approx(np.mean([float(row[-1]) for row in ROWS if row[1] == "2009"]))


def test_lags_may_be_of_expressions_and_of_each_other():
    y = np.random.default_rng(1).uniform(1, 2, 20)
    model = fitline.fit({"t": np.arange(20) / 10, "y": y}, "lag(diff(log(y), 2), 3) ~ 1", time="t")
    assert model.coef[0] == pytest.approx(np.mean(np.log(y[2:-3] / y[:-5])))


def test_rows_come_back_in_the_order_of_the_file(tmp_path):
    data = written(ORDERS["newest first"], tmp_path)
    model = fitline.fit(data, "y ~ lag(x)", rows=tmp_path / "rows.csv", **PANEL)
    with (tmp_path / "rows.csv").open() as file:
        first = next(csv.DictReader(file))
    assert (first["line"], first["year"]) == ("2", "2020")
    assert float(first["fitted"]) == pytest.approx(model.coef @ [1, float(ROWS[-2][3])])


def test_a_row_with_no_time_or_unit_is_dropped_and_counted(size, tmp_path):
    rows = [*ROWS[:5], ["", "1996", *"1111"], ["a", "", *"1111"], *ROWS[5:]]
    model = fitline.fit(written(rows, tmp_path, files=7), "y ~ x", **PANEL, **HAC)
    assert model.gaps == {"year": 1, "shop": 1}
    np.testing.assert_allclose(model.stderr, R["panel"], rtol=1e-10)


def test_two_spellings_of_a_unit_are_one_series(size, tmp_path):
    rows = [[row[0].upper() if row[1] == "2005" else row[0], *row[1:]] for row in ROWS]
    model = fitline.fit(written([[f"{shop}shop", *rest] for shop, *rest in rows], tmp_path), "y ~ x", **PANEL, **HAC)
    np.testing.assert_allclose(model.stderr, R["panel"], rtol=1e-10)


def test_a_time_that_repeats_names_both_lines(size, tmp_path):
    with pytest.raises(FitlineError, match=r"line 4 and line 5 have the same year, 1993, for shop a"):
        fitline.fit(written([*ROWS[:3], *ROWS[2:]], tmp_path), "y ~ x", **PANEL)
    with pytest.raises(FitlineError, match=r"(?s)line 2 and line 31 have the same year, 1991, and.*--unit"):
        fitline.fit(written(ROWS, tmp_path), "y ~ x", time="year")


def test_past_the_size_that_is_sorted_the_rows_must_be_in_order(monkeypatch, tmp_path):
    for limit in ("HELD_ROWS", "SORTED_ROWS"):
        monkeypatch.setattr(source, limit, 5)
    assert fitline.fit(written(ROWS, tmp_path), "y ~ lag(x)", **PANEL).profile.rows == 82
    with pytest.raises(FitlineError, match=r"line 4 has an earlier time than .*line 3, and fitline sorts up to 5 rows"):
        fitline.fit(written([ROWS[0], ROWS[2], ROWS[1], *ROWS[3:]], tmp_path), "y ~ lag(x)", **PANEL)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ lag(x)", {}, r"lag\(x\) needs --time"),
        ("y ~ x", {"errors": "hac"}, "--errors hac needs --time"),
        ("y ~ x", {**PANEL, "lags": 2}, "--lags needs --errors hac"),
        ("y ~ x", {**PANEL, "errors": "hac", "lags": 500}, "reaches past all 87 rows"),
        ("y ~ x", {"time": "line()", "unit": "x", "errors": "hac", "lags": 50}, "use --cluster x"),
        ("y ~ x", {"time": "shop"}, "needs dates or numbers"),
        ("y ~ x", {"time": "yaer"}, "Did you mean year"),
        ("y ~ lag(x)", {"time": "x", "unit": "shop"}, "no regular step"),
        ("y ~ lag(x, 40)", PANEL, r"lag\(x, 40\)"),
    ],
)
def test_what_cannot_be_done_is_said(formula, options, message):
    with pytest.raises(FitlineError, match=message):
        fitline.fit(FIXTURES / "time.csv", formula, **options)


def test_the_step_and_the_chosen_lags_are_said():
    model = fitline.fit(fitline.sample("sales"), "sales ~ price", time="week", unit="store", errors="hac")
    said = " ".join(str(model).split())
    assert "from 2023-01-02 to 2024-12-23 in steps of 1 week, within each store (12 series)" in said
    assert f"with {model.lags} lags within each store, a number chosen from the data" in said
