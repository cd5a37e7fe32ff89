"""The exact quantile fit of a table of any size."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.band import MOST_PASSES, Band, Net, band_of, lengths, net_for, not_converged
from fitline.solve.resistant.rows import Rows, Table, nudged, typical_size
from fitline.solve.resistant.simplex import fair_start, lowest_corner

# Rows that tie would stall the simplex and overflow the band. So each target is nudged by up to this share of a typical
# residual while the corner is sought, and the answer is then taken through that corner's rows as they really are.
NUDGE = 1e-9
TILT = 1e-7  # where several fits are equally good, this leans to the lowest, whatever the order of the rows


class Sides(NamedTuple):
    downhill: Array  # minus the gradient of the loss
    band: Band


def fit_quantile(table: Table, quantile: float) -> Array:
    known = table.sample
    coef = fair_start(known)
    nudge = max(NUDGE * min(typical_size(known.residuals(coef)), typical_size(known.y)), table.resolution)
    lean = known.x @ known.counts / known.counts.sum() + 1e-3 * np.sin(np.arange(1, len(coef) + 1))
    tilt = -TILT * lean * table.observations / table.rows
    coef, through = lowest_corner(nudged(known, nudge), quantile, coef, tilt)

    passes, exact = 0, table.stream is None
    while not exact:
        if passes == MOST_PASSES:
            raise not_converged("quantile fit")
        distance = np.abs(nudged(known, nudge).residuals(coef)) / np.maximum(lengths(known), 1e-300)
        sides = table.sum(partial(_sides, quantile, coef, nudge, net_for(table, known, distance, passes)))
        rows, stands_for = sides.band.caught()
        known = rows._replace(counts=rows.counts * stands_for)
        parted, centre = nudged(known, nudge), coef
        rest = sides.downhill - _downhill(parted, parted.residuals(centre), quantile)
        coef, through = lowest_corner(parted, quantile, centre, rest + tilt)
        exact = through is not None and float(np.linalg.norm(coef - centre)) < max(sides.band.radius, 1e-3 * nudge)
        passes += 1
    if through is None:
        raise not_converged("quantile fit")
    return np.linalg.solve(known.x[:, through].T, known.y[through])


def _downhill(rows: Rows, residuals: Array, quantile: float) -> Array:
    return rows.x @ (rows.counts * (quantile - (residuals <= 0)))


def _sides(quantile: float, coef: Array, nudge: float, net: Net, rows: Rows) -> Sides:
    residuals = nudged(rows, nudge).residuals(coef)
    return Sides(_downhill(rows, residuals, quantile), band_of(rows, np.abs(residuals), lengths(rows), net))
