"""Coefficients side by side, along a penalty's path, and the error of one choice of terms against another."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.display.comparison import Comparison
from fitline.display.figures.theme import (
    DATA,
    INK,
    MODEL,
    MUTED,
    SERIES,
    NothingToDraw,
    as_labels,
    finished,
    logarithmic_if_wide,
    panel,
    themed,
)
from fitline.methods.penalised import Penalty
from fitline.questions.tables import entangled_terms, term_table
from fitline.questions.typical import spreads
from fitline.result import Result
from fitline.words import figure, percent

MOST_TERMS = 30


@themed()
def coefficients(model: Result, axes: Axes | None = None) -> Figure:
    """Each estimate with its interval, for one standard deviation of a number or for having a label."""
    columns = zip(model.encoding.columns, spreads(model), strict=True)
    steps = {column.name: spread if column.product else 1.0 for column, spread in columns if column.term}
    for place in entangled_terms(model):  # its coefficient is not its own effect
        del steps[model.encoding.names[place]]
    rows = [row for row in term_table(model)[model.design.intercept :] if row.name in steps]
    if not rows:
        raise NothingToDraw("The model has no term with an effect of its own.\nName a feature in the formula.")
    shown = sorted(rows, key=lambda row: abs(row.estimate) * steps[row.name])[-MOST_TERMS:]
    estimate, low, high = np.array([(r.estimate, r.low, r.high) for r in shown], float).T * [
        steps[r.name] for r in shown
    ]
    axes, places = panel(axes, (5.0, 1.55 + 0.23 * len(shown))), np.arange(len(shown))
    axes.axvline(0, color=INK, lw=0.9)
    axes.hlines(places, low, high, color=DATA)
    unsure = (low <= 0) & (high >= 0)
    axes.plot(estimate[~unsure], places[~unsure], "o", color=DATA)
    (hollow,) = axes.plot(estimate[unsure], places[unsure], "o", color=DATA, mfc="white")
    as_labels(axes.yaxis, [row.name for row in shown], 28)
    axes.locator_params("x", nbins=6)
    title = "Coefficients" if len(shown) == len(rows) else f"The {len(shown)} largest of {len(rows):,} terms"
    title += f", {percent(model.level)} intervals" * bool(np.isfinite(low).any())
    per = " or ".join(
        dict.fromkeys("standard deviation" if c.product else "label" for c in model.encoding.columns if c.term)
    )
    keys = {"its interval includes 0": hollow} if unsure.any() else {}
    return finished(axes, title, f"change in {model.design.target.name}\nper {per}", "", keys)


def _penalty(model: Result) -> Penalty:
    if (penalty := model.details(Penalty)) is None:
        raise NothingToDraw("This figure is of a penalised fit.\nFit with --ridge or --lasso.")
    return penalty


def _over_penalties(axes: Axes, penalty: Penalty) -> dict[str, Any]:
    """Set up the axis of strengths, and mark the one in use."""
    strengths = np.append(penalty.alphas, penalty.alpha)
    if strengths.any():
        logarithmic_if_wide(axes, "x", strengths[strengths > 0])
    if not penalty.alpha:
        return {}
    name = f"{'chosen' if penalty.chosen else 'given'}: {figure(penalty.alpha, 3)}"
    return {name: axes.axvline(penalty.alpha, color=MUTED, lw=1.1)}


@themed()
def path(model: Result, axes: Axes | None = None) -> Figure:
    """How the coefficients shrink as the penalty grows. The largest are named."""
    penalty, names = _penalty(model), model.names[model.design.intercept :]
    axes, keys = panel(axes), {}
    order = np.lexsort(
        [-np.abs(penalty.path).max(axis=0), -np.abs(model.coef * spreads(model))[model.design.intercept :]]
    )
    if len(rest := order[len(SERIES) : 300]):
        axes.plot(penalty.alphas, penalty.path[:, rest], color="#aab4bf", lw=0.8, rasterized=len(rest) > 50)
    for (colour, dash, _), term in zip(SERIES, order, strict=False):
        (keys[names[term]],) = axes.plot(penalty.alphas, penalty.path[:, term], color=colour, ls=dash)
    keys |= _over_penalties(axes, penalty)
    some = f"the largest {len(SERIES)} of {len(names):,} terms" * (len(names) > len(SERIES))
    return finished(axes, f"The {penalty.kind} path", "penalty", "standardised coefficient", keys, some)


@themed()
def cross_validation(model: Result, axes: Axes | None = None) -> Figure:
    """The error on unseen rows at each strength of the penalty."""
    penalty = _penalty(model)
    if penalty.cv_rmse is None or penalty.cv_stderr is None:
        raise NothingToDraw("This fit was not cross-validated.\nGive the penalty as cv, or add --folds.")
    axes, error, reach = panel(axes), penalty.cv_rmse, penalty.cv_stderr
    band = axes.fill_between(penalty.alphas, error - reach, error + reach, color=MODEL, alpha=0.18, lw=0)
    keys = {"unseen rows": axes.plot(penalty.alphas, error, color=MODEL)[0], "± one standard error": band}
    keys |= _over_penalties(axes, penalty)
    return finished(axes, "Cross-validation", "penalty", f"RMSE of {model.design.target.name}", keys)


@themed()
def compare(comparison: Comparison, axes: Axes | None = None) -> Figure:
    """The error on fitted and on unseen rows, from the simplest formula to the largest."""
    ranking = comparison.ranking
    models = sorted(ranking.models[:MOST_TERMS], key=lambda model: (model.terms, model.given))
    axes = panel(axes, (max(7.0, 0.35 * len(models)), 4.8))
    fitted, unseen = np.array([(model.rmse, model.cv_rmse) for model in models]).T
    best = models.index(ranking.models[0])
    keys = {
        "unseen rows": axes.plot(unseen, "o-", color=MODEL)[0],
        "the rows that were fitted": axes.plot(fitted, "s--", color=DATA, ms=5)[0],
        "best": axes.plot(best, unseen[best], "o", ms=13, mfc="none", mec=INK, mew=1.2)[0],
    }
    logarithmic_if_wide(axes, "y", np.append(fitted, unseen), 8)
    sides = [model.formula.removeprefix(model.formula.partition("~")[0] + "~").strip() for model in models]
    added = [
        f"… {side[len(last) :].strip()}" if side.startswith(f"{last} +") else side
        for last, side in zip(["", *sides], sides, strict=False)
    ]
    as_labels(axes.xaxis, added, 36)
    title = f"Error on fitted and unseen rows ({ranking.folds} folds)"
    title += f", the best {len(models)} of {len(ranking.models)} formulas" * (len(models) < len(ranking.models))
    return finished(axes, title, "formula, the simplest first", f"RMSE of {ranking.target}", keys)
