"""Adding rows into a table by their codes, and taking a table's rows away from them."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.native.loop import Loop
from fitline.summary.index import COMPILED_FROM


def add_by(codes: Array, table: Array, sums: Array, by_row: bool = False, compiled: bool = False) -> None:
    """Add each row to the sums of its code, unless that is -1. The table is columns by rows, or `by_row` the other way.

    `compiled` says that these rows are a chunk of many.
    """
    steps = (sums.shape[1], 1) if by_row else (1, len(codes))
    add = _add if compiled or len(codes) >= COMPILED_FROM else _add.plain
    add(np.ascontiguousarray(codes, np.int32), np.ascontiguousarray(table, float).ravel(), *steps, sums)


def subtract_by(codes: Array, amounts: Array, table: Array, compiled: bool = False) -> None:
    """From each row of a table of columns by rows, take the amounts of its code. The code -1 leaves NaN."""
    subtract = _subtract if compiled or len(codes) >= COMPILED_FROM else _subtract.plain
    subtract(np.ascontiguousarray(codes, np.int32), amounts, table)


def _add_by(codes: Array, table: Array, row_step: int, column_step: int, sums: Array) -> int:
    for row in range(len(codes)):
        if codes[row] >= 0:
            code = np.uint64(codes[row])
            for column in range(sums.shape[1]):
                sums[code, column] += table[np.uint64(row * row_step + column * column_step)]
    return 0


def _add_plainly(codes: Array, table: Array, row_step: int, column_step: int, sums: Array) -> int:
    rows = np.flatnonzero(codes >= 0)
    np.add.at(sums, codes[rows], table[rows[:, None] * row_step + np.arange(sums.shape[1]) * column_step])
    return 0


def _subtract_by(codes: Array, amounts: Array, table: Array) -> int:
    for row in range(len(codes)):
        code = codes[row]
        for column in range(len(table)):
            table[column, row] -= amounts[np.uint64(code), column] if code >= 0 else np.nan
    return 0


def _subtract_plainly(codes: Array, amounts: Array, table: Array) -> int:
    table -= np.where(codes >= 0, amounts[codes].T, np.nan)
    return 0


_add = Loop(_add_by, plain=_add_plainly, example=lambda: ([1, -1, 1], np.arange(6), 1, 3, np.ones((2, 2))))
_subtract = Loop(_subtract_by, plain=_subtract_plainly, example=lambda: ([1, -1, 0], [[1, 2], [3, 4]], np.ones((2, 3))))
