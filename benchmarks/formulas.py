"""Formulas that are worked out from the columns: splines, conditions, the parts of a date, and weights."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from race import Peer, race

import fitline

ROWS = 1_000_000


def table():
    random = np.random.default_rng(0)
    x, z = random.uniform(1, 10, (2, ROWS))
    region = pd.Categorical.from_codes(random.integers(0, 4, ROWS), ["north", "east", "south", "west"])
    day = np.datetime64("2015-01-01", "s") + random.integers(0, 3650, ROWS) * np.timedelta64(1, "D")
    return pd.DataFrame({"x": x, "z": z, "region": region, "day": day, "y": np.sin(x) + z + random.normal(size=ROWS)})


def main():
    frame = table()
    knots = np.quantile(frame.x, np.arange(1, 8) / 8).tolist()
    cases = {
        "a spline of 8 columns": ("y ~ spline(x, 8) + z", f"y ~ 0 + cr(x, knots={knots}) + z", None),
        "two conditions": (
            "y ~ z + I(x >= 5) + I(region == 'north')",
            "y ~ z + I(1 * (x >= 5)) + I(1 * (region == 'north'))",
            None,
        ),
        "months": ("y ~ z + month(day)", "y ~ z + C(day.dt.month)", None),
        "weights as an expression": ("y ~ x + z", "y ~ x + z", "1 / x^2"),
    }
    for work, (ours, theirs, weights) in cases.items():

        def peer(theirs=theirs, weights=weights):
            model = smf.wls(theirs, frame, weights=1 / frame.x**2) if weights else smf.ols(theirs, frame)
            return model.fit().scale ** 0.5

        def fit(ours=ours, weights=weights):
            return fitline.fit(frame, ours, weights=weights).sigma

        race(f"{work}, 1,000,000 rows", fit, {"statsmodels": Peer(peer, 2)}, rounds=2, tolerance=1e-5)


if __name__ == "__main__":
    main()
