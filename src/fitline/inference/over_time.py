"""The pass that a fit with --time makes over its errors: Durbin-Watson, and where each series ends."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitline.design.derived import request_of
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.inference.rows import residuals_of
from fitline.rows.taken import taken
from fitline.scan.dataset import Dataset
from fitline.series.lags import Lags, Past, argument_of, lags_among, reach_of
from fitline.series.neighbours import neighbours, successive
from fitline.series.order import Layout, Places, one_series, sorting
from fitline.series.source import SERIES, Timed, together
from fitline.series.step import Step
from fitline.series.timeline import DRAWN_PERIODS, DRAWN_VALUES, TARGET, Timeline
from fitline.sources.base import Batch, Request


def timed_of(dataset: Dataset) -> Timed:
    return dataset.rows_for("--time").timed  # type: ignore[attr-defined]


def request_in_time(dataset: Dataset) -> Request:
    """What a fit reads, with each row's series."""
    request = dataset.in_bulk
    return together(request, Request((SERIES,))) if dataset.design.units else request


def places_in(batch: Batch, time: str) -> Places:
    return Places(batch.numbers[time], batch.numbers[SERIES] if SERIES in batch.numbers else one_series(batch.rows))


@dataclass(frozen=True, eq=False)
class _Ends:
    """Where each series ends, with the rows that may be within `reach` steps of that."""

    step: Step | None
    reach: int
    first: float
    last: Array  # for each series the latest time that was fitted, or -inf
    rows: Past

    def near_the_end(self, places: Places) -> Array:
        """It errs by a step toward keeping rows, since a time may lie a little off its place."""
        if self.step is None:
            return np.zeros(0, np.intp)
        starts, fitted = self.last.copy(), np.isfinite(self.last)
        starts[fitted] = self.step.moved(self.last[fitted], -self.reach)
        return np.flatnonzero(places.times >= (starts[0] if places.alone else starts[places.series]))

    def __add__(self, later: _Ends) -> _Ends:
        both = replace(self, first=min(self.first, later.first), last=np.maximum(self.last, later.last))
        rows = self.rows.followed_by(later.rows)
        return replace(both, rows=rows.chosen(both.near_the_end(rows.places)))

    def within(self, steps: int, names: Any, codes: Array) -> Past:
        """These columns in the last so many steps of each series that was fitted, which has its code in `codes`."""
        rows = self.rows.chosen(np.flatnonzero(np.isfinite(self.last)[self.rows.places.series]))
        times, series = rows.places
        ago = np.rint(self.step.places(self.last[series]) - self.step.places(times)) if self.step else times
        places = rows.places if rows.places.alone else Places(times, codes[series])
        rows = Past(places, {name: rows.values[name] for name in names}).chosen((ago >= 0) & (ago < steps))
        return rows.chosen(sorting(rows.places))  # type: ignore[arg-type]


def timeline_of(dataset: Dataset, fit: Estimate) -> Timeline:
    timed, lags = timed_of(dataset), lags_among(fit.design.supplied)
    step, keys = timed.survey.step, timed.survey.keys
    count = len(keys) if keys else 1
    drawn = min(DRAWN_PERIODS, DRAWN_VALUES // count)
    nothing = _Ends(step, max(reach_of(lags), drawn), np.inf, np.full(count, -np.inf), timed.past)
    request = together(request_in_time(dataset), request_of(lag.argument for lag in lags.values()))
    work = partial(_of_batch, fit, lags, timed.survey.layout, nothing)
    sums, ends = dataset.reduce("--time", work, _both_added, request)
    squares, products, changes, pairs = sums.total()
    defined = pairs > 0 and squares > 0 and fit.solution.squared_error > 0
    fitted = np.isfinite(ends.last)
    codes = fitted.cumsum(dtype=np.int32) - 1
    return Timeline(
        timed.placer.time,
        timed.placer.units,
        timed.dated,
        step,
        ends.first,
        ends.last[fitted],
        keys[np.flatnonzero(fitted)] if keys else None,
        float(changes / squares) if defined else None,
        float(products / pairs * fit.profile.rows / squares) if defined else None,
        ends.within(reach_of(lags), lags, codes),
        ends.within(drawn, [TARGET, *lags], codes),
    )


def _both_added(earlier: tuple[Any, _Ends], later: tuple[Any, _Ends]) -> tuple[Any, _Ends]:
    return earlier[0] + later[0], earlier[1] + later[1]


def _of_batch(fit: Estimate, lags: Lags, layout: Layout, nothing: _Ends, batch: Batch) -> tuple[Any, _Ends]:
    assert fit.design.time is not None
    own_labels = {name: batch.labels[name] for name in fit.design.request.labels}  # a gap in another drops no row
    _, fitted, residual, weights, used = residuals_of(fit, batch._replace(labels=own_labels))
    everywhere, rows = places_in(batch, fit.design.time), rows_of(used)
    places = everywhere.chosen(rows)
    errors = residual[rows] if weights is None else residual[rows] * np.sqrt(weights[rows])

    last = nothing.last.copy()
    if len(errors) and places.alone:
        last[0] = places.times.max()
    else:
        np.maximum.at(last, places.series, places.times.astype(float, copy=False))
    ends = replace(nothing, first=float(places.times.min()) if len(errors) else np.inf, last=last)
    near = ends.near_the_end(everywhere)
    near = near[everywhere.series[near] >= 0]
    last_rows = taken(batch, near)
    values = {name: argument_of(lag, last_rows).astype(float) for name, lag in lags.items()}
    values[TARGET] = fitted[near] + residual[near]
    ends = replace(ends, rows=Past(everywhere.chosen(near), values))
    return neighbours(successive, 1, layout, errors[None], places), ends


def rows_of(used: Array) -> Array | slice:
    """The rows that are used. When only the first few are not, as with lags, a slice spares a copy."""
    first = int(used.argmax()) if len(used) else 0
    return slice(first, None) if used[first:].all() else np.flatnonzero(used)
