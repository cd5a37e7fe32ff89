"""How one column's values are spread: what `scale` and `spline` learn from. Spreads add.

Quantiles come from a tally of the distinct values. Past `MOST_VALUES` of them, every value loses as few of its last
binary digits as will bring the tally down to that size. How many that is depends on the values alone, so the same rows
give the same knots in any order and from any format.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array

MOST_VALUES = 1 << 16


@dataclass(frozen=True)
class Tally:
    values: Array  # distinct, and in order
    counts: Array
    lost_bits: int

    def __add__(self, other: Tally) -> Tally:
        values, counts = np.concatenate([self.values, other.values]), np.concatenate([self.counts, other.counts])
        order = np.argsort(values, kind="stable")
        return _tallied(values[order], counts[order], max(self.lost_bits, other.lost_bits))


def _tallied(ordered: Array, counts: Array | None, lost_bits: int) -> Tally:
    bits = (ordered + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
    changes = bits[1:] ^ bits[:-1]  # two neighbours become one value when all of these bits are lost
    if len(changes) >= MOST_VALUES:
        lost_bits = max(lost_bits, int(np.partition(changes, -MOST_VALUES)[-MOST_VALUES]).bit_length())
    lost = np.uint64(lost_bits)
    starts = np.concatenate([[0], np.flatnonzero(changes >> lost) + 1])
    totals = np.diff(starts, append=len(bits)) if counts is None else np.add.reduceat(counts, starts)
    return Tally((bits[starts] >> lost << lost).view(float), totals, lost_bits)


@dataclass(frozen=True)
class Spread:
    count: float = 0.0
    mean: float = 0.0
    squares: float = 0.0  # about the mean
    low: float = math.inf
    high: float = -math.inf
    tally: Tally | None = None

    @property
    def sd(self) -> float:
        return math.sqrt(self.squares / (self.count - 1)) if self.count > 1 and self.low < self.high else 0.0

    def quantiles(self, shares: Array, low: float, high: float) -> Array:
        """Of the values from `low` to `high`. As R's and NumPy's, each is between the two values beside its share."""
        assert self.tally is not None
        values = self.tally.values.clip(self.low, self.high)
        ends = np.cumsum(self.tally.counts * ((low <= values) & (values <= high)))
        places = shares * max(ends[-1] - 1, 0)
        before = np.floor(places)
        ranks = np.searchsorted(ends, [before, before + 1], side="right").clip(max=len(ends) - 1)
        below, above = values[ranks]
        return below + (places - before) * (above - below)

    def __add__(self, other: Spread) -> Spread:
        if not (self.count and other.count):
            return self if self.count else other
        count, apart = self.count + other.count, other.mean - self.mean
        return Spread(
            count,
            self.mean + apart * other.count / count,
            self.squares + other.squares + apart * apart * self.count * other.count / count,
            min(self.low, other.low),
            max(self.high, other.high),
            self.tally + other.tally if self.tally and other.tally else None,
        )


def spread_of(values: Array, counts: Array | None = None, tallied: bool = True) -> Spread:
    """`counts` says how many observations each value stands for. Gaps are passed over."""
    used = np.isfinite(values) if counts is None else np.isfinite(values) & (counts > 0)
    values, counts = values[used], None if counts is None else counts[used]
    if not len(values):
        return Spread()
    count = float(len(values) if counts is None else counts.sum())
    mean = float(np.average(values, weights=counts))
    squares = float(np.average((values - mean) ** 2, weights=counts)) * count
    tally = None
    if tallied and counts is None:
        tally = _tallied(np.sort(values), None, 0)
    elif tallied and counts is not None:
        order = np.argsort(values)
        tally = _tallied(values[order], counts[order], 0)
    return Spread(count, mean, squares, float(values.min()), float(values.max()), tally)
