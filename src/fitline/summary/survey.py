"""Which rows of a batch are dropped, and the extremes of the others. The kernel finds the same as it sums."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.doubled import Array

NO_ROWS = np.zeros(0, dtype=np.intp)


class Survey(NamedTuple):
    dropped: Array
    extremes: Array  # for each column, the rows of its lowest and highest value
    ends: Array  # those values
    gaps: Array | None = None  # how many each column has, if they were counted and none hides an infinity


def survey_of(table: Array, weights: Array | None) -> Survey:
    extremes = np.zeros((len(table), 2), dtype=np.intp)
    if not table.shape[1]:
        return Survey(NO_ROWS, extremes, np.full((len(table), 2), [np.inf, -np.inf]))
    extremes[:, 0], extremes[:, 1] = table.argmin(axis=1), table.argmax(axis=1)
    ends = table[np.arange(len(table))[:, None], extremes]
    # A NaN counts as an extreme, so clean data needs no other search for gaps.
    if np.isfinite(ends).all() and (weights is None or not np.isnan(weights).any()):
        return Survey(NO_ROWS, extremes, ends)
    keep = np.isfinite(table).all(axis=0)
    if weights is not None:
        keep &= ~np.isnan(weights)
    kept = np.flatnonzero(keep)
    _, extremes, ends, _ = survey_of(table.take(kept, axis=1), None)
    return Survey(np.flatnonzero(~keep), kept[extremes] if len(kept) else extremes, ends)
