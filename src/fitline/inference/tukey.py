"""The studentized range: how far apart the highest and lowest of several means fall by chance, in standard errors.

SciPy's takes about 10 ms a value, and is noise below 1e-11. Here both integrals are sums on even grids about their
peaks, which for such smooth bells is exact to ten digits, far into the tail.
"""

from __future__ import annotations

import math

import numpy as np

from fitline.doubled import Array
from fitline.inference.distributions import t_multiplier

NORMAL_GRID = np.linspace(-8.5, 8.5, 86)


def tukey_tail(t: Array, means: int, df: float) -> Array:
    """The p-value of each difference's t, among all the differences between so many means."""
    # The outer integral is over the log of the estimated sigma, which is 0 when that is right.
    width = 1 / math.sqrt(2 * df)
    steps = np.arange(-max(9 * width, 28 / df), 9 * width, min(0.6 * width, 0.08))

    def density(log_sigma: Array) -> Array:
        return np.exp(df * (log_sigma - np.expm1(2 * log_sigma) / 2))

    def tail(size: float) -> float:
        log_sigma = steps - math.log1p(size**2 / df) / 2  # a large t mostly comes from a small sigma
        return float(density(log_sigma) @ _range_tail(math.sqrt(2) * size * np.exp(log_sigma), means))

    return np.minimum(np.array([tail(abs(each)) for each in t]) / density(steps).sum(), 1)


def _range_tail(ranges: Array, count: int) -> Array:
    """The chance that so many standard normal values spread more widely. The integral is over the highest of them."""
    from scipy.special import ndtr

    highest = NORMAL_GRID + ranges[:, None] / 2
    below = ndtr(highest)
    with np.errstate(divide="ignore"):
        some_far_below = -np.expm1((count - 1) * np.log1p(-ndtr(highest - ranges[:, None]) / below))
    heights = count * np.exp(-(highest**2) / 2) / math.sqrt(2 * math.pi) * below ** (count - 1) * some_far_below
    return heights.sum(axis=1) * (NORMAL_GRID[1] - NORMAL_GRID[0])


def tukey_multiplier(level: float, means: int, df: float) -> float:
    """How many standard errors every interval reaches, so that all hold together. It is below Bonferroni's."""
    low, high = t_multiplier(level, df), t_multiplier(1 - (1 - level) / math.comb(means, 2), df)
    while high - low > 1e-11 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if tukey_tail(np.array([middle]), means, df)[0] > 1 - level else (low, middle)
    return high
