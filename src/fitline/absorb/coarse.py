"""A preconditioner for a K that is slow to converge and too costly to factorise.

Such levels hang together in long chains with a few short cuts, and a step carries news only from a level to the next.
So levels are gathered into clumps, and clumps into larger ones, and each step also moves every clump as a whole.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fitline.absorb.links import led
from fitline.doubled import Array

LOOSE = 1e-9  # of a clump's weight: with less than this on K's diagonal, nothing ties it to the rest


def by_clumps(matrix: Any, totals: Array) -> Callable[[Array], Array]:
    """`totals` has each level's weight."""
    from scipy.sparse import csr_array

    diagonal = matrix.diagonal()
    scale = (1 / np.where(diagonal > LOOSE * totals, diagonal, totals))[:, None]
    clump = np.unique(_clumps(matrix), return_inverse=True)[1]
    if clump.max() + 1 > 0.9 * len(clump):
        return lambda residual: residual * scale
    gather = csr_array((np.ones(len(clump)), (clump, np.arange(len(clump)))))
    coarser = by_clumps((gather @ matrix @ gather.T).tocsr(), gather @ totals)
    return lambda residual: residual * scale + coarser(gather @ residual).take(clump, axis=0)


def _clumps(matrix: Any) -> Array:
    """Each level joins the one that it is most strongly tied to, for their sizes. A tie is a negative entry."""
    count = matrix.shape[0]
    rows, sizes = np.repeat(np.arange(count), np.diff(matrix.indptr)), matrix.diagonal().clip(min=1e-300)
    # Equal ties are broken at random, or a whole chain would become one clump.
    jitter = 1 + np.random.default_rng(0).random(len(rows)) / 8
    ties = -matrix.data.clip(max=0) / np.maximum(sizes[rows], sizes[matrix.indices]) * jitter * (rows != matrix.indices)
    strongest = np.zeros(count)
    np.maximum.at(strongest, rows, ties)
    chosen = (ties == strongest[rows]) & (ties > LOOSE)
    return led(np.arange(count), rows[chosen], matrix.indices[chosen])
