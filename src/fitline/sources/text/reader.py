"""Text tables: the first lines tell the layout, and the rest is cut into blocks that are parsed apart.

A cut at a line end is a cut between rows unless it falls inside quotes. Each block checks that it ends outside them,
which proves the next one's start. If it does not, reading resumes there, with the cuts found in sequence.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions, Resume
from fitline.sources.bytestream import File
from fitline.sources.options import SEPARATORS
from fitline.sources.pieces import Piece, Pieces, Place, Plan, Raw, Reader
from fitline.sources.text.grid import grid_pieces, to_raw
from fitline.sources.text.layout import Head, Layout, find_encoding, read_head, unclosed
from fitline.sources.text.records import blank, count_all_lines, count_lines, last_line_start, split_records

PARTITION_BYTES = 4 << 20
HEAD_BYTES = 1 << 18
LONGEST_ROW = 32 << 20
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


def open_text(file: File, options: ReadOptions) -> Reader:
    data, complete, share, packed, head = _top(file, options)
    layout, rows = head.layout, head.rows
    whole = complete and head.end == len(data)
    raw = to_raw(rows, layout.columns, file.name, "line", whole, layout.point)
    # Positions are offsets, as they are when the file is read in blocks.
    span = count_all_lines(data) if whole else raw.place.span
    raw = raw._replace(place=raw.place._replace(position=layout.start, span=span), encoding=layout.encoding)
    size = round(len(rows) * (1 if whole else (len(data) / share - layout.start) / max(1, head.end - layout.start)))
    encoding = re.sub("utf.*", lambda name: name[0].upper(), layout.recode or layout.encoding or "utf-8")
    choices = {"encoding": encoding, "separator": SEPARATORS.get(layout.sep, layout.sep), **head.top.choices("line")}
    at_hand = whole and len(data) <= PARTITION_BYTES and not layout.empty_rows
    pieces = partial(grid_pieces, raw) if at_hand else partial(_pieces, file, layout, packed)
    named = head.top.header is not None
    alike = layout._replace(encoding=options.encoding and layout.encoding)
    sibling = partial(_sibling, alike, data[: layout.start]) if named and not layout.recode else None
    return Reader(file.name, head.top.names, raw, pieces, size, whole, named, choices, sibling=sibling)


class _Top(NamedTuple):
    data: bytes  # the first bytes
    complete: bool
    share: float
    packed: bool
    head: Head


def _top(file: File, options: ReadOptions) -> _Top:
    wanted = HEAD_BYTES
    while wanted <= LONGEST_ROW:
        with file.unpacked() as (stream, stored):
            data = stream.read(wanted)
            share = stored.tell() / file.size
            complete = not stream.read(1)
        encoding, recode = find_encoding(file.name, data, complete, options.encoding)
        if recode:
            data = _recode(file, codecs.getincrementaldecoder(recode)(), data, complete)
        if head := read_head(file.name, data, complete, encoding, recode, options):
            return _Top(data, complete, share, stream is not stored, head)
        wanted *= 8
    # No row ends in sight: reading it as if it ended here names the open quote, if that is the cause.
    read_head(file.name, data[: last_line_start(data)], True, encoding, recode, options)
    raise FitlineError(f"{file.name} has no rows near its top.\nCheck that it is a table, or give --skip.")


def _recode(file: File, decoder: codecs.IncrementalDecoder, data: bytes, final: bool) -> bytes:
    try:
        return decoder.decode(data, final).encode()
    except UnicodeError as error:
        raise FitlineError(f"{file.name} cannot be decoded: {error}.\nGive its encoding with --encoding.") from None


def _sibling(layout: Layout, preamble: bytes, file: File) -> Pieces | None:
    with file.unpacked() as (stream, stored):
        same = stream.read(len(preamble)) == preamble and preamble.endswith(b"\n")
    return partial(_pieces, file, layout, stream is not stored) if same else None


def _pieces(file: File, layout: Layout, packed: bool, plan: Plan) -> Iterator[Piece]:
    if packed or layout.recode or file.spooled:  # a spooled file is where no worker can see it
        yield from _streamed(file, layout, plan, layout.start, careful=False)
        return
    for start in range(layout.start, file.size, PARTITION_BYTES):
        stop = min(start + PARTITION_BYTES, file.size)
        yield Piece(
            partial(_load_range, file, layout, plan, start, stop), (stop - start) / (file.size - layout.start), plan
        )


def _load_range(file: File, layout: Layout, plan: Plan, start: int, stop: int) -> Raw:
    with file.open() as stream:
        start, stop = (at if at == layout.start else _next_line(stream, at, file.size) for at in (start, stop))
        stream.seek(start)
        data = stream.read(stop - start)
        last = file.size - stop < 4096 and all(map(blank(layout.sep), stream.read().splitlines()))
    return _load(file, layout, plan, data, start, last, sure=stop == file.size)


def _next_line(stream: Any, at: int, size: int) -> int:
    """The first start of a line from `at` on."""
    for offset in range(at - 1, size - 1, 4096):
        stream.seek(offset)
        if found := _LINE_END.search(stream.read(4097)):
            return offset + found.end()
    return size


def _blocks(file: File, layout: Layout, start: int, size: int) -> Iterator[tuple[bytes, float]]:
    """The bytes to be parsed from offset `start` on, each block with the share of the file read so far."""
    with file.unpacked() as (stream, stored):
        decoder = layout.recode and codecs.getincrementaldecoder(layout.recode)()
        if stream is stored and not decoder:
            stream.seek(start)
            start = 0
        while data := stream.read(size):
            if decoder:
                data = _recode(file, decoder, data, final=len(data) < size)
            data, start = data[start:], max(0, start - len(data))
            if data:
                yield data, stored.tell() / file.size


def _streamed(file: File, layout: Layout, plan: Plan, start: int, careful: bool) -> Iterator[Piece]:
    """Pieces that carry their bytes. A careful cut is at the end of a record, and the others at the end of a line."""
    data, done, share = b"", None if careful else 0.0, 0.0
    for block, reached in _blocks(file, layout, start, PARTITION_BYTES):
        end = last_line_start(data)
        if careful:
            end = split_records(data[:end], layout.sep)[1]
        if end:
            yield Piece(partial(_load, file, layout, plan, data[:end], start, False, careful), share, plan)
            data, start, share = data[end:], start + end, 0.0
        elif len(data) > LONGEST_ROW:
            raise unclosed(_place(file, layout, start, 0, 0, None).line(1 + layout.above * (start == layout.start)))
        data, share, done = data + block, share + (len(block) / file.size if done is None else reached - done), reached
    if data:
        yield Piece(partial(_load, file, layout, plan, data, start, True, True), share, plan)


def _load(file: File, layout: Layout, plan: Plan, data: bytes, start: int, last: bool, sure: bool) -> Raw:
    """`sure` says that the block does not end inside a quoted field, unless that never closes."""
    from fitline.sources.text.blocks import BadLine, parse

    above = layout.above if start == layout.start else 0
    try:
        block = parse(data, layout, plan, last)
    except BadLine as bad:
        if bad.error is unclosed and not sure:
            raise Resume(partial(_streamed, file, layout, plan, start, careful=True)) from None
        raise bad.error(_place(file, layout, start, 0, 0, None).line(above + bad.line)) from None
    numbered = None if block.numbered is None else np.asarray(block.numbered, np.int64) + above
    place = _place(file, layout, start, block.rows, above + block.span, numbered)
    return Raw(block.columns, place, layout.encoding, layout.point, block.footer)


def _place(file: File, layout: Layout, start: int, rows: int, span: int, numbered: Any) -> Place:
    above = 0 if start == layout.start else partial(_lines_before, file, layout, start)
    return Place(file.name, "line", start, rows, span, above, numbered)


def _lines_before(file: File, layout: Layout, offset: int) -> int:
    lines, split = 0, False
    for block, _ in _blocks(file, layout, 0, PARTITION_BYTES):
        lines += count_lines(block[:offset]) - (split and block.startswith(b"\n"))
        offset, split = offset - len(block), block.endswith(b"\r")
        if offset <= 0:
            break
    return lines
