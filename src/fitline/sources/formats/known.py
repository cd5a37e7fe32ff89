"""Telling a file's format from its first bytes, whatever it is called."""

from __future__ import annotations

import re
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.bytestream import File, spool
from fitline.sources.options import refuse_unused
from fitline.sources.pieces import Reader
from fitline.sources.refused import refuse_if_known

_START = 1 << 14  # bytes: enough to pass an ARFF file's comments


class Format(NamedTuple):
    what: str
    start: bytes  # a pattern for its first bytes
    opener: str  # a function from a file and the options to a `Reader`, which is imported only when it is needed
    seeks: bool = True  # so a compressed one must be unpacked first


_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_TEXT = Format("a text file", rb"", "text.reader.open_text", seeks=False)
# JSON after a code fence or a comment is not valid, but its own reader is the one to say so.
_JSON = rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(?:(?:```|//|/\*|#).*\n)*+[\s\0]*+(?:\[[\s\0]*+)?\{[\s\0]*+"'
FORMATS = (
    Format("a Parquet file", rb"PAR1\x15", "formats.columnar.open_parquet"),
    Format("an Arrow file", rb"ARROW1|\xff{4}", "formats.columnar.open_ipc"),
    Format("a workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", "formats.workbook.open_workbook"),
    Format("a Stata file", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "formats.statistical.open_stata"),
    Format("an SPSS file", rb"\$FL[23]@\(#\)", "formats.statistical.open_spss"),
    Format("a SAS file", rb"\0{12}\xc2\xea\x81\x60", "formats.statistical.open_sas"),
    Format("a SAS file", rb"HEADER RECORD\*{7}LIB", "formats.statistical.open_sas_transport"),
    Format("a SQLite database", rb"SQLite format 3\0", "formats.sqlite.open_sqlite"),
    Format("a JSON file", _JSON, "formats.json_records.open_json", seeks=False),
)


def open_file(file: File, options: ReadOptions) -> Reader:
    file, found = _recognised(file)
    refuse_unused(options, file.name, found.what)
    module, _, function = found.opener.rpartition(".")
    reader: Reader = getattr(import_module(f"fitline.sources.{module}"), function)(file, options)
    return replace(reader, choices={"format": found.what.split(" ", 1)[1].removesuffix(" file"), **reader.choices})


def _recognised(file: File, in_zip: bool = False) -> tuple[File, Format]:
    """The file that holds the table, which may be an unpacked copy, and its format."""
    with file.unpacked() as (stream, stored):
        start, packed = stream.read(_START), stream is not stored
    if not start:
        raise FitlineError(f"{file.name} is empty.\nCheck that it was saved in full.")
    found = next((each for each in FORMATS if re.match(each.start, start)), _TEXT)
    if packed and found.seeks:
        with file.unpacked() as (stream, _):
            file = spool(file.name, stream)
    if start.startswith(_ZIP) or file.member:
        from fitline.sources.formats.zips import table_in

        if member := table_in(file, in_zip):
            return _recognised(member, in_zip=True)
    if found is _TEXT:
        refuse_if_known(file.name, start)
    return file, found
