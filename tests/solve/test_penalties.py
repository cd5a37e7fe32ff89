"""The command's penalties: on standardised columns, reported in the data's units."""

import json
import subprocess
import sys

import numpy as np
import pytest
from estimators.oracle import assert_optimal, exact_ridge, sample
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from rational import exact_fit

import fitline
from fitline.methods import penalised
from fitline.summary.folds import Folds


def spreads(features, weights=None, intercept=True):
    centre = np.average(features, axis=0, weights=weights) * intercept
    found = np.sqrt(np.average((features - centre) ** 2, axis=0, weights=weights))
    return np.where(found > 1e-12 * np.abs(features).max(axis=0), found, 1.0)


def fit(features, target, intercept=True, **options):
    table = {f"x{j}": column for j, column in enumerate(features.T)} | {"y": target}
    return fitline.fit(table, "y ~ ." if intercept else "y ~ 0 + .", **options)


def assert_net(model, features, target, weights=None, intercept=True):
    scales, penalty = spreads(features, weights, intercept), model.penalty
    coef = model.coef * np.r_[[1.0] * intercept, scales]
    assert_optimal(features / scales, target, coef, penalty.alpha, penalty.l1_ratio, weights, intercept)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("role", [None, "weights", "counts"])
def test_each_objective_is_met(role, intercept):
    features, target, weights = sample()
    weights = {None: None, "weights": weights, "counts": np.ceil(weights)}[role]
    given = {role: weights} if role else {}
    ridge = fit(features, target, intercept, ridge=7, **given)
    penalties = 7 * spreads(features, weights, intercept) ** 2
    assert_allclose(ridge.coef, exact_ridge(features, target, penalties, weights, intercept), rtol=1e-11)
    for ratio in (1, 0.4, 0):
        net = fit(features, target, intercept, lasso=0.3, l1_ratio=ratio, **given)
        assert_net(net, features, target, weights, intercept)


@pytest.mark.parametrize("penalty", [{"ridge": 3}, {"lasso": 0.2, "l1_ratio": 0.5}])
def test_counts_stand_for_repeated_rows(penalty):
    features, target, weights = sample()
    counts = np.ceil(weights).astype(int)
    repeated = fit(features.repeat(counts, axis=0), target.repeat(counts), **penalty)
    assert_allclose(fit(features, target, counts=counts, **penalty).coef, repeated.coef, rtol=1e-11)


@pytest.mark.parametrize("penalty", [{"ridge": 3}, {"lasso": 0.2}, {"ridge": "cv"}, {"lasso": "cv"}])
def test_units_and_offsets_do_not_change_the_model(penalty):
    features, target, _ = sample()
    features = np.round(features * 64) / 64  # so that adding the offset rounds nothing
    units, offsets = np.array([2.0**-30, 1, 2.0**40, 1, 1, 1]), np.array([0, 1.7e9, 0, 0, 0, 0])
    plain, moved = fit(features, target, **penalty), fit(features * units + offsets, target, **penalty)
    assert_allclose(moved.coef[1:] * units, plain.coef[1:], rtol=1e-10)
    assert_allclose(moved.predict(features * units + offsets), plain.predict(features), rtol=1e-10)


@given(st.integers(2, 40), st.integers(1, 70), st.floats(-6, 1), st.sampled_from([1, 0.999, 0.5]), st.booleans())
def test_any_shape_with_constant_and_repeated_columns_reaches_the_minimum(rows, columns, power, ratio, intercept):
    features, target, _ = sample(rows, columns, seed=rows * columns)
    features = np.column_stack([features, np.full(rows, 0.1), -3 * features[:, 0], features[:, 0] + features[:, -1]])
    model = fit(features, target, intercept, lasso=10**power, l1_ratio=ratio)
    assert_net(model, features, target, intercept=intercept)
    assert not intercept or model.coef[-3] == 0


def test_ridge_with_more_columns_than_rows():
    features, target, _ = sample(6, 12)
    expected = exact_ridge(features, target, 1e-3 * spreads(features) ** 2)
    assert_allclose(fit(features, target, ridge=1e-3).coef, expected, rtol=1e-10)


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_no_penalty_is_least_squares_and_a_huge_one_is_the_mean(kind):
    features, target, _ = sample()
    exact = exact_fit(features.T, target).coef
    assert_allclose(fit(features, target, **{kind: 0}).coef, exact, rtol=1e-12)
    twice = fit(np.column_stack([features, 4 * features[:, 0]]), target, **{kind: 0})
    assert_allclose(twice.coef, np.r_[exact[0], exact[1] / 2, exact[2:], exact[1] / 8], rtol=1e-12)
    assert_allclose(fit(features, target, **{kind: 1e300}).coef, np.r_[target.mean(), np.zeros(6)], atol=1e-13)


