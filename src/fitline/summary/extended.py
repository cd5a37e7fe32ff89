"""Sums of products to 32 digits as one compiled loop, for narrow data that is large or comes again and again.

A few rows at a time, each column is cut into four slices of whole numbers. Their products add up in 64-bit integers,
where nothing rounds and the compiler is free to use vectors.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from fitline.doubled import Array, Doubled, row_products
from fitline.native.loop import Loop
from fitline.native.pairs import Pair, exact_sum, plus, times

ROWS = 256  # so many products of two slices fit in 63 bits
FIRST, STEP = 2.0**26, 2.0**27  # the size of the first slice, and how much finer each is than the one before


def _add_products(values: Array, edges: Array, shift: Array, rooms: Array, slices: Array, sums: Array) -> int:
    """`values` are high and low parts by columns by rows. The first column scales the rows, and is itself summed.

    The rows between each two `edges` are a group, which has its own sums.
    """
    width, units = values.shape[1], rooms[2]
    for group in range(len(sums)):
        hi, lo = sums[group, 0], sums[group, 1]
        for start in range(edges[group], edges[group + 1], ROWS):
            count = min(ROWS, edges[group + 1] - start)
            for j in range(width):
                _shifted(values, j, start, count, shift[j], rooms[0], rooms[1])
                units[j] = _cut(rooms[0], rooms[1], count, slices[j])
            for i in range(width):
                for j in range(i, width):
                    total, unit = _product(slices[i], slices[j], count), units[i] * units[j]
                    hi[i, j], lo[i, j] = plus((hi[i, j], lo[i, j]), (total[0] * unit, total[1] * unit))
                    hi[j, i], lo[j, i] = hi[i, j], lo[i, j]
    return 0


def _shifted(values: Array, j: int, start: int, count: int, shift: float, hi: Array, lo: Array) -> None:
    own_hi, own_lo, scale = values[0, j, start:], values[1, j, start:], values[0, 0, start:]
    for i in range(count):
        value = plus((own_hi[i], own_lo[i]), (-shift, 0.0))
        hi[i], lo[i] = times(value, (scale[i] if j else 1.0, 0.0))


def _cut(hi: Array, lo: Array, count: int, slices: Array) -> float:
    """Gives the power of two that a 1 in the first slice stands for."""
    bits = np.int64(0)
    for i in range(count):
        bits = np.maximum(bits, np.float64(abs(hi[i])).view(np.int64))  # whose order is that of the sizes
    unit = max(2 * np.int64(bits & (0x7FF << 52)).view(np.float64), 2.0**-500) / FIRST
    scale, first, second, third, fourth = 1 / unit, slices[0], slices[1], slices[2], slices[3]
    for i in range(count):
        rest, low = hi[i] * scale, lo[i] * scale * STEP * STEP
        a = np.rint(rest)
        rest = (rest - a) * STEP
        b = np.rint(rest)
        rest = (rest - b) * STEP
        c = np.rint(rest + low)
        first[i], second[i], third[i], fourth[i] = a, b, c, np.rint(((rest - c) + low) * STEP)
    return unit


def _product(left: Array, right: Array, count: int) -> Pair:
    """Of two columns' slices. What is left out is under 2**-104 of the product of their norms."""
    top = second = third = fourth = fifth = np.int64(0)
    for i in range(count):
        a, b, c, d = np.int64(left[0, i]), np.int64(left[1, i]), np.int64(left[2, i]), np.int64(left[3, i])
        e, f, g, h = np.int64(right[0, i]), np.int64(right[1, i]), np.int64(right[2, i]), np.int64(right[3, i])
        top += a * e
        second += a * f + b * e
        third += a * g + b * f + c * e
        fourth += a * h + b * g + c * f + d * e
        fifth += b * h + c * g + d * f
    total = (0.0, 0.0)
    for level in (fifth, fourth, third, second, top):
        total = plus((total[0] / STEP, total[1] / STEP), exact_sum(float(level & ~0xFFFF), float(level & 0xFFFF)))
    return total


def _add_by_blas(values: Array, edges: Array, shift: Array, _rooms: Array, _slices: Array, sums: Array) -> int:
    block = Doubled(values[0], values[1]) - shift[:, None]
    block[1:] *= values[0, 0]
    for own, (start, stop) in zip(sums, pairwise(edges), strict=True):
        rows = block[:, start:stop]
        total = Doubled(own[0], own[1]) + row_products(rows, rows)
        own[0], own[1] = total.hi, total.lo
    return 0


def rooms_for(width: int) -> tuple[Array, Array]:
    return np.empty((3, ROWS)), np.empty((width, 4, ROWS), np.int32)


def _example() -> tuple[Array, ...]:
    values = np.sin(np.arange(2 * 3 * 300.0)).reshape(2, 3, 300) * [[[1]], [[1e-17]]]
    return values, np.array([0, 9, 300]), np.array([0.0, 1, 2]), *rooms_for(3), np.zeros((2, 2, 3, 3))


add_products = Loop(_add_products, plain=_add_by_blas, example=_example, scratch=(3, 4))
