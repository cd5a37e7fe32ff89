"""The first pass: choosing how a source is summed, and summing it."""

from __future__ import annotations

import math
import operator
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import is_wide
from fitline.errors import UsageError
from fitline.scan.run import Pool, scan_sum
from fitline.sources.base import Batch, Request, Source
from fitline.summary.blocks import NATIVE
from fitline.summary.fill import Plan, shift_from, summarize_batch
from fitline.summary.folds import RUN, Folds, folds_of_clusters, folds_of_rows
from fitline.summary.record import Summary

SMALL_ROWS, SMALL_CELLS = 10_000, 50_000  # up to here extended precision costs next to nothing
# From how many cells the kernel is used. A file's fit must repay loading it; fits in memory tend to be repeated.
COMPILED_IN_MEMORY, COMPILED_IN_FILES = 300_000, 4_000_000
MAX_FOLD_SUMS = 1 << 27


def summarize_source(
    pool: Pool,
    source: Source,
    design: Design,
    *,
    extended: bool = False,
    folds: Folds | None = None,
    sample: bool = True,
) -> Summary:
    width = len(design.products)
    cells = source.size * width
    small = source.size <= SMALL_ROWS and cells <= SMALL_CELLS
    extended = extended or small
    compiled = not extended and cells >= (COMPILED_IN_FILES if source.paths else COMPILED_IN_MEMORY)
    plan = Plan(design, extended, compiled, None, folds, source.size if sample else None, source.unit)
    if small:
        return scan_sum(pool, source, design.request, partial(summarize_batch, plan))

    # One shift for the whole pass, so that merging is plain addition.
    head = source.preview(design.request)
    if any(is_wide(head.numbers[name]) for name in design.inputs):  # float64 would round the data itself
        plan, compiled = replace(plan, extended=True, compiled=False), False
    plan = replace(plan, shift=shift_from(design, head))
    # A partition in memory is only a view, so it can be large wherever nothing will copy it.
    native = all(column.dtype in NATIVE for column in head.numbers.values())
    swept = compiled and plan.shift is not None and (folds is None or folds.run == RUN)
    uncopied = swept and native and width == len(design.inputs) and not design.request.labels
    # An even number of them, each long enough that merging costs little beside filling.
    parts = 1 if cells < 1 << 20 else 2 * max(min(math.ceil(cells / (1 << 24)), source.size >> 15), 1)
    rows = (
        source.size // parts + 1 if uncopied else max((1 << 19) // len(design.request.numbers), 8192 if swept else 2048)
    )
    request = design.request._replace(cells=rows * (len(design.request.numbers) + len(design.request.labels)))
    return scan_sum(pool, source, request, partial(summarize_batch, plan))


def choose_folds(pool: Pool, source: Source, design: Design, count: int, seed: int) -> Folds:
    if count * (len(design.products) + 1) ** 2 > MAX_FOLD_SUMS or count > 10_000:
        raise UsageError(f"{count:,} folds of this formula are too many to hold. Use fewer, or --folds loo.")
    if design.cluster is None:
        return folds_of_rows(count, seed, source.size)
    clusters = scan_sum(pool, source, Request(labels=(design.cluster,)), _labels_used, operator.or_)
    return folds_of_clusters(count, seed, design.cluster, clusters)


def _labels_used(batch: Batch) -> set[str]:
    ((codes, names),) = batch.labels.values()
    return {names[code] for code in np.unique(codes[codes >= 0]).tolist()}
