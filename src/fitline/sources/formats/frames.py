"""Tables in memory: a dict of columns, or a pandas, Polars or Arrow table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import IN_MEMORY, ReadOptions, clean_name
from fitline.sources.cells.values import library, typed
from fitline.sources.options import refuse_unused
from fitline.sources.pieces import HEAD_ROWS, Raw, Reader, Values, cut, rows_at


def open_frame(data: Any, options: ReadOptions) -> Reader:
    refuse_unused(options, IN_MEMORY, "in memory")
    names, columns, rows = frame_columns(data)
    if not names:
        raise FitlineError("The table has no columns.")
    top = columns if rows <= HEAD_ROWS else {i: values[:HEAD_ROWS] for i, values in columns.items()}
    head = Raw(top, rows_at(IN_MEMORY, 0, min(rows, HEAD_ROWS)))
    return Reader(
        IN_MEMORY, names, head, partial(cut, columns, IN_MEMORY, 0, rows, rows), rows, whole=rows <= HEAD_ROWS
    )


def frame_columns(data: Any) -> tuple[dict[int, str], dict[int, Values], int]:
    home = library(data)
    if isinstance(data, Mapping):
        pairs = [(name, _column(name, values)) for name, values in data.items()]
    elif home == "polars" and type(data).__name__ == "DataFrame":
        pairs = [(series.name, _column(series.name, series)) for series in data.get_columns()]
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        pairs = [(name, _from_pandas(series)) for name, series in data.items()]
    elif hasattr(data, "__arrow_c_stream__") and type(data).__name__ not in ("Series", "ChunkedArray"):
        import pyarrow as pa

        from fitline.sources.cells.arrow import data_columns

        table = pa.table(data)
        pairs = [(name, table.column(i)) for i, name in data_columns(table.schema).items()]
    else:
        raise UsageError(
            f"Cannot read data from a {type(data).__name__}.\n"
            "Give a path, a dict of columns, or a pandas, Polars or Arrow table."
        )
    rows = len(pairs[0][1]) if pairs else 0
    for name, values in pairs:
        if len(values) != rows:
            raise FitlineError(
                f"The columns have different lengths: {pairs[0][0]} has {rows} values and {name} has {len(values)}."
            )
    names = {i: _name(name) for i, (name, _) in enumerate(pairs)}
    return names, {i: values for i, (_, values) in enumerate(pairs)}, rows


def _name(name: Any) -> str:
    return clean_name(" ".join(map(str, name)) if isinstance(name, tuple) else str(name))


def _from_pandas(series: Any) -> Values:
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _column(name: Any, values: Any) -> Values:
    """Something that slices by position without a copy."""
    home = library(values)
    if home == "pandas" and getattr(values, "ndim", 0) == 1:
        return _from_pandas(values) if hasattr(values, "array") else values
    if home == "polars" and hasattr(values, "dtype"):
        bare = (values.dtype.is_float() or values.dtype.is_integer()) and not values.null_count()
        return values.to_numpy() if bare and values.n_chunks() == 1 and "128" not in str(values.dtype) else values
    if home == "pyarrow" and hasattr(values, "null_count"):
        return values
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        values = values.tolist()
    if hasattr(values, "__array__"):
        values = np.asarray(values)
        if values.ndim == 1:
            return values
    elif (
        isinstance(values, Iterable)
        and isinstance(values, Sized)
        and not isinstance(values, str | bytes | Mapping | set)
    ):
        return typed(list(values))
    raise FitlineError(
        f"Column {name} is not a list of values.\nGive each column as a list or a one-dimensional array."
    )
