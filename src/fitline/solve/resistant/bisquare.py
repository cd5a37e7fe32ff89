"""Yohai's MM fit with Tukey's bisquare, as R's `lmrob` makes it.

First comes the S fit, which has the smallest robust scale. Half of the rows can be anywhere without fooling it, but it
is imprecise. The M fit starts from there, keeps that scale, and uses a gentler loss that wins the precision back.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.band import not_converged
from fitline.solve.resistant.newton import LEAST_CAUTION, MOST_STEPS, Local, is_lower, minimise, next_caution, step_from
from fitline.solve.resistant.rows import Rows, Table
from fitline.solve.resistant.starts import S_REACH, best_starts, closeness, settled

M_REACH = 4.685061  # in scales: a row further from the fit has no weight. It gives 95% of least squares' precision


class Scaled(NamedTuple):
    coef: Array
    scale: float


class ScaleSums(NamedTuple):
    local: Local
    earlier_loss: float  # at the scale of the step before, so that the two steps can be compared
    sensitivity: float  # how fast the loss falls as the log of the scale rises


class ErrorSums(NamedTuple):
    curvature: Array
    score_products: Array
    curved_errors: Array
    scores_by_loss: Array
    sensitivity: float
    squared_losses: float
    set_aside: float


def weights_of(residuals: Array, scale: float) -> Array:
    return closeness(residuals, M_REACH * scale) ** 2


def fit_bisquare(table: Table) -> tuple[Scaled, Array]:
    """The S fit, and the coefficients of the M fit."""
    sample, whole = table.only_sample(), table.stream is None
    tries = (s_fit(sample, start, 1e-3, 1.0) for start in best_starts(sample.sample, table.resolution))
    rough = min(filter(None, tries), key=lambda fit: fit.scale, default=None)
    if rough is None:
        raise not_converged("bisquare fit")
    start = settled(sample.sample, rough.coef, max(rough.scale, table.resolution)), rough.scale
    first = s_fit(table, start, 1e-10 if whole else 1e-4, LEAST_CAUTION)
    if first is None:
        raise not_converged("bisquare fit")
    if not first.scale:
        return first, first.coef
    coef = m_fit(sample, first, 1e-10 if whole else 1e-2, 1.0)
    if coef is not None and not whole:  # Newton's last step leaves an error of about its own length squared
        coef = m_fit(table, Scaled(coef, first.scale), 1e-5, LEAST_CAUTION)
    if coef is None:
        raise not_converged("bisquare fit")
    return first, coef


def m_fit(table: Table, start: Scaled, tolerance: float, caution: float) -> Array | None:
    def local_at(coef: Array) -> Local:
        return table.sum(partial(_m_sums, coef, M_REACH * start.scale))

    return minimise(local_at, start.coef, max(tolerance * start.scale, 1e-2 * table.resolution), caution)


def s_fit(table: Table, start: tuple[Array, float], tolerance: float, caution: float) -> Scaled | None:
    """The scale is the one at which the rows' losses, each from 0 to 1, add up to half of the degrees of freedom."""
    coef, scale = start[0], max(start[1], table.resolution)
    wanted = (table.observations - len(coef)) / 2
    here = table.sum(partial(_s_sums, coef, scale, scale))
    for _ in range(MOST_STEPS):
        step = step_from(here.local, caution)
        excess = here.local.loss - wanted
        change = float(np.clip(excess / max(here.sensitivity, 1e-100), -0.5, 0.5))
        if scale <= table.resolution and excess <= 0:
            return Scaled(coef + step_from(here.local, 1.0), 0.0)
        new_scale = scale * float(np.exp(change))
        if max(float(np.linalg.norm(step)), abs(change) * scale) <= max(tolerance * scale, 1e-2 * table.resolution):
            gained = step @ here.local.downhill / 2 / max(here.sensitivity, 1e-100)
            return Scaled(coef + step, new_scale * float(np.exp(-min(gained, tolerance))))
        there = table.sum(partial(_s_sums, coef + step, new_scale, scale))
        went_down = caution == 1 or is_lower(there.earlier_loss, here.local.loss)
        if went_down:
            coef, scale, here = coef + step, new_scale, there
        caution = next_caution(caution, went_down)
    return None


def _local(rows: Rows, residuals: Array, reach: float) -> Local:
    near = closeness(residuals, reach)
    counted = near * rows.counts
    weights, unit = near * counted, 6 / reach**2
    curvature = rows.products(5 * weights - 4 * counted)
    loss = rows.counts.sum() - weights @ near
    return Local(loss, unit * (rows.x @ (weights * residuals)), unit * curvature, unit * rows.products(weights))


def _m_sums(coef: Array, reach: float, rows: Rows) -> Local:
    return _local(rows, rows.residuals(coef), reach)


def _s_sums(coef: Array, scale: float, earlier_scale: float, rows: Rows) -> ScaleSums:
    residuals = rows.residuals(coef)
    near, earlier = closeness(residuals, S_REACH * scale), closeness(residuals, S_REACH * earlier_scale)
    earlier_loss = rows.counts.sum() - (rows.counts * earlier * earlier) @ earlier
    return ScaleSums(_local(rows, residuals, S_REACH * scale), earlier_loss, _sensitivity(rows, near))


def _sensitivity(rows: Rows, near: Array) -> float:
    return float(6 * (rows.counts * near * near) @ (1 - near))


def count_beyond(coef: Array, reach: float, rows: Rows) -> float:
    return float(rows.counts @ (np.abs(rows.residuals(coef)) > reach))


def error_sums(first: Scaled, coef: Array, rows: Rows) -> ErrorSums:
    errors = rows.residuals(coef) / first.scale
    near, s_near = closeness(errors, M_REACH), closeness(rows.residuals(first.coef), S_REACH * first.scale)
    scores, bends, losses = errors * near * near, rows.counts * near * (5 * near - 4), 1 - s_near * s_near * s_near
    return ErrorSums(
        rows.products(bends),
        rows.products(rows.counts * scores**2),
        rows.x @ (bends * errors),
        rows.x @ (rows.counts * scores * losses),
        _sensitivity(rows, s_near),
        rows.counts @ losses**2,
        rows.counts @ (near == 0),
    )


def score_variance(sums: ErrorSums, observations: float) -> Array:
    """Of the sum of the scores, in scales, with the part that is due to the scale being an estimate itself.

    This is the formula of Croux, Dhaene and Hoorelbeke (2003), which holds under unequal spread and skew too.
    """
    drift = sums.curved_errors / sums.sensitivity
    crossed = np.outer(drift, sums.scores_by_loss)
    return sums.score_products - crossed - crossed.T + (sums.squared_losses - observations / 4) * np.outer(drift, drift)
