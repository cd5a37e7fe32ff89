"""Rows of eight numbers, which a `Loop` adds as one vector. The compiler does not find that by itself."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fitline.doubled import Array

LANES = 8
AHEAD = 24  # how many rows before its use a row is fetched


def clear(table: Array, row: int) -> None:
    for lane in range(LANES):
        table[row, lane] = 0


def add_times(table: Array, row: int, source: Array, source_row: int, factor: float, column: int) -> None:
    """For the LANES numbers from `column` on. The tables are of float64, and no place is negative."""
    table[row, column : column + LANES] += source[source_row, column : column + LANES] * factor


def fetch(table: Array, row: Any) -> None:
    """Say that a row will soon be wanted, so that it is on its way from memory meanwhile. It need not exist."""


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


@cache
def teach_numba() -> None:
    """Give `add_times` and `fetch` their machine code, in LLVM's portable instructions."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import intrinsic, overload

    vector = ir.VectorType(ir.DoubleType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(place: int) -> Any:
            table = context.make_array(signature.args[place])(context, builder, arguments[place])
            row = builder.mul(arguments[place + 1], builder.extract_value(table.shape, 1))
            return builder.bitcast(builder.gep(table.data, [builder.add(row, arguments[5])]), vector.as_pointer())

        target, source = address(0), address(2)
        first = builder.insert_element(ir.Constant(vector, None), arguments[4], ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        product = builder.fmul(builder.load(source, align=8), factors)
        builder.store(builder.fadd(builder.load(target, align=8), product), target, align=8)

    @intrinsic
    def as_vector(_: Any, table: Any, row: Any, source: Any, source_row: Any, factor: Any, column: Any) -> Any:
        return types.void(table, types.int64, source, types.int64, types.float64, types.int64), generate

    def lowered(*arguments: Any) -> None:
        as_vector(*arguments)

    def generate_fetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(table.strides, 0))
        byte, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, whole, whole, whole])
        address = builder.gep(builder.bitcast(table.data, byte), [offset])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, whole(0), whole(3), whole(1)],
        )

    @intrinsic
    def as_prefetch(_: Any, table: Any, row: Any) -> Any:
        return types.void(table, types.int64), generate_fetch

    def lowered_fetch(*arguments: Any) -> None:
        as_prefetch(*arguments)

    overload(fetch, jit_options={"_nrt": False, "forceinline": True}, strict=False)(lambda *_: lowered_fetch)
    overload(add_times, jit_options={"_nrt": False, "forceinline": True}, strict=False)(lambda *_: lowered)
