"""The value of one feature at which the model gives a target: a calibration curve, read backwards.

The interval is the delta method's: the doubt about the target, divided by the curve's slope there.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.design.derived import value_of
from fitline.design.slopes import slopes
from fitline.doubled import Array
from fitline.inference.distributions import t_multiplier
from fitline.inference.estimate import Estimate
from fitline.questions.combinations import estimated
from fitline.questions.predict import predict_batch
from fitline.sources.base import Batch, Labels

POINTS = 2049  # across the fitted range
STEPS_OUT = 2.0 ** np.arange(-10, 40, 0.25)  # beyond it, as multiples of its width


class Crossings(NamedTuple):
    """Where the curve meets the target: within the fitted range; failing that, beyond it if the curve never turns."""

    values: list[float]
    lowest: float  # of the curve, within that range; NaN if the row has no prediction
    highest: float


def rows_at(row: Batch, name: str, values: Array) -> Batch:
    """Copies of one row, with these values of a column."""
    numbers = {other: np.repeat(column, len(values)) for other, column in row.numbers.items()}
    labels = {other: Labels(np.repeat(codes, len(values)), names) for other, (codes, names) in row.labels.items()}
    return row._replace(rows=len(values), numbers=numbers | {name: values}, labels=labels)


def curve(fit: Estimate, row: Batch, name: str, values: Array) -> Array:
    """The predictions, with NaN where a logarithm or a ratio has no value."""
    rows, heights = rows_at(row, name, values), np.full(len(values), np.nan)
    numeric = [factor for term in fit.design.terms for factor in term.factors if not factor.is_label]
    is_defined = np.all([abs(value_of(f.node, rows)) < 1e100 for f in (*numeric, *fit.design.offsets)], axis=0)
    if is_defined.any():
        heights[is_defined] = predict_batch(fit, rows_at(row, name, values[is_defined]), None, 0, False).predicted
    return heights


def crossings(fit: Estimate, row: Batch, name: str, target: float) -> Crossings:
    low, high = fit.profile.ranges[name]
    grid = np.linspace(low, high, POINTS)
    if low > 0:  # standards often span several powers of ten
        grid = np.union1d(grid, np.geomspace(low, high, POINTS))
    heights = curve(fit, row, name, grid)
    ends = np.fmin.reduce(heights), np.fmax.reduce(heights)
    if not ends[0] < ends[1]:
        return Crossings([], *ends)
    found = _roots(fit, row, name, target, grid, heights)
    turns = (np.diff(heights) > 0).any() and (np.diff(heights) < 0).any()
    for end, side in [] if found or turns else [(low, -1), (high, 1)]:
        grid = end + side * (high - low) * np.append(0, STEPS_OUT)
        if end * side < 0:  # a logarithm changes most just before 0
            grid = np.union1d(grid, end * 2.0 ** -np.arange(1, 200))[::side]
        heights = curve(fit, row, name, grid)
        # The curve is followed only until it turns, since the data says nothing of a branch beyond that.
        moves = np.sign(np.diff(heights))
        steady = np.append((moves != moves[0]) & (moves != 0), True).argmax() + 1
        found += _roots(fit, row, name, target, grid[:steady], heights[:steady])
    return Crossings(sorted(found), *ends)


def _roots(fit: Estimate, row: Batch, name: str, target: float, grid: Array, heights: Array) -> list[float]:
    gaps = heights - target
    roots = grid[gaps == 0].tolist()
    for place in np.flatnonzero(np.sign(gaps[:-1]) * np.sign(gaps[1:]) < 0):
        ends, misses = grid[place : place + 2], gaps[place : place + 2]
        for _ in range(8):  # each round narrows the stretch 128 times
            points = np.linspace(ends[0], ends[1], 129)
            misses = curve(fit, row, name, points) - target
            first = max(int((np.sign(misses) != np.sign(gaps[place])).argmax()), 1)
            ends, misses = points[first - 1 : first + 1], misses[first - 1 : first + 1]
        if abs(misses[1] - misses[0]) < 1e-3 * abs(gaps[place + 1] - gaps[place]):  # or it is a jump, or a pole
            roots.append(float(ends[np.abs(misses).argmin()]))
    return roots


class Slope(NamedTuple):
    estimate: float  # NaN if the data does not settle it
    p: float


def slope_at(fit: Estimate, row: Batch, name: str) -> Slope:
    has = {other: tally.identities.find(row, other)[0] for other, tally in fit.encoding.labels.items()}
    cell = {(other, fit.encoding.levels[other][code]) for other, code in has.items()}
    columns = fit.encoding.columns
    each = slopes([*(column.product for column in columns), *((offset,) for offset in fit.design.offsets)], name, row)
    weights = np.array(
        [slope[0] if cell >= set(column.cell) else 0.0 for column, slope in zip(columns, each, strict=False)]
    )
    found = estimated(fit, weights[None], sum(slope[0] for slope in each[len(columns) :]))
    return Slope(float(found.estimate[0]), float(found.p[0]))


def reach_of(fit: Estimate, row: Batch, slope: float, level: float, precision: float) -> float:
    """How far the interval reaches. `precision` is the reading's weight times its replicates; infinite if exact."""
    fitted, _, high, _ = predict_batch(fit, row, "confidence", level, False)
    if not fit.has_errors:
        return np.nan
    of_reading = t_multiplier(level, fit.df_tests) * fit.sigma / precision**0.5
    return float(np.hypot(high[0] - fitted[0], of_reading) / abs(slope))
