"""The summary of a sparse matrix, at a cost set by the cells that are not 0.

A shift would fill the matrix in, so there is none, and the sums are always extended: as in `doubled.row_products`, the
values are cut into slices so short that their products add up without rounding.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from fitline.design.bind import Design
from fitline.doubled import Array, Doubled, exact_product, power_of_two_above
from fitline.summary.gram import EXTENDED_NOISE
from fitline.summary.record import Summary

EXTENDED_BITS = 110


def summarize_sparse(design: Design, features: Any, targets: Array, weights: Array | None) -> Summary:
    """`design.products` are the columns of `features`, then those of `targets`. Every value is finite."""
    constant = np.ones((len(targets), 1))
    table = sparse.hstack([sparse.csr_array(part) for part in (constant, features, targets)], "csr", float)
    table.sum_duplicates()
    values = Doubled(table.data)
    if weights is not None:
        table, weights = table[weights > 0], weights[weights > 0]
        values = exact_product(table.data, np.sqrt(weights).repeat(np.diff(table.indptr)))
    rows, width = table.shape
    low, high = (np.ravel(end(axis=0).toarray())[1:] if rows else np.zeros(width - 1) for end in (table.min, table.max))
    with np.errstate(all="ignore"):  # a sum too large for float64 is refused later
        sums = _product_sums(table, values)
    shift = np.zeros(width - 1)
    return Summary(design, (), shift, sums[None], EXTENDED_NOISE, np.array([rows]), low, high, 0, {}, 0.0)


def _product_sums(pattern: Any, values: Doubled) -> Doubled:
    rows, width = pattern.shape
    largest = np.zeros(width)
    np.maximum.at(largest, pattern.indices, np.abs(values.hi))
    grid = power_of_two_above(largest)
    rest = values.each(lambda part: part / grid[pattern.indices])
    bits = (52 - int(rows).bit_length()) // 2
    parts: list[Any] = []
    while rest.hi.any() and len(parts) * bits < EXTENDED_BITS:
        anchor = 1.5 * 2.0 ** (52 - (len(parts) + 1) * bits)
        part = (rest.hi + anchor) - anchor
        rest = rest - part
        parts.append(sparse.csr_array((part, pattern.indices, pattern.indptr), pattern.shape, copy=True))
        parts[-1].eliminate_zeros()  # whole numbers have only a first slice

    sums = Doubled(np.zeros((width, width)))
    for i, left in enumerate(parts):
        transposed = left.T.tocsr()
        for right in parts[i : EXTENDED_BITS // bits + 1 - i]:
            product = transposed @ right
            product = (product if right is left else product + product.T).tocoo()
            sums[product.coords] = sums[product.coords] + product.data
    return sums.each(lambda part: part * grid * grid[:, None])
