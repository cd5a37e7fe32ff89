"""The kernel's two inner loops, spelled out in LLVM's portable vector instructions.

Left to itself the compiler neither keeps a tile of sums in registers nor vectorises a strided load with a running
minimum, and those are where the time goes. LLVM lowers these vectors to whatever the processor has.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fitline.summary.kernel import LANES, RUN, TILE, TILE_SUMS

DOUBLE, INT32, INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
VECTOR = ir.VectorType(DOUBLE, LANES)
ZERO = ir.Constant(VECTOR, [0.0] * LANES)


def _at(b: Any, address: Any, offset: Any, kind: Any) -> Any:
    return b.inttoptr(b.add(address, INT64(offset) if isinstance(offset, int) else offset), kind.as_pointer())


def _shuffle(b: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return b.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes)))


def _spread(b: Any, value: Any) -> Any:
    return _shuffle(b, b.insert_element(ZERO, value, INT32(0)), ZERO, [0] * LANES)


def _folded(b: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """A vector's lanes combined into one number."""
    step = LANES // 2
    while step:
        vector = combine(vector, _shuffle(b, vector, vector, [lane ^ step for lane in range(LANES)]))
        step //= 2
    return b.extract_element(vector, INT32(0))


def _totals(b: Any, vectors: Sequence[Any]) -> Any:
    """One vector whose lane k is the sum of the lanes of vectors[k]."""
    step = 1
    while len(vectors) > 1:
        low = [LANES + lane - step if lane & step else lane for lane in range(LANES)]
        high = [lane + step for lane in low]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [b.fadd(_shuffle(b, x, y, low), _shuffle(b, x, y, high)) for x, y in pairs]
        step *= 2
    return vectors[0]


def _multiply_add(b: Any, x: Any, y: Any, total: Any) -> Any:
    return b.fadd(b.fmul(x, y, flags=["contract"]), total, flags=["contract"])


def _as_double(b: Any, value: Any, element: Any, kind: Any) -> Any:
    if element is DOUBLE:
        return value
    return b.sitofp(value, kind) if isinstance(element, ir.IntType) else b.fpext(value, kind)


