"""Inputs that nothing was tuned to, at three sizes, each beside the fastest peer for the job."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from race import Peer, duration, linear_data, race, report
from sklearn.linear_model import LinearRegression
from sklearnex.linear_model import LinearRegression as IntelRegression

import fitline

PEER_SCRIPT = """
import sys, pandas, statsmodels.formula.api as smf
print(smf.ols("price ~ size", pandas.read_csv(sys.argv[1])).fit().summary())
"""


def small_file():
    def process(*words):
        return subprocess.run([sys.executable, *words], capture_output=True, check=True).returncode + 1

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "houses.csv"
        pd.read_csv(fitline.sample(), usecols=["size", "price"], nrows=47).to_csv(path, index=False)
        peer = Peer(lambda: process("-c", PEER_SCRIPT, path), 2.5, agrees=False)
        race(
            "47 houses, whole process", lambda: process("-m", "fitline", "fit", path), {"pandas + statsmodels": peer}, 9
        )


def awkward_arrays(rows):
    """For each kind of input: fitline's call, and the arrays that a peer must first make."""
    random = np.random.default_rng(1)
    x, y = linear_data(rows, 7)
    weights, holed, single = random.uniform(0.5, 2, rows), x.copy(), x.astype(np.float32)
    holed[random.random(rows) < 0.05, 3] = np.nan
    fortran, whole = np.asfortranarray(x), (100 * x).astype(np.int32)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "g": pd.array(random.choice(list("pqrst"), rows), "str"), "y": y})

    def complete():
        keep = ~np.isnan(holed).any(axis=1)
        return holed[keep], y[keep]

    def dummies(interacted):
        labels = pd.get_dummies(frame["g"], drop_first=True).to_numpy(float)
        return np.column_stack([x[:, 0], labels, *[labels * x[:, :1]] * interacted]), y

    return {
        "7 columns": (lambda: fitline.fit(x, y), lambda: (x, y)),
        "Fortran order": (lambda: fitline.fit(fortran, y), lambda: (fortran, y)),
        "float32": (lambda: fitline.fit(single, y), lambda: (single, y)),
        "int32": (lambda: fitline.fit(whole, y), lambda: (whole, y)),
        "5% gaps": (lambda: fitline.fit(holed, y), complete),
        "weights": (lambda: fitline.fit(x, y, weights=weights), lambda: (x, y, weights)),
        "text labels": (lambda: fitline.fit(frame, "y ~ a + g"), lambda: dummies(False)),
        "an interaction": (lambda: fitline.fit(frame, "y ~ a * g"), lambda: dummies(True)),
        "poly": (lambda: fitline.fit(frame, "y ~ poly(b, 3)"), lambda: (np.vander(x[:, 1], 4, True)[:, 1:], y)),
    }


def sweep(rows):
    jobs = awkward_arrays(rows)
    for name, (ours, arrays) in jobs.items():
        peers = {"scikit-learn": Peer(lambda arrays=arrays: LinearRegression().fit(*arrays()).coef_, 1)}
        if name != "weights":  # which it hands to scikit-learn
            # In float32 it is fast but wrong in the first digits, so its answer is not checked.
            peers["sklearnex"] = Peer(
                lambda arrays=arrays: IntelRegression().fit(*arrays()).coef_, 1, name != "float32"
            )
        if name in ("float32", "5% gaps", "weights") and rows > 100:
            peers["the clean fit"] = Peer(lambda: jobs["7 columns"][0]().coef, 1 / 1.5, agrees=False)
        race(f"{name}, {rows:,} rows", lambda ours=ours: ours().coef[1:], peers, 3, 0.1 if name == "float32" else 1e-6)


def hard_data():
    x, y = linear_data(1_000_000, 10)
    close = x.copy()
    close[:, 9] = x[:, 0] + 1e-5 * x[:, 9]
    for name, a, b in (("near-collinear", close, y), ("near-perfect", x, x.sum(axis=1) + 1e-8 * y)):
        peer = Peer(lambda a=a, b=b: LinearRegression(tol=0).fit(a, b).coef_, 1)
        race(f"{name}, 1,000,000 x 10", lambda a=a, b=b: fitline.fit(a, b).coef[1:], {"scikit-learn": peer})


def growth():
    features = {
        "fit": lambda data: fitline.fit(data, "y ~ a + b"),
        "labels": lambda data: fitline.fit(data, "y ~ a * C(g)"),
        "HC3": lambda data: fitline.fit(data, "y ~ a + b", errors="hc3"),
        "clusters": lambda data: fitline.fit(data, "y ~ a + b", cluster="g"),
        "folds": lambda data: fitline.fit(data, "y ~ a + b", folds=10),
        "lasso": lambda data: fitline.fit(data, "y ~ a + b", lasso="cv"),
        "summarize": lambda data: fitline.summarize(data, "y ~ a + b"),
        "descend --batch": lambda data: fitline.descend(data, "y ~ a + b", batch=64, epochs=1),
        "peek": fitline.peek,
        "lab": fitline.lab,
        "predict": lambda data: fitline.predict(fitline.fit(data, "y ~ a + b"), data),
    }
    times = {name: [] for name in features}
    for rows in (1_000_000, 10_000_000):
        x, y = linear_data(rows, 2, "F")
        data = {"a": x[:, 0], "b": x[:, 1], "g": np.arange(rows) % 20, "y": y}
        for name, run in features.items():
            moments = [time.perf_counter()] + [run(data) and time.perf_counter() for _ in range(4)]
            times[name].append(np.diff(moments).min())
    for name, (few, many) in times.items():
        verdict = f"{many / few:.1f}x the time of 1,000,000 rows (target 12{', MISSED' * bool(many > 12 * few)})"
        report(f"{name}, 10,000,000 rows", duration(many), verdict)


def main():
    warnings.simplefilter("ignore", fitline.FitlineWarning)
    small_file()
    for _ in range(200):  # machine code takes over a loop of small fits after a hundred
        fitline.fit(*linear_data(100, 2))
    for rows in (100, 100_000, 10_000_000):
        sweep(rows)
    hard_data()
    growth()


if __name__ == "__main__":
    main()
