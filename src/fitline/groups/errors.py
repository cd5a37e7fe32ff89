"""Robust and clustered errors for a stack of fits, in one more pass. They are those of `covariance/`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.covariance.robust import LEVERAGE_POWER
from fitline.doubled import Array
from fitline.groups.labels import GroupLabels, settled
from fitline.groups.stack import Stack
from fitline.scan.dataset import Dataset
from fitline.sources.base import Batch, Request
from fitline.summary.keyed import Keyed, keys_in, keys_of
from fitline.summary.scatter import add_by

HIGHEST_LEVERAGE = 1 - 1e-6  # past this, float64 no longer knows what is left of 1


def with_robust_errors(dataset: Dataset, request: Request, groups: GroupLabels, stack: Stack, kind: str) -> Stack:
    """A group for which they cannot be found here has a meat of NaN."""
    meat = dataset.reduce("--errors", partial(_meat, groups, stack, LEVERAGE_POWER[kind]), request=request)
    scale = stack.observations / stack.df_resid if kind == "hc1" else np.ones(len(stack))
    return replace(stack, errors=kind, meat=_scaled(stack, meat.reshape(stack.root.shape), scale))


def with_clustered_errors(dataset: Dataset, request: Request, groups: GroupLabels, stack: Stack) -> Stack:
    (name,) = stack.design.clusters
    scores = dataset.reduce("--cluster", partial(_cluster_scores, groups, stack, name), request=request)
    # The last sum counts the rows, which settles which spellings are one cluster.
    column = next(column for column in dataset.rows_for("--cluster").columns if column.name == name)
    spelling, spellings = keys_of(scores.keys.columns[1:])
    _, cluster, _ = settled([column], spellings, np.bincount(spelling, scores.sums[:, -1]))
    codes, pairs = keys_of([scores.keys.columns[0], cluster[spelling].astype(np.int64)])
    sums, meat = np.zeros((len(pairs), scores.sums.shape[1])), np.zeros((len(stack), stack.root[0].size))
    add_by(codes, scores.sums, sums)
    for start in range(0, len(sums), 1 << 14):
        some = slice(start, start + (1 << 14))
        add_by(pairs.columns[0][some], _outer(sums[some, :-1]), meat)
    clusters = np.bincount(pairs.columns[0], minlength=len(stack))
    scale = clusters / np.where(clusters > 1, clusters - 1, np.nan) * (stack.observations - 1) / stack.df_resid
    return replace(
        stack, errors="cluster", meat=_scaled(stack, meat.reshape(stack.root.shape), scale), clusters=clusters
    )


def _scaled(stack: Stack, meat: Array, scale: Array) -> Array:
    perfect = stack.squared_error == 0  # its residuals are only rounding
    return meat * np.where(perfect, 0 * scale * stack.df_resid, scale)[:, None, None]


def _outer(rows: Array) -> Array:
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


def _meat(groups: GroupLabels, stack: Stack, power: int, batch: Batch) -> Array:
    meat = np.zeros((len(stack), stack.root[0].size))
    for _, places, columns, residual, weight in stack.residuals(batch, groups.of_rows(batch)):
        # A count repeats a row, but a precision also scales it.
        precision = 1.0 if stack.design.counts else weight
        error = residual * np.sqrt(weight * precision)
        if power:
            leverage = precision * np.einsum("ri,ri->r", columns, columns)
            error /= np.where(leverage < HIGHEST_LEVERAGE, 1 - leverage, np.nan) ** (power / 2)
        add_by(places, _outer(columns * error[:, None]), meat, compiled=batch.rows > 50_000)
    return meat


def _cluster_scores(groups: GroupLabels, stack: Stack, name: str, batch: Batch) -> Keyed:
    scores, group = np.ones((batch.rows, stack.root.shape[1] + 1)), np.full(batch.rows, -1, np.int64)
    for rows, places, columns, residual, weight in stack.residuals(batch, groups.of_rows(batch)):
        scores[rows, :-1], group[rows] = columns * (residual * weight)[:, None], places
    used = np.flatnonzero(group >= 0)
    cluster, clusters = keys_in(batch, [name])
    codes, pairs = keys_of([group[used], cluster[used].astype(np.int64)])
    sums = np.zeros((len(pairs), scores.shape[1]))
    add_by(codes, scores[used], sums)
    return Keyed(replace(pairs, columns=(pairs.columns[0], *clusters[pairs.columns[1]].columns)), sums)