def _tile(diagonal: bool) -> Any:
    @intrinsic
    def tile(_: Any, left: Any, right: Any, pitch: Any, sums: Any, ahead: Any, also_ahead: Any) -> Any:
        """Add the products of two panels of packed columns to a tile of doubled sums, prefetching meanwhile."""

        def generate(_context: Any, b: Any, _signature: Any, arguments: Any) -> None:
            left, right, pitch, sums, *streams = arguments
            byte = ir.IntType(8)
            signature = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), INT32, INT32, INT32])
            prefetch = cgutils.get_or_insert_function(b.module, signature, "llvm.prefetch.p0")
            pairs = [(i, j) for i in range(TILE) for j in range(i if diagonal else 0, TILE)]
            running = {pair: cgutils.alloca_once_value(b, ZERO) for pair in pairs}
            with cgutils.for_range(b, INT64(RUN // LANES)) as loop:
                offset = b.mul(loop.index, INT64(8 * LANES))
                for stream in streams:
                    b.call(prefetch, [_at(b, stream, offset, byte), INT32(0), INT32(2), INT32(1)])
                places = [b.add(offset, b.mul(pitch, INT64(column))) for column in range(TILE)]
                xs = [b.load(_at(b, left, place, VECTOR), align=8) for place in places]
                ys = xs if diagonal else [b.load(_at(b, right, place, VECTOR), align=8) for place in places]
                for (i, j), total in running.items():
                    b.store(_multiply_add(b, xs[i], ys[j], b.load(total)), total)
            vectors = [b.load(running[p]) if (p := divmod(k, TILE)) in running else ZERO for k in range(TILE_SUMS)]
            for start in range(0, TILE_SUMS, LANES):
                hi, lo = _at(b, sums, 8 * start, VECTOR), _at(b, sums, 8 * (start + TILE_SUMS), VECTOR)
                old, new = b.load(hi, align=8), _totals(b, vectors[start : start + LANES])
                total = b.fadd(old, new)
                from_new = b.fsub(total, old)
                error = b.fadd(b.fsub(old, b.fsub(total, from_new)), b.fsub(new, from_new))
                error = b.fadd(b.load(lo, align=8), error)
                rounded = b.fadd(total, error)
                b.store(rounded, hi, align=8)
                b.store(b.fsub(error, b.fsub(rounded, total)), lo, align=8)

        return types.void(*[types.int64] * 6), generate

    return tile


square_tile, diagonal_tile = _tile(False), _tile(True)
ELEMENTS = ((DOUBLE, 8), (ir.FloatType(), 4), (INT64, 8), (INT32, 4))  # in the order of blocks.NATIVE


@intrinsic
def pack_column(_: Any, source: Any, stride: Any, kind: Any, listed: Any, shift: Any, packed: Any, probe: Any) -> Any:
    """Copy a run of one column, less its shift, and give its lowest and highest value.

    `listed` is the address of the rows' numbers, or 0 if they follow each other.
    `probe` gains a NaN in each row that holds a NaN or an infinity.
    """

    def generate(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        source, stride, kind, listed, shift, packed, probe = arguments
        shifts = _spread(b, shift)
        bounds = {
            order: cgutils.alloca_once_value(b, ir.Constant(VECTOR, [start] * LANES))
            for order, start in (("<", float("inf")), (">", -float("inf")))
        }

        def better(order: str, x: Any, y: Any) -> Any:
            return b.select(b.fcmp_ordered(order, x, y), x, y)

        def load(element: Any, row: Any, way: str) -> Any:
            lanes = ir.VectorType(element, LANES)
            if way == "adjacent":
                return b.load(_at(b, source, b.mul(row, stride), lanes), align=1)
            vector, first = ir.Constant(lanes, None), b.add(source, b.mul(row, stride))
            for lane in range(LANES):
                if way == "listed":
                    number = b.load(_at(b, listed, b.mul(b.add(row, INT64(lane)), INT64(8)), INT64))
                    address = _at(b, source, b.mul(number, stride), element)
                else:
                    address = _at(b, first, b.mul(stride, INT64(lane)), element)
                vector = b.insert_element(vector, b.load(address, align=1), INT32(lane))
            return vector

        def copy(element: Any, way: str) -> None:
            with cgutils.for_range(b, INT64(RUN // LANES)) as loop:
                row = b.mul(loop.index, INT64(LANES))
                values = _as_double(b, load(element, row, way), element, VECTOR)
                offset = b.mul(row, INT64(8))
                b.store(b.fsub(values, shifts), _at(b, packed, offset, VECTOR), align=8)
                marks = _at(b, probe, offset, VECTOR)
                b.store(_multiply_add(b, values, ZERO, b.load(marks, align=8)), marks, align=8)
                for order, bound in bounds.items():
                    b.store(better(order, values, b.load(bound)), bound)

        in_order = b.icmp_signed("==", listed, INT64(0))
        for code, (element, size) in enumerate(ELEMENTS):
            touching = b.icmp_signed("==", stride, INT64(size))
            ways = {
                "adjacent": b.and_(in_order, touching),
                "strided": b.and_(in_order, b.not_(touching)),
                "listed": b.not_(in_order),
            }
            for way, applies in ways.items():
                with b.if_then(b.and_(applies, b.icmp_signed("==", kind, INT64(code)))):
                    copy(element, way)
        ends = [_folded(b, b.load(v), partial(better, order)) for order, v in bounds.items()]
        return context.make_tuple(b, signature.return_type, ends)

    integer = types.int64
    return types.UniTuple(types.float64, 2)(*[integer] * 4, types.float64, integer, integer), generate


@intrinsic
def read_cell(_: Any, address: Any, kind: Any) -> Any:
    def generate(_context: Any, b: Any, _signature: Any, arguments: Any) -> Any:
        address, kind = arguments
        result = cgutils.alloca_once_value(b, DOUBLE(0))
        for code, (element, _size) in enumerate(ELEMENTS):
            with b.if_then(b.icmp_signed("==", kind, INT64(code))):
                b.store(_as_double(b, b.load(_at(b, address, 0, element), align=1), element, DOUBLE), result)
        return b.load(result)

    return types.float64(types.int64, types.int64), generate
