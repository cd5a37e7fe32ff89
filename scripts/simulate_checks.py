"""How often the checks cry wolf, how often they find a planted fault, and how often intervals cover the truth.

Prints the tables of docs/findings.md: `python scripts/simulate_checks.py`. Every data set is seeded.
"""

import argparse
import zlib

import numpy as np

import fitline
from fitline.questions.tables import term_table

TRIALS = {50: 400, 500: 400, 100_000: 100}  # by rows
COVERAGE_TRIALS = {50: 2000, 500: 2000, 100_000: 600}


def table(x, y, **more):
    return {f"x{j}": column for j, column in enumerate(x, 1)} | more | {"y": y}


def linear(draw, x, noise=None, **more):
    """Every slope is 1, and so is the intercept."""
    return table(x, 1 + x.sum(axis=0) + (draw.normal(size=x.shape[1]) if noise is None else noise), **more)


def normal(draw, rows, features=3):
    return draw.normal(size=(features, rows))


def labelled(draw, rows):
    group = draw.choice(4, rows, p=[0.1, 0.2, 0.3, 0.4])
    return linear(draw, normal(draw, rows), group + draw.normal(size=rows), g=np.array(list("abcd"))[group]), {}


def whole_numbers(draw, rows):
    x = np.array([draw.integers(0, 2, rows), draw.poisson(3, rows), draw.integers(18, 80, rows)])
    return linear(draw, x, np.round(5 * draw.normal(size=rows))), {}


def weighted(draw, rows):
    weights = draw.lognormal(size=rows)
    return linear(draw, normal(draw, rows), draw.normal(size=rows) / np.sqrt(weights), w=weights), {"weights": "w"}


def quadratic(draw, rows):
    x = draw.uniform(5, 10, (2, rows))
    return linear(draw, x, x[0] ** 2 + x[0] * x[1] + draw.normal(size=rows)), {"formula": "y ~ x1 * x2 + x1^2"}


# Each gives the data, and the options to fit it with.
CLEAN = {
    "1 normal feature": lambda draw, rows: (linear(draw, normal(draw, rows, 1)), {}),
    "10 normal features": lambda draw, rows: (linear(draw, normal(draw, rows, 10)), {}),
    "5 features, correlated 0.5": lambda draw, rows: (linear(draw, normal(draw, rows, 5) + normal(draw, rows, 1)), {}),
    "3 skewed (log-normal) features": lambda draw, rows: (linear(draw, np.exp(normal(draw, rows))), {}),
    "uniform errors": lambda draw, rows: (linear(draw, normal(draw, rows), draw.uniform(-2, 2, rows)), {}),
    "whole numbers throughout": whole_numbers,
    "a column of 4 labels": labelled,
    "a square and an interaction, both in the formula": quadratic,
    "unequal spread, with the right `--weights`": weighted,
    "`--counts` from 1 to 5": lambda draw, rows: (
        linear(draw, normal(draw, rows), n=draw.integers(1, 6, rows)),
        {"counts": "n"},
    ),
}


def some(draw, rows, share):
    return draw.choice(rows, max(1, round(share * rows)), replace=False)


def curved(draw, x):
    return linear(draw, x, (x[0] ** 2 - 1) / np.sqrt(18) + draw.normal(size=x.shape[1]))


def crossed(draw, x):
    return linear(draw, x, x[0] * x[1] / 3 + draw.normal(size=x.shape[1]))


def fanned(draw, x):
    x[0] = draw.uniform(0, 10, x.shape[1])
    return linear(draw, x, (1 + x[0] / 5) * draw.normal(size=x.shape[1]))


def strayed(draw, x):
    noise, stray = draw.normal(size=x.shape[1]), some(draw, x.shape[1], 0.01)
    noise[stray] = draw.choice([-6, 6], len(stray))
    return linear(draw, x, noise)


def levered(draw, x):
    data = linear(draw, x)
    data["x1"][draw.integers(x.shape[1])] += np.sqrt(x.shape[1])
    return data


def capped(draw, x):
    data = linear(draw, x)
    return data | {"y": np.minimum(data["y"], np.quantile(data["y"], 0.95))}


def coded(draw, x):
    data = linear(draw, x)
    data["x2"][some(draw, x.shape[1], 0.01)] = -999
    return data


