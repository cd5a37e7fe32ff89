"""`lag` and `diff`: a row's value some steps earlier in its own series. A period that is absent is a gap."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fitline.design.derived import request_of, value_of
from fitline.design.values import check_defined
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.formula.tree import Call, Node, is_condition, shown
from fitline.series.neighbours import Rows
from fitline.series.order import Places, joined, one_series, sorting
from fitline.series.step import WOBBLE, Step
from fitline.sources.base import Batch

Lags = Mapping[str, Call]  # by the name of the column that each gives; one that is inside another comes before it


class Past(NamedTuple):
    """Earlier rows, with the value in each of whatever is lagged."""

    places: Places
    values: Mapping[str, Array]  # by the name of the lag that needs them

    def chosen(self, rows: Array) -> Past:
        return Past(self.places.chosen(rows), {name: column[rows] for name, column in self.values.items()})

    def followed_by(self, later: Past) -> Past:
        values = {name: np.append(column, later.values[name]) for name, column in self.values.items()}
        return Past(joined([self.places, later.places]), values)


def no_past(lags: Lags) -> Past:
    return Past(Places(np.zeros(0), one_series(0)), dict.fromkeys(lags, np.zeros(0)))


def lags_among(supplied: Mapping[str, Node]) -> dict[str, Call]:
    return {name: node for name, node in supplied.items() if isinstance(node, Call)}


def lags_behind(lags: Lags, names: Iterable[str]) -> dict[str, Call]:
    """Those that are among these columns, and those inside them."""
    needed = set(names)
    for name, lag in reversed(list(lags.items())):
        if name in needed:
            needed.update(request_of([lag.argument]).numbers)
    return {name: lag for name, lag in lags.items() if name in needed}


def steps_of(lag: Call) -> int:
    return int(lag.option or 1)


def reach_of(lags: Lags) -> int:
    return max(map(steps_of, lags.values()), default=0)


def lag_columns(
    batches: Sequence[Batch], places: Places, lags: Lags, step: Step, past: Past, order: Array | slice | None = None
) -> tuple[dict[str, Array], Past]:
    """Each lag's column, for the batches together; and all the rows, past and new, in the data's order.

    `places` are those of the batches' rows together. Their `order` may be known already, if there is no past.
    """
    before = len(past.places.times)
    places = joined([past.places, places])
    order = sorting(places) if order is None or before else order
    numbers = _numbered(places, order, step, reach_of(lags), lambda row: place_of(row - before, batches))
    ends = np.cumsum([before, *(batch.rows for batch in batches)])
    lagged, columns = {}, {}
    for name, lag in lags.items():
        parts = [part for part in (past.values[name], *(argument_of(lag, batch) for batch in batches)) if len(part)]
        lagged[name] = values = parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0), *parts])
        earlier = _earlier(values[order], numbers, steps_of(lag))
        if isinstance(order, slice):
            column = earlier[order]
        else:
            column = np.full(len(values), np.nan)
            column[order] = earlier
        if lag.function == "diff":
            column = np.subtract(values, column, out=column)
        columns[name] = column[before:]
        batches = [  # a later lag may be of this one
            batch._replace(numbers={**batch.numbers, name: column[start:stop]})
            for batch, start, stop in zip(batches, ends, ends[1:], strict=False)
        ]
    return columns, Past(places, lagged)


def argument_of(lag: Call, batch: Batch) -> Array:
    values, inputs = value_of(lag.argument, batch), request_of([lag.argument])
    if not (is_condition(lag.argument) or inputs.labels or np.isfinite(values).all()):
        check_defined(shown(lag.argument), inputs.numbers, values, batch)
    return values


def last_rows(past: Past, count: int, only_last_series: bool) -> Past:
    """All that the rows to come can reach back to."""
    rows = np.arange(len(past.places.times))[sorting(past.places)]
    series = past.places.series[rows]
    if only_last_series and len(rows):
        rows, series = rows[series == series[-1]], series[series == series[-1]]
    return past.chosen(Rows(rows[None], series).ends(0, count).values[0])


def _numbered(
    places: Places, order: Array | slice, step: Step, reach: int, where: Callable[[int], str]
) -> Array | None:
    """For the rows in order, rising numbers that differ by 1 for each step, and by more than `reach` between series.

    None stands for 0, 1, 2 and so on.
    """
    times, series = places.chosen(order)
    if len(times) < 2 or (places.alone and step.is_between_all(times)):
        return None
    exact = step.places(times)
    periods = np.rint(exact)
    if not (kept := np.abs(exact - periods) <= WOBBLE).all():
        row = int(np.arange(len(places.times))[order][~kept].max())
        raise FitlineError(
            f"{where(row)}: this time does not keep to the step of the others, {step}, so lags are not "
            'defined.\nMend it, or take the rows in the file\'s order with --time "line()".'
        )
    periods -= periods.min()
    return periods.astype(np.int64) + series.astype(np.int64) * (int(periods.max()) + reach + 1)


def _earlier(values: Array, numbers: Array | None, steps: int) -> Array:
    """Of rows in order, the value in the row whose number is less by `steps`."""
    earlier = np.empty(len(values))
    earlier[:steps], earlier[steps:] = np.nan, values[: max(len(values) - steps, 0)]
    if numbers is not None:
        # That shift is right wherever no period is absent. The other rows are looked up.
        first = np.arange(min(steps, len(values)))
        shifted = numbers[: max(len(values) - steps, 0)]
        rows = np.append(first, steps + np.flatnonzero(numbers[steps:] - shifted != steps))
        found = np.searchsorted(numbers, numbers[rows] - steps)
        earlier[rows] = np.where(numbers[found] == numbers[rows] - steps, values[found], np.nan)
    return earlier


def place_of(row: int, batches: Iterable[Batch]) -> str:
    for batch in batches:
        if row < batch.rows:
            return batch.where(row)
        row -= batch.rows
    raise IndexError(row)
