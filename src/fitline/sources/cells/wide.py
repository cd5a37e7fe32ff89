"""Whole numbers with more digits than float64 has, such as epoch nanoseconds, read without rounding."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.sources.cells.coded import Coded
from fitline.sources.cells.values import distinct
from fitline.sources.pieces import Values

_whole = re.compile(r"\s*-?[0-9]{1,19}\s*").fullmatch


def has_wide(cells: Iterable[Any]) -> bool:
    long = [cell for cell in cells if isinstance(cell, str) and len(cell) > 15]
    return any(_whole(cell) and abs(int(cell)) > 2**53 for cell in long)


def unrounded(numbers: NDArray[Any], cells: Values, encoding: str | None) -> NDArray[Any]:
    """The numbers that were read from these cells, read again exactly if they are whole and float64 rounded them."""
    if not 2**53 < np.fmax.reduce(np.abs(numbers), initial=0) < 2**63:
        return numbers
    gaps = np.isnan(numbers)
    present = _from_cells(distinct(cells, encoding), ~gaps) if isinstance(cells, Coded) else _from_text(cells, ~gaps)
    if present is None:
        return numbers
    whole = np.zeros(len(numbers), np.int64)
    whole[~gaps] = present
    return with_gaps(whole, gaps)


def with_gaps(whole: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """NaN needs a float. The long one holds every 64-bit whole number, on the processors that have it."""
    return np.where(gaps, np.nan, whole.astype(np.longdouble)) if gaps.any() else whole


def _from_cells(coded: Coded, rows: NDArray[np.bool_]) -> NDArray[np.int64] | None:
    cells = [str(coded.cells[code]) for code in coded.codes[rows].tolist()]
    return np.array(list(map(int, cells)), np.int64) if all(map(_whole, cells)) else None


def _from_text(cells: Values, rows: NDArray[np.bool_]) -> NDArray[np.int64] | None:
    import pyarrow as pa

    from fitline.sources.cells import arrow, bulk

    return bulk.cast(cells.filter(arrow.to_arrow(rows)), pa.int64())
