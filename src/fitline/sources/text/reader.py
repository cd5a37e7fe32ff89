"""Text tables: the first lines tell the layout, and the rest is cut into blocks that are parsed apart.

A cut at a line end is a cut between rows unless it falls inside quotes. Each block checks that it ends outside them,
which proves the next one's start. If it does not, reading resumes there, with the cuts found in sequence.

Notes or another table may lie below the table. A block in which it seems to end stops the pass in the same way:
the rest of the file is searched, and reading resumes with the end known.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions, Resume
from fitline.sources.bytestream import File
from fitline.sources.options import SEPARATORS, line_range
from fitline.sources.passed import Passed
from fitline.sources.pieces import Joined, Piece, Pieces, Place, Plan, Raw, Reader
from fitline.sources.text.ending import ending_in, may_end
from fitline.sources.text.grid import grid_pieces, to_raw
from fitline.sources.text.layout import Head, Layout, find_encoding, ragged, read_head, too_long, unclosed
from fitline.sources.text.records import blank, count_all_lines, count_lines, last_line, last_line_start, split_records

PARTITION_BYTES = 4 << 20
HEAD_BYTES = 1 << 18
LONGEST_ROW = 32 << 20
_CONTEXT = 100  # rows
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


def open_text(file: File, options: ReadOptions) -> Reader:
    data, complete, share, packed, head = _top(file, options)
    layout, last = head.layout, line_range(options)[1]
    if last:
        layout = layout._replace(stop=_offset_of_line(file, layout, last + 1))
    elif _seems_to_end(data[layout.start : head.end], layout, solid=False):
        layout = _with_end(file, layout, layout.start)
    below = min((passed.first for passed in layout.passed if passed.side == "below"), default=inf)
    rows = [row for row in head.rows if row.line < below]
    for line, cells, _ in rows:
        if len(cells) != layout.width:
            raise ragged(f"{file.name}, line {line}", len(cells), layout.width)
    stop = min(layout.stop or inf, len(data) if complete else inf)
    whole = stop <= head.end
    raw = to_raw(rows, layout.columns, file.name, "line", layout.point)
    # Positions are offsets, as they are when the file is read in blocks.
    span = count_all_lines(data) if whole else raw.place.span
    raw = raw._replace(place=raw.place._replace(position=layout.start, span=span), encoding=layout.encoding)
    length = min(stop, len(data) / share) - layout.start
    size = len(rows) if whole else round(len(rows) * length / max(1, head.end - layout.start))
    encoding = re.sub("utf.*", lambda name: name[0].upper(), layout.recode or layout.encoding or "utf-8")
    choices = {"encoding": encoding, "separator": SEPARATORS.get(layout.sep, layout.sep), **head.top.choices("line")}
    at_hand = whole and stop <= PARTITION_BYTES and not layout.empty_rows
    pieces = (
        partial(grid_pieces, raw, layout.passed) if at_hand else partial(_pieces, file, layout, packed, layout.start)
    )
    named = head.top.header is not None
    alike = head.layout._replace(encoding=options.encoding and layout.encoding)
    reader = Reader(file.name, head.top.names, raw, pieces, size, whole, named, choices)
    preamble = data[: layout.start]
    if not named or layout.recode or last or not preamble.endswith(b"\n"):
        return reader
    together = None if packed or alike.passed else partial(_together, alike, preamble)
    return replace(reader, sibling=partial(_sibling, alike, preamble), together=together)


class _Top(NamedTuple):
    data: bytes  # the first bytes
    complete: bool
    share: float
    packed: bool
    head: Head


def _top(file: File, options: ReadOptions) -> _Top:
    for wanted in (HEAD_BYTES, 8 * HEAD_BYTES, LONGEST_ROW + 8 * HEAD_BYTES):
        with file.unpacked() as (stream, stored):
            data = stream.read(wanted)
            share = stored.tell() / file.size
            complete = not stream.read(1)
        encodings = find_encoding(file.name, data, complete, options.encoding, options.saved.encoding)
        if recode := encodings[1]:
            data = _recode(file, codecs.getincrementaldecoder(recode)(), data, complete)
        if (line := _overlong_line(data)) is not None:
            raise too_long(f"{file.name}, line {line}")
        fewest = 20 if wanted < LONGEST_ROW else 2
        if head := read_head(file.name, data, complete, fewest, encodings, options):
            return _Top(data, complete, share, stream is not stored, head)
    # No row ends in sight: reading it as if it ended here names the open quote, if that is the cause.
    if options.lines is None:
        read_head(file.name, data[: last_line_start(data)], True, 0, encodings, options)
    raise FitlineError(f"{file.name} has no rows in its first 32 MB.\nCheck that it is a table, or cut it out.")


def _overlong_line(data: bytes) -> int | None:
    if len(data) <= LONGEST_ROW:
        return None
    return next((line for line, text in enumerate(data.splitlines(), 1) if len(text) > LONGEST_ROW), None)


def _recode(file: File, decoder: codecs.IncrementalDecoder, data: bytes, final: bool) -> bytes:
    try:
        return decoder.decode(data, final).encode()
    except UnicodeError as error:
        raise FitlineError(f"{file.name} cannot be decoded: {error}.\nGive its encoding with --encoding.") from None


def _sibling(layout: Layout, preamble: bytes, file: File) -> Pieces | None:
    with file.unpacked() as (stream, stored):
        same = stream.read(len(preamble)) == preamble
    return partial(_pieces, file, layout, stream is not stored, layout.start) if same else None


def _together(layout: Layout, preamble: bytes, files: Sequence[File], plan: Plan) -> Joined | None:
    from fitline.sources.text.together import read_together

    return read_together(layout, preamble, files, plan)


def _pieces(file: File, layout: Layout, packed: bool, first: int, plan: Plan) -> Iterator[Piece]:
    """From offset `first` on, which starts a row."""
    plan.note(file.name, layout.passed)
    if packed or layout.recode or file.spooled:  # a spooled file is where no worker can see it
        yield from _streamed(file, layout, plan, first, careful=False)
        return
    end = int(min(layout.stop or inf, file.size))
    for start in range(first, end, PARTITION_BYTES):
        stop = min(start + PARTITION_BYTES, end)
        load = partial(_load_range, file, layout, plan, start, stop, start == first, stop == end)
        yield Piece(load, (stop - start) / (end - layout.start), plan)


def _load_range(file: File, layout: Layout, plan: Plan, start: int, stop: int, first: bool, last: bool) -> Raw:
    end = int(min(layout.stop or inf, file.size))
    with file.open() as stream:
        start = start if first else _next_line(stream, start, end)
        stop = stop if last else _next_line(stream, stop, end)
        stream.seek(start)
        data = stream.read(stop - start)
    return _load(file, layout, plan, data, start, sure=stop == end)


def _next_line(stream: Any, at: int, size: int) -> int:
    """The first start of a line from `at` on. The search gives up inside a row that is past the limit."""
    size = min(size, at + LONGEST_ROW + 1)
    for offset in range(at - 1, size - 1, 4096):
        stream.seek(offset)
        if found := _LINE_END.search(stream.read(4097)):
            return min(size, offset + found.end())
    return size


def _blocks(file: File, layout: Layout, start: int) -> Iterator[tuple[bytes, float]]:
    """The bytes to be parsed from offset `start` to the table's end, each block with the share of the file read."""
    with file.unpacked() as (stream, stored):
        decoder = layout.recode and codecs.getincrementaldecoder(layout.recode)()
        offset = stream.seek(start) if stream is stored and not decoder else 0
        stop = layout.stop or inf
        while offset < stop and (data := stream.read(PARTITION_BYTES)):
            if decoder:
                data = _recode(file, decoder, data, final=len(data) < PARTITION_BYTES)
            wanted = data[max(0, start - offset) : int(min(len(data), stop - offset))]
            offset += len(data)
            if wanted:
                yield wanted, stored.tell() / file.size


