"""The four plain estimators against exact arithmetic, optimality conditions and certified values."""

import json
import tracemalloc

import numpy as np
import pytest
from estimators.oracle import B_X, B_Y, assert_optimal, exact_lasso, exact_ridge, parameters, sample, shortest_fit
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from rational import exact_fit
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fitline.sklearn import ElasticNet, Lasso, LassoCV, LinearRegression, Ridge

PLAIN = [LinearRegression(), Ridge(0.5), Lasso(0.05), ElasticNet(0.05)]


@pytest.fixture(scope="module")
def longley(reference):
    table = np.loadtxt(reference / "nist" / "Longley.csv", delimiter=",", skiprows=1)
    return table[:, 1:], table[:, 0], json.loads((reference / "nist" / "certified.json").read_text())["Longley"]


def test_the_known_cases():
    assert_allclose(parameters(Ridge(alpha=1).fit(B_X, B_Y)), [26 / 11, 6 / 11], rtol=1e-13)
    assert_allclose(parameters(Lasso(alpha=0.2).fit(B_X, B_Y)), [2.5, 0.5], rtol=1e-13)
    line = LinearRegression().fit(B_X, B_Y)
    assert_allclose([line.intercept_stderr_, *line.coef_stderr_], [0.93808315196, 0.28284271247], rtol=1e-10)
    x, flag = 1e7 * np.array([3, 1, 4, 1, 5, 9, 2, 6]), np.array([0, 1, 0, 0, 1, 1, 0, 1])
    units = LinearRegression().fit(np.column_stack([x, flag]), 3 + 2e-6 * x + 5 * flag)
    assert_allclose(parameters(units), [3, 2e-6, 5], rtol=1e-13)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_least_squares_and_ridge_are_exact(intercept, weighted):
    features, target, weights = sample()
    weights = weights if weighted else None
    line = LinearRegression(fit_intercept=intercept).fit(features, target, weights)
    exact = exact_fit(features.T, target, weights, intercept)
    assert_allclose(parameters(line), exact.coef, rtol=1e-12)
    assert_allclose(np.r_[[line.intercept_stderr_] * intercept, line.coef_stderr_], exact.stderr, rtol=1e-12)
    ridge = Ridge(30, fit_intercept=intercept).fit(features, target, weights)
    assert_allclose(parameters(ridge), exact_ridge(features, target, 30, weights, intercept), rtol=1e-10)


@given(st.integers(2, 50), st.integers(1, 60), st.floats(-5, 1), st.sampled_from([1, 0.6, 0]), st.integers(0, 7))
def test_the_elastic_net_meets_its_optimality_conditions(rows, columns, power, ratio, flags):
    features, target, weights = sample(rows, columns, seed=rows + columns)
    features *= 10.0 ** (np.arange(columns) % 5 - 2)
    intercept, positive, weights = bool(flags & 1), bool(flags & 2), weights if flags & 4 else None
    net = ElasticNet(10**power, l1_ratio=ratio, fit_intercept=intercept, positive=positive)
    net.fit(features, target, weights)
    assert_optimal(features, target, parameters(net), 10**power, ratio, weights, intercept, positive)
    assert net.dual_gap_ <= 1e-9 * np.mean(target**2)


@pytest.mark.parametrize("shape", [(60, 6), (8, 20)])
def test_positive_fits_meet_theirs(shape):
    features, target, weights = sample(*shape)
    for estimator, alpha in ((LinearRegression(positive=True), 0), (Ridge(5, positive=True), 5 / weights.sum())):
        estimator.fit(features, target, weights)
        assert (estimator.coef_ == 0).any()
        assert_optimal(features, target, parameters(estimator), alpha, 0, weights, positive=True)


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge(0), Lasso(0)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rows", [30, 3])
def test_rank_deficient_data_gives_the_minimum_norm_answer(estimator, intercept, rows):
    random = np.random.default_rng(2)
    a, b, c = random.integers(-9, 9, (3, rows)).astype(float)
    features, target = np.column_stack([a, b, 1024 * a, np.full(rows, 7), c, a - b + 3]), random.normal(size=rows)
    fitted = clone(estimator).set_params(fit_intercept=intercept).fit(features, target)
    assert_allclose(parameters(fitted), shortest_fit(features, target, intercept), rtol=1e-9, atol=1e-14)


def test_slopes_that_cannot_be_told_apart_have_no_standard_error():
    features, target, _ = sample(30, 2)
    line = LinearRegression().fit(features[:, [0, 1, 1]], target)
    assert_allclose(line.coef_stderr_, [exact_fit(features.T, target).stderr[1], np.nan, np.nan], rtol=1e-12)
    assert (line.rank_, line.singular_[-1]) == (2, 0)


