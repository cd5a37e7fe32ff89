"""Descents side by side, a colour each, whether they arrived or diverged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.display.figures.costs import costs_by_step, draw_map
from fitline.display.figures.plane import plane_of, window_around
from fitline.display.figures.theme import (
    INK,
    MODEL,
    SERIES,
    blank,
    each_of,
    finished,
    logarithmic_if_wide,
    panel,
    themed,
)
from fitline.result import Result
from fitline.solve.history import Descent
from fitline.words import figure

FEW_SWINGS, MOST_SWINGS = 5, 12  # the points drawn of a diverging path: beside others, and alone


@themed()
def descents(models: Any, axes: Sequence[Axes] | None = None) -> Figure:
    """J after each step, beside each path on the contours. It takes what `descend` gives for several rates."""
    runs = [model.details(Descent) for model in models]
    styles = [{"color": colour, "ls": dash} for (colour, dash, _), _run in zip(cycle(SERIES), runs, strict=False)]
    if len(runs) == 1:
        styles = [{"color": MODEL}]
    left, right = each_of(blank((11, 4.4)).subplots(1, 2) if axes is None else axes)
    _curves(panel(left), runs, styles)
    return _paths(right, models[0], runs, styles)


def _curves(axes: Axes, runs: Sequence[Descent], styles: Sequence[dict[str, Any]]) -> None:
    keys, shown = {}, []
    for run, style in zip(runs, styles, strict=True):
        steps, costs = costs_by_step(run)
        marker = "." if len(steps) < 60 else ""
        keys[f"rate {figure(run.learning_rate, 6)}: {run.outcome}"] = axes.plot(steps, costs, marker=marker, **style)[0]
        shown.append(costs)
    lowest, start = runs[0].exact_cost, runs[0].start_cost
    keys["minimum"] = axes.axhline(lowest, color=INK, ls="--", lw=1)
    costs = np.concatenate(shown)
    logarithmic_if_wide(axes, "y", np.append(costs, lowest or costs.min()), 5)
    if costs.max() > 10 * start and any(run.outcome != "diverged" for run in runs):
        floor = max(lowest, costs.min())
        axes.set_ylim(floor / 1.3 if floor else None, 10 * start)
    lengths = [max(run.steps, 1) for run in runs]
    if max(lengths) > 20 * min(lengths):  # or the short runs would be lost against the axis
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlim(left=0)
    else:
        axes.locator_params("x", integer=True, nbins=6)
    finished(axes, f"The rate is stable below {runs[0].stable_below:.3g}", "step", "cost J", keys)


def _paths(axes: Axes, model: Result, runs: Sequence[Descent], styles: Sequence[dict[str, Any]]) -> Figure:
    plane = plane_of(model, None, None)
    drawn = [model.names.index(name) for name in plane.names]
    paths = [run.path[:, drawn] for run in runs]
    start = paths[0][0]
    stable = [path for path, run in zip(paths, runs, strict=True) if run.outcome != "diverged"]
    if stable:
        paths = [
            path[:FEW_SWINGS] if run.outcome == "diverged" else path for path, run in zip(paths, runs, strict=True)
        ]
        window = window_around(plane.minimum, np.vstack(stable), plane.root, plane.lowest)
    else:  # as close as will hold the first swings, or they would be drawn on top of each other
        paths = [path[:MOST_SWINGS] for path in paths]
        points = np.vstack([plane.minimum, *paths])
        margin = 0.15 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
        window = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])
    whole = draw_map(replace(plane, window=window, marks={"start": start}, trail=plane.trail[:0]), axes)
    axes.autoscale(False)
    for path, style in zip(paths, styles, strict=True):
        heights = [plane.cost(path)] if len(drawn) == 1 else []
        axes.plot(*path.T, *heights, marker=".", markevery=slice(60), lw=1.3, ms=5, zorder=4, **style)
    return whole
