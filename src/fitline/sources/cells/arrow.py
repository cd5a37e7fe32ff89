"""Between Arrow and NumPy, by way of the buffers: pyarrow's own conversions import pandas, which takes a second."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fitline.sources.base import clean_name
from fitline.sources.cells.coded import Coded, code, library
from fitline.sources.cells.periods import period_starts
from fitline.sources.pieces import Values

FEW = 2000  # up to so many cells, a Python loop is quicker than importing pyarrow.compute
_PERIOD = "pandas.period"
_TEXT = (pa.string(), pa.binary(), pa.large_string(), pa.large_binary())


def data_columns(schema: pa.Schema) -> dict[int, str]:
    """The names by position, without a stored pandas index."""
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    return {i: clean_name(name) for i, name in enumerate(schema.names) if name not in index}


def native(values: Values) -> pa.Array | None:
    """A pandas, Polars or Arrow column as one Arrow array, or None if only its Python objects make sense."""
    if library(values) == "polars":
        if "128" in str(values.dtype):  # Arrow has no integers so wide
            return None
        values = None if values.dtype.is_object() else values.to_arrow()
    elif library(values) == "pandas":
        values = pa.array(values)
        if isinstance(values.type, pa.BaseExtensionType) and values.type.extension_name != _PERIOD:  # intervals
            return None
    if isinstance(values, pa.ChunkedArray):
        if values.num_chunks == 0:
            return pa.nulls(0, values.type)
        return values.chunk(0) if values.num_chunks == 1 else pa.concat_arrays(values.chunks)
    return values


def from_arrow(array: pa.Array) -> Values:
    kind, types = array.type, pa.types
    if array.null_count == len(array):
        return np.full(len(array), np.nan)
    if getattr(kind, "extension_name", None) == _PERIOD:
        return _periods(array.storage, kind.freq)
    if types.is_dictionary(kind):
        if not types.is_nested(kind.value_type) and len(array.dictionary) > max(
            FEW, len(array)
        ):  # one for the whole table, most of it unused here
            array = array.dictionary.take(array.indices).dictionary_encode()
        codes = filled(array.indices, numbers_of(array.indices).astype(np.int32, copy=False), -1)
        cells = array.dictionary.to_pylist()
        return Coded(codes, list(map(str, cells)) if types.is_nested(kind.value_type) else cells, categorical=True)
    if types.is_boolean(kind):
        flags = _bits(array, 1)
        return Coded(filled(array, flags.view(np.int8), -1), [False, True]) if array.null_count else flags
    if types.is_integer(kind) or types.is_floating(kind):
        numbers = numbers_of(array)
        if array.null_count and types.is_integer(kind) and filled(array, numbers, 0).max() > 2**53:
            return code(array.to_pylist())  # long identifiers, which floats would merge
        return filled(array, numbers, np.nan)
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        unit = getattr(kind, "unit", "D" if kind == pa.date32() else "ms")
        ticks = numbers_of(array).astype(np.int64, copy=False)
        return filled(array, ticks, np.iinfo(np.int64).min).view(f"{'m' if types.is_duration(kind) else 'M'}8[{unit}]")
    if len(array) > FEW:
        if types.is_decimal(kind):  # through text, because the direct cast does not round to the nearest float
            return from_arrow(array.cast(pa.string()).cast(pa.float64()))
        if kind in _TEXT:
            return array
        if types.is_string_view(kind) or types.is_binary_view(kind):
            return array.cast(pa.large_binary())
    return code(array.to_pylist())


def python_values(column: Any) -> list[Any]:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):  # a time finer than Python's, or past its years
        return column.cast("string").to_pylist()


def _periods(ordinals: pa.Array, frequency: str) -> NDArray[Any]:
    return period_starts(filled(ordinals, numbers_of(ordinals), np.iinfo(np.int64).min), frequency)


def column_of(table: Any, place: int | str) -> Values:
    """A column of an Arrow table. Unless pandas has been imported, only its field's notes show it to hold periods."""
    notes = table.schema.field(place).metadata or {}
    if notes.get(b"ARROW:extension:name") != _PERIOD.encode():
        return table.column(place)
    return _periods(native(table.column(place)), json.loads(notes[b"ARROW:extension:metadata"])["freq"])


def code_text(array: pa.Array) -> Coded:
    return from_arrow(array.dictionary_encode())._replace(categorical=False)


def numbers_of(array: pa.Array) -> NDArray[Any]:
    """A view of the numbers, in which a null holds anything."""
    letter = "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
    width = array.type.byte_width
    return np.frombuffer(array.buffers()[1], f"{letter}{width}", len(array), array.offset * width)


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[first:]
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(np.bool_)


def filled(array: pa.Array, values: NDArray[Any], gap: float) -> NDArray[Any]:
    return np.where(_bits(array, 0), values, gap) if array.null_count else values


def _validity(present: NDArray[Any]) -> pa.Buffer | None:
    return None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """A typed NumPy array, with NaN and NaT as nulls."""
    if values.dtype.kind == "b":
        packed = pa.py_buffer(np.packbits(values, bitorder="little"))
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, packed])
    if values.dtype.kind in "Mm":
        return pa.array(values, from_pandas=True)
    values = np.ascontiguousarray(values, f"{values.dtype.kind}{min(values.itemsize, 8)}")
    buffers = [_validity(values == values), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def text_array(data: Any, lengths: NDArray[Any], present: NDArray[Any] | None = None) -> pa.Array:
    """Strings of the given lengths, laid end to end in `data`."""
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    buffers = [None if present is None else _validity(present), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(lengths), buffers)


def strings(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode("utf-8", "replace") for text in texts]
    lengths = np.fromiter(map(len, encoded), np.int32, len(encoded))
    return text_array(b"".join(encoded), lengths, np.array([text is not None for text in texts], bool))
