"""What the residuals say about a fit: their pattern, their shape, and the rows that pull hardest."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.display.figures.lettering import literal
from fitline.display.figures.points import MOST_POINTS, note_share, sampled
from fitline.display.figures.resistant import cross_out
from fitline.display.figures.theme import INK, MODEL, MUTED, NothingToDraw, dots, finished, panel, themed
from fitline.doubled import Array
from fitline.inference.rows import RowResults
from fitline.result import Result
from fitline.summary.sample import Sample

NAMED_ROWS = 3


def _errors(model: Result, sample: Sample, results: RowResults) -> Array:
    """Residuals that should all have the same spread."""
    if not model.solution.squared_error:
        raise NothingToDraw("The fit is perfect, so there are no residuals to draw.")
    weights = model.design.weights
    return results.residual * (np.sqrt(sample.batch.numbers[weights]) if weights else 1)


@themed()
def residuals(model: Result, axes: Axes | None = None) -> Figure:
    """Residuals against predictions, with their running mean. A bend or a funnel is a fault in the model."""
    sample, results, shown = sampled(model)
    errors = _errors(model, sample, results)
    axes = panel(axes)
    dots(axes, results.fitted[shown], errors[shown])
    keys = cross_out(axes, model, shown, results.fitted[shown], errors[shown])
    axes.axhline(0, color=INK, lw=0.9)
    rows = np.flatnonzero(sample.random & results.used)
    if len(rows) >= 45 and model.method.fits_the_mean:
        bins = np.array_split(rows[np.argsort(results.fitted[rows])], min(len(rows) // 15, round(len(rows) ** 0.3)))
        means = np.array([(results.fitted[some].mean(), errors[some].mean()) for some in bins])
        (keys["running mean"],) = axes.plot(*means.T, color=MODEL)
    x = f"predicted {model.design.outcome.name}"
    note_share(axes, len(shown), model.profile.rows)
    return finished(axes, "Residuals", x, "weighted " * bool(model.design.weights) + "actual − predicted", keys)


@themed()
def qq(model: Result, axes: Axes | None = None) -> Figure:
    """The residuals in order, against those of a normal distribution."""
    from scipy.special import ndtri

    sample, results, _ = sampled(model)
    rows = sample.random & results.used  # the extreme rows would fatten the tails
    errors = np.sort(_errors(model, sample, results)[rows])
    if not errors.std():
        raise NothingToDraw("The residuals are all the same, so they have no shape to draw.")
    errors, normal = errors / errors.std(), ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    shown = (np.abs(normal) > 2) | (np.arange(len(errors)) % (len(errors) // MOST_POINTS + 1) == 0)
    axes = panel(axes)
    dots(axes, normal[shown], errors[shown], crowd=min(len(errors), 400))
    lower, middle, upper = np.quantile(errors, [0.25, 0.5, 0.75])
    guide = axes.axline((0, middle), slope=(upper - lower) / (2 * ndtri(0.75)), color=MODEL)
    note_share(axes, len(errors), model.profile.rows)
    return finished(axes, "Normal Q-Q", "normal quantile", "residual, in standard deviations", {"normal errors": guide})


@themed()
def influence(model: Result, axes: Axes | None = None) -> Figure:
    """Studentised residuals against leverage. The rows with the largest Cook's distance are ringed and named."""
    sample, results, shown = sampled(model)
    count, shown = len(shown), shown[np.isfinite(results.studentized[shown])]
    if not len(shown):
        raise NothingToDraw(
            "Influence is measured on an exact least-squares fit that leaves some error. This is not one."
        )
    axes = panel(axes)
    dots(axes, results.leverage[shown], results.studentized[shown])
    axes.axhline(0, color=MUTED, lw=0.9)
    axes.margins(0.07, 0.14)
    note_share(axes, count, model.profile.rows)
    worst = shown[np.argsort(-results.cooks_distance[shown])[:NAMED_ROWS]]
    worst = worst[np.argsort(-results.studentized[worst])]
    points = np.array([results.leverage[worst], results.studentized[worst]])
    (ring,) = axes.plot(*points, "o", ms=9, mfc="none", mec=MODEL, mew=1.4)
    for row, point, rise in zip(worst, points.T, (9, 0, -9), strict=False):  # fanned out, in case they are close
        shift, edge = (-8, "right") if point[0] > np.mean(axes.get_xlim()) else (8, "left")
        name = literal(sample.batch.where(row), 28)
        axes.annotate(name, point, (shift, rise), textcoords="offset points", ha=edge, va="center", fontsize=8)
    return finished(axes, "Influence", "leverage", "studentised residual", {"largest Cook's distance": ring})
