"""Raw columns to a batch of numbers and labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fitline.sources.base import NOTHING_LEFT_OUT, Batch, LeftOut
from fitline.sources.cells.grammar import spell
from fitline.sources.cells.labels import to_labels
from fitline.sources.cells.numbers import to_numbers
from fitline.sources.cells.values import distinct, library, unwrap
from fitline.sources.pieces import Plan, Raw, Values

if TYPE_CHECKING:
    import pyarrow as pa


def to_batch(raw: Raw, plan: Plan) -> Batch:
    place = raw.place
    if plan.forgiving:
        raw = raw._replace(faults=[])
    numbers = {field.name: to_numbers(raw, field, plan) for field in plan.numbers}
    labels = {field.name: to_labels(raw, field, plan) for field in plan.labels}
    described = {field.name: field.column for field in plan.labels}
    carried = _carried(raw, plan) if plan.carry else None
    return Batch(
        place.rows,
        numbers,
        labels,
        place.origin,
        place.position,
        place.span,
        place.lines,
        place.where,
        carried,
        described,
        LeftOut(excluded=raw.excluded) if raw.excluded else NOTHING_LEFT_OUT,
        raw.faults or (),
        None if place.origins is None else place.origins.view,
    )


def _carried(raw: Raw, plan: Plan) -> pa.Table:
    import pyarrow as pa

    arrays = [_as_written(raw.columns[field.position], raw) for field in plan.carry]
    return pa.Table.from_arrays(arrays, [field.name for field in plan.carry])


def _as_written(values: Values, raw: Raw) -> pa.Array:
    import pyarrow as pa

    from fitline.sources.cells import arrow

    array = arrow.native(values) if library(values) in ("pandas", "polars", "pyarrow") else None
    if array is not None:
        if raw.place.unit != "line":
            return array
        if raw.encoding == "utf-8" or np.frombuffer(array.buffers()[2] or b"", np.uint8).max(initial=0) < 128:
            try:
                return array.cast(pa.string())
            except pa.ArrowInvalid:
                pass
    values = unwrap(values)
    if isinstance(values, np.ndarray):
        return arrow.to_arrow(values)
    codes, cells, _ = distinct(values, raw.encoding)
    texts = [*(cell if isinstance(cell, str) else spell(cell) or None for cell in cells), None]
    return arrow.strings([texts[number] for number in codes.tolist()])
