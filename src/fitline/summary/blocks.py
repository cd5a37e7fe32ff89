"""Sums of products by BLAS, a cache-sized block at a time: for small data, and wherever float64 is not enough."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fitline.doubled import Array, Doubled, doubled, exact_sum, rounded, row_products
from fitline.summary.extended import add_products, rooms_for

BLOCK_CELLS = 1 << 16
LOOP_WIDTH = 48  # past this, BLAS makes extended sums faster than the compiled loop does
# The types that the kernel reads in place, and its code for each.
NATIVE = {np.dtype(kind): code for code, kind in enumerate((np.float64, np.float32, np.int64, np.int32))}


def stacked(columns: Sequence[Any]) -> Any:
    """Columns as the rows of one float64 table, which is `Doubled` if any of them is."""
    table = np.array([rounded(column) for column in columns], dtype=float)
    if any(isinstance(column, Doubled) for column in columns):
        return Doubled(table, np.array([doubled(column).lo for column in columns]))
    return table


def pieces(rows: slice | Array, total: int, step: int) -> Iterator[slice | Array]:
    if isinstance(rows, slice):
        return (slice(start, start + step) for start in range(0, total, step))
    return (rows[start : start + step] for start in range(0, len(rows), step))


def taken(table: Any, rows: slice | Array) -> Any:
    if isinstance(table, Doubled):
        return table.each(lambda part: taken(part, rows))
    return table[..., rows] if isinstance(rows, slice) else table.take(rows, axis=-1)


def shifted(table: Any, root: Array | None, shift: Array, extended: bool) -> Any:
    """[1, table - shift], with each row of the data scaled by the square root of its weight."""
    shape = (len(shift) + 1, rounded(table).shape[1])
    block: Any
    if extended:
        block = Doubled(np.empty(shape), np.empty(shape))
        block.hi[0], block.lo[0] = 1, 0
        block[1:] = table - shift[:, None] if isinstance(table, Doubled) else exact_sum(table, -shift[:, None])
    else:
        block = np.empty(shape)
        block[0] = 1
        np.subtract(table, shift[:, None], out=block[1:])
    return block if root is None else block * root


def product_sums(
    table: Any, weights: Array | None, shift: Array, groups: Sequence[Any], extended: bool, large: bool = False
) -> Doubled:
    """One matrix of sums for each group of rows. `large` says that the whole source repays loading machine code."""
    width = len(shift) + 1
    if extended and width <= LOOP_WIDTH and (found := _by_loop(table, weights, shift, groups, large)):
        return found
    sums = Doubled(np.zeros((len(groups), width, width)))
    step = max(2048, BLOCK_CELLS // width // (2 if extended else 1))
    for group, rows in enumerate(groups):
        total = None
        for piece in pieces(rows, rounded(table).shape[1], step):
            block = shifted(taken(table, piece), None if weights is None else np.sqrt(weights[piece]), shift, extended)
            products = products_of(block, block)
            total = doubled(products) if total is None else total + products
        if total is not None:
            sums[group] = total
    return sums


def _by_loop(table: Any, weights: Array | None, shift: Array, groups: Sequence[Any], large: bool) -> Doubled | None:
    width, total = len(shift) + 1, rounded(table).shape[1]
    sums, shifts, rooms = np.zeros((len(groups), 2, width, width)), np.zeros(width), rooms_for(width)
    shifts[1:] = shift
    rows = groups[0] if len(groups) == 1 else np.concatenate(groups)
    edges = [0, total] if isinstance(rows, slice) else [0, *accumulate(map(len, groups))]
    run, done = None, 0
    for piece in pieces(rows, total, BLOCK_CELLS // width):
        some = taken(table, piece)
        count = rounded(some).shape[1]
        values = np.zeros((2, width, count))
        values[0, 0], values[0, 1:] = 1 if weights is None else np.sqrt(weights[piece]), rounded(some)
        if isinstance(some, Doubled):
            values[1, 1:] = some.lo
        given = (values, np.array([min(max(edge - done, 0), count) for edge in edges]), shifts, *rooms, sums)
        run = run or (add_products.code_for if large else add_products.code_if_repeated)(*given)
        if run is None:
            return None
        run(*given)
        done += count
    return Doubled(sums[:, 0], sums[:, 1])


def products_of(left: Any, right: Any) -> Any:
    return row_products(left, right) if isinstance(left, Doubled) else left @ right.T
