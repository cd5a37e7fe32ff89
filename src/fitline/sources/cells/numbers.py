"""A raw column to numbers. A cell that disagrees with its column is an error, never a gap."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fitline.doubled import is_wide
from fitline.errors import CellError
from fitline.sources.base import IN_MEMORY
from fitline.sources.cells.dates import with_dashes
from fitline.sources.cells.encoding import undecodable
from fitline.sources.cells.grammar import (
    customary,
    evidence,
    is_bare,
    is_gap,
    kind_of,
    mark_after,
    readings,
    shown,
    spell,
    stripped,
)
from fitline.sources.cells.kinds import all_plain
from fitline.sources.cells.values import Coded, distinct, typed, unwrap
from fitline.sources.cells.wide import unrounded, with_gaps
from fitline.sources.cells.zones import on_own_clock
from fitline.sources.pieces import Field, Plan, Raw, Values

if TYPE_CHECKING:
    import pyarrow as pa

_EXPECTED = {"number": "a number", "label": "a number", "date": "a date", "boolean": "true or false"}
_ASK = {
    "number": 'could have a decimal mark or a thousands mark.\nGive the decimal mark: --decimal "." or --decimal ",".',
    "date": "could have the day or the month first.\nSay which with --date-order dmy or --date-order mdy.",
}


def to_numbers(raw: Raw, field: Field, plan: Plan) -> NDArray[Any]:
    values = raw.columns[field.position]
    if field.local:
        values = on_own_clock(values, raw.encoding)
    values = unwrap(_at_once(values, field) if isinstance(values, tuple) else values)
    if field.kind == "label":  # most likely a column of numbers with many words, so the first word is reported
        field = field._replace(kind="number")
    if not isinstance(values, np.ndarray | Coded):
        values = unrounded(_from_text(values, raw, field, plan), values, raw.encoding)
    elif isinstance(values, Coded) or (values.dtype.kind == "M") != (field.kind == "date"):
        cells = distinct(values, raw.encoding)
        values = unrounded(_from_cells(cells, None, raw, field, plan), cells, raw.encoding)
    elif values.dtype.kind == "b":
        values = values.view(np.uint8)
    elif values.dtype.kind in "Mm":
        values = _days(values)
    for gap in missing_values(field, plan):
        hits = values == gap
        if hits.any():
            values = with_gaps(values, hits) if is_wide(values) else np.where(hits, np.nan, values)
    return values


def _at_once(cells: tuple[Any, ...], field: Field) -> Values:
    """A sheet's column, or the top of a text file's, as an array if every cell is a number or spells a plain one."""
    if field.plain:
        with suppress(TypeError, ValueError):
            text = "\n".join(cells) + "\n"
            if all_plain(text) and (field.form == "." or "." not in text):
                numbers = np.fromiter(map(float, cells), float, len(cells))
                return numbers if np.abs(numbers).max() < 2**53 else cells
    return typed(cells)


def _days(values: NDArray[Any]) -> NDArray[Any]:
    return (values - np.datetime64(0, "D") if values.dtype.kind == "M" else values) / np.timedelta64(1, "D")


def missing_values(field: Field, plan: Plan) -> list[float]:
    """`--missing -200` as a value, so that it also matches -200.0 and -200,0."""
    form = field.form or ("." if field.kind == "number" else None)
    return [value for text in plan.missing for value in readings(text, field.kind, form) or readings(text, field.kind)]


def _from_text(array: pa.Array, raw: Raw, field: Field, plan: Plan) -> NDArray[Any]:
    import pyarrow as pa

    from fitline.sources.cells import arrow, bulk

    if field.kind == "date" and (moments := bulk.cast(array, pa.timestamp("us"))) is not None:
        return _days(moments)
    if field.kind == "number":
        point = field.form == "." or (field.form is None and _points_are_usual(raw, field))
        if point and (numbers := bulk.cast(array, pa.float64())) is not None:
            return numbers
        if field.form and not array.null_count:
            numbers, rest = bulk.tidy(array, field.form, raw.encoding)
            if len(rest):
                cells = distinct(array.take(arrow.to_arrow(rest)), raw.encoding)
                numbers[rest] = _from_cells(cells, rest, raw, field, plan)
            return numbers
    return _from_cells(distinct(array, raw.encoding), None, raw, field, plan)


def form_of(cells: Sequence[Any], raw: Raw, field: Field) -> str | None:
    """The column's form, or failing that what these cells say: the top of a file may hold only whole numbers."""
    if field.form or field.kind not in _ASK:
        return field.form
    found = evidence(cells, field.kind)
    custom = customary(found.doubts, _points_are_usual(raw, field)) if field.kind == "number" else None
    return found.form or custom or (field.saved if found.doubts else None)


