"""Many small least-squares fits at once, in float64, each with a verdict on whether that was enough.

The steps and the error bound are those of `exact.py`. Every array here has the fits on its last axis, so that a loop
over the few columns works on all the fits together.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.eliminate import ALIASED, PERFECT
from fitline.solve.exact import BOUND
from fitline.summary.gram import BLAS_NOISE


class Solved(NamedTuple):
    local: Array  # the coefficients of the shifted columns
    root: Array  # of the inverse of X'X; a column that is 0 in every row has a row and a column of zeros
    squared_error: Array
    sure: Array  # False where the exact solver must decide instead


def solve_stacked(
    system: Array, origin: Array, sizes: Array, derived: Array, rows: Array, observations: Array
) -> Solved:
    """`system`, `origin`, `sizes` and `derived` are as in a `Gram`: over the parameters, and then the target."""
    size = len(system) - 1
    table = system.copy()
    # Row j says how to combine the columns to get what the earlier ones leave of column j.
    combinations = np.zeros_like(system)
    combinations[np.arange(size + 1), np.arange(size + 1)] = 1
    root, norms = np.zeros((size, size, len(rows))), np.sqrt(np.einsum("jjg->jg", system))
    with np.errstate(all="ignore"):  # a singular fit becomes NaN, and so is not sure
        for j in range(size):
            pivot = np.where(norms[j] > 0, table[j, j], np.inf)
            root[:, j] = combinations[j, :size] / np.sqrt(pivot)
            multiples = (table[j, j + 1 :] / pivot)[:, None]
            table[j + 1 :, j + 1 :] -= multiples * table[j, j + 1 :]
            combinations[j + 1 :, : j + 1] -= multiples * combinations[j, : j + 1]
        theta = -combinations[size]
        rank = np.count_nonzero(norms[:size], axis=0)
        squared_error = np.where(rows > rank, table[size, size], 0.0)

        noise = np.sqrt(BLAS_NOISE * norms * (norms + derived[:, None] * sizes / np.sqrt(rows)))
        true_root, coef = unshifted_stack(root, origin[:size]), unshifted_stack(theta, origin)[:size]
        variances = np.einsum("ijg,ijg->ig", true_root, true_root)
        moved = np.einsum("ijg,kjg->ikg", true_root, root) * noise[:size]
        of_inverse, of_residuals = np.einsum("ikg,ikg->ig", moved, moved), ((noise * theta) ** 2).sum(axis=0)
        scale = np.maximum(coef**2, squared_error / np.maximum(observations - rank, 1) * variances)
        rounding = 10 * PERFECT * ((np.abs(coef) * sizes[:size]).sum(axis=0) + sizes[size])
        has_error = (of_residuals <= BOUND * squared_error) & (squared_error > rounding**2)
        sure = (
            (of_inverse <= BOUND * variances).all(axis=0)
            & (of_inverse * of_residuals <= BOUND**2 * scale).all(axis=0)
            & (10 * ALIASED * np.einsum("ig,ijg->jg", sizes[:size], np.abs(true_root)) < 1).all(axis=0)
            & (has_error | (rows == rank) | (norms[size] == 0))
            & norms[:size].any(axis=0)
        )
    local = theta[:size] + 0.0
    local[0] += origin[size]
    return Solved(local, root, squared_error, sure)


def unshifted_stack(rows: Array, origin: Array) -> Array:
    """`solution.unshifted`, for every fit."""
    rows = rows.copy()
    rows[0] -= np.einsum("ig,i...g->...g", origin, rows)
    return rows
