"""A grid whose best point is on its border."""

from __future__ import annotations

import math
from fractions import Fraction

from fitline.checks.finding import Evidence, Finding
from fitline.solve.grid import Axis, Grid
from fitline.words import listing, rough


def check(evidence: Evidence) -> Finding | None:
    grid = evidence.fit.details(Grid)
    if grid is None or not grid.on_edge:
        return None
    ranged = [(axis, best) for axis, best in zip(grid.axes, grid.exact_coef.tolist(), strict=True) if axis.step]
    minimum = listing(f"{axis.name} = {rough(best, 6)}" for axis, best in ranged if axis.name in grid.on_edge)
    ranges = tuple(_around(axis, best, alone=len(ranged) == 1).spelled() for axis, best in ranged)
    return Finding(
        "grid-edge",
        f"The best point is on the edge of the range of {listing(grid.on_edge)}, so the grid cannot show that the "
        f"cost is no lower beyond it. The exact minimum has {minimum}.",
        str(evidence.call.changed(ranges=ranges)),
    )


def _around(axis: Axis, best: float, alone: bool) -> Axis:
    """The same steps, with the minimum in the middle."""
    step, count = Fraction(repr(axis.step)), max(axis.count, 3)
    # In a narrow valley, rounding one parameter to a whole step would push another's best value off the grid again.
    unit = step if alone else Fraction(10) ** math.floor(math.log10(min(abs(axis.step), abs(best) * 1e-6 or 1)))
    middle = round(Fraction(best) / unit) * unit
    name = f"`{axis.name}`" if "=" in axis.name else axis.name
    return Axis(name, float(middle - count // 2 * step), axis.step, count)
