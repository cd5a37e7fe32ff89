"""Descent and cost surfaces, beside the vectorised NumPy that a good student would write."""

import warnings

import numpy as np
from race import Peer, linear_data, race
from sklearn.linear_model import SGDRegressor

import fitline
from fitline import Summary


def student_descent(features, target, rate, steps):
    rows = np.column_stack([np.ones(len(target)), features])
    theta, history = np.zeros(rows.shape[1]), []
    errors = rows @ theta - target
    for _ in range(steps):
        theta = theta - rate / len(target) * (errors @ rows)
        errors = rows @ theta - target
        history.append(errors @ errors / (2 * len(target)))
    return history


def student_surface(x, y, points):
    costs = []
    for intercept, slope in points:
        errors = intercept + slope * x - y
        costs.append(errors @ errors / (2 * len(y)))
    return costs


def descent(rows, columns, target, rounds):
    x, y = linear_data(rows, columns)
    race(
        f"1,500 steps with history, {rows:,} x {columns}",
        lambda: fitline.descend(x, y, learning_rate=0.001, steps=1500).descent.history,
        {"NumPy": Peer(lambda: student_descent(x, y, 0.001, 1500), target)},
        rounds,
    )


def main():
    descent(120, 1, 3, 9)
    descent(400_000, 8, 200, 3)

    x, y = linear_data(100_000, 1)
    points = np.stack(np.meshgrid(np.linspace(-9, 9, 100), np.linspace(-3, 3, 100)), axis=-1).reshape(-1, 2)
    surface = Peer(lambda: student_surface(x[:, 0], y, points), 200)
    work = "a 100 x 100 cost surface, 100,000 rows"
    race(
        work, lambda: Summary.of(fitline.fit(x, y).first_pass).cost(points), {"NumPy": surface}, 3
    )  # the pass that `cost` makes
    race("the same from `summarize`", lambda: fitline.summarize(x, y).cost(points), {"NumPy": surface}, 3)

    x, y = linear_data(1_000_000, 10)
    warnings.simplefilter("ignore")  # the peer says that one epoch has not converged
    peer = SGDRegressor(penalty=None, learning_rate="constant", eta0=1e-4, max_iter=1, tol=None, random_state=0)
    race(
        "one epoch of stochastic descent, 1,000,000 x 10",
        lambda: fitline.descend(x, y, batch=1, epochs=1, learning_rate=1e-4).coef[1:],
        {"SGDRegressor": Peer(lambda: peer.fit(x, y).coef_, 2)},
        tolerance=0.05,  # each shuffles in its own way
    )


if __name__ == "__main__":
    main()
