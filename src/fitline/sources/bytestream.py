"""The bytes of one file, wherever it is: on disk, in an object store, compressed, or coming down a pipe."""

from __future__ import annotations

import errno
import os
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any

from fitline.addresses import text_without_secrets
from fitline.errors import FitlineError

# zstd may open with a frame that is to be skipped. bzip2 gives its level, and then a block or the end.
_CODEC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<bz2>BZh[1-9](?:1AY&|\x17rE8))"
).match


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it
    path: str  # absolute, or within the store
    size: int
    modified: int | None
    store: str | None = None  # the URL that leads to its file system
    spooled: bool = False
    member: str | None = None  # the file inside it that is meant, if it is a zip

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The bytes as stored, provided that the file is the one that was first opened."""
        with reading(self.name):
            self._check()
            with file_system(self.store)[0].open_input_file(self.path) if self.store else open(self.path, "rb") as raw:
                yield raw
            self._check()

    @contextmanager
    def unpacked(self) -> Iterator[tuple[Any, Any]]:
        """The decompressed stream, and the stored one, whose position tells the progress."""
        with self.open() as raw, ExitStack() as stack:
            codec = _CODEC(raw.read(8))
            raw.seek(0)
            if codec:
                import pyarrow as pa

                yield stack.enter_context(pa.CompressedInputStream(raw, codec.lastgroup)), raw
            else:
                yield raw, raw

    def whole(self) -> bytes:
        """All of a small file as it is stored, with the fewest calls to the system."""
        if not self.store:
            with suppress(OSError):
                handle = os.open(self.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
                try:
                    data, status = os.read(handle, self.size), os.fstat(handle)
                finally:
                    os.close(handle)
                if len(data) == status.st_size == self.size and status.st_mtime_ns == self.modified:
                    return data
        with self.open() as stream:  # which also says what is wrong
            return stream.read()

    def _check(self) -> None:
        try:
            if self.store:
                info = file_system(self.store)[0].get_file_info(self.path)
                size, modified = info.size, info.mtime_ns
            else:
                status = os.stat(self.path)
                size, modified = status.st_size, status.st_mtime_ns
        except FileNotFoundError:
            size = None
        if size is None:
            raise FitlineError(
                f"{self.name} cannot be found at {self.path}.\n"
                "It must stay in place during the run, and on a cluster every worker must see it at that path."
            )
        # A store's listing and its answer about one file give the time to different precisions.
        slack = 10**9 if self.store else 0
        if size != self.size or abs((modified or 0) - (self.modified or 0)) > slack:
            raise changed(self.name)


def changed(name: str) -> FitlineError:
    return FitlineError(f"{name} changed while it was being read.\nRun again once it is written.")


@contextmanager
def reading(name: str, what: str = "") -> Iterator[None]:
    """Turns the many errors of the system and the parsing libraries into one that names the file."""
    try:
        yield
    except FitlineError:
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # from a Rust library
            raise
        if isinstance(error, OSError) and error.errno:
            raise FitlineError(f"Cannot read {name}: {os.strerror(error.errno)}.") from None
        reason = text_without_secrets(str(error)).partition("\n")[0].rstrip(".")
        advice = what or "Check that it can be reached, and is not damaged or cut short."
        raise FitlineError(f"Cannot read {name}: {reason}.\n{advice}") from None


@lru_cache(maxsize=16)
def file_system(url: str) -> tuple[Any, str]:
    from pyarrow.fs import FileSystem

    return FileSystem.from_uri(url)


def local_file(name: str, path: str) -> File:
    with suppress(OSError, ValueError):
        if S_ISREG((status := os.stat(path)).st_mode):
            return File(name, os.path.abspath(path), status.st_size, status.st_mtime_ns)
    with reading(name), open(path, "rb") as pipe:
        return spool(name, pipe)


def standard_input() -> File:
    if sys.stdin is None or sys.stdin.isatty():
        raise FitlineError("Nothing is piped to standard input.\nPipe a table in, or give a file in place of -.")
    with reading("standard input"):
        return spool("standard input", sys.stdin.buffer)


def on_disk(file: File) -> File:
    """For a library that takes only a local path."""
    if not file.store:
        return file
    with file.open() as stream:
        return spool(file.name, stream)


def extra(module: str, name: str, what: str) -> Any:
    """A library that only one format needs."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise FitlineError(
            f"{name} is {what}, and reading it needs {package}.\nInstall it with: pip install {package}"
        ) from None


def spool(name: str, stream: IO[bytes]) -> File:
    """A copy that can be read twice."""

    def copy(out: IO[bytes]) -> None:
        read = getattr(stream, "read1", stream.read)  # `read` waits for a full block, and misses Ctrl-C meanwhile
        while block := read(1 << 20):
            out.write(block)

    return temporary(name, copy)


def temporary(name: str, write: Callable[[IO[bytes]], object]) -> File:
    """A file that `write` fills. It is removed when nothing refers to it, or when the program ends."""
    import tempfile

    handle, path = tempfile.mkstemp(prefix="fitline-")
    try:
        with open(handle, "wb") as out:
            write(out)
        status = os.stat(path)
        file = File(name, path, status.st_size, status.st_mtime_ns, spooled=True)
        weakref.finalize(file, Path(path).unlink, missing_ok=True)
    except BaseException as error:
        os.unlink(path)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise FitlineError(
                f"There is no room for a copy of {name} in {os.path.dirname(path)}.\n"
                "Free some, set TMPDIR to another folder, or give a plain file."
            ) from None
        raise
    return file
