"""A Dask DataFrame: each of its partitions is one piece, computed where it is used."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import dask

from fitline.errors import UsageError
from fitline.sources.base import IN_MEMORY, ReadOptions
from fitline.sources.formats.frames import frame_columns, open_frame
from fitline.sources.pieces import HEAD_ROWS, Piece, Place, Plan, Raw, Reader

_PARTITION_BITS = 40  # a position is the partition's number, then the row in it


class _InPartition(Place):
    """The rows above a partition are not known without computing them, so a message names the partition."""

    def line(self, number: int) -> str:
        return f"{self.origin}, partition {self.position >> _PARTITION_BITS}, row {number}"


def open_dask_frame(frame: Any, options: ReadOptions) -> Reader:
    if not hasattr(frame, "columns") or getattr(frame, "ndim", 0) != 2:
        raise UsageError(f"Cannot read data from a Dask {type(frame).__name__}.\nGive a Dask DataFrame.")
    parts = frame.to_delayed()
    for number, part in enumerate(parts):  # noqa: B007 (the first that has rows)
        rows, top = dask.compute(dask.delayed(len)(part), part.head(HEAD_ROWS))
        if rows:
            break
    reader = open_frame(top, options)
    head = reader.head._replace(place=_place(number, len(top)))
    size = rows * (len(parts) - number)
    return replace(reader, head=head, pieces=partial(_pieces, frame), size=size, whole=not rows)


def _pieces(frame: Any, plan: Plan) -> Iterator[Piece]:
    used = plan.positions or [0]
    parts = frame.iloc[:, used].to_delayed()  # so that Dask reads no other column
    for number, part in enumerate(parts):
        yield Piece(partial(_load, part, used, number), 1 / len(parts), plan)


def _load(part: Any, used: list[int], number: int) -> Raw:
    """On a cluster, `part` arrives already computed."""
    _, columns, rows = frame_columns(part.compute() if dask.is_dask_collection(part) else part)
    return Raw(dict(zip(used, columns.values(), strict=True)), _place(number, rows))


def _place(number: int, rows: int) -> Place:
    return _InPartition(IN_MEMORY, "row", number << _PARTITION_BITS, rows, rows)
