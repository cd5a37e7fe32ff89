"""The errors in the orders in which they might be alike: that of time, and that of the file."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitline.checks.sampled import Sampled
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.formula.terms import Term, columns_in
from fitline.inference.estimate import Estimate, Residuals
from fitline.inference.rows import residuals_of
from fitline.series.clocks import names_a_time, names_the_calendar
from fitline.series.glimpse import Clock
from fitline.series.order import ROW, Places, sorting
from fitline.series.patterns import Order
from fitline.sources.base import Batch
from fitline.summary.keyed import keys_in

FEWEST_PAIRS = 12
MOST_COLUMNS = 24  # of the formula's columns of numbers, the first so many are looked at
SORTED = 0.9  # a column that rises, or falls, in this share of the steps is what the rows are sorted by


@dataclass(frozen=True, eq=False)
class Course:
    """Some rows of a batch, in an order."""

    fit: Estimate
    batch: Batch
    residuals: Residuals
    rows: Array
    order: Order
    times: Array | None

    @cached_property
    def errors(self) -> Array:
        weights = self.residuals.weights
        errors = np.asarray(self.residuals.residual[self.rows], float)
        return errors if weights is None else errors * np.sqrt(weights[self.rows])

    @cached_property
    def target(self) -> Array:
        return np.asarray(evaluate([(self.fit.design.target,)], self.batch)[0][self.rows], float)

    @cached_property
    def places(self) -> list[int]:
        """Where `columns` stand among the model's."""
        aliased, columns = {alias.column for alias in self.fit.solution.aliased}, self.fit.encoding.columns
        return [j for j in self.residuals.matrix.numeric if columns[j].term and j not in aliased][:MOST_COLUMNS]

    @property
    def terms(self) -> list[Term]:
        """Those of `columns`."""
        return [term for j in self.places if (term := self.fit.encoding.columns[j].term)]

    @cached_property
    def columns(self) -> Array:
        """The model's columns of numbers, less each series' own mean."""
        columns = np.array([self.residuals.matrix.numeric[j][self.rows] for j in self.places], float)
        return self.order.centred(columns.reshape(len(self.places), len(self.rows)))


class Ordering(NamedTuple):
    """One order, seen from near and from far. Where the rows are few, the two are the same."""

    time: str | None  # None for the file's own
    dated: bool
    units: tuple[str, ...]
    near: Course | None  # rows that are next to each other
    far: Course | None  # rows from end to end, which may be many apart
    of_sample: Course | None  # whichever of them is made of the sample's rows

    def options(self, fit: Estimate) -> dict[str, Any]:
        """What a command needs, to take the rows in this order."""
        if fit.design.time is not None:
            return {}
        return {"time": self.time or "line()", "unit": ",".join(self.units) or None}

    @property
    def courses(self) -> list[Course]:
        return [course for course in dict.fromkeys((self.near, self.far)) if course]


def orderings_of(rows: Sampled) -> list[Ordering]:
    """Call it as `rows.once(orderings_of)`."""
    fit, design, glimpse = rows.fit, rows.fit.design, rows.glimpse
    if design.counts:
        return []
    sampled = _Rows(fit, rows.batch, rows.random)
    if design.time is not None:
        dated = fit.timeline.dated if fit.timeline else design.time in design.dates
        course = sampled.in_time(rows.batch.numbers[design.time], _series(rows.batch, design.units))
        time = None if design.time == ROW else design.time
        return [Ordering(time, dated, design.units, course if rows.complete else None, course, course)]

    near = sampled if rows.complete else _Rows(fit, glimpse.batch) if glimpse and glimpse.batch else None
    in_file = near.in_file() if near and (not glimpse or glimpse.in_file_order) else None
    scattered = in_file if rows.complete else sampled.in_file()
    found = []
    if glimpse and glimpse.clock and near:
        found.append(_by_clock(rows, glimpse.clock, near, sampled, scattered))
    elif not glimpse and (name := _time_in_formula(rows)):  # a group of --by has only the formula's columns
        course = sampled.in_time(rows.batch.numbers[name], _series(rows.batch, ()))
        found.append(Ordering(name, name in design.dates, (), course if rows.complete else None, course, course))
    if found and found[0].near and in_file and _is_file_order(found[0].near):
        return found
    if not _sorted_by_target(in_file or scattered):
        found.append(Ordering(None, False, (), in_file, in_file if glimpse and glimpse.whole else scattered, scattered))
    return found


