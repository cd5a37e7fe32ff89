"""Results for each row of a batch: residuals, leverage and influence."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fitline.design.matrix import Matrix, design_matrix
from fitline.design.values import evaluate, gaps_in, offset_of, row_weights
from fitline.doubled import Array, widened
from fitline.inference.estimate import Estimate, Residuals
from fitline.sources.base import Batch
from fitline.summary.whole import LARGE

FULL_LEVERAGE = 1 - 1e-9  # a row with more than this sets a coefficient by itself


def residuals_of(fit: Estimate, batch: Batch) -> Residuals:
    matrix, local = design_matrix(fit.encoding, batch, fit.solution.origin), fit.solution.local
    # The level of a target such as epoch microseconds is taken off first, or it would round the residuals.
    level = local[0] if fit.design.intercept and abs(local[0]) >= LARGE else 0.0
    with np.errstate(invalid="ignore"):
        fitted = matrix.dot(np.append(fit.solution.remainder, local[1:]) if level else local)
        if (offset := fit.method.offset(fit, batch)) is not None:
            fitted += offset
        (target,) = evaluate([(fit.design.target,)], batch)
        if level:
            residual = (widened(target) - level).hi - fitted
            fitted += level
        else:
            residual = np.subtract(target, fitted, dtype=float)
        if fit.design.offsets:  # the target is already less them
            fitted += offset_of(fit.design, batch)
    weights = row_weights(fit.design, batch)
    used = np.isfinite(residual) if weights is None else np.isfinite(residual) & ~np.isnan(weights)
    if not used.all():
        inputs = [name for name in fit.design.inputs if name in batch.numbers]  # a score reads no instrument
        gaps_in(inputs, batch, np.flatnonzero(~used))  # an infinity is an error, not a gap
    return Residuals(matrix, fitted, residual, weights, used)


def scores_of(fit: Estimate, batch: Batch) -> Residuals:
    """What every kind of error is made from, whatever the method."""
    return fit.method.as_regressed(batch) or fit.method.scores(fit, batch, residuals_of(fit, batch))


def orthonormal_chunks(fit: Estimate, matrix: Matrix) -> Iterator[tuple[slice, Array]]:
    """The rows, as columns, in coordinates where X'WX is the identity. A row's squared length is its leverage."""
    assert fit.solution.root is not None
    basis = np.ascontiguousarray(fit.solution.root.T)
    return ((chunk, matrix.times(basis, chunk)) for chunk in matrix.chunks())


class RowResults(NamedTuple):
    """For every row of a batch, with NaN where a row is not used or a figure is undefined."""

    used: Array
    fitted: Array
    residual: Array
    leverage: Array
    cooks_distance: Array
    studentized: Array  # the residual over its standard error, estimated without that row


def row_results(fit: Estimate, batch: Batch, rough: bool = False) -> RowResults:
    """With counts, each figure is that of one of the observations that the row stands for.

    Where a leverage is not known exactly it is NaN, unless a `rough` one will do.
    """
    matrix, fitted, residual, weights, used = residuals_of(fit, batch)
    if regressed := fit.method.as_regressed(batch):
        matrix, used = regressed.matrix, used & regressed.used
    precision = weights if fit.design.weights and weights is not None else 1.0
    leverage = np.full(batch.rows, np.nan)
    if fit.sparse and fit.method.least_squares:
        leverage = matrix.quadratic(fit.local_inverse)
    elif fit.method.least_squares:
        for chunk, rows in orthonormal_chunks(fit, matrix):
            leverage[chunk] = np.einsum("ij,ij->j", rows, rows)
        leverage += fit.method.absorbed_leverage(matrix, rough)
    error, terms = residual * np.sqrt(precision), fit.rank + fit.method.absorbed_df
    return RowResults(used, fitted, residual, *influence(error, leverage * precision, fit.sigma, terms, fit.df_resid))


def influence(
    error: Array, leverage: Array, sigma: Array | float, terms: Array | int, df_resid: Array | float
) -> tuple[Array, Array, Array]:
    """Each row's leverage, Cook's distance and studentized residual. `error` is its weighted residual."""
    leverage = np.where(leverage > FULL_LEVERAGE, 1.0, leverage)
    with np.errstate(all="ignore"):
        free = np.where(leverage < 1, 1 - leverage, np.nan)
        standard = error / np.sqrt(free) / np.where(sigma, sigma, np.nan)
        cooks = standard**2 * leverage / (free * terms)
        rest = np.maximum(df_resid - standard**2, 1e-12 * df_resid)  # 0 if the other rows fit perfectly
        studentized = standard * np.sqrt(np.where(df_resid - 1, df_resid - 1, np.nan) / rest)
    return leverage, cooks, studentized


def error_sums(fit: Estimate, undo: Callable[[Array], Array], batch: Batch) -> Array:
    return summed_errors(*residuals_of(fit, batch)[1:], fit.profile.means[-1:], undo)


def summed_errors(
    fitted: Array, residual: Array, weights: Array | None, used: Array, centre: Array, undo: Callable[[Array], Array]
) -> Array:
    """For a score: rows used and not, weight, then weighted sums of e², |e|, y less a centre, and its square."""
    error, fitted = residual[used], fitted[used]
    if undo is not np.asarray:
        error, fitted = undo(fitted + error) - undo(fitted), undo(fitted)
    target = (fitted - undo(centre)) + error
    weight = np.ones(len(error)) if weights is None else weights[used]
    sums = [weight @ column for column in (error**2, np.abs(error), target, target**2)]
    return np.array([len(error), len(used) - len(error), weight.sum(), *sums])
