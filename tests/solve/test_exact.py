"""The exact solver against NIST's certified values, the cases with known answers, and rational arithmetic."""

import json

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from rational import B, assert_exact, exact_fit

import fitline

X, Y = np.array(B["x"], float), np.array(B["y"], float)
NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{n}" for n in range(1, 6))]


def digits(got, certified):
    return -np.log10(np.max(np.abs(got - np.array(certified)) / np.where(certified, np.abs(certified), 1)) + 1e-16)


@pytest.mark.parametrize("name", NIST)
def test_nist_sets_get_their_certified_digits(reference, name):
    certified = json.loads((reference / "nist/certified.json").read_text())[name]
    model = fitline.fit(reference / f"nist/{name}.csv", certified["formula"])
    assert digits(model.coef, certified["estimate"]) >= 13
    assert digits(model.stderr, certified["stderr"]) >= 12
    assert digits(model.sigma, certified["sigma"]) >= 12
    assert digits(model.r2, certified["r2"]) >= 12


def test_the_course_houses(reference):
    assert fitline.fit(reference / "course/house_dataset1.csv").coef == approx([71270.49244873, 134.52528772], abs=1e-8)
    two = fitline.fit(reference / "course/house_dataset2.csv")
    assert two.coef == approx([89597.90954279766, 139.21067401763, -8738.01911232781], rel=1e-12)


def test_the_five_rows(every_path):
    result = fitline.fit(B).to_dict()
    assert [term["estimate"] for term in result["terms"]] == approx([2.2, 0.6], rel=1e-13)
    assert [term["stderr"] for term in result["terms"]] == approx([0.93808315196, 0.28284271247], rel=1e-10)
    assert (result["terms"][1]["p"], result["r2"], result["cost"]) == approx((0.12402706266, 0.6, 0.24), rel=1e-10)


def test_a_small_column_beside_a_large_one_is_kept(every_path):
    x, f = 1e7 * np.array([3, 1, 4, 1, 5, 9, 2, 6]), np.array([0, 1, 0, 0, 1, 1, 0, 1])
    assert fitline.fit({"x": x, "f": f, "y": 3 + 2e-6 * x + 5 * f}).coef == approx([3, 2e-6, 5], rel=1e-12)


def test_offsets_and_units_change_nothing(every_path):
    moved = fitline.fit(X + 1.7e9, Y)
    assert (moved.coef[1], moved.stderr[1]) == approx((0.6, 0.28284271247), rel=1e-10)
    assert fitline.fit(X * 1e-9, Y).coef == approx([2.2, 6e8], rel=1e-12)


def test_a_polynomial_far_from_zero(every_path):
    x = np.arange(100, 111)
    model = fitline.fit({"x": x, "y": (x - 105) ** 4}, "y ~ poly(x, 4)")
    assert model.coef == approx([121550625, -4630500, 66150, -420, 1], rel=1e-13)


def test_powers_of_integers_do_not_overflow(every_path):
    model = fitline.fit({"x": 3_000_000 * np.arange(1, 6), "y": np.arange(1, 6) ** 3}, "y ~ x^3")
    assert model.coef[1] == approx(1 / 2.7e19, rel=1e-13, abs=0)


def test_ten_million_float32_rows_give_the_fit_of_those_values():
    random = np.random.default_rng(0)
    x = 1000 + random.random(10_000_000, np.float32)
    y = 3 * x + random.random(len(x), np.float32)
    dx, dy = x.astype(np.longdouble) - 1000.5, y.astype(np.longdouble) - 3002
    slope = ((dx * dy).mean() - dx.mean() * dy.mean()) / ((dx * dx).mean() - dx.mean() ** 2)
    intercept = 3002 + dy.mean() - slope * (1000.5 + dx.mean())
    assert fitline.fit(x, y).coef == approx([float(intercept), float(slope)], rel=1e-10)


@pytest.mark.parametrize("z", [X + 0.1, 0.1 * X, 0.1 * X + 1.7e9, 0 * X + 7, 0 * X])
def test_a_column_that_repeats_others_is_named_and_left_out(every_path, z):
    with pytest.warns(fitline.FitlineWarning, match="repeat earlier ones: z"):
        model = fitline.fit({"x": X, "z": z, "y": Y})
    assert (model.aliased, model.df_resid) == (["z"], 3)
    assert model.coef == approx([2.2, 0.6, 0], rel=1e-12)
    assert [term["name"] for term in model.to_dict()["terms"]] == ["Intercept", "x"]


def test_a_column_that_differs_by_real_data_is_fitted(every_path):
    z = X * (1 + 1e-9 * np.array([1, -1, 0, 1, -1]))
    assert_exact(fitline.fit({"x": X, "z": z, "y": Y}), exact_fit([X, z], Y))


def test_too_few_rows_alias_the_later_terms(every_path):
    two = fitline.fit({"a": [1, 2], "b": [5, 3], "y": [1, 4]})
    assert (two.aliased, two.coef.tolist()) == (["b"], [-2, 3, 0])
    one = fitline.fit({"a": [1], "y": [4]})
    assert (one.aliased, one.coef.tolist()) == (["a"], [4, 0])
    assert json.dumps(one.to_dict(), allow_nan=False)
    with pytest.raises(fitline.FitlineError, match="no rows"):
        fitline.fit(np.zeros((0, 2)), np.zeros(0))


