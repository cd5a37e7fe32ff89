"""Columns from any library, brought to two forms: a typed NumPy array, or codes into distinct cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.sources.cells.coded import Coded, code, library
from fitline.sources.cells.encoding import decode_cells
from fitline.sources.pieces import Values

__all__ = ["Coded", "counted_codes", "declared_order", "distinct", "library", "typed", "unwrap"]

TYPED = "biufMm"


def unwrap(values: Values) -> Values:
    """A typed NumPy array, Coded cells, or an Arrow array of text, which is too costly to code unasked."""
    if isinstance(values, Coded) or (type(values) is np.ndarray and values.dtype.kind in TYPED):
        return values
    home = library(values)
    if home == "pandas":
        if hasattr(values, "categories"):
            if len(values.categories) > len(values):  # those of the whole table, most of them unused here
                values = values.remove_unused_categories()
            return Coded(values.codes, values.categories.tolist(), categorical=True)
        if type(values).__name__ == "PeriodArray":
            from fitline.sources.cells.periods import period_starts

            return period_starts(values.asi8, values.freqstr)
        if not hasattr(values, "__arrow_array__") and not hasattr(values, "tz"):
            return code(values.tolist())
    if home in ("pandas", "polars", "pyarrow"):
        from fitline.sources.cells.arrow import from_arrow, native

        array = native(values)
        return code(list(values)) if array is None else from_arrow(array)
    return code(values.tolist() if isinstance(values, np.ndarray) else values)


def declared_order(values: Values) -> Sequence[Any]:
    """The categories of an ordered pandas Categorical, a Polars Enum or an ordered Arrow dictionary."""
    home = library(values)
    if home == "polars":
        return values.dtype.categories.to_list() if type(values.dtype).__name__ == "Enum" else ()
    if home == "pandas":
        return values.categories.tolist() if getattr(values, "ordered", False) else ()
    if home == "pyarrow" and getattr(values.type, "ordered", False):
        return [cell for chunk in getattr(values, "chunks", [values]) for cell in chunk.dictionary.to_pylist()]
    return ()


def typed(cells: Sequence[Any]) -> Values:
    """Python's numbers as a NumPy array, where that loses nothing. Any other cells stay as they are."""
    types = set(map(type, cells))
    if types in ({int}, {bool}):
        return np.array(cells)
    exact = int not in types or all(abs(cell) <= 2**53 for cell in cells if type(cell) is int)
    if exact and all(issubclass(each, float | None) or each is int for each in types):
        return np.array(cells, float)
    return cells


def distinct(values: Values, encoding: str | None = None) -> Coded:
    """Any column as Coded cells, with bytes decoded."""
    values = unwrap(values)
    if isinstance(values, np.ndarray):
        return _distinct_typed(values)
    if not isinstance(values, Coded):
        from fitline.sources.cells.arrow import code_text

        values = code_text(values)
    return values._replace(cells=decode_cells(values.cells, encoding))


def counted_codes(values: NDArray[Any]) -> tuple[NDArray[np.int32], NDArray[np.int64]] | None:
    """Codes into the distinct values, if those are whole and close together: counting is far faster than sorting."""
    low, high = float(values.min()), float(values.max())
    if not (abs(low) < 2**52 and high - low < 4 * len(values)):  # false with a NaN
        return None
    whole = values.astype(np.int64, copy=False)
    if values.dtype.kind == "f" and not (whole == values).all():
        return None
    shifted = whole - int(low)
    present = np.bincount(shifted) > 0
    return (np.cumsum(present, dtype=np.int32) - 1)[shifted], np.flatnonzero(present) + int(low)


def _distinct_typed(values: NDArray[Any]) -> Coded:
    if values.dtype.kind in "iuf" and len(values) and (counted := counted_codes(values)):
        return Coded(counted[0], counted[1].tolist())
    cells, inverse = np.unique(values, return_inverse=True)
    if values.dtype.kind in "Mm":
        cells = cells.astype(f"{values.dtype.kind}8[us]")  # finer units would be listed as integers
    return Coded(inverse, list(cells) if values.dtype.kind == "f" else cells.tolist())
