"""Some of a batch's rows, which keep their lines."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from numpy.lib.stride_tricks import as_strided

from fitline.doubled import Array
from fitline.sources.base import Batch, Request


def taken(batch: Batch, rows: Array, request: Request | None = None) -> Batch:
    """`rows` are indices. With a request, only its columns are copied."""
    numbers, labels = (request.numbers, request.labels) if request else (batch.numbers, batch.labels)
    carried = batch.carried
    if carried is not None:
        from fitline.sources.cells.arrow import to_arrow

        carried = carried.take(to_arrow(rows))
    return batch._replace(
        rows=len(rows),
        numbers=_numbers_at({name: batch.numbers[name] for name in numbers}, rows),
        labels={name: batch.labels[name]._replace(codes=_at(batch.labels[name].codes, rows)) for name in labels},
        lines=partial(_each_of, batch.lines, rows),
        where=partial(_where, batch.where, rows),
        carried=carried,
        origins=batch.origins and partial(_each_of, batch.origins, rows),
    )


def _numbers_at(columns: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    """Neighbours in one row-major array are copied a row at a time, which is ten times as quick."""
    by_array: dict[object, dict[str, int]] = {}
    for name, column in columns.items():
        if column.base is not None and column.strides[0] > column.itemsize:
            addresses = by_array.setdefault((id(column.base), column.strides, column.dtype), {})
            addresses[name] = column.__array_interface__["data"][0]
    copied: dict[str, Array] = {}
    for addresses in by_array.values():
        names = sorted(addresses, key=addresses.__getitem__)
        first = columns[names[0]]
        if all(addresses[name] == addresses[names[0]] + place * first.itemsize for place, name in enumerate(names)):
            block = as_strided(first, (len(first), len(names)), (first.strides[0], first.itemsize), writeable=False)
            copied.update(zip(names, _at(block, rows).T, strict=True))
    return {name: copied[name] if name in copied else _at(column, rows) for name, column in columns.items()}


def _at(column: Array, rows: Array) -> Array:
    # `take` is the quicker, but it would first copy the whole of a strided column.
    return column.take(rows, axis=0, mode="clip") if column.flags.c_contiguous else column[rows]


def _each_of(of_all: Callable[[], Array], rows: Array) -> Array:
    return of_all()[rows]


def _where(where: Callable[[int], str], rows: Array, row: int) -> str:
    return where(int(rows[row]))
