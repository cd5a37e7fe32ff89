"""The target, the fit and the errors over time; and a forecast after its history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from fitline.display.figures.points import note_share, sampled
from fitline.display.figures.theme import (
    DATA,
    INK,
    MODEL,
    MUTED,
    NothingToDraw,
    as_dates,
    blank,
    dots,
    each_of,
    finished,
    panel,
    panels,
    themed,
)
from fitline.display.forecast import Drawn, Forecast
from fitline.doubled import Array
from fitline.result import Result
from fitline.series.order import ROW
from fitline.series.step import as_days
from fitline.series.timeline import Timeline
from fitline.words import percent

WIDE = (8.0, 4.2)  # inches
LEAST_HISTORY = 60  # periods; a long forecast gets more


class _Course(NamedTuple):
    """At each time, in order. In a panel these are means over the series."""

    times: Array
    actual: Array
    fitted: Array
    of: str  # words for a title
    complete: bool


def _timeline(model: Result) -> Timeline:
    if model.timeline is None:
        raise NothingToDraw("This figure needs a model that knows about time.\nFit it with --time.")
    return model.timeline


def _course(model: Result) -> _Course:
    timeline = _timeline(model)
    sample, results, _ = sampled(model)
    rows = np.flatnonzero(results.used)
    times, places = np.unique(sample.batch.numbers[timeline.time][rows], return_inverse=True)
    fitted, residual = (np.bincount(places, column[rows]) / np.bincount(places) for column in results[1:3])
    of = f", mean of {len(timeline.last):,} series" if len(timeline.last) > 1 else ""
    return _Course(times, fitted + residual, fitted, of, sample.batch.rows == model.profile.rows)


def _along(axes: Axes, timeline: Timeline, times: Array) -> Array:
    """Where these times lie on the axis, which is made to show them as dates if they are."""
    writing = timeline.step.writing if timeline.step else "date" if timeline.dated else "number"
    places = as_days(times, writing)
    if writing != "number" and len(places):
        as_dates(axes.xaxis, places.min(), places.max())
    elif np.abs(places).max(initial=0) < 10_000:  # years, most likely, which no one writes as 2k
        axes.xaxis.set_major_formatter(ScalarFormatter(useOffset=False))
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=not (places % 1).any()))
    return places


def _broken(timeline: Timeline, times: Array, *columns: Array) -> list[Array]:
    """The columns with a gap wherever periods are absent, so that no line is drawn across them."""
    steps = np.diff(timeline.step.places(times)) if timeline.step else np.zeros(0)
    holes = np.flatnonzero(steps > 1.5 * np.median(steps if len(steps) else 1)) + 1
    return [np.insert(column.astype(float), holes, np.nan) for column in columns]


def _axis_name(timeline: Timeline) -> str:
    return "row" if timeline.time == ROW else timeline.time


@themed()
def over_time(model: Result, axes: Axes | None = None) -> Figure:
    """The target and the fit, in the order of time."""
    course, timeline, axes = _course(model), _timeline(model), panel(axes, WIDE)
    x, crowded = _along(axes, timeline, course.times), len(course.times) > 1000
    if course.complete:
        x, actual, fitted = _broken(timeline, course.times, x, course.actual, course.fitted)
        marker = "o" if len(x) <= 150 else ""
        (data,) = axes.plot(
            x, actual, color=DATA, lw=0.5 if crowded else 1.1, marker=marker, ms=2.5, rasterized=crowded
        )
        (fit,) = axes.plot(x, fitted, "--", color=MODEL, lw=0.5 if crowded else 1.3, alpha=0.85, rasterized=crowded)
    else:  # a line would join rows that are far apart
        data, fit = dots(axes, x, course.actual), dots(axes, x, course.fitted, series=1)
        note_share(axes, len(x), model.profile.rows)
    title = f"The data and the fit over time{course.of}"
    return finished(axes, title, _axis_name(timeline), model.design.outcome.name, {"actual": data, "fitted": fit})


@themed()
def errors_over_time(model: Result, axes: Axes | None = None) -> Figure:
    """The residuals in the order of time. Long runs on one side of 0 mean that neighbours are alike."""
    if not model.solution.squared_error:
        raise NothingToDraw("The fit is perfect, so there are no residuals to draw.")
    course, timeline, axes = _course(model), _timeline(model), panel(axes, WIDE)
    x, errors = _along(axes, timeline, course.times), course.actual - course.fitted
    if course.complete and len(x) <= 1000:
        axes.vlines(x, 0, errors, color=DATA, lw=0.8, alpha=0.5, rasterized=len(x) > 300)
    dots(axes, x, errors, crowd=max(len(x), 200))
    axes.axhline(0, color=INK, lw=0.9)
    if not course.complete:
        note_share(axes, len(x), model.profile.rows)
    return finished(axes, f"The errors over time{course.of}", _axis_name(timeline), "actual − predicted")


def both_over_time(model: Result) -> Figure:
    """The two, one above the other."""
    above, below = blank((8.0, 6.2)).subplots(2, 1, sharex=True, height_ratios=(3, 2))
    figure = over_time(model, above)
    if model.solution.squared_error:
        errors_over_time(model, below)
        above.set_xlabel("")
    else:
        below.remove()
    return figure


@themed()
def forecast(result: Forecast, axes: Axes | Sequence[Axes] | None = None) -> Figure:
    """The end of the history, then the forecast and its interval: a panel for each series, up to twelve."""
    count = len(result.drawn)
    places = each_of(axes) if axes is not None else [panel(None, WIDE)] if count == 1 else panels(count)
    for number, (place, drawn) in enumerate(zip(places, result.drawn, strict=False)):
        keys = _draw_forecast(panel(place), result, drawn)
        title = ", ".join(f"{name} {labels[drawn.rows[0]]}" for name, labels in result.units.items()) or "Forecast"
        figure = finished(place, title, _axis_name(result.timeline), result.scale, None if number else keys)
    notes = []
    if (series := result.rows // len(result.drawn[0].rows)) > count:
        notes.append(f"These are the first {count} of {series:,} series.")
    if not any(drawn.actual for drawn in result.drawn):
        notes.append("A saved model holds no rows. To draw the actual history, also give predict the data.")
    if notes and axes is None:
        figure.supxlabel(" ".join(notes), color=MUTED, fontsize=8.5)
    return figure


def _draw_forecast(axes: Axes, result: Forecast, drawn: Drawn) -> dict[str, object]:
    timeline, rows = result.timeline, drawn.rows
    past = np.flatnonzero(np.isfinite(drawn.values))[-max(LEAST_HISTORY, 12 * len(rows)) :]
    x = _along(axes, timeline, np.append(drawn.times[past], result.times[rows]))
    before, after = x[: len(past)], x[len(past) :]
    keys: dict[str, object] = {}
    if len(past):
        with np.errstate(all="ignore"):
            line = _broken(timeline, drawn.times[past], before, result.undo(drawn.values[past]))
        name, colour = ("history", DATA) if drawn.actual else ("the fit's own past values", MUTED)
        (keys[name],) = axes.plot(*line, color=colour, lw=1.2, marker="o" if len(past) < 30 else "", ms=2.5)
        axes.axvline(before[-1], color=MUTED, lw=0.8, ls=":")
    marker = "^" if len(rows) <= 12 else ""
    (keys["forecast"],) = axes.plot(after, result.predicted[rows], "--", color=MODEL, lw=1.4, marker=marker, ms=3.5)
    if np.isfinite(result.low[rows]).any():
        width = 5 if len(rows) == 1 else 0  # one period has no area, so its edge is drawn
        band = axes.fill_between(after, result.low[rows], result.high[rows], color=MODEL, alpha=0.2, lw=width)
        keys[f"{percent(result.level)} interval"] = band
    return keys
