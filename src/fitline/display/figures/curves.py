"""The error on fitted and on unseen rows, against whatever grows."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.display.curves import Curves
from fitline.display.figures.theme import INK, SERIES, ShortNumbers, finished, logarithmic_if_wide, panel, themed

ACROSS = {"rows": "rows fitted", "degree": "degree", "ridge": "ridge penalty"}
HEADROOM = 4  # times the lowest unseen error; an overfit's can be thousands of times that, and would flatten the rest


@themed()
def curves(result: Curves, axes: Axes | None = None) -> Figure:
    """What `fitline.curves` gives, as two lines."""
    axes = panel(axes)
    at, fitted, unseen = np.array(result.points, float).T
    keys = {}
    for name, errors, (colour, dash, marker) in zip(
        ("fitted rows", f"unseen rows ({result.unseen_by})"), (fitted, unseen), SERIES, strict=False
    ):
        keys[name] = axes.plot(at, errors, color=colour, ls=dash, marker=marker, ms=5)[0]
    if result.over != "rows":
        best = result.best
        keys[f"lowest, at {best.at:g}"] = axes.plot(best.at, best.unseen_rmse, "o", ms=13, mfc="none", mec=INK)[0]
    if 0 < (top := max(HEADROOM * unseen.min(), fitted.max())) < unseen.max():
        axes.set_ylim(0, 1.1 * top)
    if result.over == "ridge":  # logarithmic, but with a place for 0
        axes.set_xscale("symlog", linthresh=at[1], linscale=0.6)
        axes.xaxis.set_major_formatter(ShortNumbers())
        axes.set_xticks([0, *at[1:][np.log10(at[1:]).round(9) % 1 == 0][:: 1 + int(np.log10(at[-1] / at[1])) // 9]])
        axes.set_xlim(-0.3 * at[1], 1.5 * at[-1])
    else:
        axes.locator_params("x", integer=True)
        logarithmic_if_wide(axes, "x", at, 15 if result.over == "rows" else np.inf)
    return finished(axes, result.formula, ACROSS[result.over], f"RMSE of {result.target}", keys)
