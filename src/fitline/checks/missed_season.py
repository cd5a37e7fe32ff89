"""Errors that repeat with the calendar. That makes them alike in time, so its code is serial-correlation."""

from __future__ import annotations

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
from fitline.series.patterns import leftover, season_test
from fitline.words import percentage

SMALLEST_SHARE = 0.1
LOG_GAIN = 0.75  # a log must leave at most this share of the squared error
MOST_WORK = 2e8  # rows times the square of the terms


class Cycle(NamedTuple):
    function: str
    days: float
    longest_step: float  # in days: times that are further apart cannot show it
    repeats: str
    on: str  # the word before one of its parts


CYCLES = (
    Cycle("hour", 1, 0.5, "every day", "at hour"),
    Cycle("weekday", 7, 1.5, "every week", "on"),
    Cycle("month", 365, 45, "every year", "in"),
    Cycle("quarter", 365, 100, "every year", "in"),
)


class Season(NamedTuple):
    share: float
    cycle: Cycle
    course: Course
    low: str
    high: str


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    ordering = next((each for each in rows.once(orderings_of) if each.dated), None)
    if ordering is None or ordering.time is None:
        return None
    tries = ((course, cycle) for course in ordering.courses for cycle in CYCLES)
    seasons = filter(None, (_season(course, cycle, rows.false_alarms / 5) for course, cycle in tries))
    season = max(seasons, key=lambda season: season.share, default=None)
    if season is None:
        return None
    design, cycle = rows.fit.design, season.cycle
    term = f"{cycle.function}({quoted(ordering.time)})"
    message = (
        f"The errors repeat {cycle.repeats}: {design.outcome.name} is furthest above the fit {cycle.on} {season.high}, "
        f"and furthest below it {cycle.on} {season.low}. That season is {percentage(season.share)} of the squared error"
        f"{' that the series share' if season.course.order.count > 1 else ''}, and the formula has no term for it."
    )
    formula = with_terms(design, [term])
    if _log_is_better(rows, season):
        head, rest = split_at_bar(formula)
        formula = f"log({design.outcome.code}) ~{head.rpartition('~')[2]}{rest}"
        message += f" It grows with the level, as it would not in log({design.outcome.name})."
    return Finding("serial-correlation", message, evidence.reread(formula))


def _season(course: Course, cycle: Cycle, level: float) -> Season | None:
    if course.times is None:
        return None
    # What happens at one time may move every series of a panel, so that counts once.
    times, places = np.unique(course.times, return_inverse=True)
    step = float(np.median(np.diff(times))) if len(times) > 1 else np.inf
    is_coarser = cycle.function == "quarter" and step <= CYCLES[2].longest_step
    if step > cycle.longest_step or is_coarser or np.ptp(times) + step < 1.98 * cycle.days:
        return None
    errors = np.bincount(places, course.order.centred(course.errors)) / np.bincount(places)
    parts = _parts(cycle, times)
    f, df, spare, share = season_test(errors, parts)
    if share < SMALLEST_SHARE or not f_tail(f, df, spare) < level:
        return None
    errors, _ = leftover(errors, np.vstack([np.ones(len(times)), times - times.mean()]))
    names = FUNCTIONS[cycle.function].labels or {}
    means = {names[int(part)]: errors[parts == part].mean() for part in np.unique(parts)}
    return Season(share, cycle, course, min(means, key=means.__getitem__), max(means, key=means.__getitem__))


def _parts(cycle: Cycle, times: Array) -> Array:
    return FUNCTIONS[cycle.function].value(times)


def _log_is_better(rows: Sampled, season: Season) -> bool:
    """Box and Cox's comparison, with the season in the model on both scales."""
    course, fit = season.course, rows.fit
    small = course.batch.rows * (len(fit.coef) + 24) ** 2 <= MOST_WORK
    if not (small and can_log_target(fit)) or fit.design.weights or course.times is None:
        return False
    parts = _parts(season.cycle, course.times)
    model = course.residuals.matrix.dense(slice(0, course.batch.rows))[:, course.rows]
    columns, logs = np.vstack([model, parts == np.unique(parts)[:, None]]), np.log(course.target)
    (plain, logged), _ = leftover(np.array([course.target, logs * np.exp(logs.mean())]), columns)
    return bool(logged @ logged < LOG_GAIN * (plain @ plain))
