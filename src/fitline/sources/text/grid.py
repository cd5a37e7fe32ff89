"""Rows of cells that are all at hand: a workbook's sheet, or a text file so short that its head is the whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fitline.sources.passed import Passed
from fitline.sources.pieces import Piece, Place, Plan, Raw, held
from fitline.sources.text.rows import Row


def to_raw(rows: Sequence[Row], columns: range, origin: str, unit: str, point: bool) -> Raw:
    lines = np.array([row.line for row in rows], np.int64)
    place = Place(origin, unit, 0, len(rows), rows[-1].line if rows else 0, 0, lines)
    cells = list(zip(*(row.cells for row in rows), strict=True))
    return Raw({i: cells[i] if rows else () for i in columns}, place, None, point)


def grid_pieces(raw: Raw, passed: Sequence[Passed], plan: Plan) -> Iterator[Piece]:
    plan.note(raw.place.origin, passed)
    if raw.place.rows:
        yield held(raw._replace(columns={i: raw.columns[i] for i in plan.positions}), 1.0, plan)
