"""The end of the table in a block of text. Patterns pick out the few rows that are worth splitting into cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from fitline.sources.cells.grammar import spell
from fitline.sources.cells.kinds import PLAIN_GAPS
from fitline.sources.options import ALIGNED
from fitline.sources.text.bottom import find_end, is_ordinary
from fitline.sources.text.layout import Layout
from fitline.sources.text.records import blank, count_lines, grammar, last_line, split_records
from fitline.sources.text.rows import Row, opening

_YEAR = rb"(?:1[789]|2[01])\d\d"
_VALUE = rb"(?![A-Za-z])[^\d\r\n%b]{0,8}+\d"


class Ending(NamedTuple):
    """Lines count from 1 at the top of the block."""

    offset: int
    line: int
    opening: str
    table: int | None  # the line of the next table's names. With none, the table may yet go on in the next block


class _Rows(Sequence[Row]):
    """The records that are not blank, each split when it is asked for."""

    def __init__(self, records: list[bytes], layout: Layout) -> None:
        self.records, self.layout = records, layout
        is_blank = blank(layout.sep)
        self.kept = [at for at, record in enumerate(records) if not is_blank(record)]

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, index: Any) -> Any:
        at = self.kept[index]
        apart = at > (self.kept[index - 1] + 1 if index else 0)
        return Row(at, self.layout.cells(self.records[at]), apart)  # its "line" is the record's number


def may_end(data: bytes, layout: Layout, solid: bool) -> bool:
    """A quick look. `solid` says that parsing has shown no row to be names, which leaves only the last in doubt."""
    if not layout.shape.kinds:
        return False
    if not is_ordinary(Row(0, layout.cells(last_line(data)) or [""]), layout.shape):
        return True
    if solid:
        return False
    usual = _usual(layout)
    starts = [rb"\n", rb"\r(?!\n)"] if b"\r" in data else [rb"\n"]
    return not re.match(usual, data) or any(re.search(rb"%b(?!%b)" % (start, usual), data) for start in starts)


def ending_in(data: bytes, layout: Layout) -> Ending | None:
    rows = _Rows(split_records(data, layout.sep)[0], layout)
    is_usual = re.compile(_usual(layout)).match
    mark = grammar(layout.sep).mark
    has_number = re.compile(rb'(?:^|[%b]) *"?(?!%b\b)-?[\d.]++"? *(?![^%b\r\n])' % (mark, _YEAR, mark)).search
    records = (rows.records[at] for at in rows.kept)
    odd = [index for index, record in enumerate(records) if not is_usual(record) and not has_number(record)]
    end = find_end(rows, odd, layout.shape)
    if end is None:
        return None
    offsets = list(accumulate(map(len, rows.records), initial=0))

    def line(index: int) -> int:
        return count_lines(data[: offsets[rows.kept[index]]]) + 1

    table = None if end.table is None else line(end.table)
    return Ending(offsets[rows.kept[end.row]], line(end.row), opening(rows[end.row]), table)


def _usual(layout: Layout) -> bytes:
    """A pattern for the start of a line that cannot be names: it is blank, or one column has its value or a gap."""
    shape, rules = layout.shape, grammar(layout.sep)
    mark = grammar(layout.sep).mark
    gaps = b"|".join(re.escape(text.encode()) for text in sorted({*PLAIN_GAPS, *shape.missing}))
    content = rb'(?:%b|(?:%b)"? *+(?![^%b\r\n]))' % (_VALUE % mark, gaps, mark)
    # The first column comes last, since its name is often empty and every line has one.
    for column in sorted(shape.kinds, key=lambda i: i == 0):
        if all(re.match(content, spell(cells[column]).encode(errors="replace")) for cells in shape.sample):
            break
    else:
        return b""
    field = rb'(?:"[^"]*+")*+[^%b\r\n]*+[%b]' % (mark, mark) + (rb"[ \t]*+" if layout.sep == ALIGNED else b"")
    years = rb'(?:%b(?!\d)[" %b]*+){3}' % (_YEAR, mark)
    start = rb"[ \t]*+" if layout.sep == ALIGNED else b""
    value = rb'%b(?:%b){%d} *+"?+ *+(?!%b)%b' % (start, field, column, years, content)
    return rb"(?:%b|%b(?![^\r\n]))" % (value, rules.blank)
