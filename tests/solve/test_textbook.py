"""The course's penalty, and the student's own column of ones, in `cost`, `descend` and `grid`."""

import json
from itertools import product

import numpy as np
import pytest
from pytest import approx

import fitline

X = np.random.default_rng(0).normal([2, -1], [1, 3], (30, 2))
Y = X @ [1.5, -0.5] + np.sin(np.arange(30))
ONES = np.column_stack([np.ones(30), X])


def textbook(rows, theta, penalty):
    errors, slopes = rows @ theta - Y, np.append(0, theta[1:])
    return (errors @ errors + penalty * slopes @ slopes) / 60, (errors @ rows + penalty * slopes) / 30


def test_the_courses_regularised_cost_and_gradient(reference, command):
    dam = reference / "course/dam_train.csv"
    result = json.loads(command("cost", dam, "--theta", "1,1", "--regularize", "1", "--gradient", "--json").stdout)
    assert result["cost"] == approx(303.9931922202643, rel=1e-14)
    assert result["gradient"] == approx([-15.30301567, 598.25074417], abs=1e-8)
    assert fitline.summarize(dam).cost([1, 1], regularize=1) == approx(result["cost"], rel=1e-14)
    assert fitline.summarize(dam).gradient([1, 1], regularize=1) == approx(result["gradient"], rel=1e-14)


@pytest.mark.parametrize("batch", [None, 30])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_penalised_descent_is_the_textbook_loop(standardize, batch, tmp_path):
    rows = np.column_stack([np.ones(30), (X - X.mean(axis=0)) / X.std(axis=0)]) if standardize else ONES
    theta = np.zeros(3)
    for _ in range(50):
        theta = theta - 0.03 * textbook(rows, theta, 7)[1]
    model = fitline.descend(X, Y, learning_rate=0.03, steps=50, regularize=7, standardize=standardize, batch=batch)
    assert model.descent.theta == approx(theta, rel=1e-11)
    model.save(tmp_path / "m.json")
    costs = [model.cost, model.descent.history[-1], fitline.load(tmp_path / "m.json").cost]
    assert costs == approx([textbook(rows, theta, 7)[0]] * 3, rel=1e-11)


@pytest.mark.parametrize("units", [1, 1e4])
def test_the_penalty_does_not_depend_on_who_chose_the_rate(units):
    rows = ONES * [1, units, 1]
    best = np.linalg.solve(rows.T @ rows + np.diag([0, 7, 7]), rows.T @ Y)
    assert fitline.descend(rows[:, 1:], Y, regularize=7).coef == approx(best, rel=1e-6)
    standardised = fitline.descend(rows[:, 1:], Y, regularize=7, standardize=True)
    assert standardised.coef == approx(fitline.fit(rows[:, 1:], Y, ridge=7).coef, rel=1e-6)


def test_the_cure_for_stopping_short_keeps_the_problem():
    model = fitline.descend(X, Y, regularize=7, standardize=True, steps=2)
    cure = next(finding.command for finding in model.findings if finding.code == "not-converged")
    assert "regularize=7" in cure and "standardize=True" in cure and "steps" not in cure


def test_a_penalised_grid_finds_the_lowest_of_its_points():
    values = np.arange(-2, 2, 0.25)
    best = min(product(values, repeat=3), key=lambda theta: textbook(ONES, np.array(theta), 90)[0])
    model = fitline.grid(X, Y, ranges=dict.fromkeys(["Intercept", "x1", "x2"], (-2, 2, 0.25)), regularize=90)
    assert model.coef.tolist() == list(best)
    assert model.cost == approx(textbook(ONES, np.array(best), 90)[0])


def test_the_cities_with_a_column_of_ones(reference, tmp_path):
    x, y = np.loadtxt(reference / "course/population_profit.txt", delimiter=",").T
    rows = np.column_stack([np.ones(len(x)), x])
    model = fitline.descend(rows, y, learning_rate=0.01, steps=1500, save=tmp_path / "m.json", plot=tmp_path / "m.svg")
    assert model.coef == approx([-3.6302914394, 1.1663623503], abs=1e-10)
    for each in (model, fitline.load(tmp_path / "m.json")):
        assert each.predict(rows) == approx(rows @ model.coef)
    without_ones = fitline.descend(x, y, learning_rate=0.01, steps=1500)
    assert [finding.code for finding in model.findings] == [finding.code for finding in without_ones.findings]
    assert model.findings[0].code == "not-converged"


@pytest.mark.parametrize("formula", [None, "y ~ 0 + x1 + x2 + x3"])
def test_the_column_of_ones_is_neither_penalised_nor_standardised(formula):
    theta = np.array([1.0, 2, 3])
    assert fitline.cost(ONES, formula, y=Y, theta=theta, regularize=5) == approx(textbook(ONES, theta, 5)[0])
    settings = {"standardize": True, "learning_rate": 0.1, "steps": 9, "batch": 7}
    model = fitline.descend(ONES, formula, y=Y, **settings)
    assert model.coef == approx(fitline.descend(X, Y, **settings).coef)
    assert fitline.fit(ONES, model.formula, y=Y).names == model.names


def test_a_grid_knows_the_ones_by_either_name():
    for name in ("x1", "Intercept"):
        model = fitline.grid(ONES, Y, ranges={"x2": (0, 3, 0.5), "x3": (-1, 1, 0.5)}, fix={name: 0})
        assert model.coef.tolist() == [0, 1.5, -0.5]


def test_parameters_whose_order_is_in_doubt_are_refused():
    with pytest.raises(fitline.FitlineError, match="Put x3 first"):
        fitline.cost(ONES[:, ::-1], Y, theta=[1, 2, 3])
