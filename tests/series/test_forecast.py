"""`predict --ahead` goes on from each series' last period, and never feeds on its own forecasts."""

import csv
import io

import numpy as np
import pytest
from scipy import stats

import fitline
from fitline import FitlineError

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
MONTHS = np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[D]")


@pytest.fixture
def monthly():
    random = np.random.default_rng(0)
    x = random.normal(size=48)
    return {"month": MONTHS, "x": x, "y": 50 + np.arange(48) + 2 * x + random.normal(size=48)}


def saved(model, tmp_path):
    model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def times(forecast):
    return [row["time"] for row in forecast.to_dict()["predictions"]]


def test_a_forecast_is_the_prediction_for_the_next_dates(monthly, tmp_path):
    model = fitline.fit(monthly, "y ~ month + quarter(month)", time="month")
    forecast = fitline.predict(saved(model, tmp_path), ahead=3)
    assert times(forecast) == ["2024-01-01", "2024-02-01", "2024-03-01"]
    plain = fitline.predict(model, {"month": times(forecast)})
    np.testing.assert_allclose([forecast.predicted, forecast.high], [plain.predicted, plain.high], rtol=1e-12)
    assert forecast.findings == []


def test_going_far_past_the_end_is_an_extrapolation(monthly):
    (finding,) = fitline.predict(fitline.fit(monthly, "y ~ month", time="month"), ahead=24).findings
    assert finding.code == "extrapolation"
    assert "24 periods past the end, and only 48 were fitted" in finding.message


def test_lags_start_from_the_last_fitted_rows(monthly, tmp_path):
    model = fitline.fit(monthly, "y ~ lag(y, 2) + lag(x) + diff(x)", time="month")
    y, x = monthly["y"], monthly["x"]
    expected = [model.coef @ [1, y[-2], x[-1], 0.5 - x[-1]], model.coef @ [1, y[-1], 0.5, -0.25 - 0.5]]
    dated = {"month": ["2024-02-01", "2023-12-01", "2024-01-01"], "x": [-0.25, x[-1], 0.5]}
    for future in (dated, {"x": [0.5, -0.25]}):
        np.testing.assert_allclose(fitline.predict(saved(model, tmp_path), future, ahead=2).predicted, expected)
    later = {"month": ["2024-01-01", "2024-02-01"], "x": [0.5, -0.25], "y": [7, 7]}
    np.testing.assert_allclose(model.predict(later), expected)


@pytest.mark.parametrize(
    ("formula", "term"), [("y ~ lag(y, 2)", r"lag\(y, 2\)"), ("diff(log(y)) ~ lag(diff(log(y)), 2)", r"lag\(diff")]
)
def test_a_model_that_would_feed_on_itself_is_refused(monthly, formula, term):
    model = fitline.fit(monthly, formula, time="month")
    assert np.isfinite(fitline.predict(model, ahead=2).predicted).all()
    with pytest.raises(FitlineError, match=f"{term}.* own forecasts of y after 2 periods"):
        fitline.predict(model, ahead=3)


def test_future_values_must_be_given_for_every_period(monthly):
    model = fitline.fit(monthly, "y ~ month + x", time="month")
    with pytest.raises(FitlineError, match="needs the future values of x"):
        fitline.predict(model, ahead=2)
    with pytest.raises(FitlineError, match="no row for month 2024-02-01"):
        fitline.predict(model, {"month": ["2024-01-01", "2024-03-01"], "x": [0, 0]}, ahead=2)
    held = fitline.predict(model, at="x=0.5", ahead=2).predicted
    np.testing.assert_allclose(held, model.predict({"month": ["2024-01-01", "2024-02-01"], "x": [0.5, 0.5]}))


def test_a_model_without_time_cannot_forecast(monthly):
    with pytest.raises(FitlineError, match="--time"):
        fitline.predict(fitline.fit(monthly, "y ~ month"), ahead=1)


