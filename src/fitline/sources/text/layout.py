"""How a text file is laid out, worked out from its first lines: encoding, separator, and where the rows start."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.cells.encoding import detect, undecodable
from fitline.sources.options import ALIGNED, SEPARATORS, line_range
from fitline.sources.passed import Passed
from fitline.sources.pieces import HEAD_ROWS
from fitline.sources.refused import refuse_if_known
from fitline.sources.text.records import (
    blank,
    count_lines,
    each_record,
    last_line_start,
    split_cells,
    split_fields,
    split_records,
)
from fitline.sources.text.rows import Row, is_comment, kind, usual_width, without_remark
from fitline.sources.text.shape import Shape, first_long_run
from fitline.sources.text.top import Top, find_top

_BYTEWISE = (None, "utf-8", "ascii", "cp1252", "iso8859-1", "iso8859-15")  # parsed as they are; others are recoded
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
_TRIED_ROWS = 60, 1000  # the second, if no table shows in the first
_CLEAR = 1.3  # a separator that scores so much has most rows of one width, and values in them
_SEP_LINE = re.compile(rb'(?i)"?sep=([^\r\n"\x80-\xff])"?[\t;|,]*(?:\r\n?|\n)')
_SPLIT = re.compile(r" ?[-$£€]*\d+,\d+(?:\.\d\d)?[ %€]*")
_ONE_COLUMN = re.compile(rb"[^\s,;|\d]++[\r\n]++(?:-?\d++(?:,\d++)?[\r\n]*+)++")  # one name above decimal commas


class Layout(NamedTuple):
    sep: str
    encoding: str | None  # of the bytes that are parsed
    recode: str | None  # the file's encoding, if it is turned into UTF-8 first
    shape: Shape
    columns: range  # the fields outside these are empty
    start: int  # the offset of the first row
    above: int  # the lines before it
    empty_rows: bool
    passed: tuple[Passed, ...]
    stop: float | None = None  # the offset after the last row, once that is known: infinite if it is the file's end

    @property
    def width(self) -> int:
        return self.shape.width

    def cells(self, record: bytes) -> Sequence[str]:
        cells = split_cells(record, self.sep, self.encoding)
        return without_remark(cells, self.width) if self.sep == ALIGNED else cells

    def is_row(self, record: bytes) -> bool:
        if not blank(self.sep)(record):
            return True
        return (
            self.empty_rows and bool(record.strip(b" \r\n\x1a")) and len(split_fields(record, self.sep)) == self.width
        )

    @property
    def point(self) -> bool:
        return self.sep != ";"  # semicolons are what spreadsheets write where 1.234 is over a thousand


class Head(NamedTuple):
    layout: Layout
    top: Top
    rows: list[Row]  # of data
    end: int  # the offset after them


def find_encoding(
    name: str, data: bytes, complete: bool, given: str | None, saved: str | None = None
) -> tuple[str | None, str | None]:
    """The encoding of the bytes to be parsed, and the one to recode from, if any."""
    encoding = "utf-8" if given == "utf-8-sig" else given
    text = data.rstrip(b"\0") or data  # a crash can leave a tail of NUL bytes
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 4 * text.count(0) > len(text)
    if not given and (wide or not data.isascii()):
        encoding = detect(data if complete or wide else data[: last_line_start(data)], wide)
        if saved and not wide and encoding != "utf-8" and not saved.startswith("utf"):
            encoding = saved  # bytes cannot tell one old code page from another
        if encoding is None:
            raise not_text(name)
    return (encoding, None) if encoding in _BYTEWISE else ("utf-8", encoding)


def not_text(name: str) -> FitlineError:
    return FitlineError(
        f"{name} is not a table that can be read: it is binary, or text in an unusual encoding.\n"
        "Save it as CSV, Parquet or a workbook, or give --encoding."
    )


def unclosed(place: str) -> FitlineError:
    return FitlineError(f"{place}: a quote opens and never closes.\nClose it, or remove it.")


def ragged(place: str, found: int, width: int) -> FitlineError:
    return FitlineError(
        f"{place}: {found} field{'s' * (found != 1)}, but the table has {width}.\n"
        "Fix or delete the row. Text that holds the separator must be in quotes. "
        "If it is no part of the table, give the table's lines with --lines."
    )


def too_long(place: str) -> FitlineError:
    return FitlineError(
        f"{place}: this row is longer than the limit of 32 MB.\n"
        "Check that the file is a table, that it is not damaged, and that no quote is left open."
    )


def read_head(
    name: str, data: bytes, complete: bool, fewest: int, encodings: tuple[str | None, str | None], options: ReadOptions
) -> Head | None:
    """The layout and first rows, or None if more of the file is needed to see the `fewest` rows."""
    encoding, recode = encodings
    probe = data[:4096].rstrip(b"\0") or data[:4096]
    if 10 * (len(probe) - len(probe.translate(None, _CONTROLS))) > len(probe):
        raise not_text(name)
    if recode:  # only now can its first characters be seen
        refuse_if_known(name, probe)
    data = data if complete else data[: last_line_start(data)]
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    first, last = line_range(options)
    lines = data[start:].splitlines(keepends=True) if first > 1 or last else []
    if last and len(lines) >= last:
        data, complete = data[: start + sum(map(len, lines[:last]))], True
    sep = options.sep
    if told := _SEP_LINE.match(data, start):  # Excel's hint
        sep = sep or told[1].decode()
    start, above = start + sum(map(len, lines[: first - 1])), first - 1
    if told := _SEP_LINE.match(data, start):
        start, above, sep = told.end(), above + 1, sep or told[1].decode()
    sep = sep or _separator(data[start:], encoding)

    rows, offsets, below, end, line = [], [], [(start, above + 1)], start, above + 1
    is_blank = blank(sep)
    for record in each_record(data[start:], sep):
        after = end + len(record), line + count_lines(record)
        if not is_blank(record):
            rows.append(Row(line, split_cells(record, sep, encoding), line > below[-1][1]))
            offsets.append(end)
            below.append(after)
        end, line = after
        if len(rows) > HEAD_ROWS and not is_comment(rows[-HEAD_ROWS].cells):
            break
    else:
        if complete and end < len(data):
            raise unclosed(f"{name}, line {line}")
        if not complete and sum(not is_comment(row.cells) for row in rows) < fewest:
            return None
    if not rows:
        raise FitlineError(f"{name} has no rows{' after those skipped' if first > 1 else ''}.")

    top = find_top(rows, options, f"{name}, line", aligned=sep == ALIGNED)
    if any(map(undecodable, top.names.values())):
        raise FitlineError(f"{name}, line {top.header}: the names are not {encoding} text.\nGive another --encoding.")
    start, line = (offsets[top.first], rows[top.first].line) if top.first < len(rows) else (end, line)
    if options.empty_rows:
        start, line = below[top.first]
    columns = range(min(top.names), max(top.names) + 1)
    layout = Layout(sep, encoding, recode, top.shape, columns, start, line - 1, options.empty_rows, top.passed)
    if sep == "," and not data.startswith(b'"', start) and _has_split_numbers(rows, top):
        raise FitlineError(
            f"{name}, line {top.header}: the rows have one field more than the header has names.\n"
            "If a number has a comma in it, put it in quotes. If the rows start with their names, start the header "
            "with a comma."
        )
    rows = rows[top.first :]
    if sep == ALIGNED:
        rows = [row._replace(cells=without_remark(row.cells, layout.width)) for row in rows]
    return Head(layout, top, rows, end)


def _has_split_numbers(rows: list[Row], top: Top) -> bool:
    """Whether what was taken for R's row names may be a first column, pushed aside by `12,5` or `120,000`."""
    if top.names.get(0) != "" or not any(line == top.header and cells[0] for line, cells, _ in rows[: top.first]):
        return False
    columns = list(zip(*(cells for _, cells, _ in rows[top.first :] if len(cells) == top.shape.width), strict=True))
    if not columns or columns[0] == tuple(str(number + (columns[0][0] != "0")) for number in range(len(columns[0]))):
        return False
    return any(all(map(_SPLIT.fullmatch, map(",".join, zip(*pair, strict=True)))) for pair in pairwise(columns))


