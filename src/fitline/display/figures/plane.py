"""The cost over one or two parameters, and the window in which to see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fitline.design.bind import name_matcher
from fitline.display.figures.theme import NothingToDraw
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.questions.typical import spreads
from fitline.result import Result
from fitline.solve.cost import cost_function_of
from fitline.solve.grid import Axis, Grid, lowest_holding
from fitline.solve.history import Descent


@dataclass(frozen=True, eq=False)
class Plane:
    """J = lowest + |root @ (point - minimum)|^2 / 2. A point holds only the parameters that are drawn."""

    names: list[str]
    minimum: Array
    lowest: float
    root: Array
    window: Array  # the lowest corner, then the highest
    marks: dict[str, Array]  # points to show, by name
    trail: Array  # a descent's path; empty for other models
    grid: list[Axis]  # likewise, a grid's axes
    note: str  # what became of the other parameters

    def across(self, count: int) -> Array:
        """Points from one corner of the window to the other."""
        return np.linspace(self.window[0], self.window[1], count)

    def excess(self, points: Array) -> Array:
        return (((points - self.minimum) @ self.root.T) ** 2).sum(axis=-1) / 2

    def cost(self, points: Array) -> Array:
        return self.lowest + self.excess(points)


def plane_of(model: Result, theta: ArrayLike | None, pair: Sequence[str] | None, regularize: float = 0.0) -> Plane:
    if (gram := model.gram) is None:
        raise NothingToDraw(
            "The cost needs the data's sums, and a saved model holds none.\nGive the data or its summary."
        )
    run, grid = model.details(Descent), model.details(Grid)
    if search := run or grid:
        regularize = search.regularize
    cost = cost_function_of(gram, regularize, standardized_slopes=bool(run and run.scaling == "standardized"))
    free = [j for j in range(len(model.coef)) if not grid or grid.axes[j].step] or list(range(len(model.coef)))
    drawn = _strongest(model, free) if pair is None else _named(model, pair)
    best, marks = cost.exact.coef, {}
    if grid:
        marks["best on the grid"] = model.coef
        if len(drawn) < len(best):
            best = lowest_holding(cost, np.where(np.isin(range(len(best)), drawn), np.nan, model.coef))
    if run:
        marks |= {"start": run.path[0], "end": model.coef}
    if theta is not None:
        marks["θ"] = cost.gram.parameters(theta)
    marks = {name: point[drawn] for name, point in marks.items()}
    trail = run.path[:, drawn] if run else np.zeros((0, len(drawn)))
    minimum, lowest, root = best[drawn], float(cost.at(best)), cost.root[:, drawn]
    axes = [grid.axes[j] for j in drawn] if grid else []
    if axes and all(axis.count > 1 for axis in axes):
        inside = np.vstack([minimum, *marks.values(), np.array([(a.start, a.value(a.count - 1)) for a in axes]).T])
        window = np.array([inside.min(axis=0), inside.max(axis=0)])
        window += np.outer([-0.05, 0.05], window[1] - window[0])
    else:
        window = window_around(minimum, np.vstack([minimum, *marks.values(), trail]), root, lowest)
    return Plane(
        [model.names[j] for j in drawn], minimum, lowest, root, window, marks, trail, axes, _note(model, drawn)
    )


def window_around(minimum: Array, points: Array, root: Array, lowest: float) -> Array:
    """Each side reaches at least as far as makes the cost rise alike, which shows a valley at its widest."""
    offsets = points - minimum
    rise = max(float(((offsets @ root.T) ** 2).sum(axis=1).max()), 0.1 * lowest)
    steepness = np.linalg.norm(root, axis=0)
    even = np.divide(rise**0.5, steepness, out=np.zeros(len(minimum)), where=steepness > 0)
    reach = 1.2 * np.maximum(np.abs(offsets).max(axis=0), even)
    reach = np.where(reach > 1e-10 * np.abs(minimum), reach, np.where(minimum, np.abs(minimum), 1.0))
    return np.array([minimum - reach, minimum + reach])


def _strongest(model: Result, free: list[int]) -> list[int]:
    """The two that move the predictions most, those of numbers before those of labels."""
    sizes = np.abs((run.exact_coef if (run := model.details(Descent)) else model.coef) * spreads(model))
    return sorted(sorted(free, key=lambda j: (not model.encoding.columns[j].product, -sizes[j]))[:2])


def _named(model: Result, pair: Sequence[str]) -> list[int]:
    match = name_matcher(model.names, "parameter")
    drawn = [model.names.index(match(str(name))) for name in ([pair] if isinstance(pair, str) else pair)]
    if len(set(drawn)) != 2 or len(drawn) != 2:
        raise UsageError(f"--pair takes two different parameters, from: {', '.join(model.names[:20])}.")
    return drawn


def _note(model: Result, drawn: list[int]) -> str:
    others = [j for j in range(len(model.coef)) if j not in drawn]
    if not others:
        return ""
    if model.details(Grid) and len(others) == 1:
        return f"{model.names[others[0]]} held at {model.coef[others[0]]:.6g}"
    if len(others) == 1:
        return f"{model.names[others[0]]} at its best value"
    return f"{len(others):,} other parameters at their best"
