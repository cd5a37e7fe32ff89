"""The pictures that `--plot` writes, each put together from single panels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from fitline.display.figures.costs import contours, draw_map, draw_surface, learning_curve
from fitline.display.figures.fits import effects, line, predicted_against_actual
from fitline.display.figures.plane import plane_of
from fitline.display.figures.points import sample_of
from fitline.display.figures.terms import coefficients, cross_validation, path
from fitline.display.figures.theme import PANEL, blank, each_of, themed
from fitline.display.figures.times import both_over_time, over_time
from fitline.errors import UsageError
from fitline.questions.typical import feature_columns
from fitline.result import Result

Panel = Callable[..., Figure]
METHOD_PANELS: dict[str, Panel] = {draw.__name__: draw for draw in (learning_curve, contours, path, cross_validation)}


def method_panels(fit: Result) -> list[Panel]:
    """Those that show how the coefficients were found, as far as the model still holds what they need."""
    return [METHOD_PANELS[name] for name in fit.method.panels(has_sums=fit.first_pass is not None)]


def fit_panel(fit: Result) -> Panel:
    """The one that best shows the result."""
    if fit.timeline and sample_of(fit) is not None:
        return over_time
    if len(feature_columns(fit)) == 1:
        return line
    return coefficients if sample_of(fit) is None else predicted_against_actual


def _only_labels(fit: Result) -> bool:
    return all(factor.is_label for term in fit.design.terms for factor in term.factors)


@themed()
def model(fit: Result, axes: Axes | Sequence[Axes] | None = None) -> Figure:
    """The fit; and after it a descent's learning curve and path, a grid's costs, or a penalty's path and error."""
    chosen = [fit_panel(fit), *method_panels(fit)]
    is_experiment = chosen == [predicted_against_actual] and len(feature_columns(fit)) == 2 and _only_labels(fit)
    if (chosen == [coefficients] or is_experiment) and axes is None:
        return effects(fit)
    if chosen == [over_time] and axes is None:
        return both_over_time(fit)
    if cross_validation in chosen:
        chosen = chosen[1:]
    return _in_a_row([partial(draw, fit) for draw in chosen], axes)


@themed()
def cost(
    fit: Result,
    theta: ArrayLike | None = None,
    pair: Sequence[str] | None = None,
    axes: Axes | Sequence[Axes] | None = None,
    regularize: float = 0.0,
) -> Figure:
    """The surface beside its contours, or the parabola of a lone parameter. `pair` names two of many parameters."""
    plane = plane_of(fit, theta, pair, regularize)
    if len(plane.names) == 1:
        return _in_a_row([partial(draw_map, plane)], axes)
    if axes is None:
        row = blank((11.5, 4.8))
        axes = [row.add_subplot(1, 2, 1, projection="3d"), row.add_subplot(1, 2, 2)]
    return _in_a_row([partial(draw_surface, plane), partial(draw_map, plane)], axes)


def _in_a_row(panels: Sequence[Panel], axes: Axes | Sequence[Axes] | None) -> Figure:
    if axes is None:
        axes = blank(PANEL if len(panels) == 1 else (4.9 * len(panels), 4.1)).subplots(1, len(panels))
    places = each_of(axes)
    if len(places) != len(panels):
        raise UsageError(f"This figure has {len(panels)} panels, so it needs as many axes, not {len(places)}.")
    return [draw(axes=place) for draw, place in zip(panels, places, strict=True)][-1]
