"""Long columns of identifiers to labels, without a Python loop.

Nearly every identifier is its own label, byte for byte. The few that are not, such as gaps and padded cells, are
picked out by their bytes and spelled one by one, by the rule that short columns follow.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.sources.base import Labels
from fitline.sources.cells.arrow import FEW, filled, from_arrow, native, numbers_of, strings, to_arrow
from fitline.sources.cells.coded import library
from fitline.sources.cells.names import Names
from fitline.sources.pieces import Values

_LONGEST_WHOLE = 18  # digits that always fit in 64 bits
_TEXT = (pa.string(), pa.binary(), pa.large_string(), pa.large_binary(), pa.string_view(), pa.binary_view())


def id_array(values: Values) -> pa.Array | None:
    """The column as Arrow's whole numbers or bytes, coded or not. None if it is something else, or has few labels."""
    if library(values) == "pandas" and hasattr(values, "categories") and len(values.categories) <= FEW:
        return None
    try:
        if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
            array = to_arrow(values)
        elif isinstance(values, np.ndarray | list) and isinstance(values[0], str):
            array = native(pa.array(values, pa.string(), from_pandas=True))
        else:
            array = native(values) if library(values) in ("pandas", "polars", "pyarrow") else None
        if array is None or array.null_count == len(array):
            return None
        if not pa.types.is_dictionary(array.type):
            return _as_ids(array)
        cells = _as_ids(array.dictionary) if len(array.dictionary) > FEW else None
    except (pa.ArrowException, UnicodeError):  # fractions, numbers past 64 bits, or objects of several types
        return None
    if cells is None:
        return None
    if len(cells) > len(array) or cells.null_count:  # one dictionary for the whole table, most of it unused here
        return cells.take(array.indices)
    return pa.DictionaryArray.from_arrays(array.indices, cells, safe=False)


def _as_ids(array: pa.Array) -> pa.Array | None:
    if array.type in _TEXT:
        return array.cast(pa.binary())
    if pa.types.is_floating(array.type):
        numbers = from_arrow(array)
        exact = np.fmax.reduce(np.abs(numbers)) <= 2 ** np.finfo(numbers.dtype).nmant
        return to_arrow(numbers).cast(pa.int64()) if exact else None
    return array.cast(pa.int64()) if pa.types.is_integer(array.type) else None


def id_labels(
    array: pa.Array, spelled: Callable[[list[bytes]], list[str]], gaps: Collection[str], numeric: bool, distinct: bool
) -> Labels:
    """`spelled` names the odd cells. In a `numeric` column, any cell that is not just digits is odd."""
    if pa.types.is_dictionary(array.type):
        codes, cells = _codes(array.indices), array.dictionary
    elif distinct:
        codes, cells = _coded(array)
    else:
        codes, cells = filled(array, np.arange(len(array), dtype=np.int32), -1), array
        if array.null_count:
            codes, cells = _without(codes, cells, filled(array, np.zeros(len(array), bool), True))
    if cells.type == pa.binary():
        odd = _odd(cells, numeric)
        if odd.any():
            mask = to_arrow(odd)
            names = strings(spelled(cells.filter(mask).to_pylist())).cast(pa.binary())
            cells = pc.replace_with_mask(cells, mask, names)
            if distinct:
                merged, cells = _coded(cells)
                codes = np.append(merged, np.int32(-1))[codes]
        cells = cells.view(pa.string())
        codes, cells = _without(codes, cells, from_arrow(pc.is_in(cells, strings(list(gaps)))))
        numbers = digits_as_numbers(cells, padded=False)
        return Labels(codes, Names(cells if numbers is None else numbers))
    whole_gaps = [int(gap) for gap in gaps if gap.removeprefix("-").isdecimal() and len(gap) <= _LONGEST_WHOLE]
    if whole_gaps:
        codes, cells = _without(codes, cells, np.isin(numbers_of(cells), whole_gaps))
    return Labels(codes, Names(numbers_of(cells)))


def _codes(indices: pa.Array) -> NDArray[np.int32]:
    return filled(indices, numbers_of(indices).astype(np.int32, copy=False), -1)


def _coded(array: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    coded = array.dictionary_encode()
    return _codes(coded.indices), coded.dictionary


def _without(codes: NDArray[Any], cells: pa.Array, gaps: NDArray[np.bool_]) -> tuple[NDArray[Any], pa.Array]:
    if not gaps.any():
        return codes, cells
    places = np.where(gaps, -1, np.cumsum(~gaps, dtype=np.int32) - 1)
    return np.append(places, np.int32(-1))[codes], cells.filter(to_arrow(~gaps))


def bytes_of(cells: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The cells laid end to end, and where each starts, with the end last."""
    _, ends, buffer = cells.buffers()
    offsets = np.frombuffer(ends, np.int32, len(cells) + 1, cells.offset * 4)
    return np.frombuffer(buffer or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def _odd(cells: pa.Array, numeric: bool) -> NDArray[np.bool_]:
    data, offsets = bytes_of(cells)
    odd = np.zeros(len(cells), bool)
    low, high = (ord("0"), ord("9")) if numeric else (ord("!"), ord("~"))
    outside = np.flatnonzero(data - np.uint8(low) > high - low)
    rows = np.searchsorted(offsets, outside, side="right") - 1
    if not numeric:  # a space inside a label stays
        inside = (data[outside] == ord(" ")) & (outside > offsets[rows]) & (outside < offsets[rows + 1] - 1)
        rows = rows[~inside]
    odd[rows] = True
    return odd


def digits_as_numbers(cells: pa.Array, padded: bool = True) -> NDArray[np.int64] | None:
    """The cells as numbers, if each is nothing but digits. Unless they may be `padded`, none starts with a zero."""
    if not len(cells):
        return None
    data, offsets = bytes_of(cells)
    lengths = np.diff(offsets)
    if data.min() < ord("0") or data.max() > ord("9") or lengths.max() > _LONGEST_WHOLE:
        return None
    if not padded and ((data[offsets[:-1]] == ord("0")) & (lengths > 1)).any():
        return None
    return numbers_of(cells.cast(pa.int64()))
