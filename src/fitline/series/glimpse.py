"""What the checks of time need beyond the sample, for a fit without --time.

The sample has only the formula's columns, and in a long table no two of its rows are neighbours. So the column that
looks like a time is read too, and of a long table some rows that follow each other: usually just the first thousand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.formula.derive import reads
from fitline.rows.taken import taken
from fitline.rows.whole import whole
from fitline.scan.dataset import Dataset
from fitline.series.clocks import PARTS, clocks_among, is_clock, names_the_calendar
from fitline.sources.base import Batch, Column, Labels, Request, Source
from fitline.summary.record import Summary
from fitline.summary.sample import sample_size

READ_WHOLE = 40_000  # rows: up to here, reading a table with a time in it again costs little
FEWEST_FIRST, MOST_FIRST = 500, 2000  # of a longer table's rows
UNIT_LABELS, UNIT_NUMBERS = 4, 3  # so many columns of each kind are tried as what tells the series apart
MOST_CLOCKS = 3
FEWEST_PERIODS = 4
MOST_PARTS = {"month": 12, "quarter": 4, "weekday": 7, "hour": 24}
PRESENT = 0.9  # the share of rows that must have a time


class Clock(NamedTuple):
    """A column that has each time once, or once for each label of `unit`."""

    name: str
    dated: bool
    unit: str | None
    times: Array
    series: Array


class Part(NamedTuple):
    """A column that holds the month, say, with no year."""

    column: Column
    labels: Labels


class Glimpse(NamedTuple):
    clock: Clock | None
    batch: Batch | None  # the rows that the clock is of; None if that is all the rows, and they are all in the sample
    in_file_order: bool = True  # whether those rows are neighbours in the file
    whole: bool = False  # whether they are all the rows
    part: Part | None = None  # looked for only where all the rows are in the sample


def glimpse_of(dataset: Dataset, rows: int) -> Glimpse | None:
    """`rows` is how many were fitted."""
    design, source = dataset.design, dataset.data
    if isinstance(source, Summary):
        return None
    all_sampled = rows <= sample_size(design.request)
    clocks = [each for each in clocks_among(tuple(source.columns)) if not _is_target(each.name, design)]
    if design.time is not None or design.counts or (all_sampled and not clocks):
        return None
    everything = bool(clocks) and source.size <= READ_WHOLE
    if all_sampled and not everything:
        return None
    read = partial(_all_rows if everything else _first_rows, dataset)
    clock = part = None
    with suppress(FitlineError):  # a fault in a column that the fit does not use is not the fit's
        likeliest = [column for column in clocks if is_clock(column)][:MOST_CLOCKS]
        clock = next(_clocks(source, likeliest, read, design.request.labels, everything), None)
        # Absorbed units have their own check, of all the rows, and clusters are the cure.
        is_open = clock is None and not (everything or design.absorbed or design.clusters)
        if is_open and _starts_in_one_period(likeliest, read):
            read = partial(_leading_rows, dataset, READ_WHOLE)
            if clock := next(_clocks(source, likeliest, read, design.request.labels, True), None):
                return Glimpse(clock, _kept(read(design.request)))
        if all_sampled and not (clock and clock.dated):
            part = next(_parts(clocks, read, design.request), None)
    if all_sampled:
        return Glimpse(clock, None, part=part)
    if clock and not everything and (window := _dense_window(clock, source.size)):
        batch = _rows_within(dataset, clock.name, *window)
        times = np.array(batch.numbers[clock.name], float)
        return Glimpse(clock._replace(times=times, series=np.zeros(batch.rows, int)), _kept(batch), False)
    if clock and everything:
        return Glimpse(clock, _kept(read(design.request)), whole=True)
    return Glimpse(clock, _kept(_first_rows(dataset, design.request)))


def _is_target(name: str, design: Design) -> bool:
    return any(name == read for read, _ in reads(design.outcome.node))


def _all_rows(dataset: Dataset, request: Request) -> Batch:
    return whole(list(dataset.map("The checks", _itself, request)))


def _first_rows(dataset: Dataset, request: Request) -> Batch:
    """The same rows for any request."""
    head = dataset.rows_for("The checks").preview(request)
    # A condition may have left few of the first rows.
    return head if head.rows >= FEWEST_FIRST else _leading_rows(dataset, MOST_FIRST, request)


def _leading_rows(dataset: Dataset, most: int, request: Request) -> Batch:
    batches, count = [], 0
    with closing(dataset.map("The checks", partial(_first_few, most), request)) as each:  # type: ignore[type-var]
        for batch in each:
            batches.append(batch)
            if (count := count + batch.rows) >= most:
                break
    return _first_few(most, whole(batches))


def _starts_in_one_period(columns: Sequence[Column], read: Callable[[Request], Batch]) -> bool:
    """Or in very few, as a wide panel that is sorted by time does. Its first rows then hold no series."""
    times = (read(Request((column.name,), forgiving=True)).numbers[column.name] for column in columns)
    return any(np.count_nonzero(np.diff(each)) < FEWEST_PERIODS for each in times)


def _itself(batch: Batch) -> Batch:
    return batch


def _first_few(most: int, batch: Batch) -> Batch:
    return taken(batch, np.arange(min(batch.rows, most)))


def _kept(batch: Batch) -> Batch:
    """A copy, which holds on to no file and does not change with the user's table."""
    numbers = {name: column.copy() for name, column in batch.numbers.items()}
    labels = {name: Labels(codes.copy(), names[:]) for name, (codes, names) in batch.labels.items()}
    return Batch(batch.rows, numbers, labels, "", 0, 0, partial(np.arange, batch.rows), str, None, batch.described)


