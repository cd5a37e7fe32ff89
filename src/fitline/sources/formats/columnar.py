"""Parquet and Arrow IPC files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.bytestream import File, extra, temporary
from fitline.sources.cells.arrow import column_of, data_columns
from fitline.sources.formats.row_groups import passed_over, unwanted_groups
from fitline.sources.pieces import (
    HEAD_ROWS,
    Joined,
    Piece,
    Pieces,
    Place,
    Plan,
    Raw,
    Reader,
    Values,
    cut,
    held,
    rows_at,
)

PARTITION_ROWS = 100_000  # smaller row groups are read together
# A row group cannot be entered midway, so one with more cells than this is read in sequence and handed out in parts.
# On a cluster those parts would have to travel, so a worker takes on more.
LARGEST_GROUP, LARGEST_FOR_A_WORKER = 3 << 20, 24 << 20
_LARGEST_TOGETHER = 8 << 20  # cells: a small file may still unpack to very many
_HEAD_COLUMNS = 32  # each open column holds a page in memory
# Spark's INT96 timestamps would be read as nanoseconds, which wrap round outside 1677 to 2262.
_SETTINGS = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True, "pre_buffer": False}


@contextmanager
def _native(file: File) -> Iterator[Any]:
    """The file as pyarrow reads it without the GIL."""
    with file.open() as raw, raw if file.store else pa.OSFile(file.path) as handle:
        yield handle


def _names(file: File, schema: pa.Schema) -> dict[int, str]:
    names = data_columns(schema)
    if not names:
        raise FitlineError(f"{file.name} has no columns.")
    return names


@lru_cache(maxsize=16)
def _footer(file: File) -> Any:
    """Kept, because it can take longer to parse than a row group."""
    from pyarrow.parquet import read_metadata

    with _native(file) as handle:
        return read_metadata(handle)


@contextmanager
def _parquet(file: File) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    footer = _footer(replace(file))  # a copy, so that the cache does not keep a spooled file alive
    with _native(file) as handle:
        yield ParquetFile(handle, metadata=footer, buffer_size=1 << 16, **_SETTINGS)


def _stored(schema: pa.Schema, positions: Iterable[int]) -> list[str]:
    names = schema.names
    return list(dict.fromkeys(names[i] for i in positions))


def _by_position(table: Any, schema: pa.Schema, positions: Iterable[int]) -> dict[int, Values]:
    """Columns are asked for by name, which two may share."""
    names = schema.names
    if len(set(names)) == len(names):
        return {i: column_of(table, names[i]) for i in positions}
    return {
        i: column_of(table, table.schema.get_all_field_indices(names[i])[names[:i].count(names[i])]) for i in positions
    }


def _without_wide_integers(file: File) -> File:
    """pyarrow cannot open a file with Polars' 128-bit integers, so Polars makes a copy that has them as text."""
    try:
        _footer(replace(file))
    except FitlineError as error:
        if "more than 64 bits" not in str(error):
            raise
        polars = extra("polars", file.name, "a Parquet file with 128-bit integers")
        with file.open() as stream:
            as_text = polars.col(polars.Int128, polars.UInt128).cast(polars.String)
            return temporary(file.name, polars.scan_parquet(stream).with_columns(as_text).sink_parquet)
    return file


def open_parquet(file: File, options: ReadOptions) -> Reader:
    file = _without_wide_integers(file)
    with _parquet(file) as parquet:
        schema, size = parquet.schema_arrow, parquet.metadata.num_rows
        names = _names(file, schema)
        columns: dict[int, Values] = {i: [] for i in names}
        for first in range(0, len(names) if size else 0, _HEAD_COLUMNS):
            some = list(names)[first : first + _HEAD_COLUMNS]
            top = next(parquet.iter_batches(HEAD_ROWS, columns=_stored(schema, some), use_threads=False))
            columns |= _by_position(top, schema, some)
    rows = min(map(len, columns.values()))
    head = Raw({i: values[:rows] for i, values in columns.items()}, rows_at(file.name, 0, rows))
    return Reader(
        file.name,
        names,
        head,
        partial(_groups, file),
        size,
        rows == size,
        sibling=partial(_sibling, names),
        together=partial(_together, schema),
    )