def _cut(file: File, layout: Layout, start: int, careful: bool) -> Iterator[tuple[bytes, int, float, bool]]:
    """Blocks, each with its offset, its share, and whether it is sure to end outside quotes.

    A careful cut is at the end of a record, and the others at the end of a line.
    """
    data, share, done = b"", 0.0, 0.0 if start == layout.start else None
    for block, reached in _blocks(file, layout, start):
        end = last_line_start(data)
        if careful:
            end = split_records(data[:end], layout.sep)[1]
        if end:
            yield data[:end], start, share, careful
            data, start, share = data[end:], start + end, 0.0
        elif len(data) > LONGEST_ROW:
            raise too_long(_line_at(file, layout, start, 1))
        data, share, done = data + block, share + (len(block) / file.size if done is None else reached - done), reached
    if data:
        yield data, start, share, True


def _streamed(file: File, layout: Layout, plan: Plan, start: int, careful: bool) -> Iterator[Piece]:
    """Pieces that carry their bytes."""
    for data, offset, share, sure in _cut(file, layout, start, careful):
        yield Piece(partial(_load, file, layout, plan, data, offset, sure), share, plan)


def _load(file: File, layout: Layout, plan: Plan, data: bytes, start: int, sure: bool) -> Raw:
    """`sure` says that the block does not end inside a quoted field, unless that never closes."""
    from fitline.sources.text.blocks import BadLine, parse

    if (line := _overlong_line(data)) is not None:
        raise too_long(_line_at(file, layout, start, line))
    try:
        block = parse(data, layout, plan)
    except BadLine as bad:
        if bad.error is unclosed and not sure:
            raise Resume(partial(_streamed, file, layout, plan, start, careful=True)) from None
        if _seems_to_end(data, layout, solid=False):
            raise Resume(partial(_up_to_the_end, file, layout, plan, start)) from None
        raise bad.error(_line_at(file, layout, start, bad.line)) from None
    if _seems_to_end(data, layout, block.solid):
        raise Resume(partial(_up_to_the_end, file, layout, plan, start))
    above = layout.above if start == layout.start else 0
    numbered = None if block.numbered is None else np.asarray(block.numbered, np.int64) + above
    place = _place(file, layout, start, block.rows, above + block.span, numbered)
    return Raw(block.columns, place, layout.encoding, layout.point)


