"""One look at every row's time: the step, the order, and that no time comes twice."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.series.lags import Past, last_rows, place_of
from fitline.series.order import Layout, Placer, Places, first_repeat, joined, layout_of, one_series, sorting
from fitline.series.step import JUDGED_TIMES, Step, spelled_times, step_of
from fitline.sources.base import Batch
from fitline.summary.keyed import Keys

Reading = Callable[[], Iterator[Batch]]


@dataclass(frozen=True, eq=False)
class Survey:
    step: Step | None  # None if the times keep to no step
    layout: Layout
    keys: Keys | None  # of the series, if there are units
    first: float  # the earliest time


class OutOfOrder(Exception):
    """A row comes after a later one of its series. The arguments are the rows' numbers, from 0."""


def survey_whole(batches: Sequence[Batch], placer: Placer, dated: bool) -> tuple[Survey, Places, Array | slice]:
    """Of rows that are all at hand. Also gives their places and their order."""
    places = joined([placer.places(batch) for batch in batches])
    order = sorting(places)
    if rows := first_repeat(places, order):
        raise _repeated(rows, places.chosen(np.array(rows)), placer, dated, partial(iter, batches))
    times = places.times[order][:JUDGED_TIMES] if places.alone else _earliest(places.times[order])
    return _survey(times, dated, layout_of(places, order), placer), places, order


def survey_streaming(reading: Reading, placer: Placer, dated: bool) -> Survey:
    """Of rows that must be oldest first within each series, holding only the last row of each."""
    last = Past(Places(np.zeros(0), one_series(0)), {"row": np.zeros(0, int)})
    earliest, together, count = np.zeros(0), True, 0
    for batch in reading():
        new = placer.places(batch)
        places = joined([last.places, new])
        numbers = np.append(last.values["row"], np.arange(count, count + batch.rows))
        order = sorting(places)
        if rows := first_repeat(places, order):
            raise _repeated(numbers[list(rows)], places.chosen(np.array(rows)), placer, dated, reading)
        ordered = numbers[order]
        if (backward := places.chosen(order).continuing() & (ordered[1:] < ordered[:-1])).any():
            raise OutOfOrder(*ordered[backward.argmax() :][:2])
        together = together and layout_of(places, order) == "together"
        if len(earliest) < JUDGED_TIMES or not places.alone:
            earliest = _earliest(np.append(earliest, places.times[order]))
        last, count = last_rows(Past(places, {"row": numbers}), 1, only_last_series=False), count + batch.rows
    return _survey(earliest, dated, "together" if together else "interleaved", placer)


def _survey(times: Array, dated: bool, layout: Layout, placer: Placer) -> Survey:
    return Survey(step_of(times, dated), layout, placer.keys, float(times[0]) if len(times) else np.inf)


def _earliest(times: Array) -> Array:
    return np.unique(times)[:JUDGED_TIMES]


def _repeated(rows: Iterable[int], places: Places, placer: Placer, dated: bool, reading: Reading) -> FitlineError:
    first, second = (place_of(int(row), reading()) for row in rows)
    file, _, line = second.rpartition(", ")
    both = f"{first} and {line if first.startswith(file + ', ') else second}"
    (time,) = spelled_times(places.times[:1], dated)
    if placer.keys is None:
        return FitlineError(
            f"{both} have the same {placer.time}, {time}, and a series has one row for each time.\n"
            "If the table holds several series, name the column that tells them apart with --unit. "
            'If the rows are in order already, use --time "line()".'
        )
    labels = (label for (label,) in placer.keys[places.series[:1]].labels())
    series = " and ".join(f"{name} {label}" for name, label in zip(placer.units, labels, strict=True))
    return FitlineError(
        f"{both} have the same {placer.time}, {time}, for {series}, and a series has one row for each time.\n"
        "Remove one of them. If another column also tells the series apart, add it to --unit after a comma."
    )
