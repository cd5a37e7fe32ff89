"""`fitline.fit(X, y)` on arrays in memory, standard errors included, beside each peer at its best."""

import tracemalloc

import numpy as np
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from race import Peer, linear_data, race, report
from sklearn.linear_model import LinearRegression
from sklearnex.linear_model import LinearRegression as IntelRegression

import fitline


def ours(features, target):
    model = fitline.fit(features, target)
    return model.coef[1:], model.stderr


def peers(features, target):
    names = [f"x{j}" for j in range(features.shape[1])]
    frame = pl.DataFrame(features, schema=names, orient="row").with_columns(y=target)  # made outside the timing
    query = pds.lin_reg(*names, target="y", add_bias=True, singular_x_tol=0.0)
    return {
        "sklearnex": lambda: IntelRegression(copy_X=False).fit(features, target).coef_,
        "polars-ds": lambda: frame.select(query).item().to_numpy()[:-1],
        "scikit-learn": lambda: LinearRegression().fit(features, target).coef_,
        "statsmodels": lambda: sm.OLS(target, sm.add_constant(features)).fit().params[1:],
        "X.T @ X": lambda: features.T @ features,
    }


def contest(rows, columns, order, targets, rounds=5):
    features, target = linear_data(rows, columns, order)
    runs = peers(features, target)
    chosen = {name: Peer(runs[name], goal, name != "X.T @ X") for name, goal in targets.items()}
    race(f"{rows:,} x {columns}, {order} order", lambda: ours(features, target)[0], chosen, rounds)


def in_a_loop():
    features, target = linear_data(400, 6)
    for _ in range(200):  # machine code takes over after a hundred
        ours(features, target)
    others = {
        "statsmodels": Peer(lambda: sm.OLS(target, sm.add_constant(features)).fit().bse, 1),
        "scikit-learn": Peer(lambda: LinearRegression().fit(features, target), 2, agrees=False),
    }
    race("400 x 6 in a loop, with errors", lambda: ours(features, target)[1], others, 9)


def prediction():
    features, target = linear_data(600_000, 9)
    model, theirs = fitline.fit(features, target), LinearRegression().fit(features, target)
    peer = Peer(lambda: theirs.predict(features), 1.5)
    race("predict, 600,000 x 9", lambda: model.predict(features), {"scikit-learn": peer})


def main():
    in_a_loop()
    prediction()
    contest(500, 13, "C", {"scikit-learn": 1, "sklearnex": None, "polars-ds": None, "statsmodels": None}, 15)
    narrow = {"sklearnex": 3, "polars-ds": 3, "scikit-learn": 10}
    for rows, columns in ((10**7, 1), (10**6, 3), (5 * 10**6, 10), (10**6, 13), (10**6, 37), (10**6, 50)):
        for order in "CF" if columns > 1 else "C":
            contest(rows, columns, order, narrow | ({"statsmodels": None} if (columns, order) == (13, "C") else {}))
    for rows, columns in ((500_000, 77), (200_000, 200), (100_000, 450), (50_000, 1000)):
        for order in "CF":
            contest(rows, columns, order, {"sklearnex": 1, "X.T @ X": 1 / 1.15})

    for rows, columns in ((5 * 10**6, 10), (10**6, 50), (100_000, 450)):
        features, target = linear_data(rows, columns)
        tracemalloc.start()
        ours(features, target)
        peak = np.round(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
        report(f"extra memory, {rows:,} x {columns}", f"{peak:.0f} MB", "target 64 MB" + ", MISSED" * bool(peak > 64))


if __name__ == "__main__":
    main()
