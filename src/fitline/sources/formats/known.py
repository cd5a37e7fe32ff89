"""Telling a file's format from its first bytes, whatever it is called."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.bytestream import File, spool
from fitline.sources.options import refuse_unused
from fitline.sources.pieces import Reader

_TEXT = ("a text file", "text.reader", "open_text")
_FORMATS = {
    b"PAR1\x15": ("a Parquet file", "formats.columnar", "open_parquet"),
    b"ARROW1": ("an Arrow file", "formats.columnar", "open_ipc"),
    b"\xff\xff\xff\xff": ("an Arrow file", "formats.columnar", "open_ipc"),
    b"PK\x03\x04": ("a workbook", "formats.workbook", "open_workbook"),
    b"\xd0\xcf\x11\xe0": ("a workbook", "formats.workbook", "open_workbook"),
}


def open_file(file: File, options: ReadOptions) -> Reader:
    with file.unpacked() as (stream, stored):
        start = stream.read(8)
        found = next((found for magic, found in _FORMATS.items() if start.startswith(magic)), _TEXT)
        if stream is not stored and found is not _TEXT:  # these formats need to seek
            with file.unpacked() as (again, _):
                file = spool(file.name, again)
    if not start:
        raise FitlineError(f"{file.name} is empty.\nCheck that it was saved in full.")
    what, module, function = found
    refuse_unused(options, file.name, what)
    reader: Reader = getattr(import_module(f"fitline.sources.{module}"), function)(file, options)
    return replace(reader, choices={"format": what.split(" ", 1)[1].removesuffix(" file"), **reader.choices})