def _points_are_usual(raw: Raw, field: Field) -> bool:
    """Whether `1.234` is a fraction when nothing else tells. In a table in memory it is, whatever a file once had."""
    return raw.point and not field.grouped and (field.saved != "," or raw.place.origin == IN_MEMORY)


def cell_readings(cell: Any, field: Field, plan: Plan) -> set[float]:
    """What the cell could be, given what the user has said of its column."""
    if field.kind == "number" and isinstance(cell, str):
        cell = stripped(cell, plan.strip)
    elif field.kind == "date" and field.declared and kind_of(cell) == "number":
        cell = with_dashes(spell(cell))
    return readings(cell, field.kind, field.form)


def _from_cells(coded: Coded, rows: NDArray[Any] | None, raw: Raw, field: Field, plan: Plan) -> NDArray[Any]:
    field = field._replace(form=form_of([stripped(cell, plan.strip) for cell in coded.cells], raw, field))
    values = np.full(len(coded.cells) + 1, np.nan)  # the last is for code -1
    bad = []
    for number, cell in enumerate(coded.cells):
        if field.kind == "number" and is_bare(cell, field.form):
            values[number] = float(cell)
        elif not is_gap(stripped(cell, plan.strip), plan.missing):
            found = cell_readings(cell, field, plan)
            if len(found) == 1:
                values[number] = found.pop()
            else:
                bad.append(number)
    if bad and len(at := np.flatnonzero(np.isin(coded.codes, bad))):
        faulty = at if rows is None else rows[at]
        refuse_row = partial(
            _refuse_among, Coded(coded.codes[at], coded.cells), faulty, raw._replace(columns={}), field
        )
        if raw.faults is None:
            refuse_row(faulty[0])
        else:
            raw.faults.append((faulty, refuse_row))
    return values[coded.codes]


def _refuse_among(coded: Coded, rows: NDArray[Any], raw: Raw, field: Field, row: int) -> None:
    refuse(coded.cells[coded.codes[np.argmax(rows == row)]], row, raw, field)


def refuse(cell: Any, row: int, raw: Raw, field: Field) -> NoReturn:
    text = spell(cell)
    others = readings(cell, field.kind) if field.kind in _ASK else set()
    if undecodable(text):
        problem = f"is not {raw.encoding or 'utf-8'} text.\nGive the file's encoding with --encoding."
    elif others and not field.form:
        problem = _ASK[field.kind]
    else:
        unlike = f' written like the others ("{field.form}")' if others else ""
        name = field.name if field.name.isidentifier() else f"`{field.name}`"
        problem = (
            f"is not {_EXPECTED[field.kind]}{unlike}.\n"
            f'Fix the cell, or treat it as missing with --missing "{shown(text)}". '
            f"If the column holds labels, write C({name})."
        )
        if field.kind == "number" and (mark := mark_after(text)):
            problem += f"\nIf {mark} is only a note on the number, take it off with --strip {shlex.quote(mark)}."
    error = CellError(f'{raw.place.where(row)}, column {field.name}: "{shown(text)}" {problem}')
    error.column = field.name
    raise error
