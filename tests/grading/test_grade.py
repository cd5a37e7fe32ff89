"""The grader, on solutions as students write them."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

from fitline import FitlineError, grade


def cost(X, y, theta):
    return np.mean((X @ theta - y) ** 2) / 2


def gradient(X, y, theta):
    return X.T @ (X @ theta - y) / len(y)


def cost_by_loops(X, y, theta):
    total = 0
    for row, target in zip(X, y, strict=True):
        total += (sum(x * t for x, t in zip(row, theta, strict=True)) - target) ** 2
    print("J is", total)
    return total / (2 * len(y))


def gradient_by_cells(X, y, theta):
    result = np.zeros_like(theta)
    for j in range(len(theta)):
        result[j] = np.mean((X @ theta - y) * X[:, j])
    return result


def by_differences(X, y, theta):
    return [(cost(X, y, theta + h) - cost(X, y, theta - h)) / 2e-5 for h in 1e-5 * np.eye(len(theta))]


def descent(slope=gradient, turns=lambda steps: steps, finish=lambda theta, history: theta):
    def descend(X, y, theta, alpha, steps, *penalty):
        history = []
        for _ in range(turns(steps)):
            theta = theta - alpha * slope(X, y, theta, *penalty)
            history.append(cost(X, y, theta))
        return finish(theta, history)

    return descend


def descend_on_columns(X, y, theta, alpha, steps):
    for _ in range(steps):
        change = np.zeros((X.shape[1], 1))
        for j in range(X.shape[1]):
            change[j, 0] = np.mean((X @ theta - y)[:, 0] * X[:, j])
        theta = theta - alpha * change
    return theta, np.zeros((steps, 1))


def descend_on_a_copy(X, y, theta, alpha, steps):
    theta = theta.copy()
    for _ in range(steps):
        theta -= alpha * gradient(X, y, theta)
    return theta


def in_place(X, y, theta, alpha, steps):
    for _ in range(steps):
        theta -= alpha * gradient(X, y, theta)
    return theta


def one_at_a_time(X, y, theta, alpha, steps):
    theta = list(theta)
    for _ in range(steps):
        for j in range(len(theta)):
            theta[j] = theta[j] - alpha * np.mean((X @ theta - y) * X[:, j])
    return theta


def two_parameters(X, y, theta, alpha, steps):
    a, b = theta
    for _ in range(steps):
        errors = a + b * X[:, 1] - y
        a, b = a - alpha * errors.mean(), b - alpha * (errors * X[:, 1]).mean()
    return a, b


def into_integers(X, y, theta, alpha, steps):
    kept = np.array([0] * len(theta))
    kept[:] = theta
    for _ in range(steps):
        kept[:] = kept - alpha * gradient(X, y, kept)
    return kept


def column(values):
    return values.reshape(-1, 1)


RIGHT = [
    ("cost", cost),
    ("cost", cost_by_loops),
    ("cost", lambda X, y, t: np.linalg.norm(y - X.dot(t)) ** 2 / 2 / y.size),
    ("cost", lambda X, y, t: (X @ t - y).T @ (X @ t - y) / (2 * len(y))),
    ("cost", lambda X, y, t: ((X @ t - y).T @ (X @ t - y))[0, 0] / (2 * len(y))),
    ("cost", lambda X, y, t: sum((X @ column(t) - column(y)) ** 2) / (2 * len(y))),
    ("cost", lambda X, y, t: cost(*(part.astype(np.float32) for part in (X, y, t)))),
    ("cost", lambda X, y, t: (pd.DataFrame(X).dot(t) - pd.Series(y)).pow(2).mean() / 2),
    ("cost", lambda X, y, t: (cost(X, y, t), gradient(X, y, t))),
    ("gradient", gradient),
    ("gradient", gradient_by_cells),
    ("gradient", by_differences),
    ("gradient", lambda X, y, t: tuple(gradient(X, y, t))),
    ("gradient", lambda X, y, t: pd.Series(gradient(X, y, t))),
    ("gradient", lambda X, y, t: ((X @ t - y) * X).mean(axis=0)),
    ("gradient", lambda X, y, t: (X @ column(t) - column(y)).T @ X / len(y)),
    ("gradient", lambda X, y, t: (cost(X, y, t), gradient(X, y, t))),
    ("descend", descent()),
    ("descend", descent(finish=lambda theta, history: (theta, history))),
    ("descend", descent(finish=lambda theta, history: [list(theta), np.array(history)])),
    ("descend", descent(finish=lambda theta, history: (column(theta), history, None))),
    ("descend", descent(finish=lambda theta, history: (theta, history[-1]))),
    ("descend", descend_on_columns),
    ("descend", descend_on_a_copy),
]

WRONG = [
    ("cost", "no-half", lambda X, y, t: np.mean((X @ t - y) ** 2)),
    ("cost", "no-half", lambda X, y, t: ((X @ t - y).T @ (X @ t - y))[0, 0] / len(y)),
    ("cost", "sum-for-mean", lambda X, y, t: np.sum((X @ t - y) ** 2) / 2),
    ("cost", "no-half sum-for-mean", lambda X, y, t: np.sum((X @ t - y) ** 2)),
    ("cost", "times-rows", lambda X, y, t: 1 / 2 * len(y) * np.sum((X @ t - y) ** 2)),
    ("cost", "wrong-count", lambda X, y, t: np.sum((X @ t - y) ** 2) / (2 * X.shape[1])),
    ("cost", "not-squared", lambda X, y, t: np.mean(X @ t - y) / 2),
    ("cost", "not-squared", lambda X, y, t: np.mean(y - X @ t) / 2),
    ("cost", "not-squared", lambda X, y, t: np.mean(abs(X @ t - y)) / 2),
    ("cost", "not-squared", lambda X, y, t: np.sum(X @ t - y) ** 2 / (2 * len(y))),
    ("cost", "broadcast", lambda X, y, t: np.sum((X @ column(t) - y) ** 2) / (2 * len(y))),
    ("cost", "broadcast", lambda X, y, t: np.mean((X @ t.ravel() - column(y)) ** 2) / 2),
    ("cost", "truncation", lambda X, y, t: np.sum((X @ t - y) ** 2) // (2 * len(y))),
    ("cost", "wrong-shape", lambda X, y, t: (X @ t - y) ** 2 / 2),
    ("cost", "wrong-shape", lambda X, y, t: list((X @ t - y) ** 2 / 2)),
    ("cost", "wrong-shape", lambda X, y, t: f"{cost(X, y, t)}"),
    ("cost", "no-result", lambda X, y, t: None),
    ("cost", "exception", lambda X, y, t: t @ X),
    ("cost", "exception", lambda X, y: 0),
    ("cost", "wrong-answer", lambda X, y, t: 0),
    ("cost", "wrong-answer", lambda X, y, t: np.nan),
    ("cost", "wrong-answer", lambda X, y, t: cost(X, y, t) * 1.001),
    ("cost", "in-place", lambda X, y, t: np.mean(np.subtract(y, X @ t, out=y) ** 2) / 2),
    ("gradient", "wrong-sign", lambda X, y, t: X.T @ (y - X @ t) / len(y)),
    ("gradient", "no-half", lambda X, y, t: 2 * gradient(X, y, t)),
    ("gradient", "extra-half", lambda X, y, t: gradient(X, y, t) / 2),
    ("gradient", "sum-for-mean", lambda X, y, t: X.T @ (X @ t - y)),
    ("gradient", "no-feature", lambda X, y, t: [np.mean(X @ t - y)] * len(t)),
    ("gradient", "broadcast", lambda X, y, t: X.T @ (X @ column(t) - y) / len(y)),
    ("gradient", "broadcast", lambda X, y, t: (X.T @ (X @ column(t) - y.ravel())).sum(axis=1) / len(y)),
    ("gradient", "truncation", lambda X, y, t: gradient(X, y, t).astype(int)),
    ("gradient", "wrong-shape", lambda X, y, t: gradient(X, y, t).sum()),
    ("descend", "wrong-sign", descent(lambda X, y, t: -gradient(X, y, t))),
    ("descend", "sum-for-mean", descent(lambda X, y, t: X.T @ (X @ t - y))),
    ("descend", "broadcast", descent(lambda X, y, t: X.T @ (X @ t - column(y)) / len(y))),
    ("descend", "one-at-a-time", one_at_a_time),
    ("descend", "stale-gradient", lambda X, y, t, alpha, steps: t - steps * alpha * gradient(X, y, t)),
    ("descend", "step-too-few", descent(turns=lambda steps: steps - 1)),
    ("descend", "step-too-many", descent(turns=lambda steps: steps + 1)),
    ("descend", "one-step", descent(turns=lambda steps: 1)),
    ("descend", "no-step", descent(turns=lambda steps: 0)),
    ("descend", "truncation", into_integers),
    ("descend", "in-place", in_place),
    ("descend", "one-feature", two_parameters),
    ("descend", "step-too-few in-place", lambda X, y, t, alpha, steps: in_place(X, y, t, alpha, steps - 1)),
    ("descend", "one-at-a-time step-too-few", lambda X, y, t, alpha, steps: one_at_a_time(X, y, t, alpha, steps - 1)),
]


def codes(result):
    return " ".join(finding.code for finding in result.findings)


@pytest.mark.parametrize(("exercise", "function"), RIGHT)
def test_a_right_solution_passes_in_any_style(exercise, function, capsys):
    result = grade(**{exercise: function})
    assert result.passed, result
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("exercise", "slips", "function"), WRONG)
def test_each_slip_is_named(exercise, slips, function):
    result = grade(**{exercise: function})
    assert not result.passed
    assert codes(result) == slips, result


def penalised_cost(X, y, theta, lambda_=0.0, first=1):
    return cost(X, y, theta) + lambda_ / (2 * len(y)) * np.sum(theta[first:] ** 2)


def penalised_gradient(X, y, theta, strength, first=1):
    result = gradient(X, y, theta)
    result[first:] += strength / len(y) * theta[first:]
    return result


def penalised(first):
    slope = partial(penalised_gradient, first=first)
    return {
        "cost": partial(penalised_cost, first=first),
        "gradient": slope,
        "descend": lambda X, y, theta, alpha, steps, *, reg: descent(slope)(X, y, theta, alpha, steps, reg),
    }


@pytest.mark.parametrize("penalty", [0.01, 1, 100])
def test_only_the_slopes_are_penalised(penalty):
    assert grade(**penalised(first=1), regularize=penalty).passed
    assert codes(grade(**penalised(first=0), regularize=penalty)) == " ".join(["penalised-intercept"] * 3)
    assert codes(grade(cost, regularize=penalty)) == "no-penalty"
    assert grade(lambda X, y, theta: penalised_cost(X, y, theta, penalty), regularize=penalty).passed


def test_the_case_shown_is_the_smallest_and_its_numbers_are_true():
    result = grade(cost=lambda X, y, t: 2 * cost(X, y, t), gradient=gradient)
    # The errors are 1, 1 and -3, so J is 11 / 6.
    assert result.findings[0].message.splitlines()[1:] == [
        "With X = [[1, 1], [1, 2], [1, 4]], y = [2, 3, 9], theta = [2, 1]",
        "yours gives 3.666667, and should give 1.833333.",
    ]
    assert re.fullmatch(r"cost: not right yet\n.*\ngradient: right", str(result), re.DOTALL)
    stale = grade(descend=lambda X, y, t, alpha, steps: t - steps * alpha * gradient(X, y, t))
    assert "steps = 2\n" in stale.findings[0].message


def test_an_exception_is_placed_in_the_students_code():
    def broken(X, y, theta):
        return np.linalg.inv(X)

    line = broken.__code__.co_firstlineno + 1
    assert f"LinAlgError at line {line}, in broken" in grade(broken).findings[0].message


def test_the_options_that_a_finding_names_settle_it():
    def for_columns(X, y, theta):
        return cost(X, y, column(theta))

    assert 'vectors="column"' in grade(for_columns).findings[0].message
    assert grade(for_columns, vectors="column").passed
    assert "features=1" in grade(descend=two_parameters).findings[0].message
    assert grade(descend=two_parameters, features=1).passed


def test_a_right_function_that_would_truncate_integers_is_told_so():
    assert [note.code for note in grade(gradient=gradient_by_cells).notes] == ["truncation"]
    assert not grade(cost, gradient, descend_on_a_copy).notes


@pytest.mark.parametrize(
    "given", [{}, {"cost": 3.2}, {"cost": cost, "regularize": -1}, {"cost": cost, "vectors": "row"}]
)
def test_a_wrong_call_is_refused(given):
    with pytest.raises(FitlineError):
        grade(**given)
