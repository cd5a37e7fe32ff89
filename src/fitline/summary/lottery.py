"""Each row's ticket: a number from 0 to 1 that looks random, and depends on the row's number alone.

The sample is the rows with the lowest tickets. Hashing every row would cost more than fitting it, so each block
of rows shares out its tickets by one fixed shuffle, turned by a random amount. The low tickets can then be listed.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from fitline.doubled import Array
from fitline.summary.folds import scrambled

BLOCK = 4096


@cache
def _shuffle() -> tuple[Array, Array]:
    """The place in a block that has each rank, and the rank at each place."""
    places = np.argsort(scrambled(np.arange(BLOCK), seed=1))
    return places, np.argsort(places)


def _turns(blocks: Array) -> tuple[Array, Array]:
    """How far each block's shuffle is turned, and the fraction that settles ties between blocks."""
    fraction, whole = np.modf(scrambled(blocks, seed=2) * BLOCK)
    return whole.astype(np.int64), fraction


def tickets_of(numbers: Array) -> Array:
    blocks, places = np.divmod(numbers, BLOCK)
    turn, fraction = _turns(blocks)
    return (_shuffle()[1][(places - turn) % BLOCK] + fraction) / BLOCK


def rows_under(bar: float, first: int, rows: int) -> Array:
    """Of so many rows from the number `first` on, the places of those whose tickets are no more than the bar."""
    blocks = np.arange(first // BLOCK, (first + rows - 1) // BLOCK + 1)[:, None]
    turn, fraction = _turns(blocks)
    ranks = min(math.floor(bar * BLOCK) + 1, BLOCK)
    found = (blocks * BLOCK - first) + ((_shuffle()[0][:ranks] + turn) & (BLOCK - 1))
    return np.sort(found[(np.arange(ranks) + fraction <= bar * BLOCK) & (found >= 0) & (found < rows)])