def _separator(data: bytes, encoding: str | None) -> str:
    """The one that gives rows of one width, and numbers in them. Of equals, the one less likely inside a cell."""
    lines = data[: 1 << 18].splitlines(keepends=True)
    for count in _TRIED_ROWS:
        plain = (line for line in lines if line.strip() and not line.startswith((b"#", b"% ")))
        sample = b"".join(islice(plain, count)) or b"".join(lines[:count])
        if _ONE_COLUMN.fullmatch(sample):
            return ";"
        scores: dict[str, float] = {}
        for sep in SEPARATORS:
            beaten = sep == ALIGNED and max(scores.values(), default=0) >= 1.75  # the most that spaces can score
            if not beaten and (sep.encode() in sample or sep == ALIGNED):
                scores[sep] = _score(_rows(sample, sep, encoding), sep)
        best = max(scores, key=scores.__getitem__, default=",")
        if scores.get(best, 0) > _CLEAR or count >= len(lines):
            break
    if best == "\t":
        tabbed, aligned = ([row.cells for row in _rows(sample, sep, encoding)] for sep in ("\t", ALIGNED))
        widths = set(map(len, tabbed))
        if len(widths) > 1 and set(map(len, aligned)) == {min(widths)} == {usual_width(tabbed)}:
            return ALIGNED  # some tabs are doubled, to line the columns up
    return best if scores.get(best) else ","


def _rows(sample: bytes, sep: str, encoding: str | None) -> list[Row]:
    records = [record for record in split_records(sample, sep)[0] if not blank(sep)(record)]
    return [Row(line, split_cells(each, sep, encoding)) for line, each in enumerate(records)]


def _score(rows: list[Row], sep: str) -> float:
    run = first_long_run(rows, most=12)
    if not run or len(run[0].cells) == 1:
        return 0.0
    cells = [cell for row in run[-5:] for cell in row.cells[:40] if cell.strip()]
    values = sum(kind(cell) != "label" for cell in cells) / max(1, len(cells))
    even = sum(len(row.cells) == len(run[0].cells) for row in rows) / len(rows)
    if sep == ALIGNED:  # spaces are common inside cells, so they must do clearly better
        return even + values - 0.25 if values or len(rows) == 1 else 0.0
    return even + values + (0.2 if sep != "," else 0.0)
