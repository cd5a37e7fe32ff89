"""A path, folder, glob or URL to the files that it names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from urllib.parse import unquote

from fitline.errors import FitlineError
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
        raise FitlineError(
            f"No files found at {given.partition('?')[0] if '://' in given else given}.\nCheck the path."
        )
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
    for match in matches:
        for folder, _, names in os.walk(match, onerror=_raise, followlinks=True) if os.path.isdir(match) else ():
            found.update(os.path.join(folder, name) for name in names)
    if "**" in path and not path.endswith("**"):
        found &= set(matches)
    return [(local_file(name, name), keys) for name, keys in _visible(found, root)]


def _raise(error: OSError) -> None:
    raise error  # a folder that cannot be listed would otherwise lose its rows unseen


def _in_store(url: str) -> list[tuple[File, Keys]]:
    address, mark, query = url.partition("?")
    scheme, _, rest = address.partition("://")
    if scheme in ("http", "https"):
        raise FitlineError(f"Cannot read {address}: web addresses are not read.\nDownload the file first.")
    from pyarrow.fs import FileSelector

    prefix = f"{scheme}://{rest.rpartition('@')[2].partition('/')[0]}"  # without any credentials
    with reading(f"{scheme}://{rest.rpartition('@')[2]}"):
        store = (_root(address) if _WILD.search(address) else address.rstrip("/")) + mark + query
        system, root = file_system(store)
        single = system.get_file_info(root)
        infos = [single] if single.is_file else system.get_file_info(FileSelector(root, True, recursive=True))
    bucket = prefix.partition("://")[2]
    files = {
        info.path: File(
            f"{prefix}/{info.path.removeprefix(bucket).lstrip('/')}", info.path, info.size, info.mtime_ns, store
        )
        for info in infos
        if info.is_file
    }
    if single.is_file:
        return [(files[single.path], {})]
    pattern = f"{root}{address.removeprefix(_root(address))}" if _WILD.search(address) else None
    wanted = (path for path in files if pattern is None or _matches(path, pattern))
    return [(files[path], keys) for path, keys in _visible(wanted, root)]


def _matches(path: str, pattern: str) -> bool:
    if "**" in pattern:
        from fnmatch import fnmatchcase

        return fnmatchcase(path, pattern.replace("**/", "*"))
    return any(each.match(pattern) for each in (PurePosixPath(path), *PurePosixPath(path).parents))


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
