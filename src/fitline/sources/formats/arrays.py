"""NumPy arrays as a source, uncopied."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import IN_MEMORY, Batch, Column, Partition, ReadOptions, Request, Source

NAME = IN_MEMORY
PLAIN_OPTIONS = (ReadOptions(), ReadOptions(empty_rows=True))


def as_matrix(values: Any, what: str) -> NDArray[Any]:
    """Rows by columns. A one-dimensional array is one column, and a masked cell is a gap."""
    if hasattr(values, "toarray"):
        raise FitlineError(f"{what} is sparse. Use fitline.sklearn, or pass {what}.toarray().")
    try:
        array = (
            np.ma.filled(values.astype(float), np.nan)
            if hasattr(values, "_mask") and np.ma.isMA(values)
            else np.asarray(values)
        )
    except ValueError:
        raise FitlineError(f"The rows of {what} have different lengths.") from None
    if array.dtype.kind == "c":
        raise FitlineError(f"{what} holds complex numbers. Give their real and imaginary parts as separate columns.")
    if array.ndim not in (1, 2):
        raise FitlineError(f"{what} has {array.ndim} dimensions. It must be a column, or rows by columns.")
    return array[:, None] if array.ndim == 1 else array


@lru_cache(maxsize=8)
def made_up_names(features: int, target: bool) -> tuple[str, ...]:
    return (*(f"x{number}" for number in range(1, features + 1)), *["y"] * target)


def array_columns(features: Any, target: Any = None, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
    """Views of the columns, named x1, x2, ..., y. With no target, the last column is y."""
    columns = list(as_matrix(features, "X").T)
    if target is not None:
        y = as_matrix(target, "y")
        if y.shape[1] != 1:
            raise FitlineError(f"y has {y.shape[1]} columns. Fit one target at a time, or use fitline.sklearn.")
        if columns and len(y) != len(columns[0]):
            raise FitlineError(f"X has {len(columns[0]):,} rows but y has {len(y):,}. They must be the same rows.")
        columns.append(y[:, 0])
    if names is not None and (len(names) != len(columns) or len(set(names)) != len(names)):
        raise UsageError(f"names needs {len(columns)} different names, one for each column.")
    return dict(zip(names or made_up_names(len(columns) - 1, True), columns, strict=False))


def open_columns(columns: Mapping[str, NDArray[Any]], options: ReadOptions) -> Source:
    """Arrays of one length. Plain numbers need no judging, which would take longer than a small fit does."""
    if options in PLAIN_OPTIONS and all(column.dtype.kind in "fiu" for column in columns.values()):
        return Numbers(columns)
    return _judged(columns, options)


def _judged(columns: Mapping[str, NDArray[Any]], options: ReadOptions) -> Source:
    from fitline.sources.formats.frames import open_frame
    from fitline.sources.options import checked
    from fitline.sources.table import Table

    options = checked(options)
    return Table(open_frame(columns, options), options)


class Ready(NamedTuple):
    """A partition that is already in memory."""

    batch: Batch
    share: float

    def read(self) -> Batch:
        return self.batch


class Numbers:
    name, unit, named, paths, passed = NAME, "row", True, (), ()

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays, self.columns = arrays, _number_columns(tuple(arrays))
        self.size = len(next(iter(arrays.values()), ()))
        self.choices: dict[str, str] = {}
        self.remembered = PLAIN_OPTIONS[0].saved

    @cached_property
    def _table(self) -> Source:
        return _judged(self._arrays, ReadOptions())

    def _batch(self, names: Sequence[str], start: int, stop: int) -> Batch:
        rows, arrays = stop - start, self._arrays
        numbers = arrays if rows == self.size else {name: arrays[name][start:stop] for name in names}
        return Batch(rows, numbers, {}, NAME, start, rows, partial(np.arange, 1, rows + 1), partial(_where, start))

    def whole(self, request: Request) -> Batch:
        return self._batch(request.numbers, 0, self.size)

    def preview(self, request: Request) -> Batch:
        if request.labels or request.carry:
            return self._table.preview(request)
        return self._batch(request.numbers, 0, min(self.size, 1000))

    def partitions(self, request: Request) -> Iterator[Partition]:
        if request.labels or request.carry:
            yield from self._table.partitions(request)
            return
        step = max(1, request.cells // max(1, len(request.numbers)))
        for start in range(0, self.size, step):
            stop = min(start + step, self.size)
            yield Ready(self._batch(request.numbers, start, stop), (stop - start) / self.size)


@lru_cache(maxsize=8)
def _number_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(Column(name, "number", spelling="number") for name in names)


def _where(start: int, row: int) -> str:
    return f"{NAME}, row {start + row + 1}"
