"""The exact quantile fit of rows in memory, by the simplex method in the form of Barrodale and Roberts.

The loss is piecewise linear, and is lowest at a corner, where the fit passes through as many rows as it has terms. Let
go of one of those rows, and the fit can turn about the others: that is an edge. Each move takes the steepest edge, and
follows it past every row until the loss starts to rise. The row that stops it replaces the one that was let go.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.band import not_converged
from fitline.solve.resistant.rows import Rows, nudged, typical_size

FLAT = 1e-11  # a slope or a movement below this is rounding
MOVES_PER_TERM = 200
NO_ROW = -1
WILD = 1e4


class Corner(NamedTuple):
    coef: Array
    through: Array | None  # the rows that it passes through; None if these rows do not hold the fit in place


def lowest_corner(rows: Rows, quantile: float, start: Array, rest: Array) -> Corner:
    """Minimise the rows' loss less `rest @ coef`, which stands for rows that are not here."""
    x, counts, terms = rows.x, rows.counts, len(start)
    coef, residuals = start.copy(), rows.residuals(start)
    above = residuals > 0
    downhill = x @ (counts * (quantile - ~above)) + rest
    through = np.full(terms, NO_ROW)
    edges = np.eye(terms)  # edge j raises the fit by 1 at row through[j], and leaves it at the others
    endless = np.zeros(terms, bool)
    flat = FLAT * counts.min()

    for _ in range(MOVES_PER_TERM * (terms + 5)):
        held = through != NO_ROW
        gain, cost = edges @ downhill, np.where(held, counts[through], 0)
        slopes = np.array([cost * (1 - quantile) - gain, cost * quantile + gain])  # of raising the fit, and of lowering
        sizes = np.linalg.norm(edges, axis=1)
        steepness = np.where(endless, np.inf, slopes.min(axis=0) / sizes)
        loose = ~held & ~endless
        j = int(np.argmin(np.where(loose, steepness, np.inf) if loose.any() else steepness))
        if not loose.any() and steepness[j] >= -flat:
            return Corner(coef, None if endless.any() else through)

        lowering = bool(slopes[1, j] < slopes[0, j])
        direction = -edges[j] if lowering else edges[j]
        rise = direction @ x
        rise[through[held]] = 0
        passed = _passed(residuals, rise, above, counts, slopes[:, j].min(), FLAT * sizes[j])
        if not len(passed):
            endless[j] = True
            continue
        passed, stop = passed[:-1], passed[-1]
        length = residuals[stop] / rise[stop]
        coef += length * direction
        residuals -= length * rise

        downhill -= x[:, passed] @ (counts[passed] * np.where(above[passed], 1, -1))
        above[passed] ^= True
        downhill -= x[:, stop] * counts[stop] * (quantile - (not above[stop]))
        if held[j]:
            freed = through[j]
            residuals[freed], above[freed] = (length if lowering else -length), lowering
            downhill += x[:, freed] * counts[freed] * (quantile - (not lowering))
        through[j], residuals[stop] = stop, 0
        moves = edges @ x[:, stop]
        pivot = edges[j] / moves[j]
        edges -= np.outer(moves, pivot)
        edges[j] = pivot
        endless[:] = False
    raise not_converged("quantile fit")


def median_fit(rows: Rows) -> Array:
    """Good to about eight digits, as a place to start from."""
    nothing = np.zeros(len(rows.x))
    return lowest_corner(nudged(rows, 1e-8 * typical_size(rows.y)), 0.5, nothing, nothing).coef


def fair_start(rows: Rows) -> Array:
    """Least squares, unless a target is so wild that the residuals from that would have lost their digits."""
    if np.abs(rows.y).max() > WILD * typical_size(rows.y):
        return median_fit(rows)
    return np.linalg.solve(rows.products(rows.counts), rows.x @ (rows.counts * rows.y))


def _passed(residuals: Array, rise: Array, above: Array, counts: Array, slope: float, least: float) -> Array:
    """The rows that the fit meets along an edge, in order, up to the one that turns the slope upward."""
    ahead = np.flatnonzero(((rise > 0) == above) & (np.abs(rise) > least))
    lengths = residuals[ahead] / rise[ahead]
    nearest = 256  # most moves are short, and sorting every row would be most of their cost
    while True:
        first = np.argpartition(lengths, nearest)[:nearest] if nearest < len(ahead) else np.arange(len(ahead))
        met = ahead[first[np.argsort(lengths[first])]]
        turn = int(np.searchsorted(np.cumsum(counts[met] * np.abs(rise[met])), -slope))
        if turn < len(met) or len(met) == len(ahead):
            return met[: turn + 1]
        nearest *= 8
