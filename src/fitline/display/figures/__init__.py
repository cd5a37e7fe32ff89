"""Every static figure. Each function returns a matplotlib figure, and draws on `axes` if it is given them.

Nothing here uses pyplot or leaves a setting changed.
"""

from fitline.display.figures.answers import answer
from fitline.display.figures.by_group import groups
from fitline.display.figures.columns import peek, scatter
from fitline.display.figures.costs import contours, learning_curve, surface
from fitline.display.figures.curves import curves
from fitline.display.figures.descents import descents
from fitline.display.figures.diagnostics import influence, qq, residuals
from fitline.display.figures.fan import quantiles
from fitline.display.figures.fits import effect, effects, line, predicted_against_actual
from fitline.display.figures.terms import coefficients, compare, cross_validation, path
from fitline.display.figures.theme import save_figure
from fitline.display.figures.times import errors_over_time, forecast, over_time
from fitline.display.figures.whole import cost, model

__all__ = [
    "answer",
    "coefficients",
    "compare",
    "contours",
    "cost",
    "cross_validation",
    "curves",
    "descents",
    "effect",
    "effects",
    "errors_over_time",
    "forecast",
    "groups",
    "influence",
    "learning_curve",
    "line",
    "model",
    "over_time",
    "path",
    "peek",
    "predicted_against_actual",
    "qq",
    "quantiles",
    "residuals",
    "save_figure",
    "scatter",
    "surface",
]
