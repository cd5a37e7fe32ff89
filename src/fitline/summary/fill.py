"""The summary of one batch: the pure function that threads and Dask both run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.bind import Design
from fitline.design.values import count_gaps, evaluate, row_weights
from fitline.doubled import Array, is_wide, rounded, widened
from fitline.sources.base import Batch
from fitline.sources.cells.identity import Tally
from fitline.sources.cells.names import like_gaps, names_at
from fitline.summary.blocks import product_sums, stacked
from fitline.summary.cells import cells_of, tallies_of, with_cell_sums
from fitline.summary.folds import Folds
from fitline.summary.gram import BLAS_NOISE, EXTENDED_NOISE, TILE_NOISE
from fitline.summary.record import Summary
from fitline.summary.sample import Drawing
from fitline.summary.survey import survey_of
from fitline.summary.whole import exact_columns

LOG_ROWS = 1 << 14


@dataclass(frozen=True)
class Plan:
    """How every batch of one pass is summed."""

    design: Design
    extended: bool = True
    compiled: bool = False  # by the Numba kernel, which sums in float64
    shift: Array | None = None  # None lets each batch choose its own
    folds: Folds | None = None
    draw: Drawing | None = None  # None keeps no sample


def summarize_batch(plan: Plan, batch: Batch) -> Summary:
    design, folds = plan.design, plan.folds
    columns: list[Any] = [batch.numbers[name] for name in design.inputs]
    if plan.extended:
        columns = [widened(column) if is_wide(column) else column for column in columns]
    columns += evaluate(design.products[len(columns) :], batch, plan.extended)
    weights = row_weights(design, batch)
    shift, noise = plan.shift, EXTENDED_NOISE if plan.extended else BLAS_NOISE
    code = None
    with np.errstate(all="ignore"):  # a sum too large for float64 is refused later, by its column's name
        if plan.compiled and shift is not None:
            from fitline.summary.kernel import machine_code, sweep

            code = machine_code()
        if code and shift is not None:
            whole = folds if folds and folds.by_number else None
            sums, fold_rows, survey = sweep(code, columns, weights, shift, whole, batch.position)
            summed, table = whole is folds, None
            noise = TILE_NOISE if summed else noise
        else:
            summed, table = False, stacked(columns)
            survey = survey_of(rounded(table), weights)
        dropped, extremes, ends, counted = survey
        gaps, used = count_gaps(design, batch, dropped, counted), batch.rows - len(dropped)

        cells = cells_of(design, batch, dropped)
        if cells or not summed:
            table = stacked(columns) if table is None else table
            groups = _rows_by_fold(batch, dropped, folds)
            if shift is None:
                shift = _typical(rounded(table), dropped) if used else np.zeros(len(columns))
            if not summed:
                fold_rows = np.array([batch.rows if isinstance(rows, slice) else len(rows) for rows in groups])
                sums = product_sums(table, weights, shift, groups, plan.extended)
            if cells:
                sums = with_cell_sums(sums, cells, table, weights, shift, groups, plan.extended, plan.compiled)
        log_weight = _log_total(weights, dropped) if design.weights and weights is not None else 0.0

    sample = plan.draw and plan.draw(design.request, batch, dropped, extremes[: len(design.inputs) if used else 0])
    exact = exact_columns([batch.numbers[name] for name in design.inputs], ends) if used else frozenset()
    keys = tuple(key for block in cells for key in block.keys)
    assert shift is not None
    return Summary(
        design,
        keys,
        shift,
        sums,
        noise,
        fold_rows,
        ends[:, 0],
        ends[:, 1],
        len(dropped),
        gaps,
        log_weight,
        sample,
        labels=tallies_of(cells, batch),
        gap_like=gap_like(design, batch, dropped),
        exact=exact,
    ).without(batch.left_out)


def gap_like(design: Design, batch: Batch, dropped: Array) -> dict[str, Tally]:
    """The labels such as NA in the columns that group the kept rows, as clusters do, without being features."""
    found = {}
    for name in set(design.request.labels) - set(design.features.labels):
        codes, names = batch.labels[name]
        suspects = like_gaps(names)
        rows = np.setdiff1d(np.flatnonzero(np.isin(codes, suspects)), dropped) if len(suspects) else suspects
        found[name] = Tally(batch.column(name), Counter(names_at(names, codes[rows]) if len(rows) else ()))
    return found


def complete_rows(design: Design, batch: Batch) -> Array:
    """The places of the rows that are not dropped."""
    dropped = survey_of(stacked(evaluate(design.products, batch)), row_weights(design, batch)).dropped
    return np.delete(np.arange(batch.rows), dropped)


def shift_from(design: Design, head: Batch) -> Array | None:
    """A shift for a whole source from its first rows, if any of them is complete."""
    table = stacked([column[:: head.rows // 128 + 1] for column in evaluate(design.products, head)])
    weights = row_weights(design, head)
    dropped = survey_of(table, None if weights is None else weights[:: head.rows // 128 + 1]).dropped
    return _typical(table, dropped) if len(dropped) < table.shape[1] else None


def _typical(table: Array, dropped: Array) -> Array:
    """A middle value of each column. Being one of its values, it leaves a constant column exactly 0."""
    table = np.delete(table, dropped, axis=1) if len(dropped) else table
    some = np.sort(table[:, :: table.shape[1] // 128 + 1])
    return some[:, some.shape[1] // 2].copy()


def _rows_by_fold(batch: Batch, dropped: Array, folds: Folds | None) -> list[Any]:
    if folds is None:
        return [np.delete(np.arange(batch.rows), dropped) if len(dropped) else slice(None)]
    fold = folds.of_rows(batch)
    fold[dropped] = folds.count
    order = np.argsort(fold.astype(np.min_scalar_type(folds.count)), kind="stable")
    return np.split(order, np.bincount(fold, minlength=folds.count + 1).cumsum())[: folds.count]


def _log_total(weights: Array, dropped: Array) -> float:
    kept = np.delete(weights, dropped) if len(dropped) else weights
    return sum(float(np.log(kept[start : start + LOG_ROWS]).sum()) for start in range(0, len(kept), LOG_ROWS))