@pytest.mark.parametrize("estimator", PLAIN)
@given(st.lists(st.integers(1, 59), unique=True, max_size=5))
def test_partial_fit_over_any_batches_equals_fit(estimator, cuts):
    features, targets, weights = sample(targets=2)
    weights[:20], weights[30:45] = 1, 0
    grown = clone(estimator)
    for rows in np.split(np.arange(60), sorted(cuts)):
        grown.partial_fit(features[rows], targets[rows], None if rows[-1] < 20 else weights[rows])
    whole = clone(estimator).fit(features, targets, weights)
    assert_allclose(grown.coef_, whole.coef_, rtol=1e-10)
    assert_allclose(grown.intercept_, whole.intercept_, rtol=1e-10)


@pytest.mark.parametrize("size", [1, 5, 16])
def test_partial_fit_keeps_longleys_certified_digits(longley, size):
    features, target, certified = longley
    grown = [clone(estimator) for estimator in PLAIN]
    for start in range(0, 16, size):
        for estimator in grown:
            estimator.partial_fit(features[start : start + size], target[start : start + size])
    assert_allclose(parameters(grown[0]), certified["estimate"], rtol=1e-13)
    assert_allclose(np.r_[grown[0].intercept_stderr_, grown[0].coef_stderr_], certified["stderr"], rtol=1e-12)
    assert_allclose(parameters(grown[1]), exact_ridge(features, target, 0.5), rtol=1e-12)
    for estimator in grown:
        assert_allclose(parameters(estimator), parameters(clone(estimator).fit(features, target)), rtol=1e-10)


def test_partial_fit_goes_on_from_fit_and_fit_starts_again():
    features, target, _ = sample()
    ridge = Ridge().fit(features[:9], -target[:9]).fit(features[:20], target[:20])
    with pytest.raises(ValueError, match="y has 2 targets"):
        ridge.partial_fit(features, features[:, :2])
    ridge.partial_fit(features[20:], target[20:])
    assert_allclose(parameters(ridge), exact_ridge(features, target, 1), rtol=1e-10)


def test_hard_data_is_summed_again_in_extended_precision():
    random = np.random.default_rng(3)
    x = random.normal(size=20_000)
    features = np.column_stack([x + 1.7e9, x + 1e-4 * random.normal(size=len(x))])
    target = features @ [1.0, 2.0] + 1e-5 * random.normal(size=len(x))
    assert_allclose(LinearRegression().fit(features, target).coef_, exact_fit(features.T, target).coef[1:], rtol=1e-11)


@pytest.mark.parametrize("density", [0.02, 0.3])
@pytest.mark.parametrize("estimator", PLAIN)
def test_sparse_input_gives_the_dense_answer(estimator, density):
    random = np.random.default_rng(4)
    features = sparse.random_array((3000, 25), density=density, rng=random) * 40
    targets = features @ random.normal(size=(25, 2)) + random.normal(1e6, 1, (3000, 2))
    for weights in (None, random.integers(0, 4, 3000) * 0.3):
        thin, dense = (clone(estimator).fit(X, targets, weights) for X in (features, features.toarray()))
        assert_allclose(thin.coef_, dense.coef_, rtol=1e-10)
        assert_allclose(thin.intercept_, dense.intercept_, rtol=1e-13)


def test_sparse_sums_keep_every_digit_of_hard_data():
    random = np.random.default_rng(5)
    features = np.zeros((2000, 2))
    features[:40] = random.normal(size=(40, 1)) + 1e-8 * random.normal(size=(40, 2))
    target, weights = random.normal(size=2000), random.integers(1, 5, 2000) ** 2
    line = LinearRegression().fit(sparse.csc_array(features), target, weights)
    assert_allclose(parameters(line), exact_fit(features.T, target, weights).coef, rtol=1e-12)


@pytest.mark.parametrize("density", [None, 0.01, 0.04])
def test_x_is_never_copied_whole(density):
    random = np.random.default_rng(6)
    shape = (50_000, 160)
    features = (
        sparse.random_array(shape, density=density, rng=random, format="csr") if density else random.random(shape)
    )
    estimator, target = LassoCV(cv=3, alphas=3, n_jobs=1), random.random(shape[0])
    estimator.fit(features, target)  # loads the kernel
    tracemalloc.start()
    estimator.fit(features, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * shape[0] * shape[1] / 3


def test_running_out_of_steps_warns_and_a_warm_start_goes_on():
    features, target, _ = sample(200, 60)
    lasso = Lasso(1e-3, max_iter=2, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="ran out of steps.*max_iter"):
        lasso.fit(features, target)
    assert lasso.dual_gap_ > 0.1
    lasso.set_params(max_iter=100).fit(features, target)
    assert_optimal(features, target, parameters(lasso), 1e-3, 1)
    assert lasso.fit(features, target).n_iter_ == 1


@pytest.mark.parametrize("alpha", [1e-4, 1e-7, 1e-10, 1e-13])
@pytest.mark.parametrize("seed", range(4))
def test_a_weak_lasso_on_a_hard_polynomial_is_the_exact_minimum(alpha, seed):
    random = np.random.default_rng(seed)
    features, target = np.vander(random.uniform(0, 3, 30), 13)[:, :-1], random.normal(size=30)
    lasso = Lasso(alpha).fit(features, target)
    assert_allclose(parameters(lasso), exact_lasso(features, target, alpha, np.sign(lasso.coef_)), rtol=1e-10)
