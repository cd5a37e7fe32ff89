"""A column as codes into its distinct cells, and which library a column comes from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Coded(NamedTuple):
    codes: NDArray[Any]  # for each row an index into cells, or -1 for a null
    cells: Sequence[Any]
    categorical: bool = False  # declared to be labels, whatever they look like


def library(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


def code(cells: Sequence[Any]) -> Coded:
    try:
        index = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # lists and the like
        return code([None if cell is None else str(cell) for cell in cells])
    return Coded(np.fromiter(map(index.__getitem__, cells), np.int32, len(cells)), list(index))
