"""How dense the errors are at a quantile fit, which sets its standard errors: Powell's kernel estimate, as in R."""

from __future__ import annotations

from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.band import MOST_PASSES, Band, Net, band_of, net_for, not_converged
from fitline.solve.resistant.rows import SLACK, Rows, Table, nudged, typical_size, value_at

NORMAL = NormalDist()
BAND_ROWS = 50_000  # each is a single number
NUDGE = 1e-11


class Density(NamedTuple):
    near: Array  # X'FX, with each row's density at the fit in F
    products: Array  # X'X


class Guess(NamedTuple):
    value: float
    net: Net


class Around(NamedTuple):
    below: float  # the observations under the guess
    band: Band


class Spread(NamedTuple):
    moments: Array  # the sums of the residuals and of their squares
    lower: Around
    upper: Around


def kernel_width(table: Table, quantile: float, coef: Array) -> float:
    """Hall and Sheather's bandwidth, in the units of the residuals. It is 0 if the middle half of them are."""
    z = NORMAL.inv_cdf(quantile)
    share = (NORMAL.inv_cdf(0.975) ** 2 * 1.5 * NORMAL.pdf(z) ** 2 / (2 * z**2 + 1) / table.observations) ** (1 / 3)
    while share >= min(quantile, 1 - quantile):
        share /= 2
    return (NORMAL.inv_cdf(quantile + share) - NORMAL.inv_cdf(quantile - share)) * _spread(table, coef)


def density_sums(coef: Array, width: float, rows: Rows) -> Density:
    exponent = np.minimum((rows.residuals(coef) / width) ** 2 / 2, 200)  # further out, the products would underflow
    density = np.exp(-exponent) / (width * np.sqrt(2 * np.pi))
    return Density(rows.products(rows.counts * density), rows.products(rows.counts))


def _spread(table: Table, coef: Array) -> float:
    """The smaller of the residuals' standard deviation, and the one that their quartiles imply."""
    count = table.observations
    ranks, fractions = np.divmod((count - 1) * np.array([0.25, 0.75]), 1)  # a quartile lies between two ranks
    ranks = ranks[:, None] + [1 - SLACK, 2 - SLACK]
    sample = _residual_rows(coef, table.sample)
    nudge = max(NUDGE * typical_size(sample.y), table.resolution)
    if table.stream is None:
        moments, pairs = _moments(sample), value_at(sample.y, sample.counts, ranks)
    else:
        moments, pairs = _by_bands(table, coef, ranks, nudged(sample, nudge), nudge)
    lower, upper = pairs[:, 0] + fractions * (pairs[:, 1] - pairs[:, 0])
    if upper - lower <= 3 * nudge:
        return 0.0
    variance = (moments[1] - moments[0] ** 2 / count) / (count - 1)
    return float(min(max(variance, 0) ** 0.5, (upper - lower) / 1.34))


def _by_bands(table: Table, coef: Array, ranks: Array, sample: Rows, nudge: float) -> tuple[Array, Array]:
    """The moments, and the residuals of these ranks: a pair for each quartile."""
    known, pairs = [sample, sample], value_at(sample.y, sample.counts, ranks)
    for passes in range(MOST_PASSES):
        guesses = [
            Guess(value, net_for(table, rows, np.abs(rows.y - value), passes, BAND_ROWS))
            for rows, value in zip(known, pairs.mean(axis=1), strict=True)
        ]
        moments, *found = table.sum(partial(_around, coef, guesses, nudge))
        exact = True
        for i, (guess, (below, band)) in enumerate(zip(guesses, found, strict=True)):
            rows, stands_for = band.caught()
            known[i] = rows = rows._replace(counts=rows.counts * stands_for)
            unseen = below - rows.counts @ (rows.y < guess.value)
            pairs[i] = value_at(rows.y, rows.counts, ranks[i] - unseen)
            exact &= bool(abs(pairs[i].mean() - guess.value) < max(band.radius, nudge / 100))
        if exact:
            return moments, pairs
    raise not_converged("quantile fit")


def _residual_rows(coef: Array, rows: Rows) -> Rows:
    return rows._replace(x=rows.x[:0], y=rows.residuals(coef))


def _moments(rows: Rows) -> Array:
    return np.array([rows.counts @ rows.y, rows.counts @ rows.y**2])


def _around(coef: Array, guesses: list[Guess], nudge: float, rows: Rows) -> Spread:
    rows = _residual_rows(coef, rows)
    parted, reach = nudged(rows, nudge), np.ones(len(rows.y))
    lower, upper = (
        Around(float(rows.counts @ (parted.y < value)), band_of(parted, np.abs(parted.y - value), reach, net))
        for value, net in guesses
    )
    return Spread(_moments(rows), lower, upper)
