"""Newey-West errors, fits with lags, and what the checks of time add: `python benchmarks/series.py [frames|files]`."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from race import Peer, duration, linear_data, race, report, verdict

import fitline

ROWS = 1_000_000
NAMES = [f"x{j}" for j in range(10)]
PLAIN = "y ~ " + " + ".join(NAMES)
LAGGED = "y ~ lag(y) + lag(x0) + diff(x1) + " + " + ".join(NAMES[3:])  # as many terms

# Times the checks of time, with the rows that they read, inside a whole command.
TIMED_CHECKS = """
import atexit, importlib, sys, time
spent = [0.0]
def timed(function):
    def run(*arguments):
        began = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            spent[0] += time.perf_counter() - began
    return run
import scipy.special, fitline.api.estimating as estimating, fitline.checks.sampled
estimating.glimpse_of = timed(estimating.glimpse_of)
for name in ("missed_season", "spurious_trend", "serial_correlation"):
    module = timed(importlib.import_module)("fitline.checks." + name)
    module.check = timed(module.check)
atexit.register(lambda: print(spent[0], file=sys.stderr))
from fitline.cli import main
main()
"""


def table(rows):
    x, y = linear_data(rows, 10, order="F")
    minutes = np.datetime64("2000-01-01T00:00", "us") + np.arange(rows) * np.timedelta64(1, "m")
    return pd.DataFrame(x, columns=NAMES).assign(y=y, date=minutes, t=np.arange(rows))


def frames():
    import statsmodels.api as sm

    frame = table(ROWS)
    x, y = sm.add_constant(frame[NAMES].to_numpy()), frame["y"].to_numpy()
    peer = Peer(lambda: sm.OLS(y, x).fit(cov_type="HAC", cov_kwds={"maxlags": 20, "use_correction": True}).bse, 5)
    race(
        "Newey-West with 20 lags, 1,000,000 x 10",
        lambda: fitline.fit(frame, PLAIN, time="t", errors="hac", lags=20).stderr,
        {"statsmodels": peer},
        rounds=3,
    )
    plain = {"the plain fit": Peer(lambda: fitline.fit(frame, PLAIN).coef, 0.5, agrees=False)}
    race("three lags, in a frame", lambda: fitline.fit(frame, LAGGED, time="t").coef, plain)
    panel = frame.assign(firm=np.arange(ROWS) // 100, year=np.arange(ROWS) % 100)
    race("the same in 10,000 series", lambda: fitline.fit(panel, LAGGED, time="year", unit="firm").coef, plain)


def files():
    def command(*words):
        return subprocess.run([sys.executable, *words], check=True, capture_output=True, text=True)

    with tempfile.TemporaryDirectory() as folder:
        for rows in (1000, ROWS, 3 * ROWS):
            path = Path(folder) / f"{rows}.csv"
            pl.from_pandas(table(rows)).write_csv(path, float_precision=4, datetime_format="%Y-%m-%d %H:%M:%S")
            plain = Peer(lambda path=path: command("-m", "fitline", "fit", path, PLAIN).returncode, 0.5, agrees=False)
            race(
                f"three lags, the command on a CSV of {rows:,} rows",
                lambda path=path: command("-m", "fitline", "fit", path, LAGGED, "--time", "date").returncode,
                {"the plain fit": plain},
                rounds=2,
            )
            began = time.perf_counter()
            spent = float(command("-c", TIMED_CHECKS, "fit", path, PLAIN).stderr)
            share = spent / (time.perf_counter() - began - spent)
            report(
                "the checks of time in that plain fit",
                duration(spent),
                f"adds {share:.1%} {verdict(share <= 0.1, '10%')}",
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", fitline.FitlineWarning)
    for part in (frames, files):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
