"""What any command must say of the files that it read, whatever kind of result it gives."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from fitline.call import Call
from fitline.checks.finding import Finding
from fitline.errors import FitlineWarning
from fitline.sources.base import Source


class Note(NamedTuple):
    reading: Mapping[str, str]
    skipped: Finding | None


_notes: ContextVar[list[Note]] = ContextVar("notes")


@contextmanager
def collected_notes() -> Iterator[list[Note]]:
    """For the command line, which prints those that the result does not."""
    token = _notes.set([])
    try:
        yield _notes.get()
    finally:
        _notes.reset(token)


def skipped_in(source: Source, call: Call | None = None) -> tuple[Finding, ...]:
    if not source.passed:
        return ()
    from fitline.checks.lines_skipped import check

    found = check(source.passed, source.name, source.unit, call if call and call.paths else None)
    return (found,) if found else ()


def note_reading(source: Source, call: Call | None = None) -> tuple[Finding, ...]:
    """Call it when the source has been read. In Python nothing is printed, so lines that were skipped are a warning."""
    if not source.paths and not source.passed:
        return ()
    found = skipped_in(source, call)
    _notes.get([]).append(Note(source.choices, found[0] if found else None))
    for finding in found:
        warnings.warn(finding.message, FitlineWarning, stacklevel=5)
    return found
