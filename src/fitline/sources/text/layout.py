"""How a text file is laid out, worked out from its first lines: encoding, separator, and where the rows start."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.cells.encoding import decode_cells, detect, undecodable
from fitline.sources.cells.grammar import kind_of
from fitline.sources.options import ALIGNED, SEPARATORS
from fitline.sources.pieces import HEAD_ROWS
from fitline.sources.text.header import Row, Top, find_top, is_comment, usual_width
from fitline.sources.text.records import blank, count_lines, last_line_start, split_fields, split_records

_BYTEWISE = (None, "utf-8", "ascii", "cp1252", "iso8859-1", "iso8859-15")  # parsed as they are; others are recoded
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
_TRIED_ROWS = 60
_SPLIT = re.compile(r" ?[-$£€]*\d+,\d+(?:\.\d\d)?[ %€]*")
_ONE_COLUMN = re.compile(rb"[^\s,;|\d]++[\r\n]++(?:-?\d++(?:,\d++)?[\r\n]*+)++")  # one name above decimal commas


class Layout(NamedTuple):
    sep: str
    encoding: str | None  # of the bytes that are parsed
    recode: str | None  # the file's encoding, if it is turned into UTF-8 first
    width: int
    columns: range  # the fields outside these are empty
    start: int  # the offset of the first row
    above: int  # the lines before it
    empty_rows: bool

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


def find_encoding(name: str, data: bytes, complete: bool, given: str | None) -> tuple[str | None, str | None]:
    """The encoding of the bytes to be parsed, and the one to recode from, if any."""
    encoding = "utf-8" if given == "utf-8-sig" else given
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 4 * data.count(0) > len(data)
    if not given and (wide or not data.isascii()):
        encoding = detect(data if complete or wide else data[: last_line_start(data)], wide)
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
        "Fix or delete the row. Text that holds the separator must be in quotes."
    )


def read_head(
    name: str, data: bytes, complete: bool, encoding: str | None, recode: str | None, options: ReadOptions
) -> Head | None:
    """The layout and first rows, or None if more of the file is needed to find a row."""
    probe = data[:4096]
    if 10 * (len(probe) - len(probe.translate(None, _CONTROLS))) > len(probe):
        raise not_text(name)
    if re.match(rb'\s*(?:\[?\s*\{\s*"|<\?xml|<!doctype|<html|%PDF)', probe, re.IGNORECASE):
        raise FitlineError(f"{name} is a document (JSON, HTML, XML or PDF), not a table.\nSave its rows as CSV.")
    data = data if complete else data[: last_line_start(data)]
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    skipped = data[start:].splitlines(keepends=True)[: options.skip] if options.skip else []
    start, above, sep = start + sum(map(len, skipped)), len(skipped), options.sep
    if told := re.compile(rb'"?sep=([\t;|,:])"?[\t;|,]*(?:\r\n?|\n)').match(data, start):  # Excel's hint
        start, above, sep = told.end(), above + 1, sep or told[1].decode()
    sep = sep or _separator(data[start:], encoding)

    records, stop = split_records(data[start:], sep)
    rows, offsets, below, end, line = [], [], [(start, above + 1)], start, above + 1
    for record in records:
        if not blank(sep)(record):
            rows.append(Row(line, decode_cells(split_fields(record, sep), encoding or "ascii")))
            offsets.append(end)
            below.append((end + len(record), line + count_lines(record)))
        end, line = end + len(record), line + count_lines(record)
        if len(rows) > HEAD_ROWS and not is_comment(rows[-HEAD_ROWS].cells):
            break
    else:
        if complete and start + stop < len(data):
            raise unclosed(f"{name}, line {line}")
        if not complete and sum(not is_comment(row.cells) for row in rows) < 20:
            return None
    if not rows:
        raise FitlineError(f"{name} has no rows{' after those skipped' if options.skip else ''}.")

    top = find_top(rows, options, f"{name}, line", aligned=sep == ALIGNED)
    if any(map(undecodable, top.names.values())):
        raise FitlineError(f"{name}, line {top.header}: the names are not {encoding} text.\nGive another --encoding.")
    start, line = (offsets[top.first], rows[top.first].line) if top.first < len(rows) else (end, line)
    if options.empty_rows:
        start, line = below[top.first]
    columns = range(min(top.names), max(top.names) + 1)
    layout = Layout(sep, encoding, recode, top.width, columns, start, line - 1, options.empty_rows)
    for line, cells in rows[top.first :]:
        if len(cells) != top.width:
            raise ragged(f"{name}, line {line}", len(cells), top.width)
    if sep == "," and not data.startswith(b'"', start) and _has_split_numbers(rows, top):
        raise FitlineError(
            f"{name}, line {top.header}: the rows have one field more than the header has names.\n"
            "If a number has a comma in it, put it in quotes. If the rows start with their names, start the header "
            "with a comma."
        )
    return Head(layout, top, rows[top.first :], end)


def _has_split_numbers(rows: list[Row], top: Top) -> bool:
    """Whether what was taken for R's row names may be a first column, pushed aside by `12,5` or `120,000`."""
    if top.names.get(0) != "" or not any(line == top.header and cells[0] for line, cells in rows[: top.first]):
        return False
    columns = list(zip(*(cells for _, cells in rows[top.first :]), strict=True))
    if not columns or columns[0] == tuple(str(number + (columns[0][0] != "0")) for number in range(len(columns[0]))):
        return False
    return any(all(map(_SPLIT.fullmatch, map(",".join, zip(*pair, strict=True)))) for pair in pairwise(columns))


def _separator(data: bytes, encoding: str | None) -> str:
    """The one that gives rows of one width, and numbers in them. Of equals, the one less likely inside a cell."""
    lines = [line for line in data[: 1 << 18].splitlines(keepends=True) if line.strip()]
    lines = [line for line in lines if not line.startswith(b"#")] or lines
    sample = b"".join(lines[:_TRIED_ROWS])
    if _ONE_COLUMN.fullmatch(sample):
        return ";"
    rows = {sep: list(_rows(sample, sep, encoding)) for sep in SEPARATORS if sep.encode() in sample or sep == ALIGNED}
    scores = {sep: _score(rows[sep], sep) for sep in rows}
    best = max(scores, key=scores.__getitem__)
    if best == "\t":
        widths = set(map(len, rows[best]))
        if len(widths) > 1 and set(map(len, rows[ALIGNED])) == {min(widths)} == {usual_width(rows[best])}:
            return ALIGNED  # some tabs are doubled, to line the columns up
    return best if scores[best] else ","


def _rows(sample: bytes, sep: str, encoding: str | None) -> Iterator[list[str]]:
    for record in split_records(sample, sep)[0]:
        if not blank(sep)(record):
            yield list(decode_cells(split_fields(record, sep), encoding or "ascii"))


def _score(rows: list[list[str]], sep: str) -> float:
    width = usual_width(rows)
    if width == 1:
        return 0.0
    full = [cells for cells in rows if len(cells) == width]
    cells = [cell for cells in full[-5:] for cell in cells[:40] if cell.strip()]
    values = sum(kind_of(cell) != "label" for cell in cells) / max(1, len(cells))
    even = len(full) / len(rows)
    if sep == ALIGNED:  # spaces are common inside cells, so they must do clearly better
        return even + values - 0.25 if values or len(rows) == 1 else 0.0
    return even + values + (0.2 if sep != "," else 0.0)
