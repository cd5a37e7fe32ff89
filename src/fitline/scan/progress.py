"""A progress line on standard error: only on a terminal, and only once the work has taken a second."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fitline.sources.base import Source

QUIET_SECONDS = 1.0
REDRAW_SECONDS = 0.1


@contextmanager
def progress(source: Source) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share of the source that each finished partition was."""
    began = time.monotonic()
    due, done, width = began + QUIET_SECONDS, 0.0, 0

    def advance(share: float) -> None:
        nonlocal due, done, width
        done = min(done + share, 1.0)
        now = time.monotonic()
        if now >= due and sys.stderr is not None and sys.stderr.isatty():
            line = progress_line(done, source.size, now - began)[: _columns() - 1]  # a wrapped line is not erased
            due, width = now + REDRAW_SECONDS, max(width, len(line))
            print(f"\r{line:<{width}}", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if width:
            print(f"\r{'':<{width}}\r", end="", file=sys.stderr, flush=True)


def progress_line(done: float, rows: int, seconds: float) -> str:
    if not done:
        return f"Reading: {seconds:.0f} s so far"
    bar = "#" * round(20 * done)
    return f"[{bar:<20}] {done:4.0%}  {done * rows / seconds:,.0f} rows/s  {_span(seconds * (1 - done) / done)} left"


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:
        return 80
