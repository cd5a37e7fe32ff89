"""The matrix K of `solver.py`, written out, and what factorising it would cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitline.absorb.sweep import Grouped
from fitline.doubled import Array
from fitline.native.lanes import LANES

MOST_ENTRIES = 1 << 27
FEW_LEVELS = 64


def columns_of(times: Callable[[Array], Array], count: int, first: int) -> Array:
    """K's columns from `first` on, by multiplying it with those of the identity."""
    blocks = [times(np.eye(count, LANES, -start)) for start in range(first, count, LANES)]
    return np.hstack([np.empty((count, 0)), *blocks])[:, : count - first]


def written_out(links: Grouped, weights: Sequence[Array], times: Callable[[Array], Array]) -> Any:
    """K as a sparse matrix, or None if it would be too large. `weights` are each column's, the largest first.

    A column with few levels, such as the year, meets everything. Its part of K is dense, and is quicker to sweep for.
    """
    from scipy.sparse import block_array, csr_array, diags_array

    group_weights, *others = weights
    large = [each for each in others if len(each) > FEW_LEVELS] or others[:1]
    count, width, rows = sum(map(len, large)), len(large), len(links.others)
    levels, starts = links.others[:, :width].flatten(), links.starts.astype(np.int32 if rows * width < 2**31 else int)
    each_weight = np.repeat(links.weights, width) if len(links.weights) else np.ones(len(levels))
    own = diags_array(large[0])
    if width > 1:
        dummies = csr_array((np.sqrt(each_weight), levels, np.arange(rows + 1) * width), (rows, count))
        own = dummies.T @ dummies
    meetings = csr_array((each_weight, levels, starts * width), (len(group_weights), count))
    meetings.sum_duplicates()
    met = np.diff(meetings.indptr)
    if min(float(met @ met.astype(float)), count**2) > MOST_ENTRIES:
        return None
    meetings.data /= np.repeat(np.sqrt(group_weights), met)
    corner, border = own - meetings.T @ meetings, columns_of(times, links.count, count)
    if not border.size:
        return corner.tocsr()
    return block_array([[corner, border[:count]], [border[:count].T, border[count:]]], format="csr")


def factorised(matrix: Any) -> Callable[[Array], Array]:
    """The function that solves with a positive definite matrix."""
    from scipy.sparse.linalg import splu
    from threadpoolctl import ThreadpoolController

    blas = (
        ThreadpoolController()
    )  # SciPy has its own, whose threads make these many small products several times slower
    with blas.limit(limits=1):
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True})

    def solve(residual: Array) -> Array:
        with blas.limit(limits=1):
            return factors.solve(residual)

    return solve


def cost_of_factors(matrix: Any) -> tuple[float, float]:
    """About how much work K's factors take, and how many entries: those of its band, with the busiest levels last."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    count = matrix.shape[0]
    quiet = np.flatnonzero(np.diff(matrix.indptr) < max(16, min(10 * count**0.5, count / 4)))
    widths = np.full(count, float(count - len(quiet)))
    if len(quiet):
        part = matrix[quiet][:, quiet]
        place = np.argsort(reverse_cuthill_mckee(part, symmetric_mode=True))
        earliest = place.copy()
        np.minimum.at(earliest, np.repeat(np.arange(len(quiet)), np.diff(part.indptr)), place[part.indices])
        widths[quiet] += place - earliest
    return float(widths @ widths), float(widths.sum())
