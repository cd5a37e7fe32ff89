"""Changing the import is the whole migration: the same attributes, tools and errors as scikit-learn's."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from estimators.oracle import sample
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import fitline.sklearn as ours

TIGHT = {"tol": 1e-14, "max_iter": 100_000}
OWN_METHOD = {"n_iter_", "solver_"}


@pytest.mark.parametrize("name", ours.__all__)
def test_check_estimator_passes(name, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check is skipped
    results = check_estimator(getattr(ours, name)())
    assert len(results) > 50
    assert {result["status"] for result in results} == {"passed"}


def worst_error(estimator, X, y):
    return -np.abs(estimator.predict(X) - y).max()


@pytest.mark.filterwarnings("ignore:.*does not support sample_weight", "ignore:A column-vector y")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "options", "targets"),
    [
        *((name, {}, targets) for name in ("LinearRegression", "Ridge", "RidgeCV") for targets in (None, 1, 3)),
        *((name, {"alpha": 0.2, **TIGHT}, targets) for name in ("Lasso", "ElasticNet") for targets in (None, 1, 3)),
        ("LinearRegression", {"fit_intercept": False}, 2),
        ("LinearRegression", {"positive": True}, 2),
        ("Ridge", {"alpha": np.array([1, 50]), "solver": "svd"}, 2),
        ("Lasso", {"alpha": 0.1, "positive": True, "fit_intercept": False, **TIGHT}, 2),
        ("LassoCV", {"alphas": 12, **TIGHT}, 1),
        ("LassoCV", {"alphas": 12, "positive": True, "fit_intercept": False, "eps": 0.1, **TIGHT}, None),
        ("ElasticNetCV", {"alphas": 8, "l1_ratio": [0.2, 0.9], **TIGHT}, None),
        ("ElasticNetCV", {"alphas": [0.01, 1, 0.1], "l1_ratio": [0, 0.9], "cv": 3, **TIGHT}, None),
        *(("RidgeCV", {"store_cv_results": True, "alpha_per_target": True}, targets) for targets in (None, 3)),
        ("RidgeCV", {"store_cv_results": True, "scoring": "neg_mean_absolute_error"}, 2),
        ("RidgeCV", {"alpha_per_target": True, "scoring": "r2"}, 3),
        ("RidgeCV", {"cv": 3}, 2),
        ("RidgeCV", {"cv": 3, "fit_intercept": False}, 1),
        ("RidgeCV", {"cv": 3, "scoring": "neg_root_mean_squared_error"}, 2),
        ("RidgeCV", {"cv": 3, "scoring": "neg_mean_absolute_error"}, 2),
        ("RidgeCV", {"cv": 3, "scoring": worst_error}, None),
    ],
)
def test_every_fitted_attribute_agrees(name, options, targets, weighted):
    features, target, weights = sample(targets=targets)
    frame = pd.DataFrame(features, columns=list("abcdef"))
    one, other = (
        getattr(home, name)(**options).fit(frame, target, weights if weighted else None)
        for home in (ours, linear_model)
    )
    assert one.get_params().keys() == other.get_params().keys()
    assert one.feature_names_in_.tolist() == list("abcdef")
    for attribute in {key for key in vars(other) if key.endswith("_")} - {"feature_names_in_"}:
        found, expected = getattr(one, attribute), getattr(other, attribute)
        if attribute not in OWN_METHOD:
            assert np.shape(found) == np.shape(expected), attribute
            assert_allclose(found, expected, rtol=1e-8, atol=1e-10, err_msg=attribute)
    assert_allclose(one.predict(frame), other.predict(frame), rtol=1e-8, strict=True)


@pytest.mark.parametrize("name", ours.__all__)
def test_float32_is_fitted_in_float64_and_reported_in_float32(name):
    features, target = (values.astype(np.float32) for values in sample()[:2])
    estimator = getattr(ours, name)()
    expected = clone(estimator).fit(features.astype(float), target.astype(float)).coef_.astype(np.float32)
    assert_allclose(estimator.fit(features, target).coef_, expected, rtol=2e-7, strict=True)


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int64, np.float16, object])
@pytest.mark.parametrize("shape", [(60, 3), (70_000, 30)])
def test_any_type_of_number_is_fitted_as_its_value(kind, shape):
    random = np.random.default_rng(0)
    features, target = random.integers(0, 2, shape), random.integers(0, 9, shape[0])
    expected = ours.RidgeCV().fit(features.astype(float), target.astype(float))
    found = ours.RidgeCV().fit(features.astype(kind), target.tolist())
    assert_allclose([found.best_score_, *found.coef_], [expected.best_score_, *expected.coef_], rtol=1e-10)


def test_the_path_and_the_sparse_coefficients():
    features, target, _ = sample()
    for name in ("ElasticNet", "LassoCV"):
        paths = (getattr(home, name).path(features, target, alphas=9, **TIGHT) for home in (ours, linear_model))
        for found, expected in zip(*paths, strict=True):
            assert_allclose(found, expected, rtol=1e-8, atol=1e-10)
    lasso = ours.Lasso(2).fit(features, target)
    assert 0 < lasso.sparse_coef_.nnz == np.count_nonzero(lasso.coef_) < 6


@pytest.mark.parametrize("name", ours.__all__)
def test_pipelines_searches_and_joblib(name, tmp_path):
    features, target, _ = sample()
    estimator = getattr(ours, name)(**({"alphas": [0.01, 0.1]} if name.endswith("CV") else {}))
    grid = {f"{name.lower()}__fit_intercept": [False, True]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid, cv=2, n_jobs=2, error_score="raise")
    with joblib.parallel_config("threading"):
        joblib.dump(search.fit(features, target), tmp_path / "search")
    loaded = joblib.load(tmp_path / "search")
    assert list(loaded.best_params_.values()) == [True]
    assert_allclose(loaded.predict(features), search.predict(features), rtol=0)


def test_a_loaded_estimator_can_go_on_learning(tmp_path):
    features, target, _ = sample()
    joblib.dump(ours.LinearRegression().partial_fit(features[:30], target[:30]), tmp_path / "half")
    grown = joblib.load(tmp_path / "half", mmap_mode="r").partial_fit(features[30:], target[30:])
    assert_allclose(grown.singular_, np.linalg.svd(features - features.mean(axis=0))[1], rtol=1e-12)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(60, 3), (40_000, 60)])
@pytest.mark.parametrize("name", ["LinearRegression", "LassoCV"])
def test_a_gap_raises_as_scikit_learns_does_even_at_weight_zero(name, shape, value):
    features, target = np.zeros(shape), np.zeros(shape[0])
    weights, word = np.r_[np.ones(shape[0] - 1), 0], "NaN" if np.isnan(value) else "infinity"
    estimator, target[-1] = getattr(ours, name)(), value
    with pytest.raises(ValueError, match=f"Input y contains {word}"):
        estimator.fit(features, target)
    features[-1, 1], target[-1] = value, 0
    for X in (features, sparse.csr_array(features)):
        with pytest.raises(ValueError, match=f"Input X contains {word}"):
            estimator.fit(X, target, weights)
    with sklearn.config_context(assume_finite=True), pytest.raises(ValueError, match="Input X contains"):
        estimator.fit(features, target)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (ours.Ridge(-1), "'alpha' parameter"),
        (ours.Lasso(-1), "'alpha' parameter"),
        (ours.Ridge([-1]), "alpha must be a finite number, 0 or more"),
        (ours.Ridge([1, 2]), "number of penalties"),
        (ours.LassoCV(alphas=[1, -1]), r"alphas\[1\] == -1.0, must be >= 0"),
        (ours.RidgeCV([1, 0]), r"alphas\[1\] == 0.0, must be > 0"),
        (ours.RidgeCV(cv=3, store_cv_results=True), "store_cv_results"),
        (ours.RidgeCV(cv=3, alpha_per_target=True), "alpha_per_target"),
        (ours.ElasticNetCV(l1_ratio=0), "l1_ratio=0"),
        (ours.ElasticNetCV(l1_ratio=[2]), "l1_ratio takes"),
        (ours.LassoCV(cv=61), "n_splits=61 greater than the number of samples"),
        (ours.LassoCV(cv=[(np.arange(60), [])]), "Split 0 of cv has no rows"),
    ],
)
def test_a_wrong_parameter_is_refused_by_name(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(*sample()[:2])


def test_what_cannot_be_honoured_is_refused():
    features, targets, weights = sample(targets=2)
    with pytest.raises(ValueError, match="5,001 features, and fitline is limited to 5,000 terms"):
        ours.Lasso().fit(sparse.eye_array(2, 5001), [1, 2])
    with pytest.raises(ValueError, match="sample_weight"):
        ours.Ridge().fit(features, targets, -weights)
    with pytest.raises(ValueError, match="MultiTaskLassoCV"):
        ours.LassoCV().fit(features, targets)
    with pytest.raises(ValueError, match="path does not take X_offset"):
        ours.Lasso.path(features, targets[:, 0], X_offset=0)


def test_without_scikit_learn_the_message_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import fitline.sklearn"
    assert (
        'install "fitline[sklearn]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.decode()
    )
