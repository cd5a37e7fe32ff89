"""The summary of one batch: the pure function that threads and Dask both run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.bind import Design
from fitline.design.values import count_gaps, evaluate, row_weights
from fitline.doubled import Array, Doubled, is_wide, rounded, widened
from fitline.sources.base import Batch
from fitline.sources.cells.identity import Tally
from fitline.sources.cells.names import like_gaps, names_at
from fitline.summary.blocks import product_sums, shifted, stacked, taken
from fitline.summary.cell_sums import Rows, cell_sums
from fitline.summary.cells import cells_of, tallies_of
from fitline.summary.drawing import Copies, Drawing
from fitline.summary.folds import Folds
from fitline.summary.gram import BLAS_NOISE, EXTENDED_NOISE, TILE_NOISE
from fitline.summary.part import Part, check_room
from fitline.summary.record import Summary
from fitline.summary.survey import Survey, survey_of
from fitline.summary.whole import exact_columns

LOG_ROWS = 1 << 14
NO_SUMS = Doubled(np.zeros(0))


@dataclass(frozen=True)
class Plan:
    """How every batch of one pass is summed."""

    design: Design
    extended: bool = True
    large: bool = False  # enough to repay loading machine code
    shift: Array | None = None  # None lets each batch choose its own
    folds: Folds | None = None
    draw: Drawing | None = None  # None keeps no sample

    @property
    def compiled(self) -> bool:
        """Whether the kernel, which sums in float64, is to be used."""
        return self.large and not self.extended


def summarize_batch(plan: Plan, batch: Batch) -> Summary:
    return part_of(plan, batch).whole()


def part_of(plan: Plan, batch: Batch) -> Part:
    return _filled(plan, batch, sum_numbers=True)[0]


def part_and_rows(plan: Plan, batch: Batch) -> tuple[Part, list[Any]]:
    """For columns so many that their sums are larger than the batch: no such sums, but each fold's shifted rows."""
    part, rows = _filled(plan, batch, sum_numbers=False)
    assert rows is not None
    roots = None if rows.weights is None else np.sqrt(rows.weights)
    with np.errstate(all="ignore"):
        return part, [
            shifted(taken(rows.table, group), None if roots is None else roots[group], rows.shift, rows.extended)
            for group in _by_fold(rows)
        ]


@np.errstate(all="ignore")  # a sum too large for float64 is refused later, by its column's name
def _filled(plan: Plan, batch: Batch, sum_numbers: bool) -> tuple[Part, Rows | None]:
    design, folds, shift = plan.design, plan.folds, plan.shift
    columns: list[Any] = [batch.numbers[name] for name in design.inputs]
    if plan.extended:
        columns = [widened(column) if is_wide(column) else column for column in columns]
    columns += evaluate(design.products[len(columns) :], batch, plan.extended)
    weights = row_weights(design, batch)

    sums, table, copies, noise = None, None, None, EXTENDED_NOISE if plan.extended else BLAS_NOISE
    if sum_numbers and (swept := _by_kernel(plan, columns, weights, batch)):
        sums, fold_rows, survey, copies = swept
        noise = TILE_NOISE
    else:
        table = stacked(columns)
        survey = survey_of(rounded(table), weights)
    dropped, extremes, ends, counted = survey
    gaps, used = count_gaps(design, batch, dropped, counted), batch.rows - len(dropped)

    blocks, count, rows, cells = cells_of(design, batch, dropped), folds.count if folds else 1, None, None
    if blocks or sums is None:
        table = stacked(columns) if table is None else table
        if shift is None:
            shift = _typical(rounded(table), dropped) if used else np.zeros(len(columns))
        kept = np.delete(np.arange(batch.rows), dropped) if len(dropped) else slice(None)
        rows = Rows(table, weights, shift, kept, folds and folds.of_rows(batch), count, plan.extended, plan.compiled)
        if blocks:
            check_room(count, len(columns), sum(len(block.keys) for block in blocks))
            cells = cell_sums(blocks, rows)
        if sums is None:
            fold_rows = np.array([used]) if rows.fold is None else np.bincount(rows.fold[kept], minlength=count)
            sums = (
                product_sums(table, weights, shift, _by_fold(rows), plan.extended, plan.large)
                if sum_numbers
                else NO_SUMS
            )

    assert shift is not None
    numeric = Summary(
        design,
        (),
        shift,
        sums,
        noise,
        fold_rows,
        ends[:, 0],
        ends[:, 1],
        len(dropped),
        gaps,
        _log_total(weights, dropped) if design.weights and weights is not None else 0.0,
        plan.draw and plan.draw(design.request, batch, dropped, extremes[: len(design.inputs) if used else 0], copies),
        labels=tallies_of(blocks, batch),
        gap_like=gap_like(design, batch, dropped),
        exact=exact_columns([batch.numbers[name] for name in design.inputs], ends) if used else frozenset(),
    )
    return Part(numeric.without(batch.left_out), cells), rows


def _by_kernel(
    plan: Plan, columns: list[Array], weights: Array | None, batch: Batch
) -> tuple[Doubled, Array, Survey, Copies | None] | None:
    if not plan.compiled or plan.shift is None or (plan.folds and not plan.folds.by_number):
        return None
    from fitline.summary.kernel import machine_code, sweep

    if (code := machine_code()) is None:
        return None
    copies = plan.draw and plan.draw.room(plan.design.request, batch, len(plan.design.inputs))
    return *sweep(code, columns, weights, plan.shift, plan.folds, batch.position, copies), copies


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


def _by_fold(rows: Rows) -> list[Any]:
    """The kept rows of each fold."""
    if rows.fold is None:
        return [rows.kept]
    fold = rows.fold[rows.kept].astype(np.min_scalar_type(rows.folds))
    order = np.argsort(fold, kind="stable")
    order = order if isinstance(rows.kept, slice) else rows.kept[order]
    return np.split(order, np.bincount(fold, minlength=rows.folds).cumsum()[:-1])


def _log_total(weights: Array, dropped: Array) -> float:
    kept = np.delete(weights, dropped) if len(dropped) else weights
    return sum(float(np.log(kept[start : start + LOG_ROWS]).sum()) for start in range(0, len(kept), LOG_ROWS))
