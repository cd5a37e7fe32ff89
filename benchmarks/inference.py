"""Robust errors, cross-validation, the checks and the report."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from race import Peer, duration, linear_data, race, report

import fitline
from fitline.display.report import report_html


def least_time(run):
    times = []
    for _ in range(4):
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    x, y = linear_data(1_000_000, 10)
    names = [f"x{j}" for j in range(10)]
    frame = pd.DataFrame(x, columns=names).assign(y=y, firm=np.random.default_rng(0).integers(0, 10_000, len(y)))
    formulas = ["y ~ " + " + ".join(names[: count + 1]) for count in range(10)]
    formula = formulas[-1]

    hc3 = Peer(lambda: sm.OLS(y, sm.add_constant(x)).fit(cov_type="HC3").bse, 5)
    race("HC3, 1,000,000 x 10", lambda: fitline.fit(x, y, errors="hc3").stderr, {"statsmodels": hc3})
    for work, options, vcov in (
        ("HC1", {"errors": "hc1"}, "HC1"),
        ("10,000 clusters", {"cluster": "firm"}, {"CRV1": "firm"}),
    ):
        peer = Peer(
            lambda vcov=vcov: pyfixest.feols(formula, frame, vcov=vcov, copy_data=False, store_data=False).se(), 3
        )
        race(work, lambda options=options: fitline.fit(frame, formula, **options).stderr, {"pyfixest": peer})

    one_fit = {"one fit": Peer(lambda: fitline.fit(frame, formula).stderr, 1 / 2, agrees=False)}
    race("10-fold cross-validation", lambda: fitline.fit(frame, formula, folds=10).cv.rmse, one_fit, 9)
    race("comparing ten nested formulas", lambda: fitline.compare(frame, *formulas).baseline_rmse, one_fit, 9)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        frame.drop(columns="firm").to_parquet(path)
        whole = least_time(
            lambda: subprocess.run([sys.executable, "-m", "fitline", "fit", path], capture_output=True, check=True)
        )
        script = "import sys, time, fitline; m = fitline.fit(sys.argv[1]); import scipy.special\n"
        script += "began = time.perf_counter(); m.findings; print(time.perf_counter() - began)"
        checks = min(float(subprocess.check_output([sys.executable, "-c", script, path])) for _ in range(4))
    share = checks / (whole - checks)
    report(
        "the default checks",
        duration(checks),
        f"add {share:.0%} to the command (target 15%{', MISSED' * (share > 0.15)})",
    )

    for rows in (100_000, 10_000_000):
        model = fitline.fit(*linear_data(rows, 10))
        report(
            f"the report, {rows:,} x 10",
            duration(least_time(lambda m=model: report_html(replace(m)))),
            "beyond the fit",
        )


if __name__ == "__main__":
    main()
