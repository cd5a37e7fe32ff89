"""Raw columns to a batch of numbers and labels. A cell that disagrees with its column is an error, never a gap."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fitline.errors import CellError, FitlineError
from fitline.sources.base import Batch, Labels
from fitline.sources.cells.coded import code
from fitline.sources.cells.dates import EPOCH
from fitline.sources.cells.encoding import decode_cells, undecodable
from fitline.sources.cells.grammar import customary, evidence, is_bare, is_gap, readings, spell
from fitline.sources.cells.names import Names, names_at
from fitline.sources.cells.values import Coded, counted_codes, distinct, library, typed, unwrap
from fitline.sources.pieces import Field, Footer, Plan, Raw, Values

if TYPE_CHECKING:
    import pyarrow as pa

_MANY_ROWS = 10_000  # below this, a Python loop over the labels is quicker than importing pyarrow.compute
_EXPECTED = {"number": "a number", "label": "a number", "date": "a date", "boolean": "true or false"}
_ASK = {
    "number": 'could have a decimal mark or a thousands mark.\nGive the decimal mark: --decimal "." or --decimal ",".',
    "date": "could have the day or the month first.\nSay which with --date-order dmy or --date-order mdy.",
}


def to_batch(raw: Raw, plan: Plan) -> Batch:
    place = raw.place
    numbers = {field.name: _numbers(raw, field, plan) for field in plan.numbers}
    labels = {field.name: _labels(raw, field, plan) for field in plan.labels}
    if raw.footer:
        numbers = _without_totals(raw, raw.footer, numbers, plan)
    carried = _carried(raw, plan) if plan.carry else None
    return Batch(
        place.rows, numbers, labels, place.origin, place.position, place.span, place.lines, place.where, carried
    )


def _numbers(raw: Raw, field: Field, plan: Plan) -> NDArray[Any]:
    values = raw.columns[field.position]
    values = unwrap(typed(values) if isinstance(values, tuple) else values)  # a workbook's column is a tuple
    if field.kind == "label":  # most likely a column of numbers with many words, so the first word is reported
        field = field._replace(kind="number")
    if not isinstance(values, np.ndarray | Coded):
        values = _from_text(values, raw, field, plan)
    elif isinstance(values, Coded) or (values.dtype.kind == "M") != (field.kind == "date"):
        values = _from_cells(distinct(values, raw.encoding), None, raw, field, plan)
    elif values.dtype.kind == "b":
        values = values.view(np.uint8)
    elif values.dtype.kind in "Mm":
        values = _days(values)
    for gap in _missing_values(field, plan):
        hits = values == gap
        if hits.any():
            values = np.where(hits, np.nan, values)
    return values


def _days(values: NDArray[Any]) -> NDArray[Any]:
    return (values - np.datetime64(0, "D") if values.dtype.kind == "M" else values) / np.timedelta64(1, "D")


def _missing_values(field: Field, plan: Plan) -> list[float]:
    """`--missing -200` as a value, so that it also matches -200.0 and -200,0."""
    form = field.form or ("." if field.kind == "number" else None)
    return [value for text in plan.missing for value in readings(text, field.kind, form) or readings(text, field.kind)]


def _from_text(array: pa.Array, raw: Raw, field: Field, plan: Plan) -> NDArray[Any]:
    import pyarrow as pa

    from fitline.sources.cells import arrow, bulk

    if field.kind == "date" and (moments := bulk.cast(array, pa.timestamp("us"))) is not None:
        return _days(moments)
    if field.kind == "number":
        point = field.form == "." or (field.form is None and raw.point and not field.grouped)
        if point and (numbers := bulk.cast(array, pa.float64())) is not None:
            return numbers
        if field.form and not array.null_count:
            numbers, rest = bulk.tidy(array, field.form, raw.encoding)
            if len(rest):
                cells = distinct(array.take(arrow.to_arrow(rest)), raw.encoding)
                numbers[rest] = _from_cells(cells, rest, raw, field, plan)
            return numbers
    return _from_cells(distinct(array, raw.encoding), None, raw, field, plan)


def _form(cells: Sequence[Any], raw: Raw, field: Field) -> str | None:
    """The column's form, or failing that what these cells say: the top of a file may hold only whole numbers."""
    if field.form or field.kind not in _ASK:
        return field.form
    found = evidence(cells, field.kind)
    return found.form or (customary(found.doubts, raw.point and not field.grouped) if field.kind == "number" else None)