def _together(schema: pa.Schema, files: Sequence[File], plan: Plan) -> Joined | None:
    from pyarrow.parquet import ParquetFile

    used = plan.positions
    names, cells = None if len(used) == len(schema) else _stored(schema, used), 0
    tables: list[pa.Table] = []
    try:
        for file in files:
            parquet = ParquetFile(pa.BufferReader(file.whole()), **_SETTINGS)
            cells += parquet.metadata.num_rows * len(used)
            # Where every column is read, joining the tables shows whether the later ones are like the first.
            is_alike = (names is None and tables) or parquet.schema_arrow.equals(schema)
            if cells > _LARGEST_TOGETHER or not is_alike:
                return None
            tables.append(parquet.read(names, use_threads=False))
        table = pa.concat_tables(tables).combine_chunks()
    except (pa.ArrowException, OSError):
        return None
    rows = np.array(list(map(len, tables)))
    lines = np.arange(1, rows.sum() + 1) - np.repeat(np.cumsum(rows) - rows, rows)
    place = Place(files[0].name, "row", 0, len(lines), 0, 0, lines)
    return Joined(Raw(_by_position(table, schema, used), place), rows)


def _sibling(names: dict[int, str], file: File) -> Pieces | None:
    try:
        same = data_columns(_footer(replace(file)).schema.to_arrow_schema()) == names
    except FitlineError:
        return None  # opening it in full finds its format, or says what is wrong
    return partial(_groups, file) if same else None


def _groups(file: File, plan: Plan) -> Iterator[Piece]:
    footer = _footer(replace(file))
    sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    total, width = sum(sizes), max(1, len(plan.positions))
    enough = max(1, min(PARTITION_ROWS, LARGEST_GROUP // (2 * width)))
    largest = LARGEST_GROUP if plan.threads else LARGEST_FOR_A_WORKER
    unwanted = unwanted_groups(footer, plan)
    start, first, rows = 0, 0, 0
    for group, size in enumerate(sizes):
        rows += size
        ends_a_run = group == len(sizes) - 1 or unwanted[group + 1] != unwanted[group]
        if ends_a_run or (rows >= enough and not unwanted[group]):
            groups = range(first, group + 1)
            if unwanted[group]:
                yield held(passed_over(footer, file.name, start, rows, plan), rows / max(total, 1), plan)
            elif rows * width > largest or (rows and file.spooled):
                yield from _stream(file, groups, start, total, enough, plan)
            elif rows:
                yield Piece(partial(_load, file, groups, start, rows, plan.positions), rows / total, plan)
            start, first, rows = start + rows, group + 1, 0


def _load(file: File, groups: range, start: int, rows: int, positions: list[int]) -> Raw:
    with _parquet(file) as parquet:
        schema = parquet.schema_arrow
        table = parquet.read_row_groups(list(groups), _stored(schema, positions), use_threads=False)
    return Raw(_by_position(table, schema, positions), rows_at(file.name, start, rows))


def _stream(file: File, groups: range, start: int, total: int, step: int, plan: Plan) -> Iterator[Piece]:
    with _parquet(file) as parquet:
        schema = parquet.schema_arrow
        names = _stored(schema, plan.positions or [0])
        for batch in parquet.iter_batches(step, list(groups), names, use_threads=plan.threads != 1):
            yield from cut(_by_position(batch, schema, plan.positions), file.name, start, len(batch), total, plan)
            start += len(batch)


@contextmanager
def _ipc(file: File) -> Iterator[tuple[Any, Iterator[pa.RecordBatch]]]:
    with _native(file) as handle:
        indexed = handle.read(6) == b"ARROW1"
        handle.seek(0)
        reader = pa.ipc.open_file(handle) if indexed else pa.ipc.open_stream(handle)
        batches = map(reader.get_batch, range(reader.num_record_batches)) if indexed else reader
        yield reader, _validated(batches)


def _validated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        batch.validate(full=True)  # the format has no checksum, and a damaged offset would be followed
        if len(batch):
            yield batch


def open_ipc(file: File, options: ReadOptions) -> Reader:
    with _ipc(file) as (reader, batches):
        names = _names(file, reader.schema)
        top = next(batches, None)
        count = getattr(reader, "num_record_batches", None) or max(1, file.size // max(1, top.nbytes if top else 1))
    size = len(top) * count if top else 0
    rows = min(len(top), HEAD_ROWS) if top else 0
    head = Raw({i: column_of(top, i)[:rows] if top else [] for i in names}, rows_at(file.name, 0, rows))
    return Reader(file.name, names, head, partial(_batches, file, size), size, whole=not top)


def _batches(file: File, total: int, plan: Plan) -> Iterator[Piece]:
    start = 0
    with _ipc(file) as (_, batches):
        for batch in batches:
            yield from cut({i: column_of(batch, i) for i in plan.positions}, file.name, start, len(batch), total, plan)
            start += len(batch)
