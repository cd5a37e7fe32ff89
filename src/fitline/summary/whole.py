"""Large whole numbers, such as epoch microseconds. They carry no rounding, so a tiny spread among them is real."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.doubled import Array, is_wide

LARGE = 2.0**33  # below this, the rounding that the solver allows for is far under 1


def exact_columns(columns: Sequence[Any], ends: Array) -> frozenset[int]:
    """Which of these columns, given their ranges, hold large whole numbers that nothing has rounded."""
    if np.abs(ends).max(initial=0) < LARGE:
        return frozenset()
    sizes = np.abs(ends[: len(columns)]).max(axis=1)
    return frozenset(place for place in np.flatnonzero(sizes >= LARGE).tolist() if _exact(columns[place], sizes[place]))


def _exact(column: Array, size: float) -> bool:
    if size > 2**53:  # every float so large is whole
        return is_wide(column)
    if column.dtype.kind != "f":
        return True
    return column.itemsize >= 8 and not (np.rint(column) < column).any() and not (np.rint(column) > column).any()
