"""What a resistant fit adds to a figure: least squares beside it, and the rows that it set aside."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from fitline.display.figures.points import sample_of
from fitline.display.figures.theme import INK, MUTED
from fitline.doubled import Array
from fitline.inference.resistant import Resistant
from fitline.inference.rows import residuals_of
from fitline.questions.typical import effect_at
from fitline.result import Result


def least_squares_line(axes: Axes, model: Result, at: Mapping[str, Array], x: Array, marks: bool) -> dict[str, Any]:
    """Gives its key, or none for any other kind of fit. With `marks`, the places are labels."""
    resistant = model.details(Resistant)
    if resistant is None:
        return {}
    predicted = effect_at(resistant.as_least_squares(model), at, interval=False).predicted
    style: dict[str, Any] = {"marker": "_", "ms": 16, "mew": 1.8, "ls": ""} if marks else {"ls": "--", "lw": 1.5}
    return {"least squares": axes.plot(x, predicted, color=MUTED, zorder=2.5, **style)[0]}


def cross_out(axes: Axes, model: Result, rows: Array, x: Array, y: Array) -> dict[str, Any]:
    """`rows` are those of the sample that were drawn at `x` and `y`. Gives the key, if any was marked."""
    resistant, sample = model.details(Resistant), sample_of(model)
    if resistant is None or sample is None or not resistant.discounted:
        return {}
    marked = resistant.row_weights(model, residuals_of(model, sample.batch))[rows] <= resistant.discounted.weight
    if not marked.any():
        return {}
    size = 7 if marked.sum() < 50 else 4
    return {resistant.discounted.words: axes.plot(x[marked], y[marked], "x", color=INK, ms=size, mew=size / 6)[0]}
