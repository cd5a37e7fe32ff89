"""A model beside its data: the line, each column's effect, and predicted against actual."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.design.bind import name_matcher
from fitline.display.equation import equation_digits, equation_lines, equation_parts
from fitline.display.figures.lettering import wrapped
from fitline.display.figures.points import MOST_POINTS, note_share, sample_of, sampled
from fitline.display.figures.resistant import cross_out, least_squares_line
from fitline.display.figures.theme import (
    INK,
    MODEL,
    SERIES,
    TITLE,
    NothingToDraw,
    as_dates,
    as_labels,
    dots,
    each_of,
    finished,
    jittered,
    panel,
    panels,
    themed,
)
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.questions.headlines import is_flag
from fitline.questions.inputs import Input
from fitline.questions.typical import by_importance, effect_at, feature_columns, interacting_label, label_shares
from fitline.result import Result
from fitline.words import figure, percent

MOST_LABELS, MOST_PANELS, EFFECT_POINTS = 25, 12, 800


def line(model: Result, axes: Axes | None = None) -> Figure:
    """The data, the fitted line or curve, and its equation, for a model of one feature."""
    columns = feature_columns(model)
    if len(columns) != 1:
        raise UsageError(
            f"A line needs a model of one feature, and this has {len(columns)}. Use effect or predicted_against_actual."
        )
    lines = equation_lines(equation_parts(model, equation_digits(model) - 3, " × "), 52)
    return _curve(model, columns[0], axes, MOST_POINTS, "\n".join(lines) if len(lines) <= 3 else model.formula)


def effect(model: Result, column: str, axes: Axes | None = None) -> Figure:
    """The prediction as one column varies, the others held at typical values. Each point adds its row's residual."""
    return _curve(model, name_matcher(feature_columns(model), "feature")(column), axes, EFFECT_POINTS, "")


@themed()
def effects(model: Result, axes: list[Axes] | None = None) -> Figure:
    """The effect of each column, the strongest first: up to twelve, or one for each of `axes`."""
    columns = by_importance(model, model.averages) or feature_columns(model)
    if not columns:
        raise NothingToDraw("The model has no feature to draw.\nName one in the formula.")
    places = panels(min(len(columns), MOST_PANELS)) if axes is None else each_of(axes)
    for column, place in zip(columns, places, strict=False):
        whole = effect(model, column, place)
    if axes is None:
        which = (
            "each column" if len(columns) == len(places) else f"the {len(places)} strongest of {len(columns)} columns"
        )
        title = f"The effect of {which}, with the others at typical values"
        whole.suptitle(wrapped(title, whole.get_figwidth() - 0.2, TITLE + 1), x=0.01, ha="left")
    return whole


@themed()
def _curve(model: Result, column: str, axes: Axes | None, most: int, title: str) -> Figure:
    flags = [name for name in model.design.features.numbers if is_flag(model, model.averages, Input(name, False))]
    levels = dict.fromkeys(flags, ("false (0)", "true (1)")) | dict(model.encoding.levels)
    axes, target = panel(axes), model.design.outcome.name
    split = interacting_label(model, column, flags)
    groups = commonest(model, split, len(SERIES)) if split else np.zeros(1, int)
    is_label = column in levels
    values = commonest(model, column, MOST_LABELS) if is_label else across(*model.profile.ranges[column])
    own, height, shown = points_of(model, [column, *filter(None, [split])], most)
    keys: dict[str, object] = {}
    drawn = 0
    for series, group in enumerate(groups):
        colour, dash, marker = SERIES[series] if split else (MODEL, "-", "D")
        at = {column: values} | ({split: np.full(len(values), group)} if split else {})
        curve = effect_at(model, at)
        rows = own[split] == group if split else np.ones(len(height), bool)
        if is_label:
            rows &= np.isin(own[column], values)
            dodge = 0.8 * (series - (len(groups) - 1) / 2) / len(groups)
            places = np.arange(len(values)) + dodge
            x = jittered(places[np.searchsorted(values, own[column][rows])], len(groups))
            axes.vlines(places, curve.low, curve.high, color=colour, zorder=3)
            (mark,) = axes.plot(
                places,
                curve.predicted,
                marker,
                color=colour,
                ms=7.5 if len(values) < 10 else 5.5,
                mec=INK if split else "white",
                zorder=4,
            )
        else:
            x = own[column][rows]
            band = axes.fill_between(values, curve.low, curve.high, color=colour, alpha=0.18, lw=0, zorder=1.9)
            (mark,) = axes.plot(values, curve.predicted, color=colour, ls=dash, lw=2.2)
            if title and np.any(curve.high > curve.low):
                keys |= {"fit": mark, f"{percent(model.level)} confidence": band}
        dots(axes, x, height[rows], series, len(height))
        drawn += len(x)
        if beside := least_squares_line(axes, model, at, places if is_label else values, is_label):
            keys = (
                ({} if split else {"fit": mark}) | keys | beside | cross_out(axes, model, shown[rows], x, height[rows])
            )
        if split:
            keys[f"{split}: {levels[split][group]}"] = mark
    name = column
    if is_label:
        as_labels(axes.xaxis, [levels[column][code] for code in values])
        name += f" (the commonest {len(values)} of {len(levels[column]):,})" * (len(values) < len(levels[column]))
    elif column in model.design.dates:
        as_dates(axes.xaxis, *model.profile.ranges[column])
        title += f"\n{column} counts days since 1970" * bool(title)
    note_share(axes, drawn, model.profile.rows)
    some = split and len(groups) < len(levels[split])
    keyed = f"the commonest {len(groups)} of {len(levels[split]):,} labels" if split and some else ""
    return finished(axes, title, name, target, keys, keyed)


def across(low: float, high: float) -> Array:
    """Closer together at the low end, where a logarithm or a root turns sharply."""
    return low + (high - low) * np.linspace(0, 1, 200) ** 2


def commonest(model: Result, column: str, most: int) -> Array:
    if column not in model.encoding.levels:  # it is true or false
        return np.arange(2)
    return np.sort(np.argsort(-label_shares(model, column), kind="stable")[:most])


def points_of(model: Result, columns: list[str], most: int) -> tuple[dict[str, Array], Array, Array]:
    """The sampled rows' values in these columns, their targets had the others been typical, and their places."""
    if sample_of(model) is None:
        return dict.fromkeys(columns, np.zeros(0, int)), np.zeros(0), np.zeros(0, int)
    sample, results, shown = sampled(model, most)
    own = {}
    for name in columns:
        if name in model.encoding.levels:
            own[name] = model.encoding.labels[name].identities.find(sample.batch, name)[shown]
        else:
            own[name] = sample.batch.numbers[name][shown]
    return own, effect_at(model, own, interval=False).predicted + results.residual[shown], shown


@themed()
def predicted_against_actual(model: Result, axes: Axes | None = None) -> Figure:
    """Each row's target against its prediction. A perfect model's rows lie on the diagonal."""
    _, results, shown = sampled(model)
    axes, target = panel(axes), model.design.outcome.name
    fitted = results.fitted[shown]
    actual = fitted + results.residual[shown]
    dots(axes, fitted, actual)
    middle = float(np.median(fitted))
    diagonal = axes.axline((middle, middle), slope=1, color=MODEL)
    title = "Predicted against actual" + f", R² {figure(model.r2, 3)}" * bool(np.isfinite(model.r2))
    note_share(axes, len(shown), model.profile.rows)
    keys = {"a perfect prediction": diagonal} | cross_out(axes, model, shown, fitted, actual)
    return finished(axes, title, f"predicted {target}", f"actual {target}", keys)
