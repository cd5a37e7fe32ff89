"""A progress line on standard error: only on a terminal, and only once the work has taken a second."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fitline.sources.base import Source

QUIET_SECONDS = 1.0
LAYOUT = "[{bar:20}] {percentage:3.0f}%  {rate_noinv_fmt}  {remaining} left"


@contextmanager
def progress(source: Source) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share of the source that each finished partition was."""
    due, done = time.monotonic() + QUIET_SECONDS, 0.0
    bar: Any = None

    def advance(share: float) -> None:
        nonlocal bar, done
        done = min(done + share, 1.0)
        rows = round(done * source.size)
        if bar is not None:
            bar.update(rows - bar.n)
        elif time.monotonic() >= due and sys.stderr is not None and sys.stderr.isatty():
            bar = _bar(rows, source.size)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def _bar(rows: int, total: int) -> Any:
    from tqdm import tqdm

    screen = {"ncols": shutil.get_terminal_size().columns - 1, "nrows": 2}  # tqdm draws nothing where a size is 0
    return tqdm(
        total=total, initial=rows, unit=" rows", unit_scale=True, leave=False, ascii=" #", bar_format=LAYOUT, **screen
    )
