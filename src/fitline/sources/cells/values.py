"""Columns from any library, brought to two forms: a typed NumPy array, or codes into distinct cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.sources.cells.coded import Coded, code, library
from fitline.sources.cells.encoding import decode_cells
from fitline.sources.pieces import Values

__all__ = ["Coded", "distinct", "library", "typed", "unwrap"]

TYPED = "biufMm"


def unwrap(values: Values) -> Values:
    """A typed NumPy array, Coded cells, or an Arrow array of text, which is too costly to code unasked."""
    if isinstance(values, Coded) or (type(values) is np.ndarray and values.dtype.kind in TYPED):
        return values
    home = library(values)
    if home == "pandas":
        if hasattr(values, "categories"):
            return Coded(values.codes, list(values.categories), categorical=True)
        if not hasattr(values, "__arrow_array__") and not hasattr(values, "tz"):
            return code(values.tolist())
    if home in ("pandas", "polars", "pyarrow"):
        from fitline.sources.cells.arrow import from_arrow, native

        array = native(values)
        return code(list(values)) if array is None else from_arrow(array)
    return code(values.tolist() if isinstance(values, np.ndarray) else values)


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


def _distinct_typed(values: NDArray[Any]) -> Coded:
    if values.dtype.kind in "iuf" and len(values):
        low, high = values.min(), values.max()
        if abs(float(low)) < 2**52 and float(high) - float(low) < 4 * len(values):  # false with a NaN
            whole = values.astype(np.int64, copy=False)
            if values.dtype.kind != "f" or (whole == values).all():  # counting is many times faster than sorting
                shifted = whole - int(low)
                present = np.bincount(shifted) > 0
                codes = (np.cumsum(present, dtype=np.int32) - 1)[shifted]
                return Coded(codes, (np.flatnonzero(present) + int(low)).tolist())
    cells, inverse = np.unique(values, return_inverse=True)
    if values.dtype.kind in "Mm":
        cells = cells.astype(f"{values.dtype.kind}8[us]")  # finer units would be listed as integers
    return Coded(inverse, list(cells) if values.dtype.kind == "f" else cells.tolist())
