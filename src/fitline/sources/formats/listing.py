"""A path, folder, glob or URL to the files that it names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import unquote

from fitline.errors import FitlineError
from fitline.sources.base import without_secrets
from fitline.sources.bytestream import File, file_system, local_file, reading, standard_input

Keys = dict[str, str]  # from folders named like `year=2020`
_WILD = re.compile(r"[*?[]")


def find(given: str) -> list[tuple[File, Keys]]:
    if given == "-":
        return [(standard_input(), {})]
    if given.startswith("file://"):
        given = unquote(given.removeprefix("file://").removeprefix("localhost"))
    if re.match(r"[a-z][a-z0-9]+://", given):
        files = _in_store(given)
    else:
        with reading(given):
            files = _on_disk(os.path.expanduser(given))
    if not files:
        raise FitlineError(f"No files found at {without_secrets(given)}.\nCheck the path.")
    return files


def _on_disk(path: str) -> list[tuple[File, Keys]]:
    if os.path.exists(path) and not os.path.isdir(path):
        return [(local_file(path, path), {})]
    if os.path.isdir(path):
        root, matches = path, [path]
    elif _WILD.search(path):
        root, matches = _root(path), glob.glob(path, recursive=True)
    else:
        raise FitlineError(f"Cannot read {path}: there is no such file.\nCheck the path.")
    found = {match for match in matches if not os.path.isdir(match)}
    for match in set(matches) - found:
        for folder, _, names in os.walk(match, onerror=_raise, followlinks=True):
            found.update(os.path.join(folder, name) for name in names)
    return [(local_file(name, name), keys) for name, keys in _visible(found, root)]


def _raise(error: OSError) -> None:
    raise error  # a folder that cannot be listed would otherwise lose its rows unseen


def _in_store(url: str) -> list[tuple[File, Keys]]:
    shown = without_secrets(url)
    if url.startswith(("http://", "https://")):
        raise FitlineError(f"Cannot read {shown}: web addresses are not read.\nDownload the file first.")
    from pyarrow.fs import FileSelector

    address, mark, query = url.partition("?")
    top = _root(address) if _WILD.search(address) else address.rstrip("/")
    store, pattern = top + mark + query, address.removeprefix(top).strip("/")
    with reading(shown):
        system, root = file_system(store)
        infos = [system.get_file_info(root)]
        if not infos[0].is_file:
            infos = system.get_file_info(FileSelector(root, allow_not_found=True, recursive=True))
    files = {
        info.path: File(without_secrets(top) + below, info.path, info.size, info.mtime_ns, store)
        for info in infos
        if info.is_file and _matches(below := info.path.removeprefix(root), pattern)
    }
    return [(files[path], keys) for path, keys in _visible(files, root)]


def _matches(path: str, pattern: str) -> bool:
    """Whether the path, or a folder above it, fits the pattern, as `glob` would have it."""
    parts, wanted = path.strip("/").split("/"), pattern.split("/")
    if "**" in wanted:
        return fnmatchcase("/".join(parts), pattern.replace("**/", "*"))
    return not pattern or (len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted)))


def _root(pattern: str) -> str:
    """The folder above the first wildcard."""
    return os.path.dirname(_WILD.split(pattern)[0])


def _visible(paths: Iterable[str], root: str) -> list[tuple[str, Keys]]:
    """The paths in order, with their keys, leaving out markers such as _SUCCESS, hidden files and Excel's locks."""
    found = []
    for path in sorted(paths):
        parts = [part for part in path.removeprefix(root).replace(os.sep, "/").split("/") if part]
        if not any(part.startswith((".", "_", "~$")) and "=" not in part for part in parts):
            pairs = (unquote(part).split("=", 1) for part in parts[:-1] if "=" in part)
            found.append((path, {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}))
    return found
