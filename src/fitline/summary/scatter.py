"""Adding rows into a table by their codes, and taking a table's rows away from them.

With many codes, the time goes in reaching each row of the table. So rows of more than a few numbers are padded to whole
vectors, and laid where each vector is one line of the processor's cache.
"""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.native.lanes import AHEAD, LANES, fetch, load, padded, plus_times, store
from fitline.native.loop import Loop
from fitline.summary.index import COMPILED_FROM

FEWEST_CELLS, MOST_CELLS = 1 << 16, 1 << 18  # of a chunk
ONES = np.empty(0)


def chunks_of(rows: int, width: int) -> list[slice]:
    """Small chunks reuse their memory, which is most of the time for few rows. Large ones leave threads more alone."""
    cells = min(max(rows // 4, FEWEST_CELLS), MOST_CELLS)
    step = max(cells // max(padded(width), LANES), 512)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def add_by(codes: Array, rows: Array, sums: Array, factors: Array = ONES, compiled: bool = False) -> None:
    """Add each row, times its factor, to the sums of its code, unless that is -1.

    `compiled` says that these rows are a chunk of many.
    """
    add = _add if compiled or len(codes) >= COMPILED_FROM else _add.plain
    add(
        np.ascontiguousarray(codes, np.int32),
        np.ascontiguousarray(rows, float),
        sums,
        np.ascontiguousarray(factors, float),
    )


def subtract_by(codes: Array, amounts: Array, rows: Array, compiled: bool = False) -> None:
    """From each row take the amounts of its code, unless that is -1."""
    subtract = _subtract if compiled or len(codes) >= COMPILED_FROM else _subtract.plain
    subtract(np.ascontiguousarray(codes, np.int32), amounts, rows)


def _add_row(table: Array, row: int, source: Array, source_row: int, factor: float) -> None:
    column = 0
    while column + LANES <= table.shape[1]:
        store(table, row, column, plus_times(load(table, row, column), load(source, source_row, column), factor))
        column += LANES
    while column < table.shape[1]:
        table[np.uint64(row), np.uint64(column)] += factor * source[np.uint64(source_row), np.uint64(column)]
        column += 1


def _add_by(codes: Array, rows: Array, sums: Array, factors: Array) -> int:
    for row in range(len(codes)):
        fetch(sums, codes[min(row + AHEAD, len(codes) - 1)])
        if codes[row] >= 0:
            _add_row(sums, codes[row], rows, row, factors[row] if len(factors) else 1.0)
    return 0


def _add_plainly(codes: Array, rows: Array, sums: Array, factors: Array) -> int:
    kept = np.flatnonzero(codes >= 0)
    np.add.at(sums, codes[kept], rows[kept] * factors[kept, None] if len(factors) else rows[kept])
    return 0


def _subtract_by(codes: Array, amounts: Array, rows: Array) -> int:
    for row in range(len(codes)):
        fetch(amounts, codes[min(row + AHEAD, len(codes) - 1)])
        if codes[row] >= 0:
            _add_row(rows, row, amounts, codes[row], -1.0)
    return 0


def _subtract_plainly(codes: Array, amounts: Array, rows: Array) -> int:
    rows -= amounts[codes] * (codes >= 0)[:, None]
    return 0


def _example() -> tuple[list[int], Array, Array]:
    return [1, -1, 1], np.arange(30).reshape(3, 10), np.ones((3, 10))


_add = Loop(_add_by, plain=_add_plainly, example=lambda: (*_example(), [2, 3, 4]))
_subtract = Loop(_subtract_by, plain=_subtract_plainly, example=_example)
