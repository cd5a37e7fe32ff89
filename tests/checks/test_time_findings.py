"""The findings about time are right, their commands cure the fault, and they leave clean data alone."""

import calendar
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

import fitline

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "simulate_time.py"))
carried, dated, fitted, reordered = (SCRIPT[name] for name in ("carried", "dated", "fitted", "reordered"))


@pytest.fixture
def draw():
    return np.random.default_rng(3)


def test_unrelated_random_walks_are_found_out_and_then_tested_fairly():
    before, told, after = SCRIPT["unrelated"]("the same, shuffled", 60)
    assert before > 0.6 and told >= 0.9 and after <= 0.1


@pytest.mark.parametrize("kind", [name for name in SCRIPT["CLEAN"] if "30,000" not in name])
def test_independent_errors_get_no_finding_about_time(kind):
    assert SCRIPT["found"](kind, 12) == (0,)


def test_default_newey_west_intervals_cover():
    assert SCRIPT["coverage"]("classical errors", 150).max() < 0.85 < SCRIPT["coverage"]("`--errors hac`", 150).min()


@pytest.mark.parametrize("rows", [400, 15_000, 60_000])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_any_size_and_order_gives_the_same_conclusion(draw, rows, order):
    orders = {"oldest first": slice(None), "newest first": slice(None, None, -1), "shuffled": draw.permutation(rows)}
    table = reordered(dated(SCRIPT["alike"](draw, rows, 0.6)), orders[order])
    (finding,) = fitted(table).findings
    assert finding.code == "serial-correlation" and "sorted by place" not in finding.message
    assert float(re.search(r"correlation is (0.\d+)", finding.message)[1]) == pytest.approx(0.6, abs=0.1)
    assert finding.command == "fitline.fit(data, 'y ~ x', time='date', errors='hac')"
    assert [each.code for each in fitted(table, time="date").findings] == ["serial-correlation"]
    assert fitted(table, time="date", errors="hac").findings == []


def test_without_a_time_column_both_causes_are_given_and_clusters_settle_it(draw):
    group = np.arange(600) // 10
    table = {"x": draw.normal(size=600), "y": draw.normal(size=60)[group] + draw.normal(size=600)}
    (finding,) = fitted(table).findings
    assert "order of time" in finding.message and "place or group" in finding.message
    assert fitted(table, cluster=group).findings == []


def test_a_shared_trend_gets_the_trend_added(draw):
    table = {"year": np.arange(1801, 2001), **SCRIPT["trends"](draw)}
    (finding,) = fitted(table).findings
    assert (finding.code, finding.command) == ("spurious-trend", "fitline.fit(data, 'y ~ x + year')")


@pytest.mark.parametrize(
    ("unit", "rows", "period", "term"),
    [("h", 500, 24, "hour"), ("D", 200, 7, "weekday"), ("M", 72, 12, "month"), ("3M", 60, 4, "quarter")],
)
def test_a_missed_season_gets_its_term(draw, unit, rows, period, term):
    table = dated(SCRIPT["independent"](draw, rows), unit)
    table["y"] += 3 * (np.arange(rows) % period < 2)
    (finding,) = fitted(table).findings
    assert finding.command == f"fitline.fit(data, 'y ~ x + {term}(date)')"
    assert fitted(table, f"y ~ x + {term}(date)").findings == []


def test_a_curve_in_a_sorted_feature_is_a_curve(draw):
    x = np.sort(draw.uniform(-2, 2, 300))
    assert [finding.code for finding in fitted({"x": x, "y": x**2 + draw.normal(size=300)}).findings] == ["curvature"]


@pytest.mark.parametrize("formula", ["y ~ year", "y ~ year + year^2"])
def test_no_power_of_time_above_the_square_is_suggested(draw, formula):
    t = np.linspace(-1, 1, 120)
    table = {"year": np.arange(1901, 2021), "y": 8 * t**3 + t**2 + draw.normal(size=120) / 2}
    findings = [*fitted(table, formula).findings, *fitline.curves(table, formula, over="degree").findings]
    assert findings and not any(re.search(r"\^[3-9]|spline|poly\(year, [3-9]", str(f.command)) for f in findings)