def _clocks(
    source: Source, columns: Sequence[Column], read: Callable[[Request], Batch], labels: Sequence[str], everything: bool
) -> Iterator[Clock]:
    from fitline.series.step import step_of

    for column in columns:
        times = np.array(read(Request((column.name,), forgiving=True)).numbers[column.name], float)
        present = np.isfinite(times)
        distinct, dated = np.unique(times[present]), column.kind == "date"
        if len(distinct) < 3 or present.mean() < PRESENT:
            continue
        # Numbers that keep to no step are more likely a measured duration.
        if not dated and step_of(distinct, dated) is None and (everything or _step_of_some(distinct) is None):
            continue
        times[~present], repeats = np.nan, len(distinct) < int(present.sum())
        clock = Clock(column.name, dated, None, times, np.zeros(len(times), int))
        if repeats or not everything:
            for name, codes in _possible_units(source, column.name, labels, read):
                if _tells_apart(codes, times, repeats):
                    clock = clock._replace(unit=name, series=codes)
                    break
        if clock.unit or not repeats:
            yield clock


def _parts(columns: Sequence[Column], read: Callable[[Request], Batch], in_formula: Request) -> Iterator[Part]:
    for column in columns:
        name, function = column.name, PARTS.get(column.name.lower())
        if function and column.kind != "date" and name not in in_formula.numbers + in_formula.labels:
            codes, names = read(Request(labels=(name,))).labels[name]
            if codes.min(initial=0) >= 0 and 2 <= len(np.unique(codes)) <= MOST_PARTS[function]:
                yield Part(column, Labels(codes.copy(), names))


def _possible_units(
    source: Source, time: str, in_formula: Sequence[str], read: Callable[[Request], Batch]
) -> Iterator[tuple[str, Array]]:
    """Some columns of labels and then of whole numbers, each with its rows' codes."""
    columns = [
        column for column in source.columns if column.name != time and (column.kind == "label" or not column.skip)
    ]
    # A year beside a month is one series, and not twelve.
    columns = [column for column in columns if PARTS.get(column.name.lower()) not in ("month", "quarter")]
    columns = [column for column in columns if not names_the_calendar(column.name)]
    # In a panel that is sorted by time, the first rows' units all differ, so `.` would skip that column.
    columns.sort(key=lambda column: (column.name not in in_formula, bool(column.skip)))
    labels, numbers = ([column.name for column in columns if column.kind == kind] for kind in ("label", "number"))
    batch = read(Request(tuple(numbers[:UNIT_NUMBERS]), tuple(labels[:UNIT_LABELS]), forgiving=True))
    for name in labels[:UNIT_LABELS]:
        yield name, batch.labels[name].codes.copy()
    for name in numbers[:UNIT_NUMBERS]:
        if (batch.numbers[name] % 1 == 0).all():
            yield name, np.unique(batch.numbers[name], return_inverse=True)[1]


def _tells_apart(codes: Array, times: Array, repeats: bool) -> bool:
    """With no time that `repeats`, these are the first rows of a long table, and may all be of its first series."""
    count = len(np.unique(codes))
    if not repeats:
        return count == 1 and codes[0] >= 0
    placed = ~np.isnan(times)
    pairs = codes[placed] + 1j * times[placed]
    return codes.min() >= 0 and 3 * count <= len(codes) and len(np.unique(pairs)) == len(pairs)


def _step_of_some(times: Array) -> float | None:
    """The step of times that were picked at random from a regular series."""
    ticks = np.diff(times) * 86_400
    if ticks.max() > 2**53 or np.abs(ticks - np.rint(ticks)).max() > 1e-3:
        return None
    return float(np.gcd.reduce(np.rint(ticks).astype(np.int64))) / 86_400 or None


def _dense_window(clock: Clock, rows: int) -> tuple[float, float] | None:
    """If the table is one long series in no order, a span of its times whose rows are worth a pass to find."""
    times = clock.times[~np.isnan(clock.times)]
    if np.mean(np.diff(times) > 0) not in (0, 1) and len(np.unique(times)) == len(times):
        step = _step_of_some(np.sort(times))
        if step and np.ptp(times) <= 2 * step * rows:
            return times.min(), times.min() + MOST_FIRST * step
    return None


def _rows_within(dataset: Dataset, time: str, start: float, stop: float) -> Batch:
    request = dataset.design.request
    request = request._replace(numbers=tuple(dict.fromkeys([*request.numbers, time])), forgiving=True)
    return whole(list(dataset.map("The checks", partial(_within, time, start, stop), request)))


def _within(time: str, start: float, stop: float, batch: Batch) -> Batch:
    return taken(batch, np.flatnonzero((batch.numbers[time] >= start) & (batch.numbers[time] < stop)))
