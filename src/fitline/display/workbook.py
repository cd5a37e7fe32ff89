"""Writing a workbook of one sheet, in which text stays text."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fitline.errors import FitlineError
from fitline.sources.base import MISSING_SPELLINGS

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_576, 16_384, 32_767  # Excel's
LARGEST_WHOLE = 10**15  # a spreadsheet rounds an identifier of more digits
FIRST_YEAR = 1901  # spreadsheets disagree about the days before
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d\d?)?", re.ASCII)  # which 007 is not


class Sheet:
    def __init__(self, book: Any) -> None:
        self.style, self.cells = book.add_format, book.add_worksheet()
        self._day, self._moment = (self.style({"num_format": f"yyyy-mm-dd{time}"}) for time in ("", " hh:mm:ss"))

    def write(self, row: int, column: int, value: Any, style: Any = None) -> None:
        """A value that no cell can hold as it is goes in as text. A gap stays empty."""
        match value:
            case None | "":
                self.cells.write_blank(row, column, None, style)
            case bool():
                self.cells.write_boolean(row, column, value, style)
            case float() if math.isnan(value):
                pass
            case float() if math.isfinite(value):
                self.cells.write_number(row, column, value, style)
            case int() | Decimal() if abs(float(value)) < LARGEST_WHOLE:
                self.cells.write_number(row, column, float(value), style)
            case date() if value.year >= FIRST_YEAR and getattr(value, "tzinfo", None) is None:
                self.cells.write_datetime(
                    row, column, value, self._moment if isinstance(value, datetime) else self._day
                )
            case _:
                self._write_text(row, column, str(value), style)

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        if len(text) > LONGEST_TEXT:
            raise _too_large(f"A cell holds {LONGEST_TEXT:,} characters, and one in row {row + 1:,} has {len(text):,}")
        if text.startswith("<r>"):  # XlsxWriter would take it for markup of its own, unless it comes in pieces
            self.cells.write_rich_string(row, column, "<", "r", text[2:], *[style] * (style is not None))
        else:
            self.cells.write_string(row, column, text, style)


def _too_large(limit: str) -> FitlineError:
    return FitlineError(f"{limit}.\nWrite a .csv or .parquet file instead of .xlsx.")


@contextmanager
def new_sheet(path: Path) -> Iterator[Sheet]:
    """Its rows must be written in order."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory() as scratch:
        try:
            with Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book:
                yield Sheet(book)
        except FileCreateError as error:
            raise error.args[0] from None  # the system's own error, which is worded where every file's is


def write_rows(pieces: Iterable[Any], path: Path) -> None:
    """From `Packed` pieces. They are all held first, so that too many rows are refused before the slow work."""
    held, rows = [], 1
    for piece in pieces:
        held.append(piece)
        rows += piece.rows.num_rows
        if rows > MOST_ROWS:
            raise _too_large(f"A sheet holds {MOST_ROWS - 1:,} rows under its header, and there are more")
        if len(piece.names) > MOST_COLUMNS:
            raise _too_large(f"A sheet holds {MOST_COLUMNS:,} columns, and there are {len(piece.names):,}")
    names = held[0].names
    numeric = [place for place in held[0].untyped if all(_holds_numbers(piece.rows[place]) for piece in held)]
    with new_sheet(path) as sheet:
        sheet.cells.freeze_panes(1, 0)
        bold = sheet.style({"bold": True})
        for column, name in enumerate(names):
            sheet.cells.set_column(column, column, min(max(len(name) + 2, 18), 50))
            sheet.write(0, column, name, bold)
        for row, values in enumerate((values for piece in held for values in _rows_of(piece.rows, numeric)), 1):
            for column, value in enumerate(values):
                sheet.write(row, column, value)


def _holds_numbers(column: Any) -> bool:
    cells = map(str, column.drop_null().unique().to_pylist())
    return all(PLAIN_NUMBER.fullmatch(cell) or cell.lower() in MISSING_SPELLINGS for cell in cells)


def _rows_of(table: Any, numeric: Collection[int]) -> Iterator[tuple[Any, ...]]:
    from fitline.sources.cells.arrow import python_values

    for some in table.to_batches(10_000):
        columns = [python_values(column) for column in some.columns]
        for place in numeric:
            columns[place] = [float(cell) if PLAIN_NUMBER.fullmatch(str(cell)) else cell for cell in columns[place]]
        yield from zip(*columns, strict=True)