def test_each_series_goes_on_from_its_own_end(tmp_path):
    data = {"shop": list("bbbbbaaaa"), "year": [1, 2, 3, 4, 5, 1, 2, 3, 4], "y": [3, 5, 4, 8, 9, 1, 2, 4, 3]}
    model = fitline.fit(data, "y ~ lag(y) + shop", time="year", unit="shop")
    fitline.predict(saved(model, tmp_path), ahead=1, out=(out := io.BytesIO()))
    rows = list(csv.DictReader(io.StringIO(out.getvalue().decode())))
    assert [(row["shop"], row["year"]) for row in rows] == [("a", "5"), ("b", "6")]
    intercept, lagged, shop_b = model.coef
    expected = [intercept + 3 * lagged, intercept + 9 * lagged + shop_b]
    np.testing.assert_allclose([float(row["predicted"]) for row in rows], expected)


def test_the_future_may_name_some_of_the_series():
    model = fitline.fit(fitline.sample("sales"), "sales ~ store + price", time="week", unit="store")
    future = {"store": ["OXLEY", "Brook", "Nowhere"], "week": ["2024-12-30"] * 3, "price": [5.0, 4.5, 5.0]}
    forecast = fitline.predict(model, future, ahead=1)
    assert forecast.units["store"].tolist() == ["Brook", "Oxley"]
    np.testing.assert_allclose(forecast.predicted, model.predict({"store": ["Brook", "Oxley"], "price": [4.5, 5.0]}))
    assert "store Nowhere" in forecast.findings[-1].message


def test_the_plot_shows_the_history_and_then_the_forecast(monthly, tmp_path):
    from fitline import plots

    model = fitline.fit(monthly, "log(y) ~ month", time="month")
    path, options = saved(model, tmp_path), {"ahead": 4, "original_scale": True}
    assert not any(str(value)[:8] in path.read_text() for value in (monthly["y"][30], np.log(monthly["y"][30])))
    for forecast, history in (
        (fitline.predict(model, **options), monthly["y"]),
        (fitline.predict(path, monthly, plot=tmp_path / "ahead.svg", **options), monthly["y"]),
        (fitline.predict(path, **options), model.predict(monthly, original_scale=True)),
    ):
        lines = plots.forecast(forecast).axes[0].lines
        np.testing.assert_allclose(lines[0].get_xydata(), np.column_stack([MONTHS.astype(float), history]))
        np.testing.assert_allclose(lines[-1].get_ydata(), forecast.predicted)
    above, below = plots.model(model).axes
    np.testing.assert_allclose(above.lines[0].get_ydata(), np.log(monthly["y"]))
    np.testing.assert_allclose(below.lines[0].get_ydata(), model.rows(monthly)["residual"], atol=1e-12)


def test_changes_add_up_to_a_random_walk_with_drift(monthly, tmp_path):
    """The textbook's forecast: the last value plus h mean changes, with a variance of h (1 + h / n) changes'."""
    model, h = fitline.fit(monthly, "diff(log(y)) ~ 1", time="month"), np.arange(1, 6)
    forecast = fitline.predict(saved(model, tmp_path), ahead=5, original_scale=True)
    changes = np.diff(np.log(monthly["y"]))
    middle = np.log(monthly["y"][-1]) + h * changes.mean()
    reach = stats.t.ppf(0.975, 46) * changes.std(ddof=1) * np.sqrt(h * (1 + h / 47))
    assert forecast.scale == "y"
    np.testing.assert_allclose([forecast.predicted, forecast.high], np.exp([middle, middle + reach]), rtol=1e-10)
    np.testing.assert_allclose(
        fitline.predict(model, ahead=5, original_scale=True).drawn[0].values[-1], middle[0] - changes.mean()
    )
    with pytest.raises(FitlineError, match="cannot undo"):
        fitline.predict(model, monthly, original_scale=True)


def test_yearly_changes_are_added_to_the_same_month(monthly):
    model, y = fitline.fit(monthly, "diff(y, 12) ~ 1", time="month"), monthly["y"]
    expected = np.append(y[-12:] + model.coef[0], y[-12:-10] + 2 * model.coef[0])
    np.testing.assert_allclose(fitline.predict(model, ahead=14, original_scale=True).predicted, expected)


def test_a_value_that_the_forecast_does_not_use_is_refused(monthly):
    with pytest.raises(FitlineError, match="--at gives z, which"):
        fitline.predict(fitline.fit(monthly, "y ~ x", time="month"), ahead=2, at="x=1,z=2")
