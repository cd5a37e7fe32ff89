"""Writing rows of results as CSV or Parquet. Each piece is packed where it was computed, then written in order."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from fitline.display.spreadsheet import FORMULA_START, SIGNED_NUMBER, as_text_cell
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.sources import arrow
from fitline.sources.base import Batch

Format = Literal["csv", "tsv", "parquet"]
SUFFIXES: dict[str, Format] = {".tsv": "tsv", ".parquet": "parquet", ".pq": "parquet"}
NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".feather", ".arrow", ".gz", ".zst", ".html")


class Packed(NamedTuple):
    names: list[str]
    rows: Any  # encoded lines, or a table for Parquet


def format_of(out: Any) -> Format:
    suffix = "" if hasattr(out, "write") else Path(out).suffix.lower()
    if suffix in NOT_WRITTEN:
        raise UsageError(f"Rows are written as .csv, .tsv or .parquet, not {suffix}.")
    return SUFFIXES.get(suffix, "csv")


def packed(form: Format, batch: Batch | None, results: Mapping[str, Array]) -> Packed:
    """The batch's own columns, then the results."""
    names, columns = [], []
    if batch is not None and batch.carried is not None:
        for name, column in zip(batch.carried.column_names, batch.carried.columns, strict=True):
            parsed = form == "parquet" and name in batch.numbers and pa.types.is_string(column.type)
            columns.append(arrow.to_arrow(batch.numbers[name].astype(float)) if parsed else column)
            while name in results or name in names:
                name += " (input)"
            names.append(name)
    names += results
    columns += [arrow.strings(c.tolist()) if c.dtype == object else arrow.to_arrow(c) for c in results.values()]
    if form == "parquet":
        return Packed(names, pa.Table.from_arrays(columns, names))
    from pyarrow import csv as arrow_csv

    table = pa.Table.from_arrays([_inert(column) for column in columns], names)

    def lines(quoting: str) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        style = arrow_csv.WriteOptions(include_header=False, delimiter=_separator(form), quoting_style=quoting)
        arrow_csv.write_csv(table, sink, style)
        return sink.getvalue()

    try:
        return Packed(names, lines("none"))
    except pa.ArrowInvalid:  # some cell needs quotes, and Arrow then quotes all text
        return Packed(names, lines("needed"))


def _separator(form: Format) -> str:
    return "\t" if form == "tsv" else ","


def _inert(column: Any) -> Any:
    """The column with a quote mark before any text that a spreadsheet would run as a formula."""
    kind = column.type
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    import pyarrow.compute as pc

    try:
        text = column.cast(pa.string())
    except pa.ArrowException:  # lists, records, or bytes that are not text
        text = arrow.strings([None if cell is None else str(cell) for cell in column.to_pylist()])
    text = arrow.native(text)
    risky = pc.match_substring_regex(text, FORMULA_START)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, SIGNED_NUMBER))
    return pc.if_else(risky, pc.replace_substring_regex(text, "(?s)^(.)", "'\\1", max_replacements=1), text)


def write_table(pieces: Iterable[Packed], form: Format, out: Any) -> None:
    """`out` is a path, or for text an open binary file."""
    pieces = iter(pieces)
    first = next(pieces)
    with ExitStack() as closing:
        if form == "parquet":
            from pyarrow import parquet

            writer = closing.enter_context(parquet.ParquetWriter(out, first.rows.schema))
            for piece in chain([first], pieces):
                writer.write_table(piece.rows.cast(writer.schema))
            return
        file = out if hasattr(out, "write") else closing.enter_context(open(out, "wb"))
        header = io.StringIO()
        csv.writer(header, delimiter=_separator(form), lineterminator="\n").writerow(map(as_text_cell, first.names))
        file.write(header.getvalue().encode())
        for piece in chain([first], pieces):
            file.write(piece.rows)
