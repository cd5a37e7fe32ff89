"""The machine code of `lanes.py`, in LLVM's portable instructions. Importing this teaches it to Numba."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from fitline.native import lanes

WHOLE, BYTES = ir.IntType(32), ir.IntType(8).as_pointer()
VECTOR = ir.VectorType(ir.DoubleType(), lanes.LANES)


class VectorType(types.Type):
    """A type of its own, so that a running sum stays in a register."""


VALUE, PLACE = VectorType("lanes"), types.int64
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _teaches(function: Callable[..., Any], signature: Callable[..., Any]) -> Callable[[Any], None]:
    """`signature` is given the arguments' types. The function that is decorated is given a builder and their values."""

    def teach(build: Any) -> None:
        def generate(context: Any, builder: Any, typed: Any, arguments: Any) -> Any:
            given = zip(
                cgutils.unpack_tuple(builder, arguments[0]), typed.args[0], signature(*typed.args[0]).args, strict=True
            )
            values = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else context.cast(builder, value, kind, wanted)
                for value, kind, wanted in given
            ]
            return build(builder, *values)

        @intrinsic
        def instruction(_: Any, kinds: Any) -> Any:
            return signature(*kinds).return_type(kinds), generate

        def call(*arguments: Any) -> Any:
            return instruction(arguments)

        overload(function, jit_options={"_nrt": False, "forceinline": True}, strict=False)(lambda *_: call)

    return teach


def _address(builder: Any, table: Any, row: Any, column: Any) -> Any:
    start = builder.add(builder.mul(row, builder.extract_value(table.shape, 1)), column)
    return builder.bitcast(builder.gep(table.data, [start]), VECTOR.as_pointer())


@_teaches(lanes.zeros, lambda: VALUE())
def _zeros(_: Any) -> Any:
    return ir.Constant(VECTOR, None)


@_teaches(lanes.load, lambda table, *_: VALUE(table, PLACE, PLACE))
def _load(builder: Any, *place: Any) -> Any:
    return builder.load(_address(builder, *place), align=8)


@_teaches(lanes.store, lambda table, *_: types.void(table, PLACE, PLACE, VALUE))
def _store(builder: Any, table: Any, row: Any, column: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, table, row, column), align=8)


@_teaches(lanes.plus_times, lambda *_: VALUE(VALUE, VALUE, types.float64))
def _plus_times(builder: Any, total: Any, vector: Any, factor: Any) -> Any:
    first = builder.insert_element(ir.Constant(VECTOR, None), factor, WHOLE(0))
    factors = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(WHOLE, lanes.LANES), None))
    return builder.fadd(total, builder.fmul(vector, factors))


@_teaches(lanes.fetch, lambda table, _: types.void(table, PLACE))
def _fetch(builder: Any, table: Any, row: Any) -> None:
    offset = builder.mul(row, builder.extract_value(table.strides, 0))
    kind = ir.FunctionType(ir.VoidType(), [BYTES, WHOLE, WHOLE, WHOLE])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(prefetch, [builder.gep(builder.bitcast(table.data, BYTES), [offset]), WHOLE(0), WHOLE(3), WHOLE(1)])
