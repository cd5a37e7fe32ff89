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
from fitline.scan.dataset import Dataset
from fitline.scan.summarize import SMALL_ROWS
from fitline.scan.threads import Threads, one_blas_thread
from fitline.solve.eliminate import Imprecise
from fitline.summary.record import Summary

T = TypeVar("T")
ABSORBING = "Absorbing effects"


def solved_within(dataset: Dataset, solve: Callable[[Summary, Within], T]) -> T:
    """Take the levels out of every column as precisely as `solve` needs, and solve."""
    summary, columns, sums = _first_pass(dataset)
    again = partial(dataset.reduce, ABSORBING, request=dataset.in_bulk)
    with _mapping(dataset.pool.count if summary.rows > SMALL_ROWS else 1) as each:
        within = within_of(columns, sums, dataset.column, each)
        del sums
        summary = _of_fitted_rows(summary, within)
        for extended in (False, True):
            with suppress(Imprecise):
                return solve(summary, within)
            within = within.refined(again, extended or summary.rows <= SMALL_ROWS)
        return solve(summary, within)


def _first_pass(dataset: Dataset) -> tuple[Summary, Columns, LevelSums]:
    summary = dataset.summary()
    gram = summary.gram_of(summary.encoding_of(dataset.design.widened))
    columns = Columns(gram.encoding, gram.shift)
    return summary, columns, dataset.reduce(ABSORBING, partial(sum_levels, columns), request=dataset.in_bulk)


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