@pytest.mark.parametrize(("y", "coef"), [(0 * X + 7.1, [7.1, 0]), (0.1 + 0.3 * X, [0.1, 0.3]), (0 * X, [0, 0])])
def test_a_perfect_fit_has_no_error_and_no_tests(every_path, y, coef):
    model = fitline.fit(X, y)
    assert model.coef == approx(coef, abs=1e-14)
    result = json.loads(json.dumps(model.to_dict(), allow_nan=False))
    assert [(term["stderr"], term["t"], term["p"]) for term in result["terms"]] == [(0, None, None)] * 2
    assert "nan" not in repr(model).lower()


def awkward(seed, rows, columns, closeness, noise):
    """Columns that nearly repeat each other, in any units and at any offsets."""
    random = np.random.default_rng(seed)
    shape = random.normal(size=(rows, 1)) + closeness * random.normal(size=(rows, columns))
    offsets = random.choice([0, 1, 30, 1e4], columns) if closeness > 1e-7 else 0
    y = shape @ random.normal(size=columns) + noise * random.normal(size=rows) + random.choice([0, 100])
    return (shape + offsets) * 10.0 ** random.integers(-9, 10, columns), y * 10.0 ** random.integers(-9, 10)


def condition(x, centred):
    """The number that the docs state their limits in."""
    x = x - centred * x.mean(axis=0)
    return np.linalg.cond(x / np.linalg.norm(x, axis=0))


HARDNESS = (st.integers(0, 10**6), st.integers(1, 5), st.floats(-9, 0), st.floats(-9, 1), st.booleans())


@given(st.integers(8, 300), *HARDNESS)
def test_small_fits_agree_with_rational_arithmetic_to_13_digits(rows, seed, columns, closeness, noise, intercept):
    x, y = awkward(seed, rows, columns, 10**closeness, 10 ** (noise * 7 / 9))
    assume(condition(x, intercept) < 1e8)
    model = fitline.fit(np.column_stack([x, y]), "y ~ ." if intercept else "y ~ 0 + .")
    assert_exact(model, exact_fit(x.T, y, intercept=intercept), 1e-13)


@given(*HARDNESS, st.booleans())
def test_each_path_keeps_the_bound(every_path, seed, columns, closeness, noise, intercept, weighted):
    x, y = awkward(seed, 1500, columns, 10**closeness, 10**noise)
    assume(condition(x, intercept) < 1e10)
    weights = np.random.default_rng(seed).exponential(size=len(y)) if weighted else None
    model = fitline.fit(np.column_stack([x, y]), "y ~ ." if intercept else "y ~ 0 + .", weights=weights)
    assert_exact(model, exact_fit(x.T, y, weights, intercept))


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.floats(-3.5, -1), st.floats(-4, 0))
def test_the_bound_holds_where_float64_is_only_just_enough(every_path, seed, closeness, noise):
    x, y = awkward(seed, 6000, 3, 10**closeness, 10**noise)
    assert_exact(fitline.fit(x, y), exact_fit(x.T, y))


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_holds_on_few_distinct_values_whose_roundings_do_not_cancel(every_path, seed):
    random = np.random.default_rng(seed)
    a = random.choice(random.uniform(size=2), 9000)
    b = a + random.choice(random.uniform(size=2), 9000) * 10 ** random.uniform(-2.5, -1)
    y = a + b + random.choice([0, 0.1], 9000) * 10 ** random.uniform(-2, 0)
    assert_exact(fitline.fit({"a": a, "b": b, "y": y}), exact_fit([a, b], y))


@pytest.mark.parametrize("closeness", [1e-2, 1e-7])
def test_near_collinear_data_big_enough_for_the_kernel(closeness):
    x, y = awkward(5, 700_000, 2, closeness, 0.01)
    assert_exact(fitline.fit(x, y), exact_fit(x.T, y))


def test_more_columns_than_one_panel_are_eliminated_exactly():
    x, y = awkward(3, 60, 36, 1e-5, 1)
    x, y = np.round(x / np.abs(x).max(axis=0) * 2**40), np.round(y / np.abs(y).max() * 2**20)
    assert_exact(fitline.fit(x, y), exact_fit(x.T, y))


@pytest.mark.parametrize("degree", [12, 13, 14])
def test_past_the_bound_no_digit_is_claimed_that_is_wrong(degree):
    x, y = np.arange(20, 61), np.random.default_rng(0).integers(0, 100, 41)
    model = fitline.fit({"x": x, "y": y}, f"y ~ poly(x, {degree})")
    kept = [power for power, name in enumerate(model.names) if power and name not in model.aliased]
    exact = exact_fit([x.astype(object) ** power for power in kept], y)
    error = np.abs(model.coef[[0, *kept]] - exact.coef) / np.maximum(np.abs(exact.coef), exact.stderr)
    assert error.max() <= 10.0**-model.solution.digits


def test_labels_in_place_of_the_intercept_cost_an_offset_column_no_digits(every_path):
    random = np.random.default_rng(0)
    x, group, y = random.normal(size=3000) + 1.7e9, random.integers(3, size=3000), random.normal(size=3000)
    exact = exact_fit([*(1 * (group == label) for label in range(3)), x], y, intercept=False)
    assert_exact(fitline.fit({"x": x, "g": group, "y": y}, "y ~ 0 + C(g) + x"), exact)


def test_far_rows_of_little_weight_do_not_spoil_r2(every_path):
    random = np.random.default_rng(0)
    far = np.arange(3000) < 1000
    x = random.normal(size=3000) + 1e7 * far
    y, weights = x + random.normal(size=3000), np.where(far, 1e-16, 1)
    expected = 1 - exact_fit([x], y, weights).squared_error / exact_fit([], y, weights).squared_error
    assert fitline.fit(x, y, weights=weights).r2 == approx(expected, rel=1e-10)
