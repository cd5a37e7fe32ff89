"""The quick way: plain least squares for all the groups, from sums."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array, Doubled
from fitline.groups.labels import GroupLabels, Homeless, homeless_in
from fitline.groups.spool import Grouper
from fitline.groups.stack import Stack
from fitline.scan.dataset import Dataset
from fitline.scan.numbered import numbered
from fitline.scan.run import scan_sum
from fitline.sources.base import Batch, Request
from fitline.summary.by_group import COMPILED_FROM, GroupSums, sum_by_group
from fitline.summary.drawing import Drawing
from fitline.summary.gram import BLAS_NOISE
from fitline.summary.record import Summary
from fitline.summary.sample import Sample

PARTITION_ROWS = 1 << 20  # of data in memory. Merging costs as much as there are groups, so partitions are few.


class Summed(NamedTuple):
    sums: GroupSums
    sample: Sample
    homeless: Homeless


def request_of(design: Design, by: tuple[str, ...]) -> Request:
    only_groups = tuple(name for name in by if name not in design.request.labels)
    request = design.request
    return request._replace(labels=request.labels + only_groups, uncoded=request.uncoded + only_groups)


def summed(dataset: Dataset, by: tuple[str, ...], grouper: Grouper, check: Callable[[int], None]) -> Summed:
    """`check` is told how many groups there are before room is made for them."""
    source, request = dataset.rows_for("--by"), request_of(dataset.design, by)
    parts = max(dataset.pool.count, 1) if source.size >= 2 * COMPILED_FROM else 1
    rows = min(source.size // parts + 1, PARTITION_ROWS)
    request = request._replace(cells=rows * len({*request.numbers, *request.labels}))
    of_batch = partial(_of_batch, dataset.design, request, by, grouper, check, source.unit, source.size)
    found = scan_sum(dataset.pool, numbered(source, dataset.pool), request, of_batch, partial(_merged, check))
    return found._replace(sample=replace(found.sample, index=dataset.index))


def _of_batch(
    design: Design,
    request: Request,
    by: tuple[str, ...],
    grouper: Grouper,
    check: Callable[[int], None],
    unit: str,
    size: int,
    batch: Batch,
) -> Summed:
    codes, keys = grouper(batch)
    check(len(keys))
    sums, dropped, extremes = sum_by_group(design, codes, keys, batch, compiled=size >= COMPILED_FROM)
    extremes = extremes[: len(design.inputs) if len(dropped) < batch.rows else 0]
    return Summed(sums, Drawing(unit)(request, batch, dropped, extremes), homeless_in(batch, by))


def _merged(check: Callable[[int], None], earlier: Summed, later: Summed) -> Summed:
    sums = earlier.sums.merged(later.sums, check)
    return Summed(sums, earlier.sample + later.sample, earlier.homeless.merged(later.homeless))


@dataclass(frozen=True, eq=False)
class Summaries:
    """Each stacked group's sums as a summary of its own, for the checks and the pictures."""

    groups: GroupLabels
    stack: Stack
    sums: GroupSums
    keys: Array  # for each place in the stack, its place among the sums
    sample: Sample

    @cached_property
    def _place_of_row(self) -> Array:
        return self.groups.of_rows(self.sample.batch)

    def __call__(self, place: int, with_rows: bool) -> Summary:
        stack, key, profile = self.stack, self.keys[place], self.stack.estimate(place).profile
        sample = self.sample.some(np.flatnonzero(self._place_of_row == place)) if with_rows else None
        sums = (self.sums.shift[key], Doubled(self.sums.sums[key][None]), BLAS_NOISE, np.array([profile.rows]))
        counts = (profile.dropped, profile.gaps, profile.log_weight)
        seen = sample if sample and sample.batch.rows else None
        return Summary(stack.design, (), *sums, stack.low[place], stack.high[place], *counts, seen)
