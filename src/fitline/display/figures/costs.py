"""The cost as a parabola, a surface or a map, and as it falls during a descent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D
from numpy.typing import ArrayLike

from fitline.display.figures.lettering import literal
from fitline.display.figures.plane import Plane, plane_of
from fitline.display.figures.theme import (
    DATA,
    INK,
    MODEL,
    MUTED,
    PANEL,
    NothingToDraw,
    finished,
    logarithmic_if_wide,
    panel,
    short_number,
    themed,
)
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.result import Result
from fitline.solve.history import Descent
from fitline.words import counted, figure

SHADES = LinearSegmentedColormap.from_list("cost", ["#f7fbfe", "#bcd9ee", "#5b9fce"])  # the lower, the lighter
MARKS = {"start": "s", "end": "o", "θ": "o", "best on the grid": "o"}
MOST_GRID_DOTS, LEVELS, CURVE_POINTS = 1600, 9, 600


def contours(
    model: Result, theta: ArrayLike | None = None, pair: Sequence[str] | None = None, axes: Axes | None = None
) -> Figure:
    """J over two parameters in log-spaced contours, or its parabola over one, with any descent or grid on it."""
    return draw_map(plane_of(model, theta, pair), axes)


def surface(
    model: Result, theta: ArrayLike | None = None, pair: Sequence[str] | None = None, axes: Axes | None = None
) -> Figure:
    """J over two parameters as a bowl. `axes` must have the projection "3d"."""
    return draw_surface(plane_of(model, theta, pair), axes)


def _marked(axes: Axes, plane: Plane, with_cost: bool) -> dict[str, Any]:
    def plot(points: Array, *style: str, **more: Any) -> Any:
        points = np.atleast_2d(points)
        return axes.plot(*points.T, *([plane.cost(points)] if with_cost else []), *style, **more)[0]

    keys = {}
    if len(plane.trail):
        keys["path"] = plot(plane.trail, ".-", color=MODEL, lw=1.3, ms=5, markevery=slice(60), zorder=4)
    for name, point in plane.marks.items():
        keys[name] = plot(point, MARKS[name], color=MODEL, ms=8, mec="white", zorder=5)
    keys[f"minimum, J = {short_number(plane.lowest, 5)}"] = plot(plane.minimum, "x", color=INK, ms=9, mew=1.8, zorder=6)
    return keys


def _title(plane: Plane) -> str:
    return "The cost J" + f"\n{plane.note}" * bool(plane.note)


@themed()
def draw_map(plane: Plane, axes: Axes | None) -> Figure:
    axes = panel(axes)
    keys = _parabola(axes, plane) if len(plane.names) == 1 else _rings(axes, plane)
    keys |= _marked(axes, plane, with_cost=len(plane.names) == 1)
    axes.locator_params(nbins=6)
    return finished(axes, _title(plane), plane.names[0], [*plane.names, "cost J"][1], keys)


def _parabola(axes: Axes, plane: Plane) -> dict[str, Any]:
    values = plane.across(400)
    axes.plot(values, plane.cost(values), color=DATA)
    if not plane.grid or plane.grid[0].count > 100:
        return {}
    tried = _values(plane)[0][:, None]
    return {"grid": axes.plot(tried, plane.cost(tried), ".", color=INK, ms=4)[0]}


def _values(plane: Plane) -> list[Array]:
    return [axis.start + axis.step * np.arange(axis.count) for axis in plane.grid]


def _rings(axes: Axes, plane: Plane) -> dict[str, Any]:
    # A square mesh would break a narrow valley into islands. This one lies along the valley and is finest at its floor.
    size = plane.window[1] - plane.window[0]
    directions = np.linalg.svd(np.vstack([plane.root * size, np.zeros(2)]), full_matrices=False)[2]
    steps = 1.5 * np.sinh(np.linspace(-6, 6, 181)) / np.sinh(6)
    mesh = plane.minimum + np.stack(np.meshgrid(steps, steps), axis=-1) @ directions * size
    top = float(plane.excess(np.stack(np.meshgrid(*plane.window.T), axis=-1)).max())
    if top > 0:
        levels = np.append(0, top * np.geomspace(3e-4, 1, LEVELS))
        field = (mesh[..., 0], mesh[..., 1], plane.excess(mesh))
        shading = axes.contourf(*field, levels, cmap=SHADES, norm=BoundaryNorm(levels, SHADES.N))
        axes.contour(*field, levels[1:-1], colors=DATA, linewidths=0.6, alpha=0.7)
        digits = int(np.clip(2 + np.log10(1 + plane.lowest / levels[1]), 3, 12))
        bar = axes.figure.colorbar(shading, ax=axes, label="cost J", aspect=28, pad=0.03)
        bar.set_ticks(list(levels), labels=[short_number(plane.lowest + level, digits) for level in levels])
        bar.outline.set_visible(False)
    keys = {}
    if plane.grid and plane.grid[0].count * plane.grid[1].count <= MOST_GRID_DOTS:
        keys["grid"] = axes.plot(*np.reshape(np.meshgrid(*_values(plane)), (2, -1)), ".", color=MUTED, ms=2.5)[0]
    elif plane.grid:
        x, y = (np.array([axis.start, axis.value(axis.count - 1)]) for axis in plane.grid)
        keys["edge of the grid"] = axes.plot(x[[0, 1, 1, 0, 0]], y[[0, 0, 1, 1, 0]], "--", color=MUTED, lw=1)[0]
    axes.set(xlim=plane.window[:, 0], ylim=plane.window[:, 1])
    axes.grid(False)
    return keys


@themed()
def draw_surface(plane: Plane, axes: Axes3D | None) -> Figure:
    if len(plane.names) < 2:
        raise NothingToDraw("A surface needs two free parameters, and there is one.\nDraw its parabola with contours.")
    if axes is not None and axes.name != "3d":
        raise UsageError('A surface needs axes made with projection="3d".')
    axes = cast("Axes3D", panel(axes, PANEL, "3d"))
    axes.computed_zorder = False  # or the bowl would hide what lies in it
    mesh = np.stack(np.meshgrid(*plane.across(33).T), axis=-1)
    axes.plot_surface(mesh[..., 0], mesh[..., 1], plane.cost(mesh), cmap=SHADES, edgecolor=DATA, lw=0.2, alpha=0.9)
    _marked(axes, plane, with_cost=True)
    # Look along the valley, so that neither wall stands in front of the floor.
    axes.view_init(27, -50 if plane.root[:, 0] @ plane.root[:, 1] >= 0 else -130)
    axes.set_box_aspect((1, 1, 0.75), zoom=0.92)
    for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), (*plane.names, "cost J"), strict=True):
        axis.set_label_text(literal(name, 28))
        axis.set_pane_color("white")
    axes.locator_params(nbins=4)
    axes.set_title("The cost as a surface")
    return axes.figure.figure


@themed()
def learning_curve(model: Result | Descent, axes: Axes | None = None) -> Figure:
    """J after each step. It also takes the `.descent` of a `Diverged` error."""
    run = model if isinstance(model, Descent) else model.details(Descent)
    if run is None or len(run.history) < run.steps:
        raise NothingToDraw("This model holds no history of a descent.\nRun fitline descend on the data.")
    steps, costs = costs_by_step(run)
    axes = panel(axes)
    keys = {
        f"descent, to {short_number(costs[-1], 5)}": axes.plot(
            steps, costs, color=MODEL, marker="." * (len(steps) < 60)
        )[0],
        f"minimum, {short_number(run.exact_cost, 5)}": axes.axhline(run.exact_cost, color=INK, ls="--", lw=1),
    }
    axes.locator_params("x", integer=True, nbins=6)
    logarithmic_if_wide(axes, "y", np.append(costs, run.exact_cost or costs.min()), 5)
    title = f"{run.outcome.capitalize()} after {counted(run.steps, 'step')} at rate {figure(run.learning_rate, 3)}"
    return finished(axes, title, "step", "cost J", keys)


def costs_by_step(run: Descent) -> tuple[Array, Array]:
    """Enough of a run to draw: many of its early steps, and some of them all."""
    costs = np.append(run.start_cost, run.history)
    spaced = (space(1, len(costs), CURVE_POINTS) for space in (np.linspace, np.geomspace))
    steps = np.union1d(*(np.rint(places).astype(int) - 1 for places in spaced))
    return steps, costs[steps]
