"""`curves`, against fits made here row by row, and its findings against what was planted."""

import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import Polynomial
from pytest import approx

import fitline


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def codes(result):
    return [finding.code for finding in result.findings]


def bent(rows, seed=0, bend=1.0):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"x": x, "z": z, "g": np.where(z > 0.5, "a", "b"), "y": x + bend * x**2 + noise})


@pytest.fixture
def dam(reference):
    return [reference / f"course/dam_{part}.csv" for part in ("train", "validation")]


def test_each_degree_on_the_courses_dam(dam):
    (x, y), (new_x, new_y) = (pd.read_csv(path).to_numpy().T for path in dam)
    result = fitline.curves(dam[0], over="degree", holdout=dam[1])
    assert [point.at for point in result.points] == list(range(1, 9))
    for degree, *errors in result.points:
        curve = Polynomial.fit(x, y, degree)
        assert errors == approx([rmse(curve(x) - y), rmse(curve(new_x) - new_y)], rel=1e-8)


def test_each_penalty_on_the_courses_dam(dam):
    (x, y), (new_x, new_y) = (pd.read_csv(path).to_numpy().T for path in dam)
    powers = np.vander(np.append(x, new_x), 9)[:, :-1]
    powers = (powers - powers[:12].mean(axis=0)) / powers[:12].std(axis=0)
    result = fitline.curves(dam[0], "y ~ poly(x, 8)", over="ridge", holdout=dam[1])
    for penalty, *errors in result.points:
        slopes = np.linalg.solve(powers[:12].T @ powers[:12] + penalty * np.eye(8), powers[:12].T @ y)
        predicted = y.mean() + powers @ slopes
        assert errors == approx([rmse(predicted[:12] - y), rmse(predicted[12:] - new_y)], rel=1e-7)


@pytest.mark.parametrize("over", ["rows", "degree", "ridge"])
@pytest.mark.parametrize(("formula", "code"), [("y ~ x", "underfit"), ("y ~ poly(x, 8)", "overfit")])
def test_the_dams_finding_has_a_command_that_helps(dam, command, over, formula, code):
    result = json.loads(command("curves", dam[0], formula, "--over", over, "--holdout", dam[1], "--json").stdout)
    (finding,) = result["findings"]
    assert finding["code"] == code
    cured = json.loads(command(*shlex.split(finding["command"])[1:], "--json").stdout)["holdout"]["rmse"]
    assert cured < 0.6 * fitline.fit(dam[0], formula, holdout=dam[1]).holdout.rmse
    assert f"to {cured:.4g}" in finding["message"]


def test_folds_are_those_of_fit_and_both_errors_are_pooled(tmp_path):
    data = bent(90)
    fitline.fit(data, "y ~ x", folds=4, rows=tmp_path / "rows.csv")
    folds, x, y = pd.read_csv(tmp_path / "rows.csv")["fold"].to_numpy(), data["x"].to_numpy(), data["y"].to_numpy()
    for degree, *errors in fitline.curves(data, "y ~ poly(x, 4)", over="degree", folds=4).points:
        missed = {fold: Polynomial.fit(x[folds != fold], y[folds != fold], degree)(x) - y for fold in set(folds)}
        fitted = np.concatenate([missed[fold][folds != fold] for fold in missed])
        unseen = np.concatenate([missed[fold][folds == fold] for fold in missed])
        assert errors == approx([rmse(fitted), rmse(unseen)], rel=1e-9)


@pytest.mark.parametrize("formula", ["y ~ x * g + z", "y ~ 0 + x + z", "y ~ spline(x, 3) + offset(z)"])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"cluster": "c"}, {"where": "z > -1"}])
def test_every_curve_passes_through_the_fit_itself(formula, options):
    data = bent(150).assign(w=np.arange(150) % 4 + 1, c=np.arange(150) % 30)
    by_folds, by_share = (fitline.fit(data, formula, **options, **how) for how in ({"folds": 10}, {"holdout": 0.2}))
    for how, expected in [({}, by_folds.cv.rmse), ({"holdout": 0.2}, by_share.holdout.rmse)]:
        for over, place in [("rows", -1), ("ridge", 0)] + [("degree", 0)] * ("spline" not in formula):
            result = fitline.curves(data, formula, over=over, **options, **how)
            assert result.points[place].unseen_rmse == approx(expected, rel=1e-8)
        assert "overfit" not in codes(result)


@pytest.mark.parametrize(("rows", "how"), [(3000, {}), (40_000, {}), (40_000, {"holdout": 0.3})])
def test_the_curve_over_rows_is_what_theory_gives(rows, how):
    """For p normal features and n rows, the squared errors are (n - p - 1) / n and (1 + 1/n)(n - 2) / (n - p - 2)."""
    x = np.random.default_rng(0).normal(size=(rows, 31))
    points = fitline.curves(x[:, 1:], x.sum(axis=1), **how).points
    assert len(points) >= 8 and np.all(np.diff([point.at for point in points]) > 0)
    for n, fitted, unseen in points[1:]:
        assert [fitted, unseen] == approx(np.sqrt([(n - 31) / n, (1 + 1 / n) * (n - 2) / (n - 32)]), rel=0.15)


def test_findings_are_true_of_what_was_planted():
    seeds = range(12)
    assert [codes(fitline.curves(bent(100, seed), "y ~ x + z")) for seed in seeds] == [["underfit"]] * 12
    assert [codes(fitline.curves(bent(40, seed), "y ~ poly(x, 9)")) for seed in seeds] == [["overfit"]] * 12
    for how in ({}, {"holdout": 0.2}, {"over": "degree"}):
        assert not any(codes(fitline.curves(bent(100, seed, bend=0), "y ~ x + z", **how)) for seed in seeds)
    assert codes(fitline.curves(bent(30_000), "y ~ x")) == ["underfit"]
    assert not codes(fitline.curves({"x": np.arange(30), "y": 2 * np.arange(30)}))


def test_powers_written_out_are_the_ones_that_grow():
    data = bent(80)
    written, poly = (
        fitline.curves(data, f"y ~ {terms} + z", over="degree") for terms in ("x + I(x^2) + x^3", "poly(x, 3)")
    )
    assert np.array(written.points) == approx(np.array(poly.points), rel=1e-9)


def test_it_draws_tabulates_and_pickles_without_rows(tmp_path):
    data = bent(60)
    for over in ("rows", "degree", "ridge"):
        result = fitline.curves(data, "y ~ x", over=over, plot=tmp_path / "curves.svg")
        assert "unseen rows (10 folds)" in (tmp_path / "curves.svg").read_text()
    assert list(result.to_pandas()) == ["at", "fitted_rmse", "unseen_rmse"]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert data["x"].to_numpy()[7].tobytes() not in pickle.dumps(result)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ g", {"over": "degree"}, "needs a numeric feature"),
        ("y ~ x", {"folds": 5, "holdout": 0.2}, "--folds and --holdout"),
        ("y ~ x", {"folds": "loo"}, "whole number"),
        ("y ~ x", {"over": "time"}, "rows, degree or ridge"),
    ],
)
def test_a_wrong_call_is_explained(formula, options, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.curves(bent(30), formula, **options)
