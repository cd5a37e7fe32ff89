"""What any command must say of the files that it read, whatever kind of result it gives."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from fitline.call import Call
from fitline.checks.finding import Finding
from fitline.errors import FitlineWarning
from fitline.sources.base import Source
from fitline.words import Line, Paragraph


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


def with_notes(facts: dict[str, Any], notes: Sequence[Note]) -> dict[str, Any]:
    """A result's JSON, with the sheet and the findings that it lacks."""
    for reading, skipped in notes:
        if "sheet" in reading:
            facts.setdefault("sheet", reading["sheet"].partition(" (the others: ")[0])
        if skipped and all(told["message"] != skipped.message for told in facts.get("findings", ())):
            facts["findings"] = [skipped._asdict(), *facts.get("findings", ())]
    return facts


def untold_notes(paragraphs: Sequence[Paragraph], notes: Sequence[Note]) -> list[Paragraph]:
    """The same for a result that is printed."""
    if not any(note.skipped or "sheet" in note.reading for note in notes):
        return []
    from fitline.display.shown import findings_of
    from fitline.display.terminal import sheet_of

    told = "".join(part.text for paragraph in paragraphs for part in paragraph if isinstance(part, Line))
    sheets = [line for note in notes for line in sheet_of(note.reading) if note.reading["sheet"] not in told]
    skipped = [note.skipped for note in notes if note.skipped and note.skipped.message not in told]
    return [*([sheets] if sheets else []), *findings_of(skipped)]
