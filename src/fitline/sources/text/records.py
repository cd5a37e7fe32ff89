"""Text to records and fields, with the quoting rules of pyarrow's parser, which does not say where its rows were.

A quote means something only at the start of a field, so `3" pipe` is plain text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from fitline.sources.options import ALIGNED

_INSIDE = rb'[^"]*+(?:""[^"]*+)*+'
_INSIDE_LINE = rb'[^"\r\n]*+(?:""[^"\r\n]*+)*+'


class Grammar(NamedTuple):
    mark: bytes  # the separator, as it is written in a pattern's set of characters
    record: re.Pattern[bytes]
    field: re.Pattern[bytes]
    blank: bytes  # a pattern for a record with no cells (a code fence counts as one), without its line end


@cache
def grammar(sep: str) -> Grammar:
    mark = rb" \t" if sep == ALIGNED else re.escape(sep.encode())
    rest = rb"[^%b\r\n]*+" % mark
    # Text may follow a closing quote on the same line. After a line break it means that two stray quotes have
    # met, and taking them for a pair would swallow the rows between.
    field = rb' *+(?:"%b"%b|"%b" *(?![^%b\r\n])|(?!")%b)' % (_INSIDE_LINE, rest, _INSIDE, mark, rest)
    record = rb"%b(?:[%b]%b)*+(?:\r\n?|\n|\Z)" % (field, mark, field)
    if sep == ALIGNED:
        record = rb"[ \t]*+(?:(?![\r\n]|\Z)%b[ \t]*+)*+(?:\r\n?|\n|\Z)" % field
    parts = rb'(?: *+"(%b)")?(%b)' % (_INSIDE, rest)
    parts = rb"(?=[^ \t])" + parts if sep == ALIGNED else rb"(?:\A|[%b])" % mark + parts
    return Grammar(mark, re.compile(record), re.compile(parts), rb'(?:[ \t%b\x1a]|""(?!")|```[a-z]*)*+' % mark)


def split_records(data: bytes, sep: str) -> tuple[list[bytes], int]:
    """The records with their line ends, and where they stop: short of the end if a quote is still open there."""
    if b'"' not in data:
        return data.splitlines(keepends=True), len(data)
    records = list(each_record(data, sep))
    return records, sum(map(len, records))


def each_record(data: bytes, sep: str) -> Iterator[bytes]:
    at, match = 0, grammar(sep).record.match
    while (quote := data.find(b'"', at)) >= 0:
        if start := max(data.rfind(b"\n", at, quote), data.rfind(b"\r", at, quote)) + 1:
            yield from data[at:start].splitlines(keepends=True)
            at = start
        found = match(data, at)
        if not found:
            return
        yield found[0]
        at = found.end()
    yield from data[at:].splitlines(keepends=True)


def split_fields(record: bytes, sep: str) -> list[bytes]:
    record = record.rstrip(b"\r\n")
    if b'"' not in record:
        return record.split(None if sep == ALIGNED else sep.encode())
    if sep != ALIGNED and record.startswith(sep.encode()):  # the pattern would match twice at the start
        record = b'""' + record
    return [quoted.replace(b'""', b'"') + rest for quoted, rest in grammar(sep).field.findall(record)]


def split_cells(record: bytes, sep: str, encoding: str | None) -> list[str]:
    """The fields as text. Bytes that do not fit the encoding become lone surrogates."""
    if sep != ALIGNED and b'"' not in record:
        return record.rstrip(b"\r\n").decode(encoding or "ascii", "surrogateescape").split(sep)
    return [field.decode(encoding or "ascii", "surrogateescape") for field in split_fields(record, sep)]


def join_fields(fields: list[bytes], sep: str) -> bytes:
    return b'"%b"\n' % (b'"%b"' % sep.encode()).join([field.replace(b'"', b'""') for field in fields])


@cache
def blank(sep: str) -> Callable[[bytes], object]:
    return re.compile(grammar(sep).blank + rb"[\r\n]*").fullmatch


def count_lines(data: bytes) -> int:
    """How many lines end in the data."""
    ends = data.count(b"\n")
    return ends + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else ends


def count_all_lines(data: bytes) -> int:
    """With a last one that has no end."""
    return count_lines(data) + (data[-1:] not in b"\r\n")


def last_line_start(data: bytes) -> int:
    """Just after the last line end that is sure to be complete: a final CR may be half of one."""
    return max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1


def last_line(data: bytes) -> bytes:
    """Without its line end."""
    end = len(data) - (2 if data.endswith(b"\r\n") else data.endswith((b"\r", b"\n")))
    start = data.rfind(b"\n", 0, end) + 1
    return data[max(start, data.rfind(b"\r", start, end) + 1) : end]
