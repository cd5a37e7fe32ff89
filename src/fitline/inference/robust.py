"""Sandwich standard errors, as R's `vcovHC` and `vcovCL`. They need a second pass, over every row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.fit import ErrorKind, Fit, Sandwich
from fitline.inference.rows import FULL_LEVERAGE, orthonormal_chunks, residuals_of
from fitline.scan.run import Pool, scan_sum
from fitline.sources.base import Batch, Source

LEVERAGE_POWER = {"hc0": 0, "hc1": 0, "hc2": 1, "hc3": 2}


def sandwich(pool: Pool, source: Source, fit: Fit, kind: ErrorKind) -> Sandwich:
    count, basis = fit.profile.observations, fit.solution.root
    assert basis is not None
    freedom = fit.df_resid if fit.df_resid > 0 else np.nan
    scale = 0.0 * freedom if not fit.solution.squared_error else 1.0
    if kind == "cluster":
        scores = basis.T @ scan_sum(pool, source, fit.design.request, partial(_cluster_scores, fit)).scores
        clusters = scores.shape[1]
        if clusters < 2:
            raise FitlineError(
                f"Column {fit.design.cluster} puts every row in one cluster, and clustered errors need at least two.\n"
                "Choose another column, or use --errors hc1."
            )
        return Sandwich(
            kind, scores @ scores.T * (scale * clusters / (clusters - 1) * (count - 1) / freedom), clusters, []
        )
    sums = scan_sum(pool, source, fit.design.request, partial(_meat, fit, LEVERAGE_POWER[kind]))
    meat, alone = (
        basis.T @ part @ basis if fit.sparse and part.any() else part[: fit.rank, : fit.rank] for part in sums
    )
    root = fit.true_root
    undefined = np.einsum("ij,ij->i", root @ alone, root) > 1e-9 * np.einsum("ij,ij->i", root, root)
    scale *= count / freedom if kind == "hc1" else 1
    return Sandwich(kind, meat * scale, None, np.flatnonzero(undefined).tolist())


def _meat(fit: Fit, power: int, batch: Batch) -> Array:
    """The sum of the scores' outer products, and the same for the bare rows of leverage 1, which have no residual.

    They are in orthonormal coordinates, or for a sparse fit in the shifted columns.
    """
    matrix, _, residual, weights, used = residuals_of(fit, batch)
    # A count repeats a row, but a precision also scales it.
    error = residual if weights is None else residual * (weights if fit.design.weights else np.sqrt(weights))
    precision = weights if fit.design.weights and weights is not None else np.broadcast_to(1.0, batch.rows)

    def corrected(chunk: slice, lengths: Array) -> tuple[Array, Array]:
        """The errors, made larger by their rows' leverage; and which rows have leverage 1."""
        free = 1 - lengths * precision[chunk]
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


@dataclass(frozen=True)
class _Scores:
    names: list[str]
    scores: Array  # columns by clusters

    def __add__(self, other: _Scores) -> _Scores:
        if other.names == self.names:
            return _Scores(self.names, self.scores + other.scores)
        place = dict(zip(self.names, range(len(self.names)), strict=True))
        places = [place.setdefault(name, len(place)) for name in other.names]
        scores = np.pad(self.scores, [(0, 0), (0, len(place) - len(self.names))])
        scores[:, places] += other.scores
        return _Scores(list(place), scores)


def _cluster_scores(fit: Fit, batch: Batch) -> _Scores:
    matrix, _, residual, weights, used = residuals_of(fit, batch)
    assert fit.design.cluster is not None
    codes, names = batch.labels[fit.design.cluster]
    codes = np.where(used, codes, len(names)).astype(np.intp)  # rows that are not used go to a spare cluster
    error = residual if weights is None else residual * weights
    sums = np.zeros((len(fit.coef), len(names) + 1))
    for column, values in matrix.numeric.items():
        sums[column] = np.bincount(codes, (values - matrix.shift[column]) * error, len(names) + 1)
    for term in matrix.labelled:
        np.add.at(sums, (term.column, codes), term.value * error)
    present = np.flatnonzero(np.bincount(codes, minlength=len(names) + 1)[:-1])
    return _Scores([names[code] for code in present.tolist()], sums[:, present])
