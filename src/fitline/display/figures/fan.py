"""The fits of several quantiles: their fan of lines, and how a term's estimate changes among them."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.display.fan import Fits, middle_fit
from fitline.display.figures.fits import MOST_LABELS, across, commonest, points_of
from fitline.display.figures.points import MOST_POINTS, note_share
from fitline.display.figures.resistant import least_squares_line
from fitline.display.figures.theme import (
    MODEL,
    MUTED,
    NothingToDraw,
    as_dates,
    as_labels,
    dots,
    finished,
    jittered,
    panel,
    themed,
)
from fitline.questions.tables import term_table
from fitline.questions.typical import by_importance, effect_at, feature_columns
from fitline.words import percent

NAME_HEIGHT = 0.055  # of the panel's


def drawn_columns(fits: Fits) -> list[str]:
    model = middle_fit(fits)
    return by_importance(model, model.averages) or feature_columns(model)


@themed()
def quantiles(fits: Fits, axes: Axes | None = None, column: str | None = None) -> Figure:
    """Each quantile's line as one column varies: the strongest, unless it is named. The others are held as typical."""
    model, columns = middle_fit(fits), drawn_columns(fits)
    if not columns:
        raise NothingToDraw("The model has no feature to draw.\nName one in the formula.")
    axes, column = panel(axes), column or columns[0]
    labels = model.encoding.levels.get(column)
    values = commonest(model, column, MOST_LABELS) if labels else across(*model.profile.ranges[column])
    places = np.arange(len(values)) if labels else values
    alone, drawn = len(feature_columns(model)) == 1, 0
    if alone:  # with other columns held, the rows would not fall between the lines in the right shares
        own, height, _ = points_of(model, [column], MOST_POINTS)
        shown = np.isin(own[column], values) if labels else np.ones(len(height), bool)
        dots(axes, jittered(np.searchsorted(values, own[column][shown])) if labels else own[column], height[shown])
        drawn = int(shown.sum())

    ends = {}
    for quantile, fit in fits.items():
        predicted = effect_at(fit, {column: values}, interval=False).predicted
        width, ends[quantile] = 2.4 if quantile == 0.5 else 1.4 if len(fits) < 10 else 0.6, predicted[-1]
        style = {"marker": "_", "ms": 22, "mew": width, "ls": ""} if labels else {"lw": width}
        axes.plot(places, predicted, color=MODEL, zorder=3, **style)
    keys = least_squares_line(axes, model, {column: values}, places, bool(labels))
    if labels:
        as_labels(axes.xaxis, [labels[code] for code in values])
    elif column in model.design.dates:
        as_dates(axes.xaxis, *model.profile.ranges[column])
    left, right = axes.get_xlim()
    axes.set_xlim(left, right + 0.05 * (right - left))  # room for the lines' names
    _name_lines(axes, places[-1] + (0.3 if labels else 0), ends)
    note_share(axes, drawn, model.profile.rows)
    target = model.design.outcome.name
    held = "" if alone else ", other columns typical"
    return finished(axes, f"Quantiles of {target}{held}", column, target, keys)


def _name_lines(axes: Axes, x: float, ends: dict[float, float]) -> None:
    """The outermost first, and then each that has room."""
    room = NAME_HEIGHT * np.ptp(axes.get_ylim())
    named: list[float] = []
    quantiles = list(ends)
    for quantile in dict.fromkeys([quantiles[0], quantiles[-1], *sorted(quantiles, key=lambda q: abs(q - 0.5))]):
        if all(abs(ends[quantile] - height) > room for height in named):
            named.append(ends[quantile])
            place = (x, ends[quantile])
            axes.annotate(f"{quantile:.10g}", place, (4, 0), textcoords="offset points", va="center", color=MODEL)


@themed()
def by_quantile(fits: Fits, term: str, axes: Axes | None = None) -> Figure:
    """One term's estimate and interval at each quantile, beside that of least squares."""
    axes, model = panel(axes), middle_fit(fits)
    rows = [next(row for row in term_table(fit) if row.name == term) for fit in fits.values()]
    estimate, low, high = np.array([(row.estimate, row.low, row.high) for row in rows], float).T
    band = axes.fill_between(list(fits), low, high, color=MODEL, alpha=0.18, lw=0)
    axes.plot(list(fits), estimate, "o-", color=MODEL, ms=4)
    ordinary = axes.axhline(model.method.beside()["least squares"][model.names.index(term)], color=MUTED, ls="--")
    keys = {f"{percent(model.level)} confidence": band, "least squares": ordinary}
    return finished(axes, term, "quantile", "estimate", keys)
