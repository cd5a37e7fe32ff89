"""Rows that can be fetched only once, or only slowly, kept in a temporary file so that every pass sees the same."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any

import numpy as np

from fitline.errors import FitlineError
from fitline.sources.base import clean_name
from fitline.sources.bytestream import File, temporary
from fitline.sources.cells.values import typed
from fitline.sources.pieces import HEAD_ROWS, Piece, Plan, Raw, Reader, Values, cut, rows_at

CHUNK_CELLS = 1 << 17  # of Python's values, which are quickest to go through while they fit in the cache


def column_from(cells: Sequence[Any]) -> Values:
    """Python's values as a column: numbers as an array, text as a list, and a mixture as a sheet has it, in a tuple."""
    types = set(map(type, cells))
    if types == {float}:
        return floats_from(cells)
    if str in types and types <= {str, type(None)}:
        return list(cells)
    values = typed(cells)
    return values if isinstance(values, np.ndarray) else tuple(cells)


def floats_from(cells: Sequence[float | None]) -> Values:
    try:
        return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))  # in a third of NumPy's time
    except struct.error:
        return np.array(cells, float)


def kept(name: str, names: Sequence[str], chunks: Iterable[Sequence[Values]]) -> Reader:
    """Each chunk has a column for each name. A column's type may change from one to the next."""
    if not names:
        raise FitlineError(f"The query gives no columns of {name}.\nGive one that starts with SELECT.")
    top: Sequence[Values] = [[] for _ in names]
    sizes: list[int] = []

    def write(out: IO[bytes]) -> None:
        nonlocal top
        for columns in chunks:
            if len(columns[0]):
                top = top if sizes else [values[:HEAD_ROWS] for values in columns]
                sizes.append(len(columns[0]))
                pickle.dump(columns, out, pickle.HIGHEST_PROTOCOL)

    file, rows = temporary(name, write), len(top[0])
    head = Raw(dict(enumerate(top)), rows_at(name, 0, rows))
    cleaned = dict(enumerate(map(clean_name, names)))
    return Reader(name, cleaned, head, partial(_pieces, file, sizes), sum(sizes), whole=rows == sum(sizes))


def _pieces(file: File, sizes: list[int], plan: Plan) -> Iterator[Piece]:
    start, total = 0, sum(sizes)
    with file.open() as stream:
        for rows in sizes:
            columns = pickle.load(stream)  # this process wrote it, and only its user can open it
            yield from cut(dict(enumerate(columns)), file.name, start, rows, total, plan)
            start += rows
