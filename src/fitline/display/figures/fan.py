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

MOST_NAMED = 7


def drawn_columns(fits: Fits) -> list[str]:
    model = middle_fit(fits)
    return by_importance(model, model.gram) or feature_columns(model)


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
    own, height, _ = points_of(model, [column], MOST_POINTS)
    shown = np.isin(own[column], values) if labels else np.ones(len(height), bool)
    dots(axes, jittered(np.searchsorted(values, own[column][shown])) if labels else own[column], height[shown])

    named = np.linspace(0, len(fits) - 1, min(len(fits), MOST_NAMED)).round()
    for place, (quantile, fit) in enumerate(fits.items()):
        predicted = effect_at(fit, {column: values}, interval=False).predicted
        width = 2.4 if quantile == 0.5 else 1.4 if place in named else 0.6
        style = {"marker": "_", "ms": 22, "mew": width, "ls": ""} if labels else {"lw": width}
        axes.plot(places, predicted, color=MODEL, zorder=3, **style)  # type: ignore[arg-type]
        if place in named:
            end, shift = (places[-1], predicted[-1]), (14 if labels else 4, 0)
            axes.annotate(f"{quantile:.10g}", end, shift, textcoords="offset points", va="center", color=MODEL)
    keys = least_squares_line(axes, model, {column: values}, places, bool(labels))
    if labels:
        as_labels(axes.xaxis, [labels[code] for code in values])
    elif column in model.design.dates:
        as_dates(axes.xaxis, *model.profile.ranges[column])
    left, right = axes.get_xlim()
    axes.set_xlim(left, right + 0.05 * (right - left))  # room for the lines' names
    note_share(axes, int(shown.sum()), model.profile.rows)
    target = model.design.outcome.name
    held = ", with the other columns typical" if len(feature_columns(model)) > 1 else ""
    return finished(axes, f"Quantiles of {target}{held}", column, target, keys)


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
