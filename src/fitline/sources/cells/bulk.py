"""Long columns of text to numbers without a Python loop.

With every digit replaced by 1, a million prices have a dozen shapes, such as `$1,111.11`. The grammar reads each
shape once; the digits then only have to be squeezed out and cast.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.sources.cells.arrow import from_arrow, strings, text_array, to_arrow
from fitline.sources.cells.grammar import split_number
from fitline.sources.cells.ids import bytes_of
from fitline.sources.cells.values import distinct

_TRIAL = 64  # a cast that fails is slow, so a few cells are tried first


def cast(array: pa.Array, target: pa.DataType) -> NDArray[Any] | None:
    """The column, if every cell is well formed."""
    try:
        array[:_TRIAL].cast(pa.string()).cast(target)
        return from_arrow(array.cast(pa.string()).cast(target))
    except pa.ArrowInvalid:
        return None


def tidy(array: pa.Array, mark: str, encoding: str | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """The numbers, and the rows that are left to be read one by one: gaps, words and rare spellings."""
    data, offsets = bytes_of(array.cast(pa.binary()))
    from_zero = data - np.uint8(ord("0"))
    digit = from_zero < 10
    masked = data - (from_zero - np.uint8(1)) * digit
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(masked)]
    codes, shapes, _ = distinct(pa.Array.from_buffers(pa.binary(), len(array), buffers), encoding)

    table = np.array([_shape(shape, mark) for shape in shapes], np.int32).T
    lengths, signs, percent, grouped = (row.take(codes) if row.any() else row[:1] for row in table)
    kept = data.compress(digit | (data == ord(mark)))
    if not len(kept):
        return np.full(len(array), np.nan), np.arange(len(array))
    if mark != ".":
        kept[kept == ord(mark)] = ord(".")
    known = np.broadcast_to(signs != 0, len(array))
    if grouped.any():  # a shape hides the zero that makes `0,123` no number
        first = kept.take(np.cumsum(lengths) - lengths, mode="clip")
        known = known & ((grouped == 0) | (first != ord("0")))
    text = text_array(kept, lengths, known)
    if percent.any():
        endings = strings(["", "e-2"])
        text = pc.binary_join_element_wise(text, endings.take(to_arrow(percent)), endings[0])
    return from_arrow(text.cast(pa.float64())) * signs, np.flatnonzero(~known)


def _shape(shape: str, mark: str) -> tuple[int, int, bool, bool]:
    """How many bytes are kept, the sign (0 if those bytes are not the number), and whether it has % and thousands."""
    kept = "".join(char for char in shape if char in ("1", mark))
    number = split_number(shape, mark)
    if number is None or number.power > 0 or number.digits != kept.replace(mark, "."):
        return len(kept), 0, False, False
    return len(kept), int(number.sign), number.power < 0, kept not in shape
