"""Errors that allow each row its own spread: HC0 to HC3, as R's `vcovHC`."""

from __future__ import annotations

from functools import partial

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.inference.records import Sandwich
from fitline.inference.rows import FULL_LEVERAGE, orthonormal_chunks, scores_of
from fitline.scan.dataset import Dataset
from fitline.sources.base import Batch
from fitline.spec import Spec

LEVERAGE_POWER = {"hc0": 0, "hc1": 0, "hc2": 1, "hc3": 2}


def sandwich(dataset: Dataset, fit: Estimate, spec: Spec) -> Sandwich:
    kind, basis, root = spec.errors, fit.solution.root, fit.true_root
    assert basis is not None
    sums = dataset.reduce("--errors", partial(_meat, fit, LEVERAGE_POWER[kind]))
    meat, alone = (
        basis.T @ part @ basis if fit.sparse and part.any() else part[: fit.rank, : fit.rank] for part in sums
    )
    undefined = np.einsum("ij,ij->i", root @ alone, root) > 1e-9 * np.einsum("ij,ij->i", root, root)
    spare = fit.df_resid if fit.df_resid > 0 else np.nan
    if not fit.solution.squared_error:  # the residuals of a perfect fit are only rounding
        meat *= 0 * spare
    if kind == "hc1":
        meat *= fit.profile.observations / spare
    return Sandwich(kind, f"robust ({kind.upper()})", meat, undefined=np.flatnonzero(undefined).tolist())


def _meat(fit: Estimate, power: int, batch: Batch) -> Array:
    """The sum of the scores' outer products, and the same for the bare rows of leverage 1, which have no residual.

    They are in orthonormal coordinates, or for a sparse fit in the shifted columns.
    """
    matrix, _, residual, weights, used = scores_of(fit, batch)
    # A count repeats a row, but a precision also scales it.
    error = residual if weights is None else residual * (weights if fit.design.weights else np.sqrt(weights))
    precision = weights if fit.design.weights and weights is not None else np.broadcast_to(1.0, batch.rows)

    absorbed = np.broadcast_to(fit.method.absorbed_leverage(matrix, rough=False) if power else 0.0, batch.rows)

    def corrected(chunk: slice, lengths: Array) -> tuple[Array, Array]:
        """The errors, made larger by their rows' leverage; and which rows have leverage 1."""
        free = 1 - (lengths + absorbed[chunk]) * precision[chunk]
        alone = free < 1 - FULL_LEVERAGE
        free[alone] = np.inf
        return error[chunk] / (free if power == 2 else np.sqrt(free)), alone

    if fit.sparse:
        alone = np.zeros(batch.rows, bool)
        if power:
            error, alone = corrected(slice(None), matrix.quadratic(fit.local_inverse))
        scales = (np.where(used, error, 0), np.where(used & alone, np.sqrt(precision), 0))
        return np.array([matrix.products(scale) for scale in scales])

    sums = np.zeros((2, fit.rank, fit.rank))
    for chunk, rows in orthonormal_chunks(fit, matrix):
        scale, keep = error[chunk], used[chunk]
        if power:
            scale, alone = corrected(chunk, np.einsum("ij,ij->j", rows, rows))
            if (alone := alone & keep).any():
                sums[1] += rows[:, alone] * precision[chunk][alone] @ rows[:, alone].T
        if not keep.all():
            rows, scale = rows.compress(keep, axis=1), scale[keep]
        rows *= scale
        sums[0] += rows @ rows.T
    return sums
