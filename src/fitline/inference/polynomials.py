"""Every polynomial that the lab's sliders can ask for, fitted to some sampled rows and scored on the others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.design.bind import bind
from fitline.doubled import Array
from fitline.solve.moments import moments_of
from fitline.solve.ridge import ridge_path, solve_ridge
from fitline.sources.base import Batch, Column
from fitline.summary.fill import Plan, summarize_batch
from fitline.summary.gram import Gram

MOST_DEGREE = 10
PENALTIES = (0, 0.0001, 0.001, 0.01, 0.1, 0.3, 1, 3, 10, 100, 1000)
COUNTS = (4, 6, 8, 11, 15, 25, 50, 100)
FEWEST_ROWS, MOST_ROWS = 8, 450
COLUMNS = (Column("z", "number"), Column("y", "number"))


@dataclass(frozen=True, eq=False)
class Polynomials:
    """A curve is `level` plus a polynomial in (x - centre) / unit."""

    training: Array  # the feature's values, then the target's; a fit to n rows has the first n
    held_out: Array
    degrees: list[int]
    counts: list[int]
    centre: float
    unit: float
    level: float
    negligible: float  # an error that is only rounding
    # For each count and degree, a row for each penalty: the RMSE in training and held out, then the coefficients.
    table: list[list[Array]]


def fit_polynomials(points: Array) -> Polynomials | None:
    """`points` holds a feature's values and the target's. A third are held out. None if there are too few."""
    points = np.random.default_rng(0).permutation(points[:, np.lexsort(points)], axis=1)[:, :MOST_ROWS]
    x, y = points
    if len(x) < FEWEST_ROWS or not np.ptp(x):
        return None
    most = len(x) - len(x) // 3
    counts = [*(count for count in COUNTS if count < most), most]
    degrees = list(range(1, min(MOST_DEGREE, len(set(x)) - 1) + 1))
    centre, unit, level = float(x.mean()), float(x.std()), float(y.mean())
    z, heights = (x - centre) / unit, y - level
    powers = np.vander(z, len(degrees) + 1, increasing=True)
    designs = [bind(f"y ~ poly(z, {degree})", COLUMNS) for degree in degrees]

    def scored(coefficients: Array, count: int) -> Array:
        squares = (coefficients @ powers.T[: coefficients.shape[1]] - heights) ** 2
        errors = [np.sqrt(part.mean(axis=1)) for part in (squares[:, :count], squares[:, most:])]
        return np.column_stack([*errors, coefficients])

    table = []
    for count in counts:
        summary = summarize_batch(Plan(designs[-1]), _batch_of(z[:count], heights[:count]))
        grams = [summary.gram_of(summary.encoding_of(design)) for design in designs]
        table.append([scored(_by_penalty(gram), count) for gram in grams])
    negligible = 1e-7 * float(y.std())
    return Polynomials(points[:, :most], points[:, most:], degrees, counts, centre, unit, level, negligible, table)


def _batch_of(z: Array, y: Array) -> Batch:
    return Batch(len(z), {"z": z, "y": y}, {}, "the sample", 0, len(z), lambda: np.arange(len(z)) + 1, str)


def _by_penalty(gram: Gram) -> Array:
    moments = moments_of(gram, standardised=True)
    penalised = ridge_path(moments, np.array(PENALTIES[1:])) / moments.scales
    return np.array([solve_ridge(moments, 0.0), *map(moments.coef, penalised)])
