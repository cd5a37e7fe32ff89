"""Arrays of about 32 digits, each number the unevaluated sum of two float64s.

Solving from sums of products squares the condition number, so hard data needs twice the digits of its answer.
Everything here rests on two facts: the rounding error of a float64 sum or product is itself a float64 that can be
computed (Knuth, Dekker), and numbers cut to few enough bits multiply and add with no error at all (Ozaki).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
UNIT_ROUNDOFF = 2.0**-53
PIECE = 1 << 13


class Doubled:
    __slots__ = ("hi", "lo")
    __array_ufunc__ = None  # so that `array * doubled` comes to __rmul__

    def __init__(self, hi: Any, lo: Any = None) -> None:
        self.hi = hi
        self.lo = np.zeros(np.shape(hi)) if lo is None else lo

    def each(self, move: Callable[[Array], Array]) -> Doubled:
        """Apply to both parts something that does not round: a reshaping, or a scaling by a power of two."""
        return Doubled(move(self.hi), move(self.lo))

    def __getitem__(self, index: Any) -> Doubled:
        return Doubled(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: Doubled) -> None:
        self.hi[index], self.lo[index] = value.hi, value.lo

    def __neg__(self) -> Doubled:
        return Doubled(-self.hi, -self.lo)

    def __add__(self, other: Any) -> Doubled:
        if isinstance(other, Doubled):
            total = exact_sum(self.hi, other.hi)
            return _renormalised(total.hi, total.lo + (self.lo + other.lo))
        total = exact_sum(self.hi, other)
        return _renormalised(total.hi, total.lo + self.lo)

    def __sub__(self, other: Any) -> Doubled:
        return self + -other

    def __rsub__(self, other: Any) -> Doubled:
        return -self + other

    def __mul__(self, other: Any) -> Doubled:
        if isinstance(other, Doubled):
            product = exact_product(self.hi, other.hi)
            return _renormalised(product.hi, product.lo + (self.hi * other.lo + self.lo * other.hi))
        product = exact_product(self.hi, other)
        return _renormalised(product.hi, product.lo + self.lo * other)

    def __truediv__(self, other: Any) -> Doubled:
        divisor = doubled(other)
        rough = self.hi / divisor.hi
        return _renormalised(rough, (self - divisor * rough).hi / divisor.hi)

    def __rtruediv__(self, other: Any) -> Doubled:
        return Doubled(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def sum(self) -> Doubled:
        """The sum along the last axis."""
        grid = grid_above(self.hi) * 2.0 ** self.hi.shape[-1].bit_length()
        coarse = (self.hi + grid) - grid
        return exact_sum(coarse.sum(-1), ((self.hi - coarse) + self.lo).sum(-1))


def doubled(value: Any) -> Doubled:
    return value if isinstance(value, Doubled) else Doubled(value)


def rounded(value: Any) -> Array:
    return value.hi if isinstance(value, Doubled) else value


def exact_sum(a: Any, b: Any) -> Doubled:
    total = a + b
    from_b = total - a
    return Doubled(total, (a - (total - from_b)) + (b - from_b))


def added(a: Doubled, b: Doubled) -> Doubled:
    """a + b for arrays of one shape, a cache-sized piece at a time."""
    if a.hi.size <= PIECE:
        return a + b
    total = Doubled(np.empty(a.hi.shape), np.empty(a.hi.shape))
    flat, a, b = (part.each(np.ravel) for part in (total, a, b))
    for start in range(0, len(flat.hi), PIECE):
        flat[start : start + PIECE] = a[start : start + PIECE] + b[start : start + PIECE]
    return total


def exact_product(a: Any, b: Any) -> Doubled:
    product = a * b
    a_top, a_rest = _halves(a)
    b_top, b_rest = _halves(b)
    return Doubled(product, ((a_top * b_top - product) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest)


def _halves(a: Any) -> tuple[Any, Any]:
    spread = a * (2.0**27 + 1)
    top = spread - (spread - a)
    return top, a - top


def _renormalised(large: Any, small: Any) -> Doubled:
    total = large + small
    return Doubled(total, small - (total - large))


def power_of_two_above(values: Array) -> Array:
    return np.ldexp(1.0, np.frexp(values)[1])


def grid_above(rows: Array) -> Array:
    """For each row, a power of two that no value in it reaches."""
    return power_of_two_above(np.abs(rows).max(-1, keepdims=True, initial=0.0))


def slices(rows: Array, bits: int, count: int, spare: int = 0) -> Array:
    """Cut each row into `count` slices of `bits` bits on a common grid. Gives those, then what they leave."""
    anchor = grid_above(rows) * (1.5 * 2.0 ** (52 - bits))
    cuts = np.empty((count + 1 + spare, *rows.shape))
    for part in cuts[:count]:
        np.add(rows, anchor, out=part)  # the addition rounds away everything below the slice
        part -= anchor
        rows = np.subtract(rows, part, out=cuts[count])
        anchor *= 2.0**-bits
    return cuts


def row_products(a: Doubled, b: Doubled) -> Doubled:
    """a @ b.T to 32 digits, by BLAS. The products of leading slices are exact; the others are too small to matter."""
    length = a.hi.shape[-1]

    def cut(rows: Doubled) -> Array:
        """Three slices, what three leave, and what two leave."""
        cuts = slices(rows.hi, (52 - length.bit_length()) // 2, 3, spare=1)
        cuts[3] += rows.lo
        np.add(cuts[2], cuts[3], out=cuts[4])
        return cuts

    def with_first(first: Array, cuts: Array) -> Array:
        return (cuts[:4].reshape(-1, length) @ first.T).reshape(4, -1, len(first))

    left = cut(a)
    right = left if b is a else cut(b)
    one_way = with_first(right[0], left)
    both_ways = one_way[1:] + (one_way if b is a else with_first(left[0], right))[1:].swapaxes(1, 2)
    top = exact_sum(one_way[0], both_ways[0])
    second = (right[1] if b is not a else right[1].copy()).T  # NumPy's symmetric product is slow on narrow tables
    total = exact_sum(top.hi, both_ways[1] + left[1] @ second)
    small = left[4] @ second + (left[1] + left[4]) @ right[4].T
    return exact_sum(total.hi, (both_ways[2] + small) + (top.lo + total.lo))


def is_wide(column: Array) -> bool:
    """Whether it holds whole numbers with more digits than float64 has, such as epoch nanoseconds."""
    if column.dtype.kind == "f":
        return column.itemsize > 8
    return column.itemsize == 8 and len(column) > 0 and max(int(column.max()), -int(column.min())) > 2**53


def widened(column: Array) -> Doubled:
    """A column of any real type, with nothing lost."""
    if not is_wide(column):
        return Doubled(np.asarray(column, float))
    if column.dtype.kind == "f":
        return Doubled(column.astype(float), (column - column.astype(float)).astype(float))
    last_bits = column & 0xFFFF
    return exact_sum((column - last_bits).astype(float), last_bits.astype(float))
