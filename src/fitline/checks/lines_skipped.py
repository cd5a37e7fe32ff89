"""Lines of a file that were not read as its table."""

from __future__ import annotations

from collections.abc import Sequence

from fitline.call import Call
from fitline.checks.finding import Finding
from fitline.sources.passed import Passed
from fitline.words import in_quotes, listing

CODE = "lines-skipped"
_SIDES = {"above": "above the table", "between": "between the names and the values", "below": "below the table"}


def check(passed: Sequence[Passed], source: str, unit: str, call: Call | None = None) -> Finding | None:
    """`source` is the name of the file, or of the folder."""
    if not passed:
        return None
    one_file = {stretch.origin.partition(", sheet ")[0] for stretch in passed} == {source}
    told = listing((_told(stretch, unit, one_file) for stretch in passed), between="; ")
    message = f"fitline passed over {told}."
    other = next((stretch for stretch in passed if stretch.table), None)
    if other is None or not one_file:
        return Finding(CODE, f"{message} If any of that is data, give the table's {unit}s with --lines.")
    lines = f"{other.table}:{other.last if other.side == 'above' else ''}"
    message += f" Another table starts on {unit} {other.table}; --lines {lines} reads that one."
    # Its columns may be others, so it is looked at and not fitted.
    reading = {name: call.options.get(name) for name in ("sheet", "sep", "encoding")} if call else {}
    return Finding(CODE, message, str(Call("peek", call.paths, None, reading | {"lines": lines})) if call else None)


def _told(stretch: Passed, unit: str, one_file: bool) -> str:
    first, last = stretch.first, stretch.last
    lines = f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"
    file = "" if one_file else f" of {stretch.origin}"
    return f"{lines}{file} ({_SIDES[stretch.side]}, starting {in_quotes(stretch.opening)})"
