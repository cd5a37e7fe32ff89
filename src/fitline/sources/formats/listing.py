"""A path, folder, glob or address to the files that it names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote, unquote

from fitline.addresses import is_postgresql, scheme_of, without_secrets
from fitline.errors import FitlineError
from fitline.sources.bytestream import File, file_system, local_file, reading, standard_input

Keys = dict[str, str]  # from folders named like `year=2020`
Found = list[tuple[File, Keys]]
_WILD = re.compile(r"[*?[]")
_HIDDEN = re.compile(r"(?:^|/)(?:[._]|~\$)[^/=]*(?:/|$)").search
_IN_STORE = re.compile(r"(?s)(.*?://(?:[^/:]*:\S*@)?[^/?]*)(.*?)(\?[\w-]+=.*)?")  # the bucket, the path, the query
_DATABASES = ("mysql", "mariadb", "mssql", "oracle", "mongodb", "snowflake", "redshift", "duckdb")
_EMPTY_WHEN_PACKED = 64  # bytes


def find_all(given: Sequence[str]) -> Found:
    files = [found for path in given for found in _find(path)]
    files = [found for found in files if not _is_empty(found[0])] or files
    named_alone = len(given) == len(files) == 1 and files[0][0].name == without_secrets(given[0])
    if not named_alone and any(file.path.endswith((".parquet", ".orc", ".avro")) for file, _ in files):
        from fitline.sources.formats.lakes import as_their_tables_have_them

        return as_their_tables_have_them(files, given)
    return files


def _is_empty(file: File) -> bool:
    """Spark and Hadoop leave a part for each task, even one that had no rows."""
    if not 0 < file.size < _EMPTY_WHEN_PACKED:
        return not file.size
    with file.unpacked() as (stream, _):
        return not stream.read(1)


def _find(given: str) -> Found:
    if given == "-":
        return [(standard_input(), {})]
    scheme, shown = (scheme_of(given) or "").partition("+")[0], without_secrets(given)
    if scheme in ("http", "https"):
        from fitline.sources.formats.web import downloaded

        return [(downloaded(given), {})]
    if is_postgresql(given):
        raise FitlineError(f"{shown} is a database, which cannot be one of several paths.\nGive it alone.")
    if scheme in _DATABASES:
        raise FitlineError(
            f"{shown} is a database that fitline does not read: it reads SQLite and PostgreSQL.\n"
            "Export the rows as CSV or Parquet."
        )
    if scheme == "file":
        given = unquote(given.partition("://")[2].removeprefix("localhost"))
    elif scheme == "sqlite":
        given = given.partition("://")[2].removeprefix("/")  # as SQLAlchemy writes it
    with reading(shown):
        files = _on_disk(os.path.expanduser(given)) if scheme in ("", "file", "sqlite") else _in_store(given)
    if not files:
        raise FitlineError(f"No files found at {shown}.\nCheck the path.")
    return files


def _on_disk(path: str) -> Found:
    if os.path.exists(path) and not os.path.isdir(path):
        return [(local_file(path, path), {})]
    if os.path.isdir(path):
        root, matches = path, [path]
    elif outer := next(filter(os.path.isfile, Path(path).parents), None):
        return [(_with_member(local_file(str(outer), str(outer)), Path(path).relative_to(outer).as_posix()), {})]
    elif _WILD.search(path):
        root, matches = _root(path), glob.glob(path, recursive=True)
    else:
        raise FitlineError(f"Cannot read {without_secrets(path)}: there is no such file.\nCheck the path.")
    found = {match for match in matches if not os.path.isdir(match)}
    for match in set(matches) - found:
        for folder, _, names in os.walk(match, onerror=_raise, followlinks=True):
            found.update(os.path.join(folder, name) for name in names)
    return [(local_file(name, name), keys) for name, keys in _visible(found, root)]


def _with_member(file: File, member: str) -> File:
    return replace(file, name=f"{file.name}/{member}", member=member)


def _raise(error: OSError) -> None:
    raise error  # a folder that cannot be listed would otherwise lose its rows unseen


def _in_store(url: str) -> Found:
    """As on a disk, a name is first taken as it is. Then it may be a glob, have `%20` for a space, or be in a zip."""
    bucket, path, query = _IN_STORE.fullmatch(url).groups("")  # type: ignore[union-attr]
    for spelled in dict.fromkeys([path, unquote(path)]):
        if files := _under(bucket, spelled.rstrip("/"), query, ""):
            return files
        top = _root(spelled).rstrip("/")
        if _WILD.search(spelled) and (files := _under(bucket, top, query, spelled.removeprefix(top + "/"))):
            return files
    if zipped := re.fullmatch(r"(?i)(.*?\.zip)/(.+)", path):
        return [(_with_member(file, zipped[2]), {}) for file, _ in _in_store(bucket + zipped[1] + query)]
    return []


def _under(bucket: str, top: str, query: str, pattern: str) -> Found:
    from pyarrow.fs import FileSelector

    store = bucket + quote(top) + query
    system, root = file_system(store)
    infos = [system.get_file_info(root)]
    if not infos[0].is_file:
        infos = system.get_file_info(FileSelector(root, allow_not_found=True, recursive=True))
    wanted, shown = pattern.split("/") if pattern else [], without_secrets(bucket) + top
    files = {
        info.path: File(shown + below, info.path, info.size, info.mtime_ns, store)
        for info in infos
        if info.is_file and _matches((below := info.path.removeprefix(root)).strip("/").split("/"), wanted)
    }
    return [(files[path], keys) for path, keys in _visible(files, root)]


def _matches(parts: list[str], wanted: list[str]) -> bool:
    """Whether the path, or a folder above it, fits the pattern, as `glob` would have it."""
    if not wanted:
        return True
    if wanted[0] == "**":
        return any(_matches(parts[skipped:], wanted[1:]) for skipped in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], wanted[0] or "*") and _matches(parts[1:], wanted[1:])


def _root(pattern: str) -> str:
    """The folder above the first wildcard."""
    return os.path.dirname(_WILD.split(pattern)[0])


def _visible(paths: Iterable[str], root: str) -> list[tuple[str, Keys]]:
    """The paths in order, with their keys, leaving out markers such as _SUCCESS, hidden files and Excel's locks."""
    found = []
    for path in sorted(paths):
        below = path.removeprefix(root).replace(os.sep, "/")
        if not _HIDDEN(below) and not path.endswith("_$folder$"):
            found.append((path, _keys_in(below.rpartition("/")[0]) if "=" in below else {}))
    return found


def _keys_in(folders: str) -> Keys:
    pairs = (unquote(part).split("=", 1) for part in folders.split("/") if "=" in part)
    return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
