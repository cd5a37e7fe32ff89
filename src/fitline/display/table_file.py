"""Writing rows as CSV, Parquet or a workbook. Each piece is packed where it was computed, then written in order."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from fitline.display.layout import visible
from fitline.display.spreadsheet import FORMULA_START, SIGNED_NUMBER, as_text_cell
from fitline.display.workbook import write_rows
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Batch
from fitline.sources.cells import arrow

Format = Literal["csv", "tsv", "parquet", "xlsx"]
SUFFIXES: dict[str, Format] = {".tsv": "tsv", ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
NOT_WRITTEN = (".xls", ".ods", ".json", ".feather", ".arrow", ".gz", ".zst", ".html")
_OPENS_FORMULA = np.array([bool(re.match(FORMULA_START, chr(byte))) for byte in range(256)])


class Packed(NamedTuple):
    names: list[str]
    rows: Any  # encoded lines, or a table for Parquet or a workbook
    untyped: tuple[int, ...] = ()  # the columns that came from a text file, and so may be numbers


def format_of(out: Any) -> Format:
    suffix = "" if hasattr(out, "write") else Path(out).suffix.lower()
    if suffix in NOT_WRITTEN:
        raise UsageError(f"Rows are written as .csv, .tsv, .parquet or .xlsx, not {suffix}.")
    return SUFFIXES.get(suffix, "csv")


def packed(form: Format, batch: Batch | None, results: Mapping[str, Array], dates: Collection[str] = ()) -> Packed:
    """The batch's own columns, then the results. A typed file gets features as numbers, but not those in `dates`."""
    names, columns, untyped = [], [], []
    is_typed = form in ("parquet", "xlsx")
    if batch is not None and batch.carried is not None:
        for name, column in zip(batch.carried.column_names, batch.carried.columns, strict=True):
            parsed = is_typed and name in batch.numbers and name not in dates and pa.types.is_string(column.type)
            columns.append(arrow.to_arrow(batch.numbers[name].astype(float)) if parsed else column)
            own = name
            while name in results or name in names or (name != own and name in batch.carried.column_names):
                name += " (input)"
            names.append(name)
        if all(map(pa.types.is_string, batch.carried.schema.types)):
            pairs = enumerate(batch.carried.column_names)
            untyped = [place for place, name in pairs if name not in batch.numbers and name not in batch.labels]
    names += results
    columns += [arrow.strings(c.tolist()) if c.dtype == object else arrow.to_arrow(c) for c in results.values()]
    if is_typed:
        return Packed(names, pa.Table.from_arrays(columns, names), tuple(untyped))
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

    def risky(cells: pa.Array) -> pa.Array:
        return pc.and_not(*(pc.match_substring_regex(cells, pattern) for pattern in (FORMULA_START, SIGNED_NUMBER)))

    text = _as_text(column)
    suspects = _suspects(text)
    if not len(suspects) or not pc.any(risky(text.take(arrow.to_arrow(suspects)))).as_py():
        return text
    return pc.if_else(risky(text), pc.replace_substring_regex(text, "(?s)^(.)", "'\\1", max_replacements=1), text)


def _as_text(column: Any) -> Any:
    try:
        return arrow.native(column.cast(pa.string()))
    except pa.ArrowException:  # lists, records, or bytes that are not text
        return arrow.strings([None if cell is None else str(cell) for cell in column.to_pylist()])


def _suspects(text: pa.Array) -> Array:
    """The cells that start like a formula, less plain negative numbers, on which patterns would spend half the run."""
    _, ends, buffer = text.buffers()
    if not len(text) or not buffer:
        return np.zeros(0, int)
    offsets = np.frombuffer(ends, np.int32, len(text) + 1, text.offset * 4)
    data = np.frombuffer(buffer, np.uint8)
    starts = offsets[:-1][offsets[1:] > offsets[:-1]]
    first = data[starts]
    if not _OPENS_FORMULA[first].any():
        return starts[:0]
    odd = (data - np.uint8(ord("0")) > 9) & (data != ord("."))
    odd[starts[first == ord("-")]] = False
    places = np.flatnonzero(odd[offsets[0] : offsets[-1]]) + offsets[0]
    return np.unique(np.searchsorted(offsets, places, "right") - 1)


def write_table(pieces: Iterable[Packed], form: Format, out: Any) -> None:
    """`out` is a path, or for text an open binary file."""
    try:
        if form == "parquet":
            _write_parquet((piece.rows for piece in pieces), Path(out))
        elif form == "xlsx":
            write_rows(pieces, Path(out))
        else:
            _write_text(pieces, form, out)
    finally:
        if isinstance(pieces, Generator):
            pieces.close()  # which ends the pass, and erases its progress line before any message


def _write_text(pieces: Iterable[Packed], form: Format, out: Any) -> None:
    with nullcontext(out) if hasattr(out, "write") else open(out, "wb") as file:
        for number, piece in enumerate(pieces):
            if not number:
                header = io.StringIO()
                csv.writer(header, delimiter=_separator(form)).writerow(map(as_text_cell, piece.names))
                _write_all(file, header.getvalue().removesuffix("\r\n").encode() + b"\n")
            _write_all(file, piece.rows)


def _write_all(file: Any, data: Any) -> None:
    """An unbuffered file, as standard output is under `python -u`, may take only part, and raises nothing."""
    if getattr(file, "isatty", bool)():  # a terminal would obey the escape codes in a cell
        data = visible(bytes(data).decode(errors="backslashreplace")).encode()
    rest = memoryview(data)
    while rest:
        written = file.write(rest)
        if not isinstance(file, io.RawIOBase):
            return
        rest = rest[written or 0 :]


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    """A file has one type for a column. If a later piece needs a wider one, the rows so far are written again."""
    first = next(tables)
    with ExitStack() as closing:
        writer = closing.enter_context(_writer(path, first.schema))
        for table in chain([first], tables):
            schema = pa.schema(map(_common, writer.schema, table.schema))
            if schema != writer.schema:
                writer.close()
                with _set_aside(path) as earlier:
                    writer = closing.enter_context(_writer(path, schema))
                    for group in range(earlier.num_row_groups):
                        writer.write_table(_cast(earlier.read_row_group(group), schema))
            writer.write_table(_cast(table, schema))


def _writer(path: Path, schema: pa.Schema) -> Any:
    from pyarrow.parquet import ParquetWriter

    # Measurements seldom repeat and hardly compress, and trying either takes longer than all the rest.
    others = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return ParquetWriter(path, schema, use_dictionary=others, compression=dict.fromkeys(others, "snappy"))


@contextmanager
def _set_aside(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    if not path.is_file():
        raise FitlineError(f"Cannot write {path}: a column changes its type midway.\nWrite to an ordinary file.")
    aside = path.with_name(f"{path.name}.earlier")
    try:
        with ParquetFile(path.replace(aside)) as earlier:
            yield earlier
    finally:
        aside.unlink(missing_ok=True)


def _common(one: pa.Field, other: pa.Field) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([one]), pa.schema([other])], promote_options="permissive").field(0)
    except pa.ArrowException:
        return one.with_type(pa.string())


def _cast(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema == schema:
        return table
    columns = []
    for column, field in zip(table.columns, schema, strict=True):
        try:
            columns.append(_as_text(column) if field.type == pa.string() else column.cast(field.type))
        except pa.ArrowException:
            raise FitlineError(
                f"Column {field.name} has several types, and no one Parquet type holds all its values exactly.\n"
                "Give it one type, or write the rows as .csv."
            ) from None
    return pa.Table.from_arrays(columns, schema=schema)
