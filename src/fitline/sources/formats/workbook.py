"""Workbooks: xlsx, xls and ods. A sheet holds a million rows at most, and is read whole."""

from __future__ import annotations

import io
from functools import partial
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.bytestream import File, reading
from fitline.sources.cells.grammar import kind_of, spell
from fitline.sources.options import line_range
from fitline.sources.passed import Passed
from fitline.sources.pieces import HEAD_ROWS, Reader
from fitline.sources.text.bottom import find_end
from fitline.sources.text.grid import grid_pieces, to_raw
from fitline.sources.text.rows import Row, is_names, opening
from fitline.sources.text.top import find_top

_ADVICE = "If it is a workbook, it has a password or is damaged: save a copy without one."


def open_workbook(file: File, options: ReadOptions) -> Reader:
    with file.open() as stream, reading(file.name, _ADVICE):
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheet, rows = _choose(book, file.name, options)
    origin = f"{file.name}, sheet {sheet}" if len(book.sheet_names) > 1 else file.name
    if not rows:
        raise FitlineError(f"{origin} has no rows.")
    top = find_top(rows[: 2 * HEAD_ROWS], options, f"{origin}, row")
    rows, passed = rows[top.first :], top.passed
    if not line_range(options)[1] and (end := find_end(rows, _odd(rows), top.shape)):
        table = None if end.table is None else rows[end.table].line
        passed = (*passed, Passed("below", rows[end.row].line, rows[-1].line, opening(rows[end.row]), table))
        rows = rows[: end.row]
    # A column at the edge that is empty near the top may still have values further down.
    late = [
        i for i in range(top.shape.width) if i not in top.names and any(row.cells[i] != "" for row in rows[HEAD_ROWS:])
    ]
    names = dict(sorted((dict.fromkeys(late, "") | top.names).items()))
    columns = range(min(names), max(names) + 1)
    whole = to_raw(rows, columns, origin, "row", point=False)
    head = whole if len(rows) <= HEAD_ROWS else to_raw(rows[:HEAD_ROWS], columns, origin, "row", point=False)
    others = ", ".join(name for name in book.sheet_names if name != sheet)
    choices = {"sheet": sheet + (f" (the others: {others})" if others else ""), **top.choices("row")}
    pieces = partial(grid_pieces, whole, passed)
    return Reader(file.name, names, head, pieces, len(rows), head is whole, top.header is not None, choices)


def _odd(rows: list[Row]) -> list[int]:
    """The rows that could be another table's names: most are ruled out at once, by a number that is no year."""

    def has_number(row: Row) -> bool:
        return any(type(cell) in (float, int) and not 1700 <= cell < 2200 for cell in row.cells)

    return [at for at, row in enumerate(rows) if not has_number(row) and is_names(row.cells)]


def _choose(book: Any, name: str, options: ReadOptions) -> tuple[str, list[Row]]:
    """The sheet asked for, by name or by number from 1; otherwise the first that holds a table, not just notes."""
    sheets, wanted = book.sheet_names, options.sheet
    if wanted is not None:
        numbers = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known = numbers | {sheet.strip().casefold(): sheet for sheet in sheets}
        sheet = (numbers if isinstance(wanted, int) else known).get(str(wanted).strip().casefold())
        if sheet is None:
            raise FitlineError(f"{name} has no sheet {wanted}.\nIts sheets, numbered from 1, are {', '.join(sheets)}.")
        return sheet, _rows(book, sheet, options)
    fallback: tuple[str, list[Row]] = (sheets[0], [])
    # A chart's sheet holds a copy of the cells that it plots.
    worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    for sheet in (each.name for each in worksheets if each.visible == SheetVisibleEnum.Visible):
        rows = _rows(book, sheet, options)
        if sum(_is_observation(row) for row in rows[:100]) > 2:
            return sheet, rows
        fallback = max(fallback, (sheet, rows), key=lambda found: sum(len(row.cells) for row in found[1]))
    return fallback


def _is_observation(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell != ""]
    return len(cells) > 1 and any(kind_of(cell) == "number" for cell in cells)


def _rows(book: Any, sheet: str, options: ReadOptions) -> list[Row]:
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
    first, last = line_range(options)
    rows: list[Row] = []
    for line, row in enumerate(cells[first - 1 : last], first):
        if float in map(type, row) or any(map(spell, row)):
            rows.append(Row(line, row, apart=bool(rows) and line > rows[-1].line + 1))
    return rows
