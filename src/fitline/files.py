"""Writing a file so that it is either whole or untouched."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fitline.errors import FitlineError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the block ends well."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            yield target  # a pipe or a device must be written to, never replaced
            return
        target = target.resolve()
        scratch = target.with_name(f".fitline-{os.urandom(6).hex()}{target.suffix}")
        try:
            scratch.touch()
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise FitlineError(f"Cannot write {path}: {reason}.\nCheck that its folder exists and has room.") from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
