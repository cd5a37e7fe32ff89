"""Errors that let neighbours in time be alike, as R's `NeweyWest(prewhite = FALSE, adjust = TRUE)`."""

from __future__ import annotations

import math
import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from fitline.errors import FitlineError
from fitline.inference.estimate import Estimate
from fitline.inference.over_time import places_in, request_in_time, rows_of, timed_of
from fitline.inference.records import Sandwich
from fitline.inference.rows import scores_of
from fitline.scan.dataset import Dataset
from fitline.series.neighbours import neighbours, newey_west
from fitline.series.order import Layout
from fitline.sources.base import Batch
from fitline.spec import Spec
from fitline.words import counted, listing

CHUNK_CELLS = 1 << 18
SORTED_SCORES = 1 << 27  # a gigabyte


def sandwich(dataset: Dataset, fit: Estimate, spec: Spec) -> Sandwich:
    timeline = fit.timeline
    assert timeline is not None
    rows, series = fit.profile.rows, len(timeline.last)
    lags = chosen_lags(rows, series, timeline.autocorrelation or 0.0) if spec.lags is None else spec.lags
    if lags >= rows:
        raise FitlineError(f"--lags {lags:,} reaches past all {counted(rows, 'row')}.\nGive fewer, or leave it out.")
    if lags * series > 10 * rows:
        raise FitlineError(
            f"--lags {lags:,} reaches far past the end of a series, whose mean length is {rows / series:,.0f}.\n"
            f"To let all the errors of a series be alike, use --cluster {','.join(timeline.units)} instead."
        )
    layout, few = timed_of(dataset).survey.layout, rows * fit.rank <= SORTED_SCORES
    if layout == "shuffled" and not few:
        raise FitlineError(
            f"Newey-West errors need the rows in order, and fitline sorts up to {SORTED_SCORES:,} rows times terms.\n"
            f"Sort the data by {timeline.time}. It is then read at any size."
        )
    if layout == "interleaved" and few and 8 * lags * series > rows:
        layout = "shuffled"  # most rows are near the end of a short series, so they would be kept anyway
    work = partial(_meat, fit, lags, layout)
    meat = dataset.reduce("--errors", work, request=request_in_time(dataset)).total()
    meat *= rows / fit.df_resid if fit.df_resid > 0 else np.nan
    if not fit.solution.squared_error:  # the residuals of a perfect fit are only rounding
        meat *= 0
    about = f"Newey-West (HAC) with {counted(lags, 'lag')}"
    about += f" within each {listing(timeline.units)}" if timeline.units else ""
    about += ", a number chosen from the data (--lags sets it)" if spec.lags is None else ""
    return Sandwich("hac", about, meat, facts={"lags": lags})


def chosen_lags(rows: int, series: int, autocorrelation: float) -> int:
    """Andrews's rule for errors that each keep this share of the one before, but no fewer than Newey and West's."""
    kept = min(abs(autocorrelation), 0.99)
    andrews = 1.1447 * (4 * kept**2 / (1 - kept**2) ** 2 * rows) ** (1 / 3)
    by_size = 4 * (rows / 100) ** (2 / 9)
    # With more than this, one series has too few separate stretches to measure a variance by.
    most = min(rows / 4, rows / series - 1)
    return max(math.floor(min(max(andrews, by_size), most)), 0)


def _meat(fit: Estimate, lags: int, layout: Layout, batch: Batch) -> Any:
    """Over the rows' scores, in coordinates where X'WX is the identity."""
    assert fit.solution.root is not None and fit.design.time is not None
    matrix, _, residual, weights, used = scores_of(fit, batch)
    basis, places = np.ascontiguousarray(fit.solution.root.T), places_in(batch, fit.design.time)
    errors = residual if weights is None else residual * weights
    step = max(CHUNK_CELLS // max(len(fit.coef), 1), 16 * lags)

    def of_chunk(start: int) -> Any:
        chunk = slice(start, min(start + step, batch.rows))
        scores, kept = matrix.times(basis, chunk), rows_of(used[chunk])
        scores *= errors[chunk]
        return neighbours(newey_west, lags, layout, scores[:, kept], places.chosen(chunk).chosen(kept))

    return reduce(operator.add, map(of_chunk, range(0, max(batch.rows, 1), step)))
