"""Raw columns to a batch of numbers and labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fitline.errors import FitlineError
from fitline.sources.base import Batch
from fitline.sources.cells.grammar import spell
from fitline.sources.cells.labels import to_labels
from fitline.sources.cells.numbers import to_numbers
from fitline.sources.cells.values import distinct, library, unwrap
from fitline.sources.pieces import Footer, Plan, Raw, Values

if TYPE_CHECKING:
    import pyarrow as pa


def to_batch(raw: Raw, plan: Plan) -> Batch:
    place = raw.place
    numbers = {field.name: to_numbers(raw, field, plan) for field in plan.numbers}
    labels = {field.name: to_labels(raw, field, plan) for field in plan.labels}
    if raw.footer:
        numbers = _without_totals(raw, raw.footer, numbers, plan)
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
    )


def _without_totals(raw: Raw, footer: Footer, numbers: dict[str, NDArray[Any]], plan: Plan) -> dict[str, NDArray[Any]]:
    """A row that adds up the others would wreck a fit, so it is refused until the user calls it missing."""
    row = raw.place.rows - footer.rows
    if footer.word and footer.word in plan.missing:
        return {name: np.append(values[:row], [np.nan] * footer.rows) for name, values in numbers.items()}

    def adds_up(values: NDArray[Any]) -> bool:
        with np.errstate(all="ignore"):
            total, others = values[row], np.nansum(values[:row])
            if raw.place.above:  # the rows further up are not at hand, so the sum of these is only a lower bound
                return bool(footer.word and total and abs(total) >= abs(others))
            return bool(total and abs(total - others) <= (1e-2 if footer.word else 1e-5) * abs(others))

    # With no word to say so, it takes more than a coincidence or two.
    sums = map(adds_up, numbers.values())
    if any(sums) if footer.word else row > 5 and len(numbers) > 1 and all(sums):
        advice = f', or leave it out with --missing "{footer.word}"' if footer.word else ""
        raise FitlineError(f"{raw.place.where(row)}: this row holds totals, not an observation.\nDelete it{advice}.")
    return numbers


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
