"""Folders that are tables with a history: Delta Lake, Iceberg and Hudi. They keep files of rows that were deleted."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from fitline.addresses import without_secrets
from fitline.errors import FitlineError
from fitline.sources.base import clean_name
from fitline.sources.bytestream import File, extra, file_system, reading, temporary

Found = list[tuple[File, dict[str, str]]]
_CONVERT = {
    "an Iceberg": "Export it as Parquet from its own engine, or in Python give fitline PyIceberg's scan().to_arrow().",
    "a Hudi": "Export it as Parquet from its own engine, such as Spark.",
}
_ICEBERG_VERSION = re.compile(r"(?:v\d+|\d+-[\w-]+)(?:\.gz)?\.metadata\.json").match
_PLAIN_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}  # these leave each file's rows as they are


def as_their_tables_have_them(files: Found, given: Sequence[str]) -> Found:
    """Of a Delta table's files, only the current ones. That holds also for a glob, or a folder inside the table."""

    @cache
    def lake_of(store: str | None, folder: str) -> tuple[str, str] | None:
        if kind := _kind(store, folder):
            return kind, folder
        above = posixpath.dirname(folder)
        return lake_of(store, above) if above and above != folder else None

    lakes: dict[tuple[str, str] | None, Found] = {}
    for file, keys in files:
        lake = None if file.spooled else lake_of(file.store, posixpath.dirname(_path(file)))
        lakes.setdefault(lake, []).append((file, keys))
    current: Found = []
    for lake, found in lakes.items():
        if lake is None:
            current += found
            continue
        (kind, root), first = lake, found[0][0]
        name = first.name.replace(os.sep, "/").removesuffix(_path(first).removeprefix(root))
        name = name if name and len(name) < len(first.name) else root
        if kind in _CONVERT:
            raise FitlineError(f"{name} is {kind} table, whose files also hold deleted rows.\n{_CONVERT[kind]}")
        whole = any(_covers(without_secrets(path), name) for path in given)
        with reading(name):
            current += _of_delta(name, root, [file for file, _ in found], whole)
    return current


def _path(file: File) -> str:
    return file.path.replace(os.sep, "/")


def _covers(given: str, table: str) -> bool:
    """Whether a path that was given is the table's folder, or one above it."""
    return Path(table).absolute().is_relative_to(Path(given.removeprefix("file://")).expanduser().absolute())


def _kind(store: str | None, folder: str) -> str | None:
    if _names_in(store, f"{folder}/_delta_log"):
        return "a Delta Lake"
    if _names_in(store, f"{folder}/.hoodie"):
        return "a Hudi"
    names = _names_in(store, f"{folder}/metadata")
    return "an Iceberg" if any(map(_ICEBERG_VERSION, names)) else None


def _names_in(store: str | None, folder: str) -> list[str]:
    with suppress(OSError):  # there is no such folder, or it lies above what the user may list
        if store is None:
            return os.listdir(folder)
        from pyarrow.fs import FileSelector

        return [info.base_name for info in file_system(store)[0].get_file_info(FileSelector(folder))]
    return []


def _of_delta(name: str, root: str, files: list[File], whole: bool) -> Found:
    """Every column is among a file's keys, as a gap if it is no partition's: the file may be older than the column."""
    deltalake = extra("deltalake", name, "a Delta Lake table")
    import pyarrow as pa

    store = files[0].store
    table = deltalake.DeltaTable(**_remote(store, root)) if store else deltalake.DeltaTable(root)
    actions = pa.table(table.get_add_actions(flatten=True))
    paths = [f"{root}/{unquote(path)}" for path in actions["path"].to_pylist()]
    if not paths:
        raise FitlineError(f"{name} has no rows: all have been deleted from this Delta Lake table.")
    listed = {_path(file): file for file in files}
    features = set(table.protocol().reader_features or ()) - _PLAIN_FEATURES
    renamed = table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
    if features or renamed or (whole and not listed.keys() >= set(paths)):
        if not whole:
            raise FitlineError(
                f"These files are part of the Delta Lake table {name}, and only its log can tell their rows.\n"
                "Give the table's folder, and choose rows with --where."
            )
        return [(temporary(name, lambda out: _export(table, out)), {})]
    gaps = {clean_name(field.name): "" for field in table.schema().fields}
    keys = {clean_name(key): actions[f"partition.{key}"].to_pylist() for key in table.metadata().partition_columns}
    times, found = actions["modification_time"].to_pylist(), []
    for _, path, row in sorted(zip(times, paths, range(len(paths)), strict=True)):
        if path in listed:
            own = {key: str(values[row]) for key, values in keys.items() if values[row] is not None}
            found.append((listed[path], gaps | own))
    if not found:
        raise FitlineError(f"These files have all been deleted from the Delta Lake table {name}.\nGive its folder.")
    return found


def _export(table: Any, out: IO[bytes]) -> None:
    """The library's own reading, which knows deleted rows within a file, renamed columns, and files kept elsewhere."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    in_order = {"datafusion.execution.target_partitions": "1"}
    batches = pa.RecordBatchReader.from_stream(table.scan(session_config=in_order))
    with ParquetWriter(out, batches.schema, compression="none", use_dictionary=False) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _remote(store: str, root: str) -> dict[str, Any]:
    """What an address tells pyarrow, as the Delta library wants it."""
    address = urlsplit(store)
    settings = dict(parse_qsl(address.query))
    scheme, endpoint = settings.get("scheme", "https"), settings.get("endpoint_override")
    options = {
        "aws_access_key_id": unquote(address.username or ""),
        "aws_secret_access_key": unquote(address.password or ""),
        "aws_region": settings.get("region"),
        "aws_endpoint_url": endpoint and (endpoint if "://" in endpoint else f"{scheme}://{endpoint}"),
        "aws_allow_http": "true" if scheme == "http" or (endpoint or "").startswith("http:") else None,
    }
    given = {key: value for key, value in options.items() if value and address.scheme == "s3"}
    return {"table_uri": f"{address.scheme}://{root}", "storage_options": given}
