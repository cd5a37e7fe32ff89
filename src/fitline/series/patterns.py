"""The statistics behind the findings about time. Each takes columns whose rows are in order within each series."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.doubled import Array


@dataclass(frozen=True, eq=False)
class Order:
    series: Array  # each row's; the rows of one are together

    @cached_property
    def later(self) -> Array:
        """The rows that follow another of their series."""
        return np.flatnonzero(self.series[1:] == self.series[:-1]) + 1

    @cached_property
    def codes(self) -> Array:
        return np.append(0, np.cumsum(self.series[1:] != self.series[:-1]))

    @property
    def count(self) -> int:
        return len(self.series) - len(self.later)

    def centred(self, columns: Array) -> Array:
        """Less each series' own mean."""
        if self.count == 1:
            return columns - columns.mean(axis=-1, keepdims=True)
        starts = np.searchsorted(self.codes, np.arange(self.count))
        return columns - (np.add.reduceat(columns, starts, axis=-1) / np.bincount(self.codes))[..., self.codes]


def autocorrelation(values: Array, later: Array) -> Array:
    """The correlation, about 0, of the rows `later` with the rows before them: of one column, or of each of several."""
    now, before = values[..., later], values[..., later - 1]
    return np.nan_to_num((now * before).sum(axis=-1) / np.sqrt((now**2).sum(axis=-1) * (before**2).sum(axis=-1)))


def inflation(correlation: float) -> float:
    """How many times the variance of a long sum grows, if each term keeps this share of the one before."""
    kept = min(max(correlation, 0.0), 0.99)
    return (1 + kept) / (1 - kept)


def wanders(values: Array, order: Order, fitted_columns: int, leniency: float = 0.0) -> bool:
    """Whether a series shows no sure pull back toward its mean: Dickey and Fuller's test, at about the 1% level.

    Fitting columns to it makes even a random walk look tamer, so each moves the limit, as in Engle and Granger's test.
    """
    before, change = values[order.later - 1], values[order.later] - values[order.later - 1]
    pull = before @ change / (before @ before)
    left = change - pull * before
    t = pull * np.sqrt(before @ before * (len(change) - 1) / (left @ left) / order.count)  # as of one of the series
    limit = -3.45 - 0.44 * fitted_columns + leniency
    if 1 + pull >= 0.8 and not leniency:  # so slow a return misleads as well, and gets less benefit of the doubt
        limit -= 0.7
    return bool(1 + pull >= 0.6 and t > limit)


def series_return(values: Array, order: Order, times: Array) -> bool:
    """Whether a panel's series, each less its mean, come back faster than random walks: Harris and Tzavalis's test.

    Each may be too short to show it alone. Series that move together count as fewer.
    """
    _, periods, sizes = np.unique(times, return_inverse=True, return_counts=True)
    shared = np.bincount(periods, values) ** 2 @ (1 / sizes) / (values @ values)
    separate, length = min(1 / shared, order.count), len(values) / order.count
    before, now = values[order.later - 1], values[order.later]
    of_walks, spread = 1 - 3 / length, np.sqrt(10.2 / separate) / length
    return bool(separate >= 5 and before @ now / (before @ before) < of_walks - max(4 * spread, 0.05))


def leftover(values: Array, columns: Array) -> tuple[Array, int]:
    """What least squares on the columns leaves of the values, and how many independent columns there were."""
    columns = columns / (np.sqrt((columns**2).sum(axis=1, keepdims=True)) + 1e-300)
    sizes, axes = np.linalg.eigh(columns @ columns.T)
    kept = sizes > 1e-11
    basis = (axes[:, kept] / np.sqrt(sizes[kept])).T @ columns
    return values - (values @ basis.T) @ basis, len(basis)


def bent(values: Array, pieces: int) -> Array:
    """Columns that can follow any smooth curve in the values: low powers, and a broken line in their ranks."""
    units = (values - values.mean()) / (np.ptp(values) or 1.0)
    ranks = np.searchsorted(np.sort(values), values) / len(values)
    hinges = np.maximum(ranks - np.arange(pieces)[:, None] / pieces, 0)
    return np.vstack([units**2, units**3, hinges])


def season_test(errors: Array, parts: Array) -> tuple[float, int, int, float]:
    """Whether the errors of one series differ between the parts of a cycle: F, its degrees of freedom, and the share.

    Each error is also set against the one before it, or any slow drift would pass for a season.
    """
    now, ones = errors[1:], np.ones(len(errors) - 1)
    drift = np.vstack([ones, np.arange(len(now)) - len(now) / 2])
    dummies = parts[1:] == np.unique(parts)[:, None]
    shares = []
    for known in (drift, np.vstack([drift, errors[:-1]])):
        (without, few), (left, many) = leftover(now, known), leftover(now, np.vstack([known, dummies]))
        df, spare = many - few, len(now) - many
        if df < 1 or spare < 1:
            return 0.0, 1, 1, 0.0
        ratio = (without @ without) / (left @ left + 1e-300)
        shares.append(1 - (spare + df) / spare / ratio)  # beyond what so many columns explain by chance
    return (ratio - 1) * spare / df, df, spare, max(shares)
