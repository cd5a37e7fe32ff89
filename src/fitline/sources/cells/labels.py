"""A raw column to labels. Spellings are kept as they are written: `identity.py` decides which are the same."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np

from fitline.sources.base import Labels
from fitline.sources.cells.coded import code
from fitline.sources.cells.dates import EPOCH
from fitline.sources.cells.encoding import decode_cells, undecodable
from fitline.sources.cells.grammar import is_bare, is_gap, spell
from fitline.sources.cells.names import Names, names_at
from fitline.sources.cells.numbers import cell_readings, form_of, missing_values, refuse
from fitline.sources.cells.values import counted_codes, distinct
from fitline.sources.cells.variants import plain_number, without_decimals
from fitline.sources.pieces import Field, Plan, Raw, Values

_MANY_ROWS = 10_000  # below this, a Python loop over the labels is quicker than importing pyarrow.compute


def to_labels(raw: Raw, field: Field, plan: Plan) -> Labels:
    values = raw.columns[field.position]
    gaps = {"", *plan.missing}
    if field.kind == "number":
        gaps.update(map(spell, missing_values(field, plan)))
    are_ids = isinstance(values, np.ndarray) and values.dtype.kind == "i" and field.kind in ("label", "number")
    if are_ids and field.uncoded and len(gaps) == 1:
        return Labels(np.arange(len(values), dtype=np.int32), Names(values.astype(np.int64, copy=False)))
    if raw.place.rows >= _MANY_ROWS and field.kind in ("label", "number"):
        with suppress(UnicodeError):  # the cell at fault is found below
            if (labels := _many_labels(values, raw, field, plan, gaps)) is not None:
                return labels
    coded = distinct(values, raw.encoding)
    names = _spelled(coded.cells, raw, field, plan)
    if undecodable("".join(names)):
        bad = [number for number, name in enumerate(names) if undecodable(name)]
        for row in np.flatnonzero(np.isin(coded.codes, bad))[:1]:
            refuse(names[coded.codes[row]], row, raw, field)
    index = {name: number for number, name in enumerate(dict.fromkeys(n for n in names if n not in gaps))}
    if len(index) == len(names):
        return Labels(coded.codes, names)
    recode = np.array([*(index.get(name, -1) for name in names), -1], np.int32)
    return Labels(recode[coded.codes], list(index))


def _many_labels(values: Values, raw: Raw, field: Field, plan: Plan, gaps: set[str]) -> Labels | None:
    if (
        isinstance(values, np.ndarray)
        and values.dtype.kind in "iuf"
        and len(gaps) == 1
        and (counted := counted_codes(values))
    ):
        return Labels(counted[0], Names(counted[1]))
    from fitline.sources.cells.ids import id_array, id_labels

    def spelled(cells: list[bytes]) -> list[str]:
        odd = code(decode_cells(cells, raw.encoding))
        names = _spelled(odd.cells, raw, field, plan)
        if undecodable("".join(names)):
            raise UnicodeError
        return names_at(names, odd.codes)

    array = id_array(values)
    numeric = field.kind == "number" and not field.empty
    return None if array is None else id_labels(array, spelled, gaps, numeric, not field.uncoded)


def _spelled(cells: Sequence[Any], raw: Raw, field: Field, plan: Plan) -> list[str]:
    if field.kind == "label" or field.empty:
        return [spell(cell) for cell in cells]
    field = field._replace(form=form_of(cells, raw, field))
    gaps = missing_values(field, plan)
    return [_value_label(cell, field, plan, gaps) for cell in cells]


def _value_label(cell: Any, field: Field, plan: Plan, gaps: list[float]) -> str:
    """A number, date or boolean as a label. A word among them stays as it is: that is what C() is for."""
    if not isinstance(cell, str) and not (field.declared and field.kind == "date"):
        return spell(cell)
    if is_gap(cell, plan.missing):
        return ""
    text, found = spell(cell), cell_readings(cell, field, plan)
    if len(found) != 1:
        return text
    value = found.pop()
    if field.kind == "date":
        return spell(EPOCH + timedelta(milliseconds=round(value * 86_400_000)))
    if field.kind == "boolean":
        return spell(bool(value))
    if value in gaps:
        return ""
    if field.spelling == "text" or (text.endswith("k") and not field.declared):
        return text
    # Zeros at either end may be part of a code, as in 007 and 1.10. Currency and thousands marks are not.
    digits = text.replace(",", ".") if field.form == "," else text
    if not is_bare(digits, ".") or float(digits) != value:
        return spell(value)
    return (field.declared and plain_number(digits)) or without_decimals(digits)
