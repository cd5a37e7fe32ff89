"""Rows of eight numbers, which a `Loop` adds as one vector. The compiler does not find that by itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fitline.doubled import Array

LANES = 8
AHEAD = 24  # how many rows before its use a row is fetched


def zeros() -> Array:
    return np.zeros(LANES)


def load(table: Array, row: int, column: int) -> Array:
    """The LANES numbers from `column` on. The table is of float64, and no place is negative."""
    return table[row, column : column + LANES].copy()


def store(table: Array, row: int, column: int, vector: Array) -> None:
    table[row, column : column + LANES] = vector


def plus_times(total: Array, vector: Array, factor: float) -> Array:
    return total + vector * factor


def fetch(table: Array, row: Any) -> None:
    """Say that a row will soon be wanted, so that it is on its way from memory meanwhile. It need not exist."""


INSTRUCTIONS = (zeros, load, store, plus_times, fetch)  # `lanes_llvm.py` has their machine code


def aligned_zeros(rows: int, width: int, make: Callable[[int], Array] = np.zeros) -> Array:
    """A table that starts at a line of the cache. A vector that lies across two lines takes twice as long to move."""
    room = make(rows * width + LANES)
    start = -room.ctypes.data // room.itemsize % LANES
    return room[start : start + rows * width].reshape(rows, width)


def padded(width: int) -> int:
    """The width of rows that are whole vectors, unless they are too short for that to pay."""
    return width if 2 * width <= LANES else -(-width // LANES) * LANES


def combined(rows: Array, combinations: Array) -> Array:
    """rows @ combinations.T, padded."""
    factors = np.zeros((rows.shape[1], padded(len(combinations))))
    factors[:, : len(combinations)] = combinations.T
    return np.matmul(rows, factors, out=aligned_zeros(len(rows), factors.shape[1], np.empty))


def as_rows(block: Array) -> Array:
    """A block of columns by rows, as padded rows by columns."""
    if len(block) <= 2 * LANES:  # BLAS turns a narrow block faster than NumPy does
        return combined(block.T, np.eye(len(block)))
    rows = aligned_zeros(block.shape[1], padded(len(block)))
    rows[:, : len(block)] = block.T
    return rows
