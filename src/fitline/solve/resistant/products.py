"""X'WX for many rows of a few columns. BLAS is slow at that shape, and it is most of the work of a pass."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.native.loop import Loop

RUN = 256  # rows at a time, so that they stay in the nearest cache
COMPILED_CELLS, MOST_COLUMNS = 200_000, 48


def weighted_products(x: Array, weights: Array) -> Array:
    """`x` is columns by rows."""
    sums = np.zeros((len(x), len(x)))
    worthwhile = x.size >= COMPILED_CELLS and len(x) <= MOST_COLUMNS
    (PRODUCTS if worthwhile else PRODUCTS.plain)(x, np.asarray(weights, float), np.empty(RUN), sums)
    return sums


def _products(x: Array, weights: Array, weighted: Array, sums: Array) -> int:
    columns, rows = x.shape
    for start in range(0, rows, RUN):
        count = min(RUN, rows - start)
        for i in range(columns):
            first, factors = x[i, start:], weights[start:]
            for row in range(count):
                weighted[row] = first[row] * factors[row]
            for j in range(i + 1):
                second, total = x[j, start:], 0.0
                for row in range(count):
                    total += weighted[row] * second[row]
                sums[i, j] += total
                sums[j, i] = sums[i, j]
    return 0


def _products_by_numpy(x: Array, weights: Array, _weighted: Array, sums: Array) -> int:
    sums += (x * weights) @ x.T
    return 0


def _example() -> list[Array]:
    return [np.sin(np.arange(900.0)).reshape(3, 300), np.arange(300.0), np.empty(RUN), np.zeros((3, 3))]


PRODUCTS = Loop(_products, plain=_products_by_numpy, example=_example, fastmath=("reassoc", "contract"), scratch=(2,))