def _from_cells(coded: Coded, rows: NDArray[Any] | None, raw: Raw, field: Field, plan: Plan) -> NDArray[Any]:
    field = field._replace(form=_form(coded.cells, raw, field))
    values = np.full(len(coded.cells) + 1, np.nan)  # the last is for code -1
    bad = []
    for number, cell in enumerate(coded.cells):
        if field.kind == "number" and is_bare(cell, field.form):
            values[number] = float(cell)
        elif not is_gap(cell, plan.missing):
            found = readings(cell, field.kind, field.form)
            if len(found) == 1:
                values[number] = found.pop()
            else:
                bad.append(number)
    if bad and len(at := np.flatnonzero(np.isin(coded.codes, bad))):
        _refuse(coded.cells[coded.codes[at[0]]], at[0] if rows is None else rows[at[0]], raw, field)
    return values[coded.codes]


def _refuse(cell: Any, row: int, raw: Raw, field: Field) -> NoReturn:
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
            f'Fix the cell, or treat it as missing with --missing "{_shown(text)}". '
            f"If the column holds labels, write C({name})."
        )
    error = CellError(f'{raw.place.where(row)}, column {field.name}: "{_shown(text)}" {problem}')
    error.column = field.name
    raise error


def _shown(text: str) -> str:
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:80])
    return shown + "..." if len(text) > 80 else shown


def _labels(raw: Raw, field: Field, plan: Plan) -> Labels:
    values = raw.columns[field.position]
    gaps = {"", *plan.missing}
    if field.kind == "number":
        gaps.update(map(spell, _missing_values(field, plan)))
    if raw.place.rows >= _MANY_ROWS and field.kind in ("label", "number"):
        with suppress(UnicodeError):  # the cell at fault is found below
            if (labels := _many_labels(values, raw, field, plan, gaps)) is not None:
                return labels
    coded = distinct(values, raw.encoding)
    names = _spelled(coded.cells, raw, field, plan)
    if undecodable("".join(names)):
        bad = [number for number, name in enumerate(names) if undecodable(name)]
        for row in np.flatnonzero(np.isin(coded.codes, bad))[:1]:
            _refuse(names[coded.codes[row]], row, raw, field)
    index = {name: number for number, name in enumerate(dict.fromkeys(n for n in names if n not in gaps))}
    if len(index) == len(names):
        return Labels(coded.codes, names)
    recode = np.array([*(index.get(name, -1) for name in names), -1], np.int32)
    return Labels(recode[coded.codes], list(index))


def _many_labels(values: Values, raw: Raw, field: Field, plan: Plan, gaps: set[str]) -> Labels | None:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and len(gaps) == 1:
        if field.uncoded and values.dtype.kind == "i":
            return Labels(np.arange(len(values), dtype=np.int32), Names(values.astype(np.int64, copy=False)))
        if counted := counted_codes(values):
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
    field = field._replace(form=_form(cells, raw, field))
    return [_value_label(cell, field, plan) for cell in cells]


def _value_label(cell: Any, field: Field, plan: Plan) -> str:
    """A number, date or boolean as a label. A word among them stays as it is: that is what C() is for."""
    if not isinstance(cell, str):
        return str(cell) if type(cell) is int else spell(cell)
    if field.kind == "number" and cell.isascii() and cell.isdigit():
        return cell
    if is_gap(cell, plan.missing):
        return ""
    found = readings(cell, field.kind, field.form)
    if len(found) != 1:
        return spell(cell)
    value = found.pop()
    if field.kind == "date":
        return spell(EPOCH + timedelta(milliseconds=round(value * 86_400_000)))
    if abs(value) >= 2**53 and re.fullmatch(r"[-+]?\d+", spell(cell)):
        return str(Decimal(spell(cell)))  # long identifiers, which floats would merge
    return spell(bool(value) if field.kind == "boolean" else value)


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
