"""Some of a batch's rows, which keep their lines."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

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
        numbers={name: _at(batch.numbers[name], rows) for name in numbers},
        labels={name: batch.labels[name]._replace(codes=_at(batch.labels[name].codes, rows)) for name in labels},
        lines=partial(_lines, batch.lines, rows),
        where=partial(_where, batch.where, rows),
        carried=carried,
    )


def _at(column: Array, rows: Array) -> Array:
    # `take` is the quicker, but it would first copy the whole of a strided column.
    return column.take(rows, mode="clip") if column.flags.c_contiguous else column[rows]


def _lines(lines: Callable[[], Array], rows: Array) -> Array:
    return lines()[rows]


def _where(where: Callable[[int], str], rows: Array, row: int) -> str:
    return where(int(rows[row]))
