"""Elimination in doubled precision, which also decides the rank.

Each column in turn has the earlier ones taken out of it. What is left is its pivot: the sum of squares that they do not
explain. The target comes last, so its pivot is the residual sum of squares and its combination holds the coefficients.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import numpy as np

from fitline.doubled import Array, Doubled, power_of_two_above, row_products
from fitline.solve.solution import unshifted
from fitline.summary.gram import Gram

# What is left of a column is nothing but the input's rounding when it is within this share of the uncentred size of the
# column and of those that it repeats. No cut-off on centred columns can tell a hard polynomial from a large offset.
ALIASED = 1e-14
PERFECT = 1e-15  # the same, for the target
PANEL = 32
BAND = 4 * PANEL  # rows that are updated at once, from the diagonal on
T = TypeVar("T")


class Imprecise(Exception):
    """Sums made in float64 cannot give this answer to the promised accuracy. Sum again in extended precision."""


def precisely(fit: Callable[[bool], T]) -> T:
    """Fit from float64 sums. If they turn out not to be enough, fit from extended ones."""
    with suppress(Imprecise):
        return fit(False)
    return fit(True)


class Eliminated(NamedTuple):
    combinations: Doubled  # column j says how to combine the columns to get what is left of column j
    pivots: Array  # 0 for an aliased column, and for the target of a perfect fit
    factor: Array


def eliminate(gram: Gram) -> Eliminated:
    size = len(gram.origin)
    scale = power_of_two_above(np.sqrt(gram.system.hi.diagonal()))
    # Row j holds column j's products with every column, then its combination.
    table = Doubled(np.eye(size, 2 * size, size))
    table[:, :size] = gram.system.each(lambda part: part / scale / scale[:, None])
    pivots = Doubled(np.zeros(size))
    origin, sizes = gram.rounded_parts

    for start in range(0, size, PANEL):
        stop = min(start + PANEL, size)
        for j in range(start, stop):
            combination = table.hi[j, size:] / scale * scale[j]
            pivot = table.hi[j, j] * scale[j] ** 2
            limit = PERFECT if j == size - 1 else ALIASED
            # How much rounding could leave of a column that the others explain: the data's own, and that of the sums.
            in_data = limit * (np.abs(unshifted(combination, origin)) @ sizes)
            in_sums = np.abs(combination) @ gram.uncertainty
            if not gram.extended and in_sums > in_data and pivot < (10 * in_sums) ** 2:
                raise Imprecise
            if pivot > max(in_data, in_sums) ** 2:
                pivots[j] = table[j, j]
                later, live = slice(j + 1, stop), slice(j + 1, size + j + 1)
                table[later, live] -= (table[j, later] / pivots[j])[:, None] * table[j, live]
        kept = start + np.flatnonzero(pivots.hi[start:stop])
        if stop < size and len(kept):
            # The whole panel leaves the later columns at once, by BLAS, with its rows brought to one size.
            balance = power_of_two_above(np.sqrt(pivots.hi[kept]))
            panel = table[kept, stop : size + stop].each(lambda part, b=balance: part.T / b)  # type: ignore[misc]
            multiples = (panel[: size - stop] / pivots[kept]).each(lambda part, b=balance: part * b * b)  # type: ignore[misc]
            for top in range(0, size - stop, BAND):
                rows = slice(stop + top, stop + top + BAND)
                table[rows, stop + top : size + stop] -= row_products(multiples[top : top + BAND], panel[top:])

    kept = np.flatnonzero(pivots.hi[:-1])
    factor = np.triu(table.hi[:, : size - 1])[kept] / np.sqrt(pivots.hi[kept, None]) * scale[:-1]
    return Eliminated(table[:, size:].each(lambda part: part.T / scale[:, None] * scale), pivots.hi * scale**2, factor)