def test_alike_errors_beside_a_lagged_target_get_another_lag(draw):
    table = {"t": np.arange(400), "y": np.convolve(carried(draw, 400, 0.8), 0.7 ** np.arange(30))[:400]}
    commands = [finding.command for finding in fitted(table, "y ~ lag(y)", time="t").findings]
    assert commands[0] == "fitline.fit(data, 'y ~ lag(y) + lag(y, 2)', time='t')"


def test_a_bad_cell_in_an_unused_date_column_does_not_stop_the_fit(draw, tmp_path):
    table = dated(SCRIPT["alike"](draw, 200))
    lines = [f"{str(date)[:10]},{x},{y}" for date, x, y in zip(*table.values(), strict=True)]
    lines[50] = "soon,0,1"
    (tmp_path / "rows.csv").write_text("\n".join(["date,x,y", *lines]))
    assert fitted(tmp_path / "rows.csv").findings[0].code == "serial-correlation"


def test_the_souvenir_shop_is_led_to_a_sane_forecast(reference):
    path, formula, options = reference / "methods/souvenirs.csv", "Sales ~ Month", []
    while findings := fitted(path, formula, **dict(options)).findings:
        _, _, _, formula, *flags = shlex.split(findings[0].command)
        options = [(flag[2:], value) for flag, value in zip(flags[::2], flags[1::2], strict=True)]
    assert (formula, options) == ("log(Sales) ~ Month + month(Month)", [("time", "Month"), ("errors", "hac")])
    forecast = fitline.predict(fitted(path, formula, **dict(options)), ahead=36, original_scale=True)
    assert 100_000 < forecast.predicted.max() < 300_000


@pytest.mark.parametrize("season", ["month(date)", "name"])
def test_a_season_that_the_formula_has_is_not_asked_for_again(draw, season):
    table = dated({"y": np.arange(48) + draw.normal(size=48), "name": np.array(list("abcdefghijkl" * 4))}, "M")
    assert not any("repeat" in finding.message for finding in fitted(table, f"y ~ {season}").findings)


def test_the_first_rows_that_a_lag_drops_are_not_blamed_on_gaps(draw):
    table = {"t": np.arange(30), **SCRIPT["independent"](draw, 30)}
    finding = fitted(table, "y ~ x + lag(diff(x), 4)", time="t").findings[-1]
    assert finding.message.startswith("5 of 30 rows were dropped for having no earlier value") and not finding.command


@pytest.mark.parametrize(("names", "term"), [(np.arange(1, 13), "C(month)"), (calendar.month_abbr[1:], "month")])
def test_a_season_is_found_where_the_month_has_a_column_of_its_own(draw, names, term):
    table = {"year": np.arange(60) // 12 + 2020, "month": np.tile(names, 5), **SCRIPT["independent"](draw, 60)}
    assert fitted(table).findings == []
    table["y"] += 4 * (np.arange(60) % 12 == 11)
    (finding,) = fitted(table).findings
    assert f"above the fit where month is {names[11]}," in finding.message
    assert finding.command == f"fitline.fit(data, 'y ~ x + {term}')"


def test_the_groups_of_by_are_told_of_their_season():
    finding = fitted(fitline.sample("sales"), "sales ~ price + promotion + week", by="store").findings[0]
    assert "+ month(week)" in finding.command


def test_errors_that_grow_alike_only_after_the_first_rows_are_found(draw):
    first, rest = SCRIPT["independent"](draw, 3000), SCRIPT["alike"](draw, 150_000)
    (finding,) = fitted({name: np.append(first[name], rest[name]) for name in "xy"}).findings
    assert finding.code == "serial-correlation"