@pytest.mark.parametrize("penalty", [{"ridge": "cv"}, {"lasso": "cv"}, {"lasso": 1, "l1_ratio": 0.5}])
def test_a_constant_target_is_its_own_prediction(penalty):
    assert_allclose(fit(sample()[0], np.full(60, 0.1), **penalty).coef, [0.1, 0, 0, 0, 0, 0, 0], atol=1e-16)


def test_hard_data_past_the_small_size_is_summed_again():
    random = np.random.default_rng(1)
    x = random.normal(size=12_000)
    features = np.column_stack([x, x + 1e-6 * random.normal(size=len(x))])
    target = features @ [1.0, 2.0] + 1e-8 * random.normal(size=len(x))
    expected = exact_ridge(features, target, 1e-9 * spreads(features) ** 2)
    assert_allclose(fit(features, target, ridge=1e-9).coef[1:], expected[1:], rtol=1e-10)
    assert_allclose(fit(features, target, lasso=1e-20).coef[1:], exact_fit(features.T, target).coef[1:], rtol=1e-10)


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_cross_validation_equals_refitting_each_fold_with_a_label_missing(kind):
    features, target, weights = sample(40, 3)
    labels = np.array(["rare", *["a", "b", "c"] * 13])
    table = {"u": features[:, 0], "v": features[:, 1], "g": labels, "y": target}
    model = fitline.fit(table, "y ~ u + v + g", weights=weights, folds=4, seed=3, **{kind: "cv"})
    design = np.column_stack([features[:, :2], *(labels == label for label in ("b", "c", "rare"))])
    fold = Folds(4, 3).dealt(0, 40)

    def refitted(strength):
        errors = np.empty(40)
        for unseen in fold == np.arange(4)[:, None]:
            coef = fit(design[~unseen], target[~unseen], weights=weights[~unseen], **{kind: strength}).coef
            errors[unseen] = target[unseen] - coef[0] - design[unseen] @ coef[1:]
        return np.sqrt(np.average(errors**2, weights=weights))

    penalty = model.penalty
    assert_allclose(penalty.cv_rmse[::33], [refitted(alpha) for alpha in penalty.alphas[::33]], rtol=1e-10)
    assert penalty.chosen
    assert_allclose([model.cv.rmse, penalty.cv_rmse.min()], refitted(penalty.alpha), rtol=1e-10)


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
@pytest.mark.parametrize("shape", [(60, 6), (30, 250)])
def test_the_path_passes_through_the_fit_and_is_saved(kind, shape, tmp_path):
    features, target, _ = sample(*shape)
    fit(features, target, **{kind: 0.25}).save(tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    alphas, path = model.penalty.alphas, model.penalty.path
    assert (np.diff(alphas) < 0).all()
    assert_allclose(path[alphas == 0.25][0], model.coef[1:] * spreads(features), rtol=1e-9, atol=1e-12)


def test_running_out_of_steps_is_said(monkeypatch):
    monkeypatch.setattr(penalised, "MAX_STEPS", 1)
    with pytest.raises(fitline.FitlineError, match="ran out of steps"):
        fit(*sample()[:2], lasso=0.01)


def test_the_command_gives_no_p_values_and_refuses_bad_calls(command):
    command("sample")
    result = json.loads(command("fit", "houses.csv", "--lasso", "cv", "--json").stdout)
    assert result["penalty"]["chosen"]
    assert [term.get("p") for term in result["terms"]] == [None] * 7
    negative = command("fit", "houses.csv", "--ridge", -1)
    assert (negative.exit_code, "0 or more" in negative.stderr) == (2, True)
    assert "more folds than" in command("fit", "houses.csv", "--ridge", "cv", "--folds", 500).stderr


def test_a_small_fit_loads_no_compiler():
    code = "import fitline, sys; fitline.fit([1, 2, 3, 4], [2, 4, 5, 4], lasso='cv'); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
