"""Small text files with the same header, parsed as one block. Anything unusual leaves each to be read by itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.sources.bytestream import File
from fitline.sources.pieces import Joined, Place, Plan, Raw
from fitline.sources.text.blocks import BadLine, parse
from fitline.sources.text.ending import ending_in, may_end
from fitline.sources.text.layout import Layout
from fitline.sources.text.records import count_lines, last_line

_OF_NUMBERS = b"0123456789.-"


def read_together(layout: Layout, preamble: bytes, files: Sequence[File], plan: Plan) -> Joined | None:
    bodies = []
    for file in files:
        whole = file.whole()
        if not whole.startswith(preamble):
            return None
        bodies.append(whole[len(preamble) :] + (b"" if whole.endswith(b"\n") else b"\n"))
    data = b"".join(bodies)
    try:
        if layout.encoding is None and not data.isascii():
            data.decode()  # otherwise each file's encoding has to be found
        block = parse(data, layout, plan)
    except (BadLine, UnicodeError):
        return None
    if block.numbered is not None and b'"' in data:  # a quote might open in one file and close in the next
        return None
    if _any_ends_early(bodies, data, layout, block.solid):
        return None
    lines = np.arange(1, block.rows + 1) if block.numbered is None else np.array(block.numbered, np.int64)
    spans = np.array(list(map(count_lines, bodies)))
    ends = np.cumsum(spans)
    rows = np.diff(np.searchsorted(lines, ends, side="right"), prepend=0)
    own_lines = lines - np.repeat(ends - spans, rows) + layout.above
    place = Place(files[0].name, "line", 0, block.rows, 0, 0, own_lines)
    return Joined(Raw(block.columns, place, layout.encoding, layout.point), rows)


def _any_ends_early(bodies: list[bytes], data: bytes, layout: Layout, solid: bool) -> bool:
    """Whether notes, totals or another table lie below the rows of any of them."""
    bodies = [body for body in bodies if body]
    if bodies and not may_end(data, layout, solid):
        # Only last lines are in doubt, and of those that differ just in their numbers, one can speak for all.
        alike: dict[bytes, list[bytes]] = {}
        for body in bodies:
            alike.setdefault(last_line(body).translate(None, _OF_NUMBERS), []).append(body)
        bodies = [body for some in alike.values() if may_end(some[0], layout, solid=True) for body in some]
    return any(may_end(body, layout, solid) and ending_in(body, layout) for body in bodies)
