"""Whether following a finding does any good: `python scripts/simulate_advice.py`.

A fault is planted, the first finding's command is run as it was printed, and the two fits are judged on new rows from
the true process. Prints the last table of docs/findings.md. Every data set is seeded.
"""

import warnings
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import fitline

ROWS, NEW_ROWS, TRIALS = 500, 2000, 400
NO_WORSE = 1.01  # times the RMSE on new rows


def ordinary(draw, rows):
    """The features, the target's true mean, and the errors' standard deviation."""
    x = draw.normal(size=(3, rows))
    return {f"x{j}": column for j, column in enumerate(x, 1)}, 1 + x.sum(axis=0), 1.0


def bent(extra):
    def process(draw, rows):
        x, mean, spread = ordinary(draw, rows)
        return x, mean + extra(x), spread

    return process


def fanning(spread_of):
    def process(draw, rows):
        x, _, _ = ordinary(draw, rows)
        x["x1"] = draw.uniform(0.2, 10, rows)
        return x, 1 + sum(x.values()), spread_of(x["x1"])

    return process


def with_stores(draw, rows):
    x, mean, spread = ordinary(draw, rows)
    store = draw.integers(1, 13, rows)
    return x | {"store": store}, mean + np.sin(store**2), spread


def twinned(slope):
    def process(draw, rows):
        x, _, _ = ordinary(draw, rows)
        x["x2"] = 0.99 * x["x1"] + np.sqrt(1 - 0.99**2) * x["x2"]
        return x, 1 + x["x1"] + slope * x["x2"] + x["x3"], 1.0

    return process


def numbered(draw, rows):
    """New rows come after the fitted ones."""
    x, mean, spread = ordinary(draw, rows)
    return x | {"id": 1 + (np.arange(rows) if rows == ROWS else ROWS + np.arange(rows) % ROWS)}, mean, spread


def some(draw, share):
    return draw.choice(ROWS, max(1, round(share * ROWS)), replace=False)


def shifted(column, share, amount, both_ways=False):
    def spoil(draw, data):
        rows = some(draw, share)
        data[column][rows] += amount * (draw.choice([-1, 1], len(rows)) if both_ways else 1)

    return spoil


def capped(share):
    def spoil(_draw, data):
        data["y"] = np.minimum(data["y"], np.quantile(data["y"], 1 - share).round(2))

    return spoil


def coded(draw, data):
    data["x2"][some(draw, 0.01)] = -999


class Fault(NamedTuple):
    code: str
    words: str
    process: Callable = ordinary
    spoil: Callable = lambda _draw, _data: None  # what happens to the fitted rows, and not to new ones


FAULTS = [
    Fault("curvature", "a square that is 10% of the error's variance", bent(lambda x: (x["x1"] ** 2 - 1) / 18**0.5)),
    Fault("curvature", "an interaction that is 10% of it", bent(lambda x: x["x1"] * x["x2"] / 3)),
    Fault("outlier", "1% of the targets are 6 too high or too low", spoil=shifted("y", 0.01, 6, both_ways=True)),
    Fault("outlier", "one target is 50 too high", spoil=shifted("y", 0, 50)),
    Fault("outlier", "10% of the targets are 10 too high", spoil=shifted("y", 0.1, 10)),
    Fault("influential", "one cell of a feature is 22 too high", spoil=shifted("x1", 0, 22)),
    Fault("influential", "10% of a feature's cells are 10 too high", spoil=shifted("x1", 0.1, 10)),
    Fault("unequal-spread", "the spread triples across a feature's range", fanning(lambda x: 1 + x / 5)),
    Fault("unequal-spread", "the spread is in proportion to a feature", fanning(lambda x: x)),
    Fault("number-like-label", "12 numbered stores differ", with_stores),
    Fault("sentinel-value", "1% of one feature is -999", spoil=coded),
    Fault("capped-target", "the top 5% of the target is capped", spoil=capped(0.05)),
    Fault("capped-target", "the top 20% of it is", spoil=capped(0.2)),
    Fault("collinear", "two features are correlated 0.99, and one matters", twinned(0)),
    Fault("collinear", "the same, and both matter", twinned(1)),
    Fault("row-counter", "a column numbers the rows", numbered),
]


def outcome(fault, trial):
    """Whether the fault is named first, is then gone, the fit is nearer the truth, and new rows fare no worse."""
    draw = np.random.default_rng([zlib.crc32(fault.words.encode()), trial])
    features, mean, spread = fault.process(draw, ROWS)
    data = features | {"y": mean + spread * draw.normal(size=ROWS)}
    fault.spoil(draw, data)
    before = fitline.fit(data)
    first = next(iter(before.findings), None)
    if first is None or first.command is None:
        return [first is not None and first.code == fault.code, False, False, True, 1.0]
    after = eval(first.command, {"fitline": fitline, "data": data})  # the command is fitline's own

    new, mean, spread = fault.process(draw, NEW_ROWS)
    actual = mean + spread * draw.normal(size=NEW_ROWS)
    predictions = [model.predict(new, original_scale=True) for model in (before, after)]
    off, errors = ([np.sqrt(np.mean((each - truth) ** 2)) for each in predictions] for truth in (mean, actual))
    gone = {first.code, fault.code}.isdisjoint(finding.code for finding in after.findings)
    left = off[1] / off[0]
    return [first.code == fault.code, gone, left < 1 - 1e-9, errors[1] <= NO_WORSE * errors[0], left]


def rates(fault, trials):
    """The four shares, and the median distance from the truth as a share of what it was."""
    with warnings.catch_warnings(action="ignore", category=fitline.FitlineWarning):
        outcomes = np.array([outcome(fault, trial) for trial in range(trials)])
    return [*outcomes[:, :4].mean(axis=0), np.median(outcomes[:, 4])]


if __name__ == "__main__":
    print("| planted fault | named first | gone | nearer the truth | new rows no worse | distance left |")
    print("| --- |" + " ---: |" * 5)
    for each in FAULTS:
        shares = " | ".join(f"{share:.0%}" for share in rates(each, TRIALS))
        print(f"| `{each.code}`: {each.words} | {shares} |", flush=True)
