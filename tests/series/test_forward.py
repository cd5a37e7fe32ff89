"""With --time, folds and a holdout predict later rows from earlier ones, and never the other way."""

import numpy as np
import pytest

import fitline
from fitline import FitlineError

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")


@pytest.fixture
def panel():
    """Three shops in 40 periods, shuffled. The slope drifts, so the future would help to predict the past."""
    random = np.random.default_rng(0)
    order = random.permutation(120)
    t, x = np.tile(np.arange(40), 3)[order], random.normal(size=120)
    return {"shop": np.repeat(list("abc"), 40)[order], "t": t, "x": x, "y": x * t / 10 + random.normal(size=120)}


def errors(data, fitted, unseen, ridge=0.0):
    x, y = data["x"][fitted], data["y"][fitted]
    slope = (x - x.mean()) @ y / (x.var() * (len(x) + ridge))
    return data["y"][unseen] - y.mean() - slope * (data["x"][unseen] - x.mean())


def forward_rmse(data, ridge=0.0):
    t = data["t"]
    parts = [errors(data, t < start, (t >= start) & (t < start + 5), ridge) for start in (20, 25, 30, 35)]
    return np.sqrt(np.mean(np.concatenate(parts) ** 2))


def test_each_fold_is_predicted_from_all_that_came_before(panel):
    options, expected = {"time": "t", "unit": "shop", "folds": 4}, forward_rmse(panel)
    model = fitline.fit(panel, "y ~ x", **options)
    assert (model.cv_rmse, model.folds) == (pytest.approx(expected, rel=1e-10), 4)
    t, y = panel["t"], panel["y"]
    guesses = np.array([y[t < time // 5 * 5].mean() for time in t[t >= 20]])
    assert model.cv_baseline_rmse == pytest.approx(np.sqrt(np.mean((y[t >= 20] - guesses) ** 2)), rel=1e-10)
    assert model.cv_r2 == pytest.approx(1 - expected**2 / y[t >= 20].var(), rel=1e-10)
    ranked = fitline.compare(panel, "y ~ 1", "y ~ x", **options).models
    assert ranked[0].cv_rmse == pytest.approx(expected, rel=1e-10)
    curve = fitline.curves(panel, "y ~ x", over="rows", **options).to_dict()
    assert (curve["points"][-1]["unseen_rmse"], curve["folds"]) == (pytest.approx(expected, rel=1e-8), 4)


def test_a_penalty_is_chosen_by_the_same_folds(panel):
    model = fitline.fit(panel, "y ~ x", time="t", unit="shop", folds=4, ridge="cv")
    expected = [forward_rmse(panel, alpha) for alpha in model.penalty.alphas]
    np.testing.assert_allclose(model.penalty.cv_rmse, expected, rtol=1e-8)


def test_a_holdout_is_the_latest_rows(panel):
    model = fitline.fit(panel, "y ~ x", time="t", unit="shop", holdout=0.25)
    late = panel["t"] >= 30
    assert model.holdout.rows == 30
    assert model.holdout.rmse == pytest.approx(np.sqrt(np.mean(errors(panel, ~late, late) ** 2)), rel=1e-10)


def test_held_out_rows_take_their_lags_from_the_fitted_ones(panel):
    late = panel["t"] >= 30
    early_rows, late_rows = ({name: column[rows] for name, column in panel.items()} for rows in (~late, late))
    options = {"time": "t", "unit": "shop"}
    by_file = fitline.fit(early_rows, "y ~ lag(y)", holdout=late_rows, **options).holdout
    by_share = fitline.fit(panel, "y ~ lag(y)", holdout=10 / 39, **options).holdout
    assert by_file.rows == by_share.rows == 30
    assert by_file.rmse == pytest.approx(by_share.rmse, rel=1e-10)
    with pytest.raises(FitlineError, match="not after the last that was fitted, 39"):
        fitline.fit(late_rows, "y ~ x", holdout=early_rows, **options)


def test_what_would_look_back_from_the_future_is_refused(panel):
    with pytest.raises(FitlineError, match="--time and --folds loo"):
        fitline.fit(panel, "y ~ x", time="t", unit="shop", folds="loo")
    with pytest.raises(FitlineError, match="need 41 different times"):
        fitline.fit(panel, "y ~ x", time="t", unit="shop", folds=40)
