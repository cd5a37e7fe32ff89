"""Rows such as `East Total`, which add up the rows beside them, would wreck a fit as a grand total does.

The label alone is not enough, since Total is also a company: most rows that have one must add up too.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.scan.run import Pool, scan_each
from fitline.sources.base import Batch, Request, Source
from fitline.sources.cells.names import names_at
from fitline.sources.cells.totals import says_total
from fitline.summary.record import Summary

MOST_COLUMNS = 3  # of labels, from the left, that are searched when the first rows name no total
FIRST_ROWS = 1000
ROUNDING = 2e-3  # the most that it may have moved a subtotal, as a share of it


class Named(NamedTuple):
    """A row that is called a total."""

    label: str
    place: Callable[[], str]


def columns_to_watch(source: Source, by: Collection[str], suspected: bool) -> tuple[str, ...]:
    """Not those of --by, where Total is a group of its own."""
    labels = [column for column in source.columns if column.kind == "label" and column.name not in by]
    first = labels[:MOST_COLUMNS] if suspected else []
    return tuple(column.name for column in labels if column.has_totals or column in first)


def could_hold_long_subtotals(summary: Summary) -> bool:
    """One that is not among the first rows adds up so many that it dwarfs the usual value."""
    count, sums = len(summary.design.inputs), summary.sums.hi
    if summary.rows < FIRST_ROWS or not (weight := sums[:, 0, 0].sum()) > 0:
        return False
    offsets = sums[:, 0, 1 : count + 1].sum(axis=0) / weight
    variances = np.einsum("fii->i", sums)[1 : count + 1] / weight - offsets**2
    extremes = np.maximum(summary.high, -summary.low)[:count]
    means = summary.shift[:count] + offsets
    return bool(((extremes > FIRST_ROWS / 5 * np.abs(means)) & (extremes > 15 * np.sqrt(variances.clip(0)))).any())


def refuse_subtotals(pool: Pool, table: Source, kept: Source, numbers: Sequence[str], labels: tuple[str, ...]) -> None:
    """`kept` is the rows of `table` that --where leaves, and `numbers` are the fitted columns."""
    request = Request(tuple(numbers), labels, forgiving=True)
    try:
        with closing(scan_each(pool, kept, request, _first_named)) as found:  # type: ignore[type-var]
            named = next(filter(None, found), None)
        if named is None or not _add_up(list(scan_each(pool, table, request, _stretches))):
            return
    except FitlineError:  # the fit will tell of any fault that concerns it
        return
    raise FitlineError(
        f'{named.place()}: "{named.label}" holds subtotals, not an observation, as do the rows like it.\n'
        "Delete them, or leave them out with --where. If they are observations, give --keep-totals."
    )


def _called_totals(batch: Batch, column: str) -> Array:
    codes, names = batch.labels[column]
    if not says_total(names):
        return np.zeros(batch.rows, bool)
    return np.array([*(says_total([name]) for name in names), False])[codes]


def _first_named(batch: Batch) -> Named | None:
    """Among the rows that have no gap."""
    complete = np.isfinite(np.array(list(batch.numbers.values()), float)).all(axis=0)
    for column, (codes, names) in batch.labels.items():
        for row in np.flatnonzero(_called_totals(batch, column) & complete)[:1].tolist():
            return Named(names_at(names, codes[[row]])[0], partial(batch.where, row))
    return None


def _stretches(batch: Batch) -> tuple[Array, Array]:
    """The rows that are called totals; and the sums of the other rows before each, and then of them all.

    The last column counts the rows.
    """
    called = np.logical_or.reduce([_called_totals(batch, column) for column in batch.labels])
    table = np.nan_to_num(np.array([*batch.numbers.values(), np.ones(batch.rows)], float).T, posinf=0, neginf=0)
    running = np.cumsum(np.vstack([np.zeros(table.shape[1]), table * ~called[:, None]]), axis=0)
    return table[called], running[[*np.flatnonzero(called), -1]]


def _add_up(parts: Sequence[tuple[Array, Array]]) -> bool:
    """Whether, in some column, most of them are the sum of the rows above, or else of the rows below."""
    marks, earlier = [], np.zeros(parts[0][1].shape[1])
    for _, running in parts:
        marks.append(earlier + running[:-1])
        earlier = earlier + running[-1]
    between = np.diff(np.vstack([0 * earlier, *marks, earlier]), axis=0)
    totals = np.vstack([rows for rows, _ in parts])[:, :-1]
    for sums in (between[:-1], between[1:]):
        telling = (sums[:, -1:] >= 2) & (totals != 0)
        agreeing = (telling & (np.abs(totals - sums[:, :-1]) <= ROUNDING * np.abs(totals))).sum(axis=0)
        if ((agreeing >= 2) & (2 * agreeing > telling.sum(axis=0))).any():
            return True
    return False
