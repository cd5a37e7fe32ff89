"""Errors that repeat with the calendar. That makes them alike in time, so its code is serial-correlation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from fitline.checks.courses import Course, orderings_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import can_log_target, with_terms
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.formula.functions import FUNCTIONS
from fitline.formula.parse import split_at_bar
from fitline.formula.tree import quoted
from fitline.inference.distributions import f_tail
from fitline.series.clocks import PARTS
from fitline.series.patterns import leftover, season_test
from fitline.words import percentage

SMALLEST_SHARE = 0.1
LOG_GAIN = 0.75  # a log must leave at most this share of the squared error
MOST_WORK = 2e8  # rows times the square of the terms


class Cycle(NamedTuple):
    function: str
    days: float
    steps: tuple[float, float]  # in days: how far apart the times must be for it to be tried
    repeats: str
    on: str  # the word before one of its parts


CYCLES = (
    Cycle("hour", 1, (0, 0.5), "every day", "at hour"),
    Cycle("weekday", 7, (0, 1.5), "every week", "on"),
    Cycle("month", 365, (0, 45), "every year", "in"),
    Cycle("quarter", 365, (45, 100), "every year", "in"),
)


class Season(NamedTuple):
    share: float
    cycle: Cycle
    term: str
    course: Course
    parts: Array  # each row's place in the cycle
    low: str
    high: str
    time: str | None = None  # the column of dates that it is a part of


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    seasons = filter(None, chain(_in_dates(rows), _in_a_column(rows)))
    season = max(seasons, key=lambda season: season.share, default=None)
    if season is None:
        return None
    design, cycle = rows.fit.design, season.cycle
    message = (
        f"The errors repeat {cycle.repeats}: {design.outcome.name} is furthest above the fit {season.high}, and "
        f"furthest below it {season.low}. That season is {percentage(season.share)} of the squared error"
        f"{' that the series share' if season.course.order.count > 1 else ''}, and the formula has no term for it."
    )
    formula = with_terms(design, [season.term])
    if _log_is_better(rows, season):
        head, rest = split_at_bar(formula)
        formula = f"log({design.outcome.code}) ~{head.rpartition('~')[2]}{rest}"
        message += f" With one, log({design.outcome.name}) also fits better than {design.outcome.name} does."
    options = {}
    if season.time in evidence.zoned:
        message += f" Those times are in UTC, and the command reads {season.time} by its own clock."
        options["type"] = (*evidence.given("type"), f"{season.time}=local")
    return Finding("serial-correlation", message, evidence.reread(formula, **options))


def _in_dates(rows: Sampled) -> Iterator[Season | None]:
    ordering = next((each for each in rows.once(orderings_of) if each.dated), None)
    if ordering is None or ordering.time is None:
        return
    for course in (course for course in ordering.courses if course.times is not None):
        # What happens at one time may move every series of a panel, so that counts once.
        times, places = np.unique(course.times, return_inverse=True)  # type: ignore[call-overload]
        errors = np.bincount(places, course.order.centred(course.errors)) / np.bincount(places)
        step = float(np.median(np.diff(times))) if len(times) > 1 else np.inf
        for cycle in CYCLES:
            shows = cycle.steps[0] < step <= cycle.steps[1] and np.ptp(times) + step >= 1.98 * cycle.days
            if shows and f"{cycle.function}({ordering.time})" not in rows.fit.design.derived:
                function, term = FUNCTIONS[cycle.function], f"{cycle.function}({quoted(ordering.time)})"
                names = {part: f"{cycle.on} {name}" for part, name in (function.labels or {}).items()}
                assert function.value is not None
                parts = function.value(times)
                found = _tested(errors, parts, names, rows.false_alarms)
                yield found and Season(found[0], cycle, term, course, parts[places], *found[1:], ordering.time)


def _in_a_column(rows: Sampled) -> Iterator[Season | None]:
    """A table with the year in one column and the month in another."""
    if not (rows.glimpse and rows.glimpse.part and rows.complete):
        return
    column, (codes, labels) = rows.glimpse.part
    cycle = next(cycle for cycle in CYCLES if cycle.function == PARTS[column.name.lower()])
    term = quoted(column.name) if column.kind == "label" else f"C({quoted(column.name)})"
    names = {code: f"where {column.name} is {label}" for code, label in enumerate(labels)}
    for course in (ordering.near for ordering in rows.once(orderings_of)[:1] if ordering.near):
        parts = codes[rows.sample.settled.parts[0].number][course.rows]
        if np.count_nonzero(np.diff(parts)) + 1 >= 2 * len(np.unique(parts)):  # it goes round at least twice
            found = _tested(course.order.centred(course.errors), parts, names, rows.false_alarms)
            yield found and Season(found[0], cycle, term, course, parts, *found[1:])


def _tested(errors: Array, parts: Array, names: Mapping[int, str], level: float) -> tuple[float, str, str] | None:
    """If there is a season: its share of the squared error, and its lowest and highest parts."""
    f, df, spare, share = season_test(errors, parts)
    if share < SMALLEST_SHARE or not f_tail(f, df, spare) < level / 5:
        return None
    distinct, codes, counts = np.unique(parts, return_inverse=True, return_counts=True)
    level_only, _ = leftover(errors, np.ones((1, len(errors))))
    no_trend, _ = leftover(errors, np.vstack([np.ones(len(errors)), np.arange(len(errors))]))
    raw, means = (np.bincount(codes, each) / counts for each in (level_only, no_trend))
    # A model that has the season but lacks a trend leaves a sawtooth, which looks like a season only beside the trend.
    if counts @ raw**2 < counts @ means**2 / 4:
        return None
    return share, names[int(distinct[means.argmin()])], names[int(distinct[means.argmax()])]


def _log_is_better(rows: Sampled, season: Season) -> bool:
    """Box and Cox's comparison, with the season in the model on both scales."""
    course, parts, fit = season.course, season.parts, rows.fit
    small = course.batch.rows * (len(fit.coef) + 24) ** 2 <= MOST_WORK
    if not (small and can_log_target(fit)) or fit.design.weights or fit.design.instruments:
        return False
    model = course.residuals.matrix.dense(slice(0, course.batch.rows))[:, course.rows]
    columns, logs = np.vstack([model, parts == np.unique(parts)[:, None]]), np.log(course.target)
    (plain, logged), _ = leftover(np.array([course.target, logs * np.exp(logs.mean())]), columns)
    return bool(logged @ logged < LOG_GAIN * (plain @ plain))