def _seems_to_end(data: bytes, layout: Layout, solid: bool) -> bool:
    """A last line that is blank counts, since it tells how to take the next block's first."""
    if layout.stop is not None or not data or not may_end(data, layout, solid):
        return False
    return (not layout.shape.spaced and bool(blank(layout.sep)(last_line(data)))) or ending_in(data, layout) is not None


def _up_to_the_end(file: File, layout: Layout, plan: Plan, start: int) -> Iterator[Piece]:
    with file.unpacked() as (stream, stored):
        packed = stream is not stored
    return _pieces(file, _with_end(file, layout, start), packed, start, plan)


def _with_end(file: File, layout: Layout, start: int) -> Layout:
    """The layout with its `stop`, and the lines below that, after a search from offset `start`."""
    data, ending = b"", None
    for block, offset, _, _ in _cut(file, layout, start, careful=True):
        # What was seen last is looked at again: a stretch of notes may run on, and a total needs the rows above it.
        kept = (
            b"".join(split_records(data, layout.sep)[0][-_CONTEXT:]) if not ending or len(data) > LONGEST_ROW else data
        )
        data, start = kept + block, offset - len(kept)
        ending = ending_in(data, layout) if ending or may_end(data, layout, solid=False) else None
        if ending and ending.table:
            break
    if ending is None:
        return layout._replace(stop=inf)
    above = _lines_before(file, layout, start)
    table = ending.table and above + ending.table
    passed = Passed("below", above + ending.line, above + _last_filled_line(file, layout, start), ending.opening, table)
    return layout._replace(stop=start + ending.offset, passed=(*layout.passed, passed))


def _last_filled_line(file: File, layout: Layout, start: int) -> int:
    """Counting from offset `start`."""
    lines = last = 0
    for data, *_ in _cut(file, layout, start, careful=False):
        text = data.rstrip(b" \t\r\n\x1a" + layout.sep.encode())
        last, lines = lines + count_lines(text) + 1 if text else last, lines + count_lines(data)
    return last


def _offset_of_line(file: File, layout: Layout, line: int) -> float:
    line -= layout.above
    for data, offset, *_ in _cut(file, layout, layout.start, careful=False):
        if line <= (count := count_all_lines(data)):
            return offset + sum(map(len, data.splitlines(keepends=True)[: line - 1]))
        line -= count
    return inf


def _line_at(file: File, layout: Layout, start: int, line: int) -> str:
    return f"{file.name}, line {_lines_before(file, layout, start) + line}"


def _place(file: File, layout: Layout, start: int, rows: int, span: int, numbered: Any) -> Place:
    above = 0 if start == layout.start else partial(_lines_before, file, layout, start)
    return Place(file.name, "line", start, rows, span, above, numbered)


def _lines_before(file: File, layout: Layout, offset: int) -> int:
    lines, split = 0, False
    for block, _ in _blocks(file, layout, 0):
        lines += count_lines(block[:offset]) - (split and block.startswith(b"\n"))
        offset, split = offset - len(block), block.endswith(b"\r")
        if offset <= 0:
            break
    return lines
