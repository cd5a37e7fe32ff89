"""The summary of one batch: the pure function that threads and Dask both run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.design.values import count_gaps, evaluate, row_weights
from fitline.doubled import Array, Doubled, is_wide, rounded, widened
from fitline.sources.base import Batch
from fitline.sources.cells.identity import Tally
from fitline.sources.cells.names import like_gaps, names_at
from fitline.summary.blocks import product_sums, shifted, stacked, taken
from fitline.summary.cell_sums import Rows, cell_sums
from fitline.summary.cells import CellBlock, cells_of, tallies_of, with_dummies
from fitline.summary.drawing import Copies, Drawing
from fitline.summary.folds import Folds
from fitline.summary.gram import BLAS_NOISE, EXTENDED_NOISE, TILE_NOISE
from fitline.summary.part import Part, check_room
from fitline.summary.record import CellKey, Summary
from fitline.summary.survey import Survey, survey_of
from fitline.summary.whole import exact_columns

LOG_ROWS = 1 << 14
FEW_CELLS, FEW_ROWS = 16, 1000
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


class Swept(NamedTuple):
    """What the kernel gives."""

    sums: Doubled
    fold_rows: Array
    survey: Survey
    copies: Copies | None


class _Met(NamedTuple):
    """What a first look at a batch finds, before any sums but the kernel's."""

    survey: Survey
    gaps: dict[str, int]
    blocks: list[CellBlock]
    weights: Array | None
    rows: Rows | None  # None if the kernel has left nothing to sum
    swept: Swept | None


def summarize_batch(plan: Plan, batch: Batch) -> Summary:
    return part_of(plan, batch).whole()


@np.errstate(all="ignore")  # a sum too large for float64 is refused later, by its column's name
def part_of(plan: Plan, batch: Batch) -> Part:
    met = _met(plan, batch, by_kernel=plan.compiled)
    rows, blocks = met.rows, met.blocks
    if met.swept:
        return Part(_summary(plan, batch, met, met.swept.sums), cell_sums(blocks, rows) if rows else None)
    assert rows is not None
    keys = tuple(key for block in blocks for key in block.keys)
    if keys and plan.extended and plan.shift is None and len(keys) <= FEW_CELLS and batch.rows <= FEW_ROWS:
        table, shift = with_dummies(rows.table, blocks), np.concatenate([rows.shift, np.zeros(len(keys))])
        sums = product_sums(table, rows.weights, shift, _by_fold(rows), extended=True)
        return Part(_summary(plan, batch, met, sums, keys), None)
    sums = product_sums(rows.table, rows.weights, rows.shift, _by_fold(rows), plan.extended, plan.large)
    return Part(_summary(plan, batch, met, sums), cell_sums(blocks, rows) if blocks else None)


@np.errstate(all="ignore")
def part_and_rows(plan: Plan, batch: Batch) -> tuple[Part, list[Any]]:
    """For columns so many that their sums are larger than the batch: no such sums, but each fold's shifted rows."""
    met = _met(plan, batch, by_kernel=False)
    rows = met.rows
    assert rows is not None
    part = Part(_summary(plan, batch, met, NO_SUMS), cell_sums(met.blocks, rows) if met.blocks else None)
    roots = None if rows.weights is None else np.sqrt(rows.weights)
    return part, [
        shifted(taken(rows.table, group), None if roots is None else roots[group], rows.shift, rows.extended)
        for group in _by_fold(rows)
    ]


def _met(plan: Plan, batch: Batch, by_kernel: bool) -> _Met:
    design, folds = plan.design, plan.folds
    columns: list[Any] = [batch.numbers[name] for name in design.inputs]
    if plan.extended:
        columns = [widened(column) if is_wide(column) else column for column in columns]
    columns += evaluate(design.products[len(columns) :], batch, plan.extended)
    weights = row_weights(design, batch)
    swept = _by_kernel(plan, columns, weights, batch) if by_kernel else None
    table = stacked(columns) if not swept or design.label_blocks else None
    survey = swept.survey if swept else survey_of(rounded(table), weights)
    dropped = survey.dropped
    gaps, blocks = count_gaps(design, batch, dropped, survey.gaps), cells_of(design, batch, dropped)
    if swept and not blocks:
        return _Met(survey, gaps, blocks, weights, None, swept)

    count, shift = folds.count if folds else 1, plan.shift
    check_room(count, len(columns), sum(len(block.keys) for block in blocks))
    if shift is None:
        shift = _typical(rounded(table), dropped) if len(dropped) < batch.rows else np.zeros(len(columns))
    kept = np.delete(np.arange(batch.rows), dropped) if len(dropped) else slice(None)
    fold = folds.of_rows(batch) if folds else None
    rows = Rows(table, weights, shift, kept, fold, count, plan.extended, plan.compiled)
    return _Met(survey, gaps, blocks, weights, rows, swept)


def _summary(plan: Plan, batch: Batch, met: _Met, sums: Doubled, cells: tuple[CellKey, ...] = ()) -> Summary:
    """`cells` are those that `sums` has columns for."""
    design, rows, (dropped, extremes, ends, _) = plan.design, met.rows, met.survey
    used = batch.rows - len(dropped)
    if met.swept:
        assert plan.shift is not None
        shift, noise, fold_rows, copies = plan.shift, TILE_NOISE, met.swept.fold_rows, met.swept.copies
    else:
        assert rows is not None
        shift, noise, copies = rows.shift, EXTENDED_NOISE if plan.extended else BLAS_NOISE, None
        fold_rows = np.array([used]) if rows.fold is None else np.bincount(rows.fold[rows.kept], minlength=rows.folds)
    extremes = extremes[: len(design.inputs) if used else 0]
    return Summary(
        design,
        cells,
        shift,
        sums,
        noise,
        fold_rows,
        low=ends[:, 0],
        high=ends[:, 1],
        dropped=len(dropped),
        gaps=met.gaps,
        log_weight=_log_total(met.weights, dropped) if design.weights and met.weights is not None else 0.0,
        sample=plan.draw(design.request, batch, dropped, extremes, copies) if plan.draw else None,
        labels=tallies_of(met.blocks, batch),
        gap_like=gap_like(design, batch, dropped),
        exact=exact_columns([batch.numbers[name] for name in design.inputs], ends) if used else frozenset(),
    ).without(batch.left_out)


def _by_kernel(plan: Plan, columns: list[Array], weights: Array | None, batch: Batch) -> Swept | None:
    if plan.shift is None or (plan.folds and not plan.folds.by_number):
        return None
    from fitline.summary.kernel import machine_code, sweep

    if (code := machine_code()) is None:
        return None
    copies = plan.draw.room(plan.design.request, batch, len(plan.design.inputs)) if plan.draw else None
    return Swept(*sweep(code, columns, weights, plan.shift, plan.folds, batch.position, copies), copies)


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
