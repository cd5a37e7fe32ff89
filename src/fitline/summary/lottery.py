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
TURN_SEED = 2


@cache
def _shuffle() -> tuple[Array, Array]:
    """The place in a block that has each rank, and the rank at each place."""
    places = np.argsort(scrambled(np.arange(BLOCK), seed=1))
    return places, np.argsort(places)


def _turns(blocks: Array) -> tuple[Array, Array]:
    """How far each block's shuffle is turned, and the fraction that settles ties between blocks."""
    fraction, whole = np.modf(scrambled(blocks, TURN_SEED) * BLOCK)
    return whole.astype(np.int64), fraction


def tickets_of(numbers: Array) -> Array:
    blocks, places = np.divmod(numbers, BLOCK)
    turn, fraction = _turns(blocks)
    return (_shuffle()[1][(places - turn) % BLOCK] + fraction) / BLOCK


def low_places(bar: float) -> Array:
    """The places in a block, before it is turned, whose tickets may be no more than the bar."""
    return _shuffle()[0][: math.floor(bar * BLOCK) + 1]


def rows_under(bar: float, first: int, rows: int) -> Array:
    """Of so many rows from the number `first` on, those whose tickets are no more than the bar, and a few others.

    They count from 0, and are in no order. The kernel lists the same rows as it passes them.
    """
    blocks = np.arange(first // BLOCK, (first + rows - 1) // BLOCK + 1)[:, None]
    found = (blocks * BLOCK - first) + ((low_places(bar) + _turns(blocks)[0]) & (BLOCK - 1))
    return found[(found >= 0) & (found < rows)]
