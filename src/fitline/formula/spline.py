"""Natural cubic splines: cubics that join smoothly at the knots, and go on straight beyond the bounds.

The columns are those of R's `ns`: mixtures of B-splines that are 0 at the lower bound and do not bend at either bound.
Each is worked out once as a table of cubics, which predictions and exports then share.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.formula.spread import Spread
from fitline.formula.tree import Call, Settings

MOST_COLUMNS = 200
USAGE = "spline needs a whole number of columns or its knots, as in spline(x, 5) or spline(x, knots=(10, 20))."


class Pieces(NamedTuple):
    """Piece i ends at `edges[i]`, and is a cubic in x - `starts[i]`. The first and last are straight and endless."""

    edges: Array
    starts: Array
    cubics: Array  # pieces by powers by columns


def width(call: Call) -> int:
    return int(call.option) if call.option else len(dict(call.settings)["knots"]) + 1


def fault(call: Call) -> str | None:
    settings = dict(call.settings)
    if call.option is None and "knots" not in settings:
        return USAGE
    knots, (low, high) = settings.get("knots", ()), settings.get("bounds", (-np.inf, np.inf))
    if width(call) > MOST_COLUMNS:
        return f"A spline has at most {MOST_COLUMNS} columns."
    if "knots" in settings and len(knots) + 1 != width(call):
        return f"A spline of {width(call)} columns has {width(call) - 1} knots. Give only the knots."
    if (call.part or 1) > width(call):
        return f"This spline has only {width(call)} columns."
    if not low < high:
        return "A spline needs values that vary, and a lower bound that is below its upper one."
    if list(knots) != sorted(knots):
        return "A spline's knots go in rising order."
    if not all(low < knot < high for knot in knots):
        advice = "Too many rows have the same value: give the knots." if call.option else "Move them."
        return f"A spline's knots must lie between its bounds, {low:.12g} and {high:.12g}. {advice}"
    return None


def knots_and_bounds(call: Call, spread: Spread) -> Settings:
    """The bounds are the range, and the knots cut the rows into equal shares."""
    low, high = dict(call.settings).get("bounds", (spread.low, spread.high))
    knots = spread.quantiles(np.arange(1, width(call)) / width(call), low, high)
    inner = knots[(low < knots) & (knots < high)]
    if len(inner):  # as in R, a knot that falls on a bound moves an eighth of the way to the next knot
        knots[knots <= low] = low + (inner[0] - low) / 8
        knots[knots >= high] = high - (high - inner[-1]) / 8
    return (("knots", tuple(knots.tolist())), ("bounds", (low, high)))


def columns(x: Array, knots: tuple[float, ...], bounds: tuple[float, ...], derivative: int = 0) -> Array:
    """Columns by rows."""
    edges, starts, cubics = pieces(knots, bounds)
    cubics = np.polynomial.polynomial.polyder(cubics, derivative, axis=1)
    piece = np.searchsorted(edges, x, side="right")
    along = x - starts[piece]
    result = np.zeros((cubics.shape[2], *np.shape(x)))
    for column, out in enumerate(result):
        for power in reversed(range(cubics.shape[1])):
            out *= along
            out += cubics[:, power, column].take(piece)
    return result


@lru_cache(maxsize=64)
def pieces(knots: tuple[float, ...], bounds: tuple[float, ...]) -> Pieces:
    low, high = bounds
    edges = np.unique([low, *knots, high])
    padded = np.array([low] * 4 + list(knots) + [high] * 4)
    inner = [_b_splines(padded, start)[:, 1:] for start, _ in pairwise(edges)]  # all but the first are 0 at `low`
    at_low = _derivatives(inner[0], 0.0)
    at_high = _derivatives(inner[-1], high - edges[-2])
    turned, _ = np.linalg.qr(np.column_stack([at_low[2], at_high[2]]), mode="complete")
    unbent = turned[:, 2:]  # the mixtures whose second derivative is 0 at both bounds
    before, after = (np.pad(ends[:2], ((0, 2), (0, 0))) for ends in (at_low, at_high))
    return Pieces(edges, np.array([low, *edges]), np.array([before, *inner, after]) @ unbent)


def _b_splines(padded: Array, start: float) -> Array:
    """Every cubic B-spline from `start` to the next knot, as powers of x - start by splines (Cox and de Boor)."""
    splines = np.zeros((4, len(padded) - 1))
    splines[0, np.searchsorted(padded, start, side="right") - 1] = 1
    for degree in (1, 2, 3):
        left, right = padded[:-degree], padded[degree:]
        shares = np.divide(splines, right - left, out=np.zeros_like(splines), where=right > left)
        times_x = np.roll(shares, 1, axis=0)
        rising, falling = times_x + (start - left) * shares, (right - start) * shares - times_x
        splines = rising[:, :-1] + falling[:, 1:]
    return splines


def _derivatives(cubics: Array, at: float) -> Array:
    """The value, the slope and the second derivative of each."""
    return np.array([[1, at, at**2, at**3], [0, 1, 2 * at, 3 * at**2], [0, 0, 2, 6 * at]]) @ cubics
