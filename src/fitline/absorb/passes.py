"""The passes of a fit with absorbed effects: the first, and those that are made only if its sums are too rough."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fitline.absorb.sums import Columns, LevelSums, sum_levels
from fitline.absorb.sweep import Map
from fitline.absorb.within import Within, within_of
from fitline.design.encoding import encode
from fitline.doubled import is_wide
from fitline.scan.dataset import Dataset
from fitline.scan.numbered import Numbered
from fitline.scan.run import scan_sum
from fitline.scan.summarize import SMALL_ROWS
from fitline.scan.threads import Threads, one_blas_thread
from fitline.solve.eliminate import Imprecise
from fitline.sources.base import Batch
from fitline.summary.drawing import Drawing
from fitline.summary.fill import Plan, shift_from, summarize_batch
from fitline.summary.index import COMPILED_FROM
from fitline.summary.pile import Pile
from fitline.summary.record import Summary

T = TypeVar("T")
Both = tuple[Summary, Pile[LevelSums]]
ABSORBING = "Absorbing effects"
MOST_AT_ONCE = 200  # columns: for more, the summary has ways of its own to save memory


def solved_within(dataset: Dataset, solve: Callable[[Summary, Within], T]) -> T:
    """Take the levels out of every column as precisely as `solve` needs, and solve."""
    summary, columns, sums = _first_pass(dataset)
    again = partial(dataset.keyed_total, ABSORBING)
    with _mapping(dataset.pool.count if summary.rows > SMALL_ROWS else 1) as each:
        whole = summary.gram_of(columns.encoding)
        within = replace(within_of(columns, whole.sums, sums, dataset.column, each), exact=whole.exact)
        del sums
        summary = _of_fitted_rows(summary, within)
        for extended in (False, True):
            with suppress(Imprecise):
                return solve(summary, within)
            within = within.refined(again, extended or summary.rows <= SMALL_ROWS)
        return solve(summary, within)


def _first_pass(dataset: Dataset) -> tuple[Summary, Columns, LevelSums]:
    """The summary and the levels' sums come from one pass, if the columns can be known before it."""
    design, source = dataset.design, dataset.rows_for(ABSORBING)
    head = dataset.head if source.size > SMALL_ROWS and not design.label_blocks else None
    shift = shift_from(design, head) if head and not any(map(is_wide, head.numbers.values())) else None
    if shift is None or len(shift) > MOST_AT_ONCE:
        summary = dataset.summary()
        gram = summary.gram_of(summary.encoding_of(design.widened))
        columns = Columns(gram.encoding, gram.shift)
        return summary, columns, dataset.keyed_total(ABSORBING, partial(sum_levels, columns))
    encoding = encode(design.widened, {})
    products = [*(column.product for column in encoding.columns), (design.target,)]
    columns = Columns(encoding, np.append(0.0, shift)[[design.places[product] for product in products]])
    plan = Plan(design, extended=False, large=source.size >= COMPILED_FROM, shift=shift, draw=Drawing(source.unit))
    rows = Numbered(source, dataset.pool, true_lines=False)
    summary, sums = scan_sum(dataset.pool, rows, dataset.in_bulk, partial(_both, plan, columns), _added)
    summary.encoding_of(design)  # which refuses data with no complete row
    dataset.check_for_totals(summary)
    return summary, columns, sums.total()


def _both(plan: Plan, columns: Columns, batch: Batch) -> Both:
    return summarize_batch(plan, batch), Pile((sum_levels(columns, batch),))


def _added(ours: Both, theirs: Both) -> Both:
    return ours[0] + theirs[0], ours[1] + theirs[1]


def _of_fitted_rows(summary: Summary, within: Within) -> Summary:
    """With no singleton in its sample, since checks and figures take the sample for fitted rows."""
    if summary.sample is None or not within.panel.singletons:
        return summary
    fitted = np.logical_and.reduce([levels.of_rows(summary.sample.batch) >= 0 for levels in within.panel.levels])
    return replace(summary, sample=summary.sample.some(np.flatnonzero(fitted)))


@contextmanager
def _mapping(threads: int) -> Iterator[Map]:
    """A `map` on threads of this process, which solves for the effects wherever the rows were read."""
    if threads == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    executor: Any = ThreadPoolExecutor(threads or Threads().count, "fitline")
    with one_blas_thread(), executor:
        yield executor.map
