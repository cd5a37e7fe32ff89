"""Time together with absorbed effects, instruments and groups."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import fitline

ABOUT_TIME = {"serial-correlation", "spurious-trend"}
IN_TIME = {"time": "t", "unit": "firm"}


@pytest.fixture(scope="module")
def panel():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"firm": np.repeat(list("abcdef"), 15), "t": np.tile(np.arange(2001, 2016), 6)})
    x, z, noise = random.normal(size=(3, 90))
    level = np.repeat(random.normal(size=6), 15)
    table = table.assign(
        x=1e6 + x + level, z=z, e=z + noise, w=random.uniform(1, 3, 90), kind=random.choice(list("pq"), 90)
    )
    return table.assign(y=table.x + table.e + level + noise).drop(index=[3, 20, 21])


@pytest.mark.parametrize("interval", ["prediction", "confidence"])
@pytest.mark.parametrize(
    ("terms", "instruments", "options"),
    [("x + t + kind", "", {}), ("x", "", {"weights": "w"}), ("x", " | e ~ z", {}), ("1", "", {})],
)
def test_an_absorbed_term_forecasts_as_its_dummies_do(panel, tmp_path, terms, instruments, options, interval):
    fitline.fit(panel, f"y ~ {terms} | firm{instruments}", save=tmp_path / "model.json", **IN_TIME, **options)
    dummies = fitline.fit(panel, f"y ~ {terms} + firm{instruments}", **IN_TIME, **options)
    future = {"x": [1e6, 1e6 + 1], "e": [0.5, 0.0], "w": [2.0, 1.5], "kind": ["q", "p"]}
    found, wanted = (
        fitline.predict(model, future, ahead=2, interval=interval)
        for model in (fitline.load(tmp_path / "model.json"), dummies)
    )
    assert np.isfinite(wanted.low).all()
    assert found.high - found.predicted == pytest.approx(wanted.high - wanted.predicted, rel=1e-7)


@pytest.mark.parametrize(
    ("formula", "options", "why"),
    [
        ("y ~ t", {"quantile": 0.9}, "--interval confidence"),
        ("y ~ t", {"weights": "w"}, "Give w in --at"),
        ("y ~ t", {"ridge": 1}, "no standard errors"),
        ("y ~ t | firm + kind", {}, "several absorbed terms"),
    ],
)
def test_a_forecast_with_no_interval_says_why(panel, formula, options, why):
    model = fitline.fit(panel, formula, **IN_TIME, **options)
    (finding,) = fitline.predict(model, {"kind": ["p"]}, ahead=1).findings
    assert finding.code == "no-interval" and why in finding.message


def test_groups_with_instruments_are_scored_without_them(panel):
    fits = fitline.fit(panel, "y ~ x | e ~ z", by="kind")
    assert fits.score(panel.drop(columns="z")).rmse == fits.score(panel).rmse > 0


def market(seed, of_errors, of_instrument, rows=200):
    shocks = np.random.default_rng(seed).normal(size=(3, rows))
    demand, cost = lfilter([1], [1, -of_errors], shocks[0]), lfilter([1], [1, -of_instrument], shocks[1])
    price = cost + demand / 2 + shocks[2] / 2
    dates = pd.date_range("2000-01-01", periods=rows, freq="MS")
    return pd.DataFrame({"date": dates, "cost": cost, "price": price, "sold": demand - price})


def first_about_time(table, tmp_path):
    table.to_csv(tmp_path / "market.csv", index=False)
    findings = fitline.fit(tmp_path / "market.csv", "sold ~ 1 | price ~ cost").findings
    return next((finding for finding in findings if finding.code in ABOUT_TIME), None)


def test_instruments_get_the_checks_of_time(tmp_path):
    assert first_about_time(market(0, 0.6, 0.6), tmp_path).command.endswith("--time date --errors hac")
    walks = first_about_time(market(1, 1, 1), tmp_path)
    assert shlex.split(walks.command)[3:] == ["diff(sold) ~ 1 | diff(price) ~ diff(cost)", "--time", "date"]
    seasonal = market(2, 0, 0)
    seasonal["sold"] += 4 * (seasonal.date.dt.month == 12)
    assert "sold ~ 1 + month(date) | price ~ cost" in first_about_time(seasonal, tmp_path).command


def test_instruments_with_independent_errors_get_none(tmp_path):
    assert not any(first_about_time(market(seed, 0, seed % 2), tmp_path) for seed in range(20))


def stores(count, periods, kept, shared=0.0, seed=0):
    """A panel whose feature and errors each keep a share of their last value. x has no effect."""
    random = np.random.default_rng(seed)
    shocks = (1 - shared) * random.normal(size=(2, count, periods)) + shared * random.normal(size=(2, 1, periods))
    x, y = lfilter([1], [1, -kept], shocks).reshape(2, -1)
    names = np.repeat([f"s{store}" for store in range(count)], periods)
    return pd.DataFrame({"store": names, "year": np.tile(1980 + np.arange(periods), count), "x": x, "y": y})


def codes_about_time(table):
    return [finding.code for finding in fitline.fit(table, "y ~ x").findings if finding.code in ABOUT_TIME]


@pytest.mark.parametrize(
    ("kept", "shared", "code"), [(0.75, 0, "serial-correlation"), (1, 0, "spurious-trend"), (1, 0.9, "spurious-trend")]
)
def test_short_series_that_return_are_not_said_to_wander(kept, shared, code):
    found = [codes_about_time(stores(30, 40, kept, shared, seed)) for seed in range(10)]
    assert found.count([code]) >= 9


@pytest.mark.parametrize("by", ["store", "year"])
def test_a_long_panel_is_checked_however_it_is_sorted(by):
    assert codes_about_time(stores(1500, 40, 0.7).sort_values(by, kind="stable")) == ["serial-correlation"]
    assert codes_about_time(stores(1500, 40, 0).sort_values(by, kind="stable")) == []


def test_absorbed_effects_alone_go_with_newey_west_and_with_groups(panel):
    within = ((panel.y - panel.groupby("firm").y.transform("mean")) ** 2).sum()
    assert fitline.fit(panel, "y ~ 1 | firm", errors="hac", **IN_TIME).sigma ** 2 == pytest.approx(within / (87 - 6))
    assert "2 groups by kind" in str(fitline.fit(panel, "y ~ 1 | firm", by="kind"))


@pytest.mark.parametrize(("options", "name"), [(IN_TIME, "t"), ({"cluster": "firm"}, "firm")])
def test_a_holdout_of_whole_absorbed_levels_is_refused_by_name(panel, options, name):
    with pytest.raises(fitline.FitlineError, match=f"whole levels of {name},"):
        fitline.fit(panel, "y ~ x | firm + t", holdout=0.2, **options)
    assert fitline.fit(panel, "y ~ x | kind", holdout=0.2, **options).holdout.rmse > 0


def test_a_lag_of_the_target_in_short_absorbed_series_is_said_to_be_biased():
    def fitted(formula, count, periods):
        table = stores(count, periods + 20, 0.5).query("year >= 2000")
        model = fitline.fit(table, formula, time="year", unit="store")
        return model, [finding.message for finding in model.findings if finding.code == "short-panel"]

    model, (message,) = fitted("y ~ lag(y) | store", 2000, 9)
    assert "by roughly 0.2," in message and 0.5 - model.coef[0] == pytest.approx(0.2, abs=0.03)
    model, messages = fitted("diff(y) ~ 1 | diff(lag(y)) ~ lag(y, 2)", 2000, 9)
    assert not messages and model.coef[1] == pytest.approx(0.5, abs=0.06)
    assert not fitted("y ~ lag(y) | store", 5, 300)[1] and not fitted("y ~ lag(x) | store", 200, 9)[1]


def test_rows_with_ordinary_errors_are_not_outliers_beside_a_curve():
    year = np.arange(1790, 2010, 10)
    people = 0.007 * (year - 1790) ** 2 + np.random.default_rng(0).normal(size=22) - 8 * np.isin(year, [1940, 1950])
    assert [finding.code for finding in fitline.fit({"x": year, "y": people}, "y ~ x").findings] == ["curvature"]
    assert "outlier" in [finding.code for finding in fitline.fit({"x": year, "y": people}, "y ~ x + x^2").findings]
