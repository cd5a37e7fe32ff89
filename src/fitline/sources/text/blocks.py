"""One block of text, which starts at a row, to columns.

In the usual block every line is a row, and pyarrow's answer is taken as it is. Any other is split into records
first, to drop the blank ones, keep the others' lines, and name the one at fault.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fitline.errors import FitlineError
from fitline.sources.cells.arrow import from_arrow
from fitline.sources.cells.kinds import PLAIN_GAPS
from fitline.sources.cells.values import distinct
from fitline.sources.options import ALIGNED
from fitline.sources.pieces import Plan, Values
from fitline.sources.text.layout import Layout, ragged, unclosed
from fitline.sources.text.records import (
    count_all_lines,
    count_lines,
    grammar,
    join_fields,
    last_line,
    split_fields,
    split_records,
)

_LABELS = pa.dictionary(pa.int32(), pa.binary())
# Letters, and the first bytes of any UTF-8 but currency signs.
_STARTS_WORD = np.array([byte >= ord("A") and byte not in b"\xc2\xe2\x80\xa3" for byte in range(256)])
_DASHES = {gap for gap in PLAIN_GAPS if gap.startswith("-")}
_NO_MARK = "\x01"  # as the decimal mark, it lets only whole numbers through


class BadLine(Exception):
    def __init__(self, line: int, error: Callable[[str], FitlineError]) -> None:
        self.line, self.error = line, error  # the line counts from the top of the block; the error takes its place


class Block(NamedTuple):
    columns: Mapping[int, Values]
    rows: int
    span: int
    numbered: list[int] | None
    solid: bool = False  # one column shows that no row holds the names of another table


def parse(data: bytes, layout: Layout, plan: Plan) -> Block:
    table = None if layout.sep == ALIGNED or not data or _padded_quote(data, layout) else _table(data, layout, plan)
    if table is not None and _one_row_a_line(data, table, layout):
        span, numbered = len(table), None
    else:
        records, stop = split_records(data, layout.sep)
        lines = list(accumulate(map(count_lines, records), initial=1) if b'"' in data else range(1, len(records) + 2))
        if stop < len(data):
            raise BadLine(lines[-1], unclosed)
        kept = [at for at, record in enumerate(records) if layout.is_row(record)]
        records, numbered = [records[at] for at in kept], [lines[at] for at in kept]
        span = count_all_lines(data)
        if not records:
            return Block(dict.fromkeys(plan.positions, ()), 0, span, [])
        table = _table(_rewritten(records, data, layout), layout, plan)
        if table is None or len(table) != len(records):
            raise _culprit(records, numbered, layout)
    columns = {int(name): column for name, column in zip(table.column_names, table.columns, strict=True)}
    for i in _edges(layout):
        codes, cells, _ = distinct(columns[i], "latin-1")
        for row in np.flatnonzero(np.isin(codes, [at for at, cell in enumerate(cells) if cell and cell.strip()]))[:1]:
            raise BadLine(numbered[row] if numbered else row + 1, partial(_stray, i))
    solid = any(_has_no_name(columns[field.position], spaced=span > len(table)) for field in plan.numbers)
    return Block(columns, len(table), span, numbered, solid)


def _edges(layout: Layout) -> list[int]:
    return [*range(layout.columns.start), *range(layout.columns.stop, layout.width)]


def _stray(position: int, place: str) -> FitlineError:
    return FitlineError(
        f"{place}: a value in field {position + 1}, which has no name and is empty above.\n"
        "Fix the row, or name the column in the header."
    )


def _table(data: bytes, layout: Layout, plan: Plan) -> pa.Table | None:
    """Plain numbers are parsed at once. If one turns out not to be plain, all are left as text."""
    texts = dict.fromkeys([field.position for field in plan.labels] + _edges(layout), _LABELS)
    texts |= {field.position: pa.binary() for field in plan.numbers + plan.carry}
    texts |= {field.position: pa.binary() for field in plan.labels if field.uncoded}
    marks = {field.position: field.form or ("." if layout.point else _NO_MARK) for field in plan.numbers if field.plain}
    mark = max(sorted(set(marks.values())), key=list(marks.values()).count, default=".")
    as_text = {field.position for field in plan.labels + plan.carry}
    numbers = {i: pa.float64() for i in marks if marks[i] == mark and i not in as_text}
    gaps = [*PLAIN_GAPS, *(text for text in plan.missing if text.isascii())]
    attempts = [(texts | numbers, gaps), (texts, gaps)] if numbers else [(texts or {0: pa.binary()}, gaps)]
    if numbers and not any(cell in _DASHES for cells in layout.shape.sample for cell in cells):
        # Comparing every negative number with these takes a fifteenth of the time, and few files have them.
        attempts.insert(0, (texts | numbers, [gap for gap in gaps if gap not in _DASHES]))
    while attempts:
        types, nulls = attempts.pop(0)
        try:
            return csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(layout.width)))
                ),
                csv.ParseOptions(delimiter=layout.sep, newlines_in_values=True, ignore_empty_lines=False),
                csv.ConvertOptions(
                    column_types={str(i): kind for i, kind in types.items()},
                    include_columns=list(map(str, types)),
                    null_values=nulls,
                    decimal_point=mark,
                ),
            )
        except pa.ArrowInvalid as error:
            if nulls is not gaps and "invalid value '-" not in str(error):
                attempts.pop(0)  # no dash was to blame
    return None


def _padded_quote(data: bytes, layout: Layout) -> bool:
    """Whether a quoted field may follow a space, which pyarrow would read as text with quotes in it."""
    if b'"' not in data or b" " not in data or b' "' not in data:  # a single byte is far quicker to look for
        return False
    starts = (re.escape(layout.sep.encode()), b"\n", b"\r")
    return bool(re.match(b' +"', data)) or any(re.search(start + b' +"', data) for start in starts)


def _rewritten(records: list[bytes], data: bytes, layout: Layout) -> bytes:
    """The records as pyarrow can read them."""
    if layout.sep == ALIGNED and b'"' not in data:
        rows = zip(records, map(bytes.split, records), strict=True)
        width = layout.width
        return b"\n".join([b" ".join(_fields(record, layout) if len(row) > width else row) for record, row in rows])
    if layout.sep == ALIGNED or _padded_quote(data, layout):
        return b"".join([join_fields(_fields(record, layout), layout.sep) for record in records])
    return b"".join(records)


def _fields(record: bytes, layout: Layout) -> list[bytes]:
    """Without any remark after the last column."""
    fields = split_fields(record, layout.sep)
    return fields[: len(layout.cells(record))] if len(fields) > layout.width else fields


def _has_no_name(column: pa.ChunkedArray, spaced: bool) -> bool:
    """A name would be a word, or a year that follows a title or a blank line."""
    cells = column.chunk(0)
    if cells.type == pa.float64():
        if not cells.null_count and not spaced:
            return True
        values = from_arrow(cells)
        years = (values > 1700) & (values < 2200)
        return not (years if spaced else years[1:] & np.isnan(values[:-1])).any()
    if cells.type != pa.binary() or spaced or not cells.buffers()[2]:
        return False
    starts = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1)
    lengths = np.diff(starts)
    first_bytes = np.frombuffer(cells.buffers()[2], np.uint8)[starts[:-1][lengths > 0]]
    return not _STARTS_WORD[first_bytes].any() and not ((lengths[:-1] == 0) & (lengths[1:] == 4)).any()


def _one_row_a_line(data: bytes, table: pa.Table, layout: Layout) -> bool:
    rules = grammar(layout.sep)
    if b'"' in data and (len(table) != count_all_lines(data) or not rules.record.fullmatch(last_line(data))):
        return False
    if any(column.type == pa.float64() and not column.null_count for column in table.columns):
        return True  # a blank row would be a gap in every column
    ending = rules.blank + rb"(?:[\r\n]|(?<![\r\n])\Z)"
    starts = [rb"\n", rb"\r(?!\n)"] if b"\r" in data else [rb"\n"]
    return not re.match(ending, data) and not any(re.search(start + ending, data) for start in starts)


def _culprit(records: list[bytes], lines: list[int], layout: Layout) -> BadLine:
    for line, record in zip(lines, records, strict=True):
        found = len(_fields(record, layout))
        if found != layout.width:
            return BadLine(line, partial(ragged, found=found, width=layout.width))
    return BadLine(lines[0], lambda place: FitlineError(f"{place}: the rows from here on cannot be parsed."))
