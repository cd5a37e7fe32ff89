"""A pandas Period as the date on which it starts. Parquet files hold them too, so this does without pandas."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.errors import FitlineError
from fitline.sources.cells.dates import MONTHS, WEEKDAYS, place_in

_UNITS = {"H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}  # where NumPy's names differ
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}


def period_starts(ordinals: NDArray[np.int64], frequency: str) -> NDArray[Any]:
    """pandas counts periods from the one that holds the start of 1970. `Q-MAR` has years that end in March."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit in _MONTHS_IN:
        starts = (ordinals * _MONTHS_IN[unit] + place_in(MONTHS, end or "dec") - 12).view("M8[M]").astype("M8[D]")
    elif unit == "W":
        starts = (7 * ordinals + place_in(WEEKDAYS, end or "sun") % 7 - 10).view("M8[D]")
    elif unit == "B":
        weeks, day = np.divmod(ordinals + 3, 5)  # 1970 began on a Thursday
        starts = (7 * weeks + day - 3).view("M8[D]")
    else:
        try:
            starts = ordinals.view(f"M8[{_UNITS.get(unit, unit)}]")
        except TypeError:
            raise FitlineError(f'Periods of "{frequency}" cannot be read.\nTurn them into timestamps first.') from None
    return np.where(ordinals == np.iinfo(np.int64).min, np.array("NaT", starts.dtype), starts)
