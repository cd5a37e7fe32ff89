"""Checking the reading options, and refusing those that mean nothing for a source."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fitline.errors import UsageError
from fitline.sources.base import ReadOptions, clean_name

ALIGNED = " "  # as a separator: any run of spaces and tabs
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", ALIGNED: "spaces"}
_SPELLED = {name: sep for sep, name in SEPARATORS.items()} | {"\\t": "\t", "space": ALIGNED, "whitespace": ALIGNED}
_ONLY_FOR = {
    "sheet": ("a workbook",),
    "sep": ("a text file",),
    "encoding": ("a text file", "a Stata file", "an SPSS file", "a SAS file"),
    "query": ("a SQLite database", "a PostgreSQL database"),
    "skip": ("a text file", "a workbook"),
    "lines": ("a text file", "a workbook"),
    "header": ("a text file", "a workbook"),
}
_DEFAULTS = ReadOptions()


def checked(options: ReadOptions) -> ReadOptions:
    """The same options, valid and in one spelling."""
    if options == _DEFAULTS:
        return options
    if options.decimal not in (None, ".", ","):
        raise UsageError(f'--decimal is "." or ",", not "{options.decimal}".')
    if options.date_order not in (None, "dmy", "mdy"):
        raise UsageError(f'--date-order is dmy or mdy, not "{options.date_order}".')
    if options.skip is not None and (not isinstance(options.skip, int) or options.skip < 0):
        raise UsageError(f"--skip is a number of lines, 0 or more, not {options.skip}.")
    if options.skip is not None and options.lines is not None:
        raise UsageError("--skip and --lines both say where the table starts.\nGive one of them.")
    line_range(options)
    names = options.names.split(",") if isinstance(options.names, str) else options.names
    missing = [options.missing] if isinstance(options.missing, str | int | float) else options.missing
    strip = tuple(
        clean_name(str(mark)) for mark in ([options.strip] if isinstance(options.strip, str) else options.strip or ())
    )
    if not all(strip) or any(mark[-1].isdigit() for mark in strip):
        raise UsageError('--strip is a mark that follows a number, such as "*", and does not end in a digit.')
    saved = options.saved
    return replace(
        options,
        names=None if names is None else tuple(clean_name(str(name)) for name in names),
        missing=tuple(clean_name(str(text)) for text in dict.fromkeys((*saved.missing, *(missing or ())))),
        strip=tuple(dict.fromkeys(saved.strip + strip)),
        type=tuple(f"{name}={kind}" for name, kind in types_of(options.type).items()),
        sep=None if options.sep is None else _separator(str(options.sep)),
        encoding=None if options.encoding is None else _encoding(options.encoding),
    )


def line_range(options: ReadOptions) -> tuple[int, int | None]:
    """The first line to look at, and the last if that is given."""
    if options.lines is None:
        return (options.skip or 0) + 1, None
    if found := re.fullmatch(r"([0-9]{0,15}):([0-9]{0,15})", str(options.lines).replace(" ", "")):
        first, last = int(found[1] or 1), int(found[2]) if found[2] else None
        if first >= 1 and (last is None or last >= first):
            return first, last
    raise UsageError(f'--lines is the first and the last line, such as 5:120 or 5:, not "{options.lines}".')


def types_of(given: str | Iterable[str] | Mapping[str, str] | None) -> dict[str, str]:
    """`--type` as a mapping from a column's name to text, number, date or local."""
    if isinstance(given, Mapping):
        given = [f"{name}={kind}" for name, kind in given.items()]
    types: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given or ():
        name, _, kind = (clean_name(part) for part in str(text).rpartition("="))
        if not name or kind.lower() not in ("text", "number", "date", "local"):
            raise UsageError(f'--type is COLUMN=text, COLUMN=number, COLUMN=date or COLUMN=local, not "{text}".')
        if types.setdefault(name, kind.lower()) != kind.lower():
            raise UsageError(f"--type gives {name} two types, {types[name]} and {kind}.\nChoose one.")
    return types


def refuse_unused(options: ReadOptions, name: str, what: str) -> None:
    for option, users in _ONLY_FOR.items():
        if getattr(options, option) is not None and what not in users:
            raise UsageError(f"--{option} is for {' or '.join(users)}, and {name} is {what}.\nLeave it out.")


def _separator(text: str) -> str:
    sep = _SPELLED.get(text.lower(), text)
    if len(sep) != 1 or not sep.isascii() or sep.isalnum() or sep in '"\r\n\0':
        raise UsageError(f'--sep is one punctuation mark, "tab" or "spaces", not "{text}".')
    return sep


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # also refuses codecs that are not for text
        return codecs.lookup(name).name
    except (LookupError, ValueError, TypeError):
        raise UsageError(f'--encoding "{name}" is not known.\nTry utf-8, utf-16 or cp1252.') from None