def twinned(draw, x):
    x[1] = 0.99 * x[0] + np.sqrt(1 - 0.99**2) * x[1]
    return linear(draw, x)


# Each plants one fault among three standard normal features, with errors of standard deviation 1.
FAULTS = {
    ("curvature", "a square that is 10% of the error's variance"): curved,
    ("curvature", "an interaction that is 10% of it"): crossed,
    ("unequal-spread", "the spread triples across one feature's range"): fanned,
    ("outlier", "1% of the rows are 6 standard deviations out"): strayed,
    ("influential", "one cell is off by √rows standard deviations"): levered,
    ("capped-target", "the top 5% of the target is capped"): capped,
    ("sentinel-value", "1% of one feature is -999"): coded,
    ("collinear", "two features are correlated 0.99"): twinned,
    ("row-counter", "a column numbers the rows"): lambda draw, x: linear(draw, x, n=np.arange(x.shape[1]) + 1),
    ("perfect-fit", "the target is a sum of the features"): lambda draw, x: linear(draw, x, 0),
}


def draws(name, rows, trials):
    return (np.random.default_rng([zlib.crc32(str(name).encode()), rows, trial]) for trial in range(trials))


def false_alarms(kind, rows, trials):
    """The share of clean data sets that get any finding."""
    made = (CLEAN[kind](draw, rows) for draw in draws(kind, rows, trials))
    return np.mean([bool(fitline.fit(data, **options).findings) for data, options in made])


def detection(fault, rows, trials):
    """The share of data sets in which the planted fault is named."""
    models = (fitline.fit(FAULTS[fault](draw, normal(draw, rows))) for draw in draws(fault, rows, trials))
    return np.mean([any(finding.code == fault[0] for finding in model.findings) for model in models])


def covered(data, **options):
    return np.mean([term.low <= 1 <= term.high for term in term_table(fitline.fit(data, **options))])


def covered_with_weights(draw, rows):
    data, options = weighted(draw, rows)
    return covered(data, **options)


def covered_in_clusters(draw, rows):
    count = min(rows // 2, 100)
    cluster = np.arange(rows) % count
    x = normal(draw, rows) + normal(draw, count)[:, cluster]
    return covered(linear(draw, x, draw.normal(size=rows) + draw.normal(size=count)[cluster], c=cluster), cluster="c")


def new_rows_covered(draw, rows):
    new = linear(draw, normal(draw, 20))
    predictions = fitline.predict(fitline.fit(linear(draw, normal(draw, rows))), new)
    return np.mean((predictions.low <= new["y"]) & (new["y"] <= predictions.high))


INTERVALS = {
    "coefficients": lambda draw, rows: covered(linear(draw, normal(draw, rows))),
    "coefficients, with `--weights`": covered_with_weights,
    "coefficients under unequal spread, with `--errors hc3`": lambda draw, rows: covered(
        fanned(draw, normal(draw, rows)), errors="hc3"
    ),
    "coefficients, with `--cluster` (25 clusters at 50 rows, else 100)": covered_in_clusters,
    "predictions of new rows": new_rows_covered,
}


def coverage(kind, rows, trials):
    """The share of 95% intervals that hold the truth."""
    return np.mean([INTERVALS[kind](draw, rows) for draw in draws(kind, rows, trials)])


def print_table(heading, cases, measure, trials, digits):
    print(f"| {heading} | " + " | ".join(f"{rows:,} rows" for rows in trials) + " |")
    print("| --- |" + " ---: |" * len(trials))
    for case in cases:
        name = case if isinstance(case, str) else "`{}`: {}".format(*case)
        shares = (f"{measure(case, rows, count):.{digits}%}" for rows, count in trials.items())
        print(f"| {name} | {' | '.join(shares)} |", flush=True)
    print()


TABLES = {
    "clean": ("clean data: any finding", CLEAN, false_alarms, TRIALS, 1),
    "faults": ("planted fault: found", FAULTS, detection, TRIALS, 0),
    "coverage": ("95% intervals: covered", INTERVALS, coverage, COVERAGE_TRIALS, 1),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES, help="print one table")
    only = parser.parse_args().only
    for chosen in [only] if only else TABLES:
        print_table(*TABLES[chosen])
