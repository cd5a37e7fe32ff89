"""Each row of a narrow C-ordered array, less a shift, times a vector. BLAS is slow when rows are so short."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.native.loop import Loop


def _by_loop(table: Array, shift: Array, vector: Array, constant: float, out: Array) -> int:
    """Four rows at a time, so that no addition waits for the one before. The last row makes up a short four."""
    last = len(table) - 1
    for first in range(0, len(table), 4):
        a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        row_a, row_b, row_c, row_d = table[a], table[b], table[c], table[d]
        sum_a = sum_b = sum_c = sum_d = constant
        for j in range(len(vector)):
            sum_a += (row_a[j] - shift[j]) * vector[j]
            sum_b += (row_b[j] - shift[j]) * vector[j]
            sum_c += (row_c[j] - shift[j]) * vector[j]
            sum_d += (row_d[j] - shift[j]) * vector[j]
        out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d
    return 0


def _by_numpy(table: Array, shift: Array, vector: Array, constant: float, out: Array) -> int:
    out[:] = (table - shift) @ vector + constant
    return 0


def _example() -> tuple[object, ...]:
    return np.arange(21.0).reshape(7, 3) ** 2, np.arange(3.0), np.array([2.0, -1.0, 5.0]), 0.5, np.zeros(7)


row_sums = Loop(_by_loop, plain=_by_numpy, example=_example, fastmath=("contract",))
