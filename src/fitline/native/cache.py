"""Keeping machine code between runs, where only its owner can change it.

Numba has a cache of its own, but loading Numba to read it takes half a second and 100 MB: as long as fitting five
million rows. So the finished code is kept here instead.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from fitline.native.machine import target

DAY = 86_400
STALE_AFTER = 30 * DAY  # by age alone, since several installations may share the folder
DIGEST_BYTES = 32
ENTRY_NAME = re.compile(r"\w+-[0-9a-f]{32}(\.\w+)?")


def entry_for(name: str, recipe: object) -> Path:
    """Where the code is kept that this Numba, with its present settings, makes from the recipe for this machine."""
    compiler = [Path(__file__).with_name(file).read_bytes() for file in ("machine.py", "lanes_llvm.py")]
    key = hashlib.sha256(repr((recipe, compiler, target(), sys.version_info[:2], _numba())).encode())
    home = os.environ.get("XDG_CACHE_HOME", "")
    folder = Path(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "fitline")
    return folder / f"{name}-{key.hexdigest()[:32]}"


def _numba() -> object:
    """Numba's version and settings, found without importing it."""
    spec = find_spec("numba")
    files = [Path(spec.origin).with_name("_version.py")] if spec and spec.origin else []
    files.append(Path(".numba_config.yaml"))
    settings = [(name, value) for name, value in os.environ.items() if re.match("NUMBA_(?!.*(THREAD|CACHE))", name)]
    return [file.read_bytes() for file in files if os.path.isfile(file)], sorted(settings)


def read(entry: Path) -> bytes | None:
    """The code, unless it is absent or damaged, or someone else could have written it."""
    with suppress(OSError):
        if _is_private(entry.parent.stat()):
            with entry.open("rb") as file:
                status = os.fstat(file.fileno())  # of the very file that is read, whatever is renamed meanwhile
                saved = file.read() if _is_private(status) else b""
            digest, code = saved[:DIGEST_BYTES], saved[DIGEST_BYTES:]
            if digest == _digest(entry, code):
                if time.time() - status.st_mtime > DAY:
                    with suppress(OSError):
                        os.utime(entry)  # it is in use, so it must not go stale
                return code
    return None


def write(entry: Path, code: bytes) -> None:
    """Keep the code if that is safe and possible, and remove what has long been unused."""
    folder = entry.parent
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not _is_ours(folder.stat()):
            return
        folder.chmod(0o700)
        handle, scratch = tempfile.mkstemp(prefix=f"{entry.name}.", dir=folder)  # which only its owner can open
        with open(handle, "wb") as file:
            file.write(_digest(entry, code) + code)
        os.replace(scratch, entry)
        for other in folder.iterdir():
            if ENTRY_NAME.fullmatch(other.name) and time.time() - other.lstat().st_mtime > STALE_AFTER:
                other.unlink()


def _digest(entry: Path, code: bytes) -> bytes:
    """Damaged code would crash the process, and so would good code under another loop's name."""
    return hashlib.sha256(entry.name.encode() + code).digest()


def _is_ours(status: os.stat_result) -> bool:
    return os.name != "posix" or status.st_uid == os.geteuid()


def _is_private(status: os.stat_result) -> bool:
    """On Windows the mode says nothing, and a user's own folders are closed to others."""
    return _is_ours(status) and (os.name != "posix" or not status.st_mode & 0o022)
