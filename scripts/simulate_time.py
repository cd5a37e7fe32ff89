"""How often the checks of time find what is there, cry wolf, and lead to honest tests and intervals.

Prints the tables about time in docs/findings.md: `python scripts/simulate_time.py`. Every data set is seeded.
"""

import argparse
import ast
import warnings
import zlib

import numpy as np
from scipy.signal import lfilter

import fitline

ABOUT_TIME = ("serial-correlation", "spurious-trend")
MOST_COMMANDS = 4


def draws(name, trials):
    return (np.random.default_rng([zlib.crc32(name.encode()), trial]) for trial in range(trials))


def carried(draw, rows, share):
    """Each value keeps this share of the one before. With a share of 1 it is a random walk."""
    return lfilter([1], [1, -share], draw.normal(size=rows + 100))[100:]


def dated(table, unit="D"):
    dates = np.datetime64("1990-01-01", unit) + np.arange(len(table["y"]))
    return {"date": dates.astype("M8[s]"), **table}


def reordered(table, order):
    return {name: column[order] for name, column in table.items()}


def walks(draw, rows=200, drift=0.0):
    return {name: carried(draw, rows, 1) + drift * np.arange(rows) for name in "xy"}


def trends(draw, rows=200):
    return {name: np.arange(rows) / 40 + draw.normal(size=rows) for name in "xy"}


def independent(draw, rows=200, x=None):
    x = draw.normal(size=rows) if x is None else x
    return {"x": x, "y": 1 + x + draw.normal(size=len(x))}


def sorted_by(name, table):
    return reordered(table, np.argsort(table[name]))


def alike(draw, rows=500, share=0.7):
    x = carried(draw, rows, share)
    return {"x": x, "y": 1 + x + carried(draw, rows, share)}


def seasonal(draw, rows=72):
    table = independent(draw, rows)
    return dated(table | {"y": table["y"] + 1.4 * np.sin(np.arange(rows) * np.pi / 6)}, "M")


def fitted(table, formula="y ~ x", **options):
    with warnings.catch_warnings(action="ignore", category=fitline.FitlineWarning):
        return fitline.fit(table, formula, **options)


def followed(table):
    """The first model, and the one that comes of running the first finding's command for as long as it is of time."""
    first = model = fitted(table)
    for _ in range(MOST_COMMANDS):
        if not (model.findings and model.findings[0].code in ABOUT_TIME):
            break
        call = ast.parse(model.findings[0].command, mode="eval").body
        options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        model = fitted(table, ast.literal_eval(call.args[1]), **options)
    return first, model


def looks_significant(model):
    return any(term["p"] < 0.05 for term in model.terms if term["name"] in ("x", "diff(x)"))


UNRELATED = {
    "random walks, 200 rows": walks,
    "the same, with a column of dates": lambda draw: dated(walks(draw)),
    "the same, shuffled": lambda draw: reordered(dated(walks(draw)), draw.permutation(200)),
    "random walks that drift upward": lambda draw: dated(walks(draw, drift=0.3)),
    "random walks, 50 rows": lambda draw: walks(draw, 50),
    "two straight trends with noise, 200 rows": trends,
}


def unrelated(name, trials):
    """The shares that look significant at first, whose first finding is of time, and that look significant after."""
    pairs = [followed(UNRELATED[name](draw)) for draw in draws(name, trials)]
    told = [bool(first.findings) and first.findings[0].code in ABOUT_TIME for first, _ in pairs]
    before, after = np.mean([list(map(looks_significant, pair)) for pair in pairs], axis=0)
    return before, np.mean(told), after


CLEAN = {
    "independent errors, 200 rows": independent,
    "30 rows": lambda draw: independent(draw, 30),
    "30,000 rows": lambda draw: independent(draw, 30_000),
    "sorted by the feature": lambda draw: sorted_by("x", independent(draw)),
    "sorted by the target": lambda draw: sorted_by("y", independent(draw)),
    "with daily dates": lambda draw: dated(independent(draw)),
    "with monthly dates, sorted by the target": lambda draw: sorted_by("y", dated(independent(draw), "M")),
    "a true effect of a feature that is a random walk": lambda draw: dated(independent(draw, x=carried(draw, 200, 1))),
}
PLANTED = {
    "errors with autocorrelation 0.4, 200 rows": lambda draw: alike(draw, 200, 0.4),
    "the same, 100,000 rows": lambda draw: alike(draw, 100_000, 0.4),
    "the same, shuffled, with dates": lambda draw: reordered(
        dated(alike(draw, 100_000, 0.4)), draw.permutation(100_000)
    ),
    "a season as large as the noise, 72 months": seasonal,
}


def found(name, trials):
    """The share with a finding about time."""
    models = (fitted((CLEAN | PLANTED)[name](draw)) for draw in draws(name, trials))
    return (np.mean([any(finding.code in ABOUT_TIME for finding in model.findings) for model in models]),)


INTERVALS = {"classical errors": {}, "`--errors hac`": {"time": "line()", "errors": "hac"}}


def coverage(name, trials):
    """The shares of 95% intervals that hold the intercept and the slope, with autocorrelations of 0.7 in 500 rows."""
    models = [fitted(alike(draw), **INTERVALS[name]) for draw in draws("coverage", trials)]
    return np.mean([(model.low <= 1) & (model.high >= 1) for model in models], axis=0)


TABLES = {
    "unrelated": (
        "unrelated series | significant | first finding is of time | significant after",
        UNRELATED,
        unrelated,
        500,
    ),
    "clean": ("independent errors | a finding about time", CLEAN, found, 500),
    "planted": ("planted fault | found", PLANTED, found, 100),
    "coverage": ("95% intervals | intercept | slope", INTERVALS, coverage, 2000),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES, help="print one table")
    parser.add_argument("--trials", type=int, help="instead of each table's own number")
    given = parser.parse_args()
    for heading, cases, measure, trials in [TABLES[given.only]] if given.only else TABLES.values():
        print(f"| {heading} |\n| --- |{' ---: |' * heading.count('|')}")
        for case in cases:
            shares = (f"{share:.1%}" for share in measure(case, given.trials or trials))
            print(f"| {case} | {' | '.join(shares)} |", flush=True)
        print()
