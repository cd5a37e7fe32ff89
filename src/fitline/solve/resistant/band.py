"""The rows near a kink of the loss, kept in a fixed amount of memory.

A row that stays on its side of the kink enters the answer only through sums, so only the rows near it need to be held
(Portnoy and Koenker, 1997). How near is not known beforehand. So every row within `radius` is kept, and one that is ten
times as far has one chance in ten, and then stands for ten. A solution within the radius is exact. One beyond it is
still a good estimate, and the next pass centres on it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.solve.resistant.rows import Rows, Table, stacked

BAND_ROWS, ROWS_PER_TERM = 16_000, 200
UNHELD = 4  # times as many rows are worth solving where each pass has to read the data
RARE = 60  # about so many rows of each label are kept, however far they are, to hold its coefficient in place
MOST_PASSES, MOST_PIECES = 40, 256


class Net(NamedTuple):
    """What one pass is to catch."""

    size: int  # about how many rows
    radius: float
    observations: float
    mean_count: float


@dataclass(frozen=True, eq=False)
class Band:
    pieces: tuple[tuple[Rows, Array], ...]  # rows, and for each its priority, distance and least chance
    radius: float
    size: int  # how many rows it should hold
    count: int

    def __add__(self, other: Band) -> Band:
        both = Band(self.pieces + other.pieces, min(self.radius, other.radius), self.size, self.count + other.count)
        return both._narrowed() if both.count > 2 * both.size or len(both.pieces) > MOST_PIECES else both

    def _narrowed(self) -> Band:
        """In one piece. The radius was a guess, and if it caught far too many rows, it shrinks."""
        radius = self.radius
        if self.count > 2 * self.size:
            priority = np.concatenate([marks[0] for _, marks in self.pieces])
            radius = min(radius, max(float(np.partition(priority, self.size)[self.size]), 0.0))
        rows, marks = replace(self, radius=radius)._within()
        return Band(((rows, marks),), radius, self.size, len(rows.y))

    def _within(self) -> tuple[Rows, Array]:
        marks = np.concatenate([marks for _, marks in self.pieces], axis=1)
        rows, kept = stacked([rows for rows, _ in self.pieces]), np.flatnonzero(marks[0] < self.radius)
        return (rows, marks) if len(kept) == len(rows.y) else (rows.take(kept), marks[:, kept])

    def caught(self) -> tuple[Rows, Array]:
        """The rows, and how many rows of the table each stands for."""
        rows, (_, distance, least_chance) = self._within()
        chance = np.divide(self.radius, distance, out=np.ones(len(distance)), where=distance > self.radius)
        return rows, 1 / np.clip(chance, least_chance, 1)


def lengths(rows: Rows) -> Array:
    """The most that a step of length 1 in the coefficients can move each row's residual."""
    return np.sqrt(np.einsum("ij,ij->j", rows.x, rows.x))


def band_of(rows: Rows, gaps: Array, reach: Array, net: Net) -> Band:
    """`gaps` are the residuals' distances from the kink, and a step of length 1 closes each by at most its `reach`."""
    distance = gaps / np.maximum(reach, 1e-300)
    if net.mean_count != 1:  # a row that stands for many should not be left to chance
        distance /= np.maximum(rows.counts / net.mean_count, 1)
    least_chance = reach**2 * rows.counts * (RARE / net.observations)
    priority = np.where(rows.luck < least_chance, -1, distance * rows.luck)
    kept = np.flatnonzero(priority < net.radius)
    marks = np.array([priority[kept], distance[kept], least_chance[kept].clip(max=1)])
    return Band(((rows.take(kept), marks),), net.radius, net.size, len(kept))


def net_for(table: Table, known: Rows, distance: Array, passes: int, rows: int = BAND_ROWS) -> Net:
    """The radius that should catch the right number, judged by the `known` rows. A slow search gets a wider net."""
    size = (rows + ROWS_PER_TERM * len(known.x)) * 2 ** min(passes // 6, 3)
    size *= 1 if table.held or len(known.x) > 100 else UNHELD
    mean_count = table.observations / table.rows
    inverse, stands_for = 1 / np.maximum(distance, 1e-200), known.counts / mean_count
    radius = float(np.median(distance)) or 1e-200
    for _ in range(12):
        radius *= min(size / (stands_for @ np.minimum(radius * inverse, 1)), 4)
    return Net(size, radius, table.observations, mean_count)


def not_converged(what: str) -> FitlineError:
    return FitlineError(
        f"The {what} did not converge, so there is no answer to give.\n"
        "That happens with few rows for the terms, or with labels that have very few rows. Use fewer terms."
    )