def _time_in_formula(rows: Sampled) -> str | None:
    numbers = rows.batch.numbers
    names = (name for name in rows.fit.design.features.numbers if name not in rows.fit.design.derived)
    return next((n for n in names if is_time(rows, n) and len(np.unique(numbers[n])) == rows.batch.rows), None)


def _by_clock(rows: Sampled, clock: Clock, near: _Rows, sampled: _Rows, scattered: Course | None) -> Ordering:
    assert rows.glimpse is not None
    units = (clock.unit,) if clock.unit else ()
    chosen = rows.sample.settled.parts[0].number if rows.complete else slice(None)
    close = near.in_time(clock.times[chosen], clock.series[chosen])
    if rows.complete:
        return Ordering(clock.name, clock.dated, units, close, close, close)
    if clock.name in rows.batch.numbers and set(units) <= set(rows.batch.labels):
        scattered = sampled.in_time(rows.batch.numbers[clock.name], _series(rows.batch, units))
    elif not (close and close.order.count == 1 and rows.glimpse.in_file_order and _is_file_order(close)):
        scattered = None
    return Ordering(clock.name, clock.dated, units, close, close if rows.glimpse.whole else scattered, scattered)


@dataclass(frozen=True, eq=False)
class _Rows:
    fit: Estimate
    batch: Batch
    fair: Array | bool = True

    @cached_property
    def residuals(self) -> Residuals:
        return residuals_of(self.fit, self.batch)

    def in_file(self) -> Course | None:
        rows = np.flatnonzero(self.residuals.used & self.fair)
        return self._course(rows, np.zeros(len(rows), int), None)

    def in_time(self, times: Array, series: Array) -> Course | None:
        places = Places(np.where(self.residuals.used & self.fair, times, np.nan), np.array(series))
        rows = np.arange(self.batch.rows)[sorting(places)]
        return self._course(rows, places.series[rows], places.times[rows].astype(float))

    def _course(self, rows: Array, series: Array, times: Array | None) -> Course | None:
        order = Order(series)
        return (
            Course(self.fit, self.batch, self.residuals, rows, order, times)
            if len(order.later) >= FEWEST_PAIRS
            else None
        )


def _series(batch: Batch, units: tuple[str, ...]) -> Array:
    return keys_in(batch, units)[0] if units else np.zeros(batch.rows, int)


def _is_file_order(course: Course) -> bool:
    return bool(np.mean(np.abs(np.diff(course.rows)) == 1) > 0.5)


def is_sorted(values: Array) -> bool:
    changes = np.diff(values)
    return bool(max(np.mean(changes >= 0), np.mean(changes <= 0)) >= SORTED)


def _sorted_by_target(course: Course | None) -> bool:
    """A row's error is part of its target, so that order makes neighbours alike though the errors are independent."""
    return course is None or is_sorted(course.target)


def is_time(rows: Sampled, name: str) -> bool:
    """Whether a column of numbers that the formula reads is a time, which goes on past the rows that were fitted."""
    design, clock = rows.fit.design, rows.glimpse and rows.glimpse.clock
    if name in (design.time, *design.dates) or (clock and name == clock.name):
        return True
    if name.startswith("year(") or names_the_calendar(name):
        return True
    values = rows.batch.numbers.get(name)
    return values is not None and names_a_time(name) and _is_regular(np.sort(values), rows.complete)


def _is_regular(times: Array, complete: bool) -> bool:
    intervals = np.diff(times)
    return bool(intervals.min(initial=1) > 0 and (not complete or np.median(intervals) < 1.01 * intervals.min()))


def is_of_time(rows: Sampled, term: Term) -> bool:
    """Whether it is a trend: numbers worked out from nothing but time."""
    numeric = not any(factor.is_label for factor in term.factors)
    return numeric and all(is_time(rows, name) for name in columns_in(term))


def in_words(ordering: Ordering) -> str:
    within = f" within each {' and '.join(ordering.units)}" if ordering.units else ""
    return f"in the order of {ordering.time or 'the rows'}{within}"
