"""Rows as plain numbers, and a table of them that may be too large to hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.products import weighted_products

T = TypeVar("T")
SLACK = 1e-6  # of a row: what rounding may leave in a sum of counts


class Rows(NamedTuple):
    x: Array  # columns by rows
    y: Array
    counts: Array  # how many observations each row stands for
    luck: Array  # from 0 to 1, set by its place in the source, for whatever is left to chance

    def residuals(self, coef: Array) -> Array:
        return self.y - coef @ self.x

    def products(self, weights: Array) -> Array:
        """X'WX."""
        return weighted_products(self.x, weights)

    def take(self, chosen: Array) -> Rows:
        """The rows at these indices."""
        return Rows(*(part.take(chosen, axis=-1) for part in self))


def jitter(rows: Rows) -> Array:
    """From -0.5 to 0.5, and unrelated to the rows' luck, since it is made of that number's later digits."""
    digits = rows.luck * 2.0**20
    return digits - np.rint(digits)


def nudged(rows: Rows, size: float) -> Rows:
    """Each target is moved by up to half of `size`, so that no two residuals tie."""
    return rows._replace(y=rows.y + size * jitter(rows))


def stacked(parts: Sequence[Rows]) -> Rows:
    return Rows(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Table:
    """The columns are combined so that they are uncorrelated, each with a mean square near 1.

    A step in the coefficients then moves a typical row's fit by about the step's own length.
    """

    sample: Rows  # its counts make it stand for the whole table
    rows: int
    observations: float
    resolution: float  # a residual below this is only rounding
    stream: Callable[[Callable[[Rows], Any]], Any] | None = None  # None if the sample is every row
    held: bool = False  # in memory, so that a pass is cheap

    def sum(self, function: Callable[[Rows], T]) -> T:
        """One pass: the function's results for blocks of rows, added up."""
        return function(self.sample) if self.stream is None else self.stream(function)

    def only_sample(self) -> Table:
        return Table(self.sample, len(self.sample.y), float(self.sample.counts.sum()), self.resolution)


def added(first: Any, second: Any) -> Any:
    """Records add field by field."""
    if isinstance(first, tuple):
        return type(first)(*map(added, first, second))
    return first + second


def value_at(values: Array, counts: Array, ranks: Array) -> Array:
    """In rising order, the first value by which the counts add up to each rank."""
    order = np.argsort(values)
    places = np.searchsorted(np.cumsum(counts[order]), ranks)
    return values[order[places.clip(max=len(order) - 1)]]


def middle(values: Array, counts: Array, half: float) -> float:
    """The median, with `half` of the counts below it. Between two values it is their mean."""
    return float(value_at(values, counts, np.array([half - SLACK, half + SLACK])).mean())


def typical_size(values: Array) -> float:
    """The median size of those that are not 0."""
    sizes = np.abs(values[values != 0])
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 1.0
