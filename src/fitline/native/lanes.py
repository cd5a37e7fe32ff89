"""Arithmetic on rows of eight numbers, which a `Loop` does as one vector. The compiler does not find that by itself."""

from __future__ import annotations

from functools import cache
from typing import Any

from fitline.doubled import Array

LANES = 8


def clear(table: Array, row: int) -> None:
    for lane in range(LANES):
        table[row, lane] = 0


def add_times(table: Array, row: int, source: Array, source_row: int, factor: float) -> None:
    """For tables of float64 with LANES columns, and rows that are not negative."""
    table[row] += source[source_row] * factor


@cache
def teach_numba() -> None:
    """Give `add_times` its machine code, in LLVM's portable vectors."""
    from llvmlite import ir
    from numba import types
    from numba.extending import intrinsic, overload

    vector = ir.VectorType(ir.DoubleType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(place: int) -> Any:
            table = context.make_array(signature.args[place])(context, builder, arguments[place])
            return builder.gep(builder.bitcast(table.data, vector.as_pointer()), [arguments[place + 1]])

        target, source = address(0), address(2)
        first = builder.insert_element(ir.Constant(vector, None), arguments[4], ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        product = builder.fmul(builder.load(source, align=8), factors)
        builder.store(builder.fadd(builder.load(target, align=8), product), target, align=8)

    @intrinsic
    def as_vector(_: Any, table: Any, row: Any, source: Any, source_row: Any, factor: Any) -> Any:
        return types.void(table, types.int64, source, types.int64, types.float64), generate

    def lowered(table, row, source, source_row, factor):  # type: ignore[no-untyped-def]  # Numba compares signatures
        as_vector(table, row, source, source_row, factor)

    choose = lambda table, row, source, source_row, factor: lowered  # noqa: E731
    overload(add_times, jit_options={"_nrt": False, "forceinline": True})(choose)
