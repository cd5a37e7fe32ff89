"""The first pass over columns so many that their sums are larger than a partition.

Each partition cannot then have sums of its own. There is one set, and the threads share out its panels.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from fitline.doubled import Doubled, rounded
from fitline.scan.run import scan_each
from fitline.scan.threads import Threads
from fitline.sources.base import Request, Source
from fitline.summary.blocks import products_of
from fitline.summary.fill import Plan, part_and_rows
from fitline.summary.part import Part
from fitline.summary.record import Summary

PANEL = 256
ROWS_AT_ONCE = 2048
MOST_WAITING = 1 << 24  # cells, over all the folds


def summed_in_place(pool: Threads, source: Source, request: Request, plan: Plan) -> Summary:
    assert plan.shift is not None
    width, folds = len(plan.shift) + 1, plan.folds.count if plan.folds else 1
    sums = Doubled(np.zeros((folds, width, width)))
    waiting: list[list[Any]] = [[] for _ in range(folds)]
    enough = min(ROWS_AT_ONCE, MOST_WAITING // (folds * width))
    total: Part | None = None
    for part, by_fold in scan_each(pool, source, request, partial(part_and_rows, plan)):
        total = total + part if total else part
        for fold, block in enumerate(by_fold):
            waiting[fold].append(block)
            if sum(rounded(each).shape[1] for each in waiting[fold]) >= enough:
                _add(pool, sums[fold], waiting[fold])
    for fold in range(folds):
        _add(pool, sums[fold], waiting[fold])
    if folds > 1 and not plan.extended:  # the low parts have done their job, and are now less than the noise
        sums = Doubled(sums.hi, np.broadcast_to(0.0, sums.hi.shape))
    assert total is not None
    return replace(total, numeric=replace(total.numeric, sums=sums)).whole()


def _add(pool: Threads, sums: Doubled, blocks: list[Any]) -> None:
    """Add the blocks' products to the sums, and empty the list."""
    if not blocks:
        return
    rows: Any = np.hstack([rounded(block) for block in blocks])
    if isinstance(blocks[0], Doubled):
        rows = Doubled(rows, np.hstack([block.lo for block in blocks]))
    blocks.clear()
    panels = [slice(start, start + PANEL) for start in range(0, len(sums.hi), PANEL)]
    pool.each(partial(_add_panel, sums, rows), combinations_with_replacement(panels, 2))


@np.errstate(all="ignore")
def _add_panel(sums: Doubled, rows: Any, panels: tuple[slice, slice]) -> None:
    upper, lower = panels
    total = sums[upper, lower]
    for start in range(0, rounded(rows).shape[1], ROWS_AT_ONCE):
        left = rows[upper, start : start + ROWS_AT_ONCE]
        total += products_of(left, left if upper == lower else rows[lower, start : start + ROWS_AT_ONCE])
    sums[upper, lower], sums[lower, upper] = total, total.each(np.transpose)
