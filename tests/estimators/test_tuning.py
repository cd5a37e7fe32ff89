"""The cross-validated estimators, against refitting from the rows."""

import numpy as np
import pytest
import sklearn
from estimators.oracle import assert_optimal, exact_ridge, parameters, sample
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit, check_cv

from fitline.sklearn import ElasticNet, ElasticNetCV, LassoCV, RidgeCV, folds

FIRST_HALF = np.arange(60) < 30
SPLITTERS = [
    3,
    KFold(4, shuffle=True, random_state=0),
    ShuffleSplit(2, random_state=0),
    TimeSeriesSplit(3),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    [(FIRST_HALF, ~FIRST_HALF), (~FIRST_HALF, FIRST_HALF)],
    [(np.r_[30:59, 30], np.r_[:30]), (np.r_[:30], np.r_[-30:0])],  # as many rows as a fold leaves, but not those rows
]


@pytest.mark.parametrize("cv", SPLITTERS)
def test_any_splitter_equals_refitting_each_fold(cv, monkeypatch):
    monkeypatch.setattr(folds, "FEWEST_SHARED", 0)  # so that even these few rows share a pass where they can
    features, target, weights = sample()
    features[:, 0] = np.arange(60) == 5  # a label that some training sets lack
    net = ElasticNetCV(alphas=4, l1_ratio=[0.5, 1], cv=cv).fit(features, target, weights)
    ridge = RidgeCV([0, 3, 300], cv=cv, scoring="neg_mean_squared_error").fit(features, target, weights)
    ridge_errors = []
    for number, (train, test) in enumerate(check_cv(cv).split(features)):
        seen = (features[train], target[train])

        def error(coef, test=test):
            return np.average((target[test] - coef[0] - features[test] @ coef[1:]) ** 2, weights=weights[test])

        for ratio, alphas, errors in zip([0.5, 1], net.alphas_, net.mse_path_, strict=True):
            fits = [ElasticNet(alpha, l1_ratio=ratio).fit(*seen, weights[train]) for alpha in alphas]
            assert_allclose(errors[:, number], [error(parameters(fit)) for fit in fits], rtol=1e-10)
        ridge_errors.append([error(exact_ridge(*seen, alpha, weights[train])) for alpha in (2.0**-99, 3, 300)])
    assert_optimal(features, target, parameters(net), net.alpha_, net.l1_ratio_, weights)
    assert_allclose(-ridge.best_score_, np.mean(ridge_errors, axis=0).min(), rtol=1e-10)


@pytest.mark.parametrize("shape", [(14, 3), (5, 8)])
@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_equals_refitting_without_each_row(shape, intercept):
    features, target, weights = sample(*shape)
    features[:, 1] *= 1e4
    weights[2], alphas = 0, [1e-7, 0.5, 1e6]
    expected = np.empty((len(target), 3))
    for row, place in np.ndindex(expected.shape):
        others = np.where(np.arange(len(target)) == row, 0, weights)
        coef = exact_ridge(features, target, alphas[place], others, intercept)
        expected[row, place] = np.r_[[1] * intercept, features[row]] @ coef
    ridge = RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True).fit(features, target, weights)
    assert_allclose(ridge.cv_results_, weights[:, None] * (target[:, None] - expected) ** 2, rtol=1e-9)
    assert_allclose(ridge.set_params(scoring="r2").fit(features, target, weights).cv_results_, expected, rtol=1e-9)


def test_bostons_leave_one_out_error(reference):
    table = np.loadtxt(reference / "course" / "boston_housing.data")
    ridge = RidgeCV([1e-12]).fit(table[:, :-1], table[:, -1])
    assert_allclose(np.sqrt(-ridge.best_score_), 4.8709080795552, rtol=1e-10)


def test_a_nearly_perfect_fit_keeps_its_small_errors():
    features = sample()[0]
    target = features @ np.arange(1, 7) + 1e-6 * np.random.default_rng(0).normal(size=60)
    ridge = RidgeCV([1e-9], cv=2, scoring="neg_mean_squared_error").fit(features, target)
    errors = []
    for seen in (FIRST_HALF, ~FIRST_HALF):
        coef = exact_ridge(features[seen], target[seen], 1e-9)
        errors.append(target[~seen] - coef[0] - features[~seen] @ coef[1:])
    assert_allclose(-ridge.best_score_, np.mean(np.square(errors)), rtol=1e-6)  # a residual itself has 8 digits


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
@pytest.mark.parametrize("cv", [None, KFold(3), KFold(3, shuffle=True, random_state=0)])
def test_data_of_many_partitions_agrees_with_scikit_learn(kind, cv):
    features, target, weights = sample(110_000, 10)
    options = {"alphas": [1e4, 1e6], "cv": cv}
    ours = RidgeCV(**options).fit(kind(features), target, weights)
    theirs = linear_model.RidgeCV(**options).fit(features, target, weights)
    assert_allclose([ours.best_score_, *parameters(ours)], [theirs.best_score_, *parameters(theirs)], rtol=1e-9)


@pytest.mark.parametrize("ours", [LassoCV, RidgeCV])
def test_metadata_is_routed_to_the_splitter_and_the_scorer(ours):
    features, target, weights = sample()
    theirs, groups = getattr(linear_model, ours.__name__), np.arange(60) % 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        ours(cv=GroupKFold(3)).fit(features, target, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        unweighted = get_scorer("r2").set_score_request(sample_weight=False)
        for options in [{"tol": 1e-13}] if ours is LassoCV else [{}, {"scoring": unweighted}]:
            one, other = (
                kind(cv=GroupKFold(3), **options).fit(features, target, weights, groups=groups)
                for kind in (ours, theirs)
            )
            name = "mse_path_" if ours is LassoCV else "best_score_"
            assert_allclose(getattr(one, name), getattr(other, name), rtol=1e-8)
