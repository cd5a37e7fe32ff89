"""Seeing separate columns as the one array that they came from, which NumPy and BLAS read far faster."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fitline.doubled import Array


def as_one_array(columns: Sequence[Array]) -> Array | None:
    """A view, as columns by rows, if they are evenly spaced columns of one array."""
    # Separate arrays may be evenly spaced by chance, and chance must not choose how a result is rounded.
    if len({(c.dtype, c.strides, id(c if c.base is None else c.base)) for c in columns}) > 1:
        return None
    steps = set(np.diff([column.__array_interface__["data"][0] for column in columns]).tolist()) or {0}
    if len(steps) > 1:
        return None
    return as_strided(columns[0], (len(columns), len(columns[0])), (steps.pop(), *columns[0].strides), writeable=False)
