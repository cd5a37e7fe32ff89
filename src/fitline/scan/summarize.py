"""The first pass: choosing how a source is summed, and summing it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import is_wide
from fitline.scan.dealing import dealt_again
from fitline.scan.numbered import Numbered
from fitline.scan.run import Pool, scan_sum
from fitline.scan.threads import Threads
from fitline.sources.base import Source
from fitline.sources.formats.arrays import Numbers
from fitline.summary.blocks import NATIVE
from fitline.summary.drawing import Drawing
from fitline.summary.fill import Plan, part_of, shift_from, summarize_batch
from fitline.summary.folds import Folds
from fitline.summary.record import Summary

SMALL_ROWS, SMALL_CELLS = 10_000, 50_000  # up to here extended precision costs next to nothing
# From how many cells the kernel is used. A file's fit must repay loading it; fits in memory tend to be repeated.
COMPILED_IN_MEMORY, COMPILED_IN_FILES = 300_000, 4_000_000
WIDE_SUMS = 1 << 22  # from so many, a set for each partition would take more memory than the data does
FEW_COLUMNS = 100
WIDE_BATCH_CELLS = 1 << 20


def summarize_source(
    pool: Pool,
    source: Source,
    design: Design,
    *,
    extended: bool = False,
    folds: Folds | None = None,
    sample: bool = True,
) -> Summary:
    summary = _summed(pool, source, design, extended, folds, sample)
    if folds is None:
        return summary
    if summary.dropped and not folds.forward and np.count_nonzero(summary.fold_rows) < min(folds.count, summary.rows):
        folds = dealt_again(pool, source, design, folds)
        summary = _summed(pool, source, design, extended, folds, sample)
    return replace(summary, folds=folds)


def _summed(pool: Pool, source: Source, design: Design, extended: bool, folds: Folds | None, sample: bool) -> Summary:
    width = len(design.products)
    cells = source.size * width
    small = source.size <= SMALL_ROWS and cells <= SMALL_CELLS
    extended = extended or small
    work = cells * (1 + len(design.label_blocks))  # each term with labels goes over the numbers again
    large = cells >= COMPILED_IN_FILES if source.paths else work >= COMPILED_IN_MEMORY
    plan = Plan(design, extended, large, None, folds, Drawing(source.unit) if sample else None)
    if small and width < FEW_COLUMNS and type(source) is Numbers and not design.request.labels:
        return summarize_batch(plan, source.whole(design.request))  # in less time than a pass takes to begin
    if sample or folds:
        source = Numbered(source, pool, true_lines=False)
    sums = (folds.count if folds else 1) * width**2
    if small and sums < WIDE_SUMS:
        return scan_sum(pool, source, design.request, partial(summarize_batch, plan))

    # One shift for the whole pass, so that merging is plain addition.
    head = source.preview(design.request)
    if any(is_wide(head.numbers[name]) for name in design.inputs):  # float64 would round the data itself
        plan = replace(plan, extended=True)
    plan = replace(plan, shift=shift_from(design, head))
    # A partition in memory is only a view, so it can be large wherever nothing will copy it.
    native = all(column.dtype in NATIVE for column in head.numbers.values())
    swept = plan.compiled and plan.shift is not None and (folds is None or folds.by_number)
    uncopied = swept and native and width == len(design.inputs) and design.request.labels == design.request.uncoded
    # An even number of them, each long enough that merging costs little beside filling.
    parts = 1 if cells < 1 << 20 else 2 * max(min(math.ceil(cells / (1 << 24)), source.size >> 15), 1)
    rows = (
        source.size // parts + 1 if uncopied else max((1 << 19) // len(design.request.numbers), 8192 if swept else 2048)
    )
    request = design.request._replace(cells=rows * (len(design.request.numbers) + len(design.request.labels)))
    if plan.shift is None and sums < WIDE_SUMS:
        return scan_sum(pool, source, request, partial(summarize_batch, plan))
    plan = replace(plan, shift=np.zeros(width)) if plan.shift is None else plan
    if sums >= WIDE_SUMS and isinstance(pool, Threads) and not (uncopied and cells >= 16 * sums):
        from fitline.scan.wide import summed_in_place

        return summed_in_place(pool, source, request._replace(cells=WIDE_BATCH_CELLS), plan)
    return scan_sum(pool, source, request, partial(part_of, plan)).whole()
