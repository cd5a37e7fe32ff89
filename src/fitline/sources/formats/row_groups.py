"""Which row groups of a Parquet file need not be read, by what its footer says of their values."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from fitline.sources.cells.arrow import strings, to_arrow
from fitline.sources.pieces import Plan, Raw, Values, rows_at


def unwanted_groups(footer: Any, plan: Plan) -> list[bool]:
    """For each row group, whether its statistics show that none of its rows is wanted."""
    if plan.hopeless is None:
        return [False] * footer.num_row_groups
    schema = footer.schema.to_arrow_schema()
    stored = {footer.schema.column(leaf).path: leaf for leaf in range(footer.num_columns)}
    fields = {i: schema.field(i) for i in plan.positions if schema.names.count(schema.names[i]) == 1}

    for field in plan.numbers:
        if field.local:  # a clock that is put back shows times outside those of its first and last instants
            fields.pop(field.position, None)

    def ends(group: Any) -> Iterator[tuple[int, Values]]:
        for position, field in fields.items():
            seen = group.column(stored[field.name]).statistics if field.name in stored else None
            if seen is None or not seen.has_min_max or not seen.has_null_count or seen.null_count:
                continue
            # Text is sorted by its bytes, whatever it stands for, so it tells only where it is all the same.
            if isinstance(seen.min_raw, bytes) and seen.min_raw != seen.max_raw:
                continue
            with suppress(pa.ArrowException, KeyError, TypeError, ValueError):
                yield position, _two_values(seen, field.type)

    return [plan.hopeless(dict(ends(footer.row_group(group)))) for group in range(footer.num_row_groups)]


def _two_values(seen: Any, kind: pa.DataType) -> pa.Array:
    """A column's lowest and highest value, in its own type."""
    if isinstance(seen.min_raw, bytes):
        if not (pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind)):
            raise TypeError
        return strings([seen.min, seen.max])
    if pa.types.is_timestamp(kind):
        unit = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
        stored = unit[json.loads(seen.logical_type.to_json())["timeUnit"]]
        return to_arrow(np.array([seen.min_raw, seen.max_raw], f"M8[{stored}]")).cast(kind)
    if pa.types.is_date32(kind):
        return to_arrow(np.array([seen.min_raw, seen.max_raw], np.int32)).cast(kind)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return to_arrow(np.array([seen.min, seen.max])).cast(kind)
    raise TypeError


def passed_over(footer: Any, origin: str, start: int, rows: int, plan: Plan) -> Raw:
    schema = footer.schema.to_arrow_schema()
    int96 = {leaf.path for leaf in footer.schema if leaf.physical_type == "INT96"}
    types = {i: pa.timestamp("us") if schema.field(i).name in int96 else schema.field(i).type for i in plan.positions}
    columns = {i: pa.nulls(0, kind) for i, kind in types.items()}
    return Raw(columns, rows_at(origin, start, rows)._replace(rows=0), excluded=rows)
