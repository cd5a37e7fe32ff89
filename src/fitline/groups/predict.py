"""Sending each new row to its group's fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fitline.checks.finding import Finding
from fitline.checks.rows_dropped import check_new_rows
from fitline.design.values import evaluate, gaps_in, offset_of, row_weights
from fitline.doubled import Array
from fitline.groups.record import Grouped
from fitline.groups.stack import Stack
from fitline.inference.distributions import t_multiplier
from fitline.inference.rows import RowResults, influence, residuals_of, summed_errors
from fitline.questions.each_row import row_columns
from fitline.questions.predict import (
    Doubt,
    DoubtKey,
    Interval,
    Predicted,
    back_to_original,
    merged_doubts,
    predict_batch,
)
from fitline.result import Result
from fitline.rows.taken import taken
from fitline.sources.base import Batch
from fitline.sources.cells.names import names_at
from fitline.words import agreeing, counted, in_quotes, listing

Doubts = dict[DoubtKey, Doubt]


@dataclass(frozen=True, eq=False, repr=False)
class Router(Result):
    """The first group's result, which knows how new rows are read, with each row sent on to its own group's fit."""

    grouped: Grouped = field(kw_only=True)

    def each_fit(self) -> list[Result]:
        return [self.grouped.result(group) for group in range(len(self.grouped))]

    def fits_for(self, batch: Batch) -> list[Result | None]:
        groups = self.grouped.groups.of_rows(batch).tolist()
        return [self.grouped.result(group) if group >= 0 else None for group in groups]

    def predictor(self, interval: Interval | None, level: float, original_scale: bool) -> Callable[[Batch], Predicted]:
        undo = back_to_original(self) if original_scale else np.asarray
        return partial(predict_in_groups, self.grouped.bare(), interval=interval, level=level, undo=undo)

    def scorer(self, undo: Callable[[Array], Array]) -> Callable[[Batch], Array]:
        return partial(errors_in_groups, self.grouped.bare(), self.profile.means[-1:], undo)

    def row_describer(self) -> Callable[[Batch], dict[str, Array]]:
        return partial(_row_columns, self.grouped.bare())

    def findings_of_new_rows(self, doubts: Mapping[DoubtKey, Doubt]) -> list[Finding]:
        return _findings_of_new_rows(doubts)


def router_of(grouped: Grouped) -> Router:
    return Router(**grouped.first.parts(), grouped=grouped)


def rows_by_group(groups: Array) -> Iterator[tuple[int, Array]]:
    """Each group that is not -1, with its rows."""
    order = np.flatnonzero(groups >= 0)
    order = order[np.argsort(groups[order], kind="stable")]
    present, starts = np.unique(groups[order], return_index=True)
    return zip(present.tolist(), np.split(order, starts[1:]), strict=False)


def _rows_of_others(grouped: Grouped, groups: Array) -> Iterator[tuple[int, Array]]:
    """Of the groups that are not in the stack."""
    return rows_by_group(np.where(grouped.places[groups] < 0, groups, -1))


def predict_in_groups(
    grouped: Grouped, batch: Batch, interval: Interval | None, level: float, undo: Callable[[Array], Array]
) -> Predicted:
    groups = grouped.groups.of_rows(batch)
    places, results = grouped.places[groups], np.full((3, batch.rows), np.nan)
    doubts = _without_a_group(grouped.groups.by, batch, groups < 0)
    if grouped.stack is not None:
        doubts = merged_doubts(doubts, _in_stack(grouped.stack, batch, places, interval, level, results))
    for group, rows in _rows_of_others(grouped, groups):
        found = predict_batch(grouped.others[group], taken(batch, rows), interval, level, original_scale=False)
        results[: 3 if interval else 1, rows] = found[:3] if interval else found.predicted
        doubts = merged_doubts(doubts, found.doubts)
    with np.errstate(all="ignore"):
        return Predicted(undo(results[0]), undo(results[1]), undo(results[2]), doubts)


def _without_a_group(by: tuple[str, ...], batch: Batch, lost: Array) -> Doubts:
    doubts: Doubts = {}
    for name in by:
        if (gaps := batch.labels[name].codes < 0).any():
            doubts["gap", name], lost = Doubt(int(gaps.sum()), ""), lost & ~gaps
    if len(rows := np.flatnonzero(lost)):
        labels = (names_at(names, codes[rows[:1]])[0] for codes, names in map(batch.labels.__getitem__, by))
        doubts["unseen", ", ".join(by)] = Doubt(len(rows), ", ".join(labels))
    return doubts


def _in_stack(stack: Stack, batch: Batch, places: Array, interval: Interval | None, level: float, out: Array) -> Doubts:
    """Fill in the predictions and the ends of their intervals."""
    design, reach = stack.design, np.full(batch.rows, np.nan)
    with np.errstate(invalid="ignore"):
        for rows, own, shifted in stack.in_chunks(batch, places):
            out[0, rows] = stack.fitted(own, shifted)
            if interval:
                columns = stack.orthonormal(own, shifted)[:, None]
                reach[rows] = (stack.spread(columns, own) * columns).sum(axis=(1, 2)).clip(min=0)
    if design.offsets:
        out[0] += offset_of(design, batch)
    doubts: Doubts = {}
    empty = np.flatnonzero((places >= 0) & ~np.isfinite(out[0]))
    for name, gaps in zip(design.features.numbers, gaps_in(design.features.numbers, batch, empty), strict=True):
        doubts["gap", name] = Doubt(int(gaps.sum()), "")
    if interval:
        if interval == "prediction":  # a weighted fit knows a new row's own error only if the row has a weight
            weights = row_weights(design, batch) if design.weights in batch.numbers else np.nan
            reach += stack.sigma[places] ** 2 / (weights if design.weights else 1)
        distinct, place = np.unique(stack.df_tests, return_inverse=True)
        reach = np.sqrt(reach) * np.array([t_multiplier(level, df) for df in distinct.tolist()])[place[places]]
        out[1:] = out[0] - reach, out[0] + reach
        for name in design.features.numbers:
            values, column = batch.numbers[name], design.inputs.index(name)
            outside = (places >= 0) & ((values < stack.low[places, column]) | (values > stack.high[places, column]))
            doubts["outside", name] = Doubt(
                int(outside.sum()), f"{values[outside.argmax()]:.12g}" if len(values) else ""
            )
    return {key: doubt for key, doubt in doubts.items() if doubt.rows}


def errors_in_groups(grouped: Grouped, centre: Array, undo: Callable[[Array], Array], batch: Batch) -> Array:
    """As `error_sums`, with each row's error from its own group's fit."""
    design = grouped.estimate(0).design
    fitted = predict_in_groups(grouped, batch, None, 0.0, np.asarray).predicted
    residual, weights = evaluate([(design.outcome,)], batch)[0] - fitted, row_weights(design, batch)
    for group, rows in _rows_of_others(grouped, grouped.groups.of_rows(batch)) if grouped.others else ():
        residual[rows] = residuals_of(grouped.others[group], taken(batch, rows)).residual  # which keeps every digit
    used = np.isfinite(residual) if weights is None else np.isfinite(residual * weights)
    inputs = [name for name in design.inputs if name in batch.numbers]  # a score reads no instrument
    gaps_in(inputs, batch, np.flatnonzero(~used))  # an infinity is an error, not a gap
    return summed_errors(fitted, residual, weights, used, centre, undo)


def _row_columns(grouped: Grouped, batch: Batch) -> dict[str, Array]:
    some = row_columns(grouped.estimate(0), taken(batch, np.zeros(0, int)))
    columns = {name: np.zeros(batch.rows, column.dtype) for name, column in some.items()}
    groups = grouped.groups.of_rows(batch)
    if grouped.stack is not None:
        _describe_in_stack(grouped.stack, batch, grouped.places[groups], columns)
    for group, rows in _rows_of_others(grouped, groups):
        for name, values in row_columns(grouped.estimate(group), taken(batch, rows)).items():
            columns[name][rows] = values
    return columns


def _describe_in_stack(stack: Stack, batch: Batch, places: Array, columns: dict[str, Array]) -> None:
    """Fill in what `row_results` gives, for the rows of all the stack's groups at once."""
    design, sigma, terms = stack.design, stack.sigma, stack.estimable.sum(axis=1)
    outcome = evaluate([(design.outcome,)], batch)[0]
    for rows, own, orthonormal, residual, weight in stack.residuals(batch, places):
        precision = weight if design.weights else 1.0
        leverage = precision * np.einsum("ri,ri->r", orthonormal, orthonormal)
        figures = influence(residual * np.sqrt(precision), leverage, sigma[own], terms[own], stack.df_resid[own])
        results = RowResults(np.ones(len(rows), bool), outcome[rows] - residual, residual, *figures)
        for name, values in results._asdict().items():
            columns[name][rows] = values


def _findings_of_new_rows(doubts: Mapping[DoubtKey, Doubt]) -> list[Finding]:
    def about(*reasons: str) -> dict[str, Doubt]:
        return {column: doubt for (reason, column), doubt in doubts.items() if reason in reasons}

    found = [check_new_rows({column: doubt.rows for column, doubt in about("gap").items()})]
    if unseen := about("unseen"):
        cases = (f"{name} in {counted(d.rows, 'row')}, such as {in_quotes(d.example)}" for name, d in unseen.items())
        message = f"Some rows have no prediction, since no fit has seen their label: {listing(cases, between='; ')}."
        found.insert(0, Finding("unseen-label", message))
    if outside := about("outside", "unrelated"):
        cases = (f"{name} in {counted(doubt.rows, 'row')}" for name, doubt in outside.items())
        whose = agreeing(sum(doubt.rows for doubt in outside.values()), "its group", "their groups")
        message = f"Some values lie outside what {whose} had when fitted: {listing(cases)}. A fit may not hold there."
        found.append(Finding("extrapolation", message))
    return [finding for finding in found if finding]
