"""Huber, bisquare and quantile fits of a million rows, errors included: `python benchmarks/resistant.py [huber ...]`.

Each peer is timed once, since the slowest take many seconds. R times itself, without reading the data.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from race import duration, linear_data, report, verdict

import fitline

ROWS, FEATURES = 1_000_000, 10
IN_R = """
suppressMessages(library({library}))
d <- matrix(readBin("{path}", "double", {rows} * {width}), {rows}); y <- d[, {width}]; x <- d[, -{width}]
seconds <- system.time({{ m <- {fit}; s <- {errors} }})[["elapsed"]]
cat(seconds, sprintf("%.15g", coef(m)))
"""


def data():
    """One row in twenty has an error ten times as large."""
    x, y = linear_data(ROWS, FEATURES)
    random = np.random.default_rng(1)
    return x, y + random.normal(0, 20, ROWS) * (random.random(ROWS) < 0.05)


def timed(run):
    began = time.perf_counter()
    answer = run()
    return time.perf_counter() - began, answer


def in_r(library, fit, errors):
    def run(x, y):
        if not shutil.which("Rscript"):
            return None
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.bin"
            np.vstack([x.T, y]).tofile(path)
            script = IN_R.format(library=library, path=path, rows=ROWS, width=FEATURES + 1, fit=fit, errors=errors)
            seconds, *coef = map(float, subprocess.check_output(["Rscript", "-e", script]).split())
        return seconds, np.array(coef)

    return run


def sklearn_huber(x, y):
    from sklearn.linear_model import HuberRegressor

    seconds, model = timed(lambda: HuberRegressor(alpha=0).fit(x, y))
    return seconds, np.append(model.intercept_, model.coef_)


def in_statsmodels(name, **options):
    def run(x, y):
        import statsmodels.api as sm

        def fit():
            result = getattr(sm, name)(y, sm.add_constant(x)).fit(**options)
            return result.params, result.bse

        seconds, (coef, _) = timed(fit)
        return seconds, coef

    return run


# For each work: fitline's options, and each peer with its target and how near its coefficients must be. The peers
# stop at their own default tolerances, and scikit-learn estimates its scale another way and gives no errors.
WORK = {
    "huber": (
        {"loss": "huber"},
        {
            "MASS::rlm": (in_r("MASS", "rlm(cbind(1, x), y)", "summary(m)"), 3, 1e-4),
            "scikit-learn": (sklearn_huber, 3, 1e-2),
            "statsmodels": (in_statsmodels("RLM"), 3, 1e-4),
        },
    ),
    "bisquare": ({"loss": "bisquare"}, {"lmrob": (in_r("robustbase", "lmrob(y ~ x)", "vcov(m)"), 10, 1e-5)}),
    "median": (
        {"quantile": 0.5},
        {
            "quantreg's pfn, without errors": (in_r("quantreg", "rq.fit.pfn(cbind(1, x), y, 0.5)", "NULL"), 2, 1e-6),
            "statsmodels": (in_statsmodels("QuantReg", q=0.5), 10, 1e-3),
        },
    ),
}


def main(names):
    x, y = data()
    for name in names:
        options, peers = WORK[name]
        coef = fitline.fit(x, y, **options).coef
        ours = statistics.median(timed(lambda o=options: fitline.fit(x, y, **o).stderr)[0] for _ in range(5))
        ratios = []
        for peer, (run, target, tolerance) in peers.items():
            if (result := run(x, y)) is None:
                ratios.append(f"{peer} needs R, which is missing")
                continue
            gap = np.abs(result[1] - coef).max() / np.abs(coef).max()
            assert gap <= tolerance, f"{name}: {peer} differs from fitline by {gap:.1e}"
            ratios.append(f"{result[0] / ours:.1f}x {peer} {verdict(result[0] / ours >= target, target)}")
        report(f"{name}, {ROWS:,} x {FEATURES}", duration(ours), "; ".join(ratios))


if __name__ == "__main__":
    main(sys.argv[1:] or WORK)
