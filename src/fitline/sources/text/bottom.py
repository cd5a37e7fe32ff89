"""Where a table ends: at notes, totals or another table, provided that none of its own rows comes after them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fitline.sources.cells.grammar import is_gap, readings, spell
from fitline.sources.text.rows import Row, filled, is_names, is_prose, is_value, opening
from fitline.sources.text.shape import Shape

_TOTAL = re.compile(
    r"(?i)\b(?:(?:sub)?totals?|totaal|totale|totaux|sum|summe|suma|(?:ins)?gesamt|all|overall)\b"
).search
_STATISTIC = re.compile(
    r"(?i)(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|n|sd|st\.? ?dev|std\.?(?: ?dev)?)[.:]?"
).fullmatch
_STACKED = 5  # rows of units and details under the next table's names
_ADDED = 1000  # so many rows above a total are compared with it


class End(NamedTuple):
    row: int  # the index of the first row that is not the table's
    table: int | None  # that of the next table's names. With none, the end holds only if no more rows follow


def find_end(rows: Sequence[Row], odd: Iterable[int], shape: Shape) -> End | None:
    """`odd` has, in order, the rows that may be another table's names. Only they and the last are looked around."""
    done = 0
    for at in [*odd, len(rows) - 1] if shape.kinds else []:
        start = at
        while start > done and not (is_ordinary(rows[start], shape) or is_ordinary(rows[start - 1], shape)):
            start -= 1
        done = max(done, start)
        while done <= at:
            end, done = _follow(rows, done, shape)
            if end:
                return end
    return None


def _follow(rows: Sequence[Row], start: int, shape: Shape) -> tuple[End | None, int]:
    """Go down a stretch of rows until it proves to be the end, or the table goes on. Also gives how far that was."""
    first = None
    names: list[int] = []  # the last few rows that could head another table
    for at in range(start, len(rows)):
        row = rows[at]
        if first is not None and (fitting := [each for each in names if _is_under(rows[each], row, shape)]):
            return End(first, fitting[0]), at
        if _is_summary(row) and (first is not None or _sums_up(rows, at, shape)):
            first = at if first is None else first
        elif _heads_another(row, first is not None, shape):
            first = at if first is None else first
            names = [at] if row.apart else [*names[-_STACKED:], at]
        elif shape.holds(row.cells):
            return None, at + 1
        elif first is None and shape.is_note(row):
            first = at
    # Words with no values under them head nothing: they are a note, or else a damaged row.
    if first is None or (first in names and not shape.is_note(rows[first])):
        return None, len(rows)
    return End(first, None), len(rows)


def is_ordinary(row: Row, shape: Shape) -> bool:
    return shape.holds(row.cells) and not is_names(row.cells) and not _is_summary(row)


def _heads_another(row: Row, after_note: bool, shape: Shape) -> bool:
    """A header that is merely repeated, as when files are joined, does not."""
    cells = row.cells
    if not is_names(cells) or (shape.holds(cells) and not after_note and not any(map(is_value, shape.names))):
        return False
    if after_note or (len(cells) != shape.width and not shape.holds(cells)):
        return True
    return row.apart and not shape.spaced and filled(cells) != filled(shape.names) and not is_prose(opening(row))


def _is_under(names: Row, row: Row, shape: Shape) -> bool:
    """Whether it is a row of values that those names fit."""
    fits = len(row.cells) == len(names.cells) and 2 * len(filled(names.cells)) > len(filled(row.cells))
    if shape.holds(row.cells) and (is_prose(opening(names), shape.labels(0)) or shape.tally(names.cells) == (0, 0)):
        return False  # a remark, or a row with nothing but its labels
    return fits and any(map(is_value, row.cells))


def _is_summary(row: Row) -> bool:
    return bool(_TOTAL(opening(row)) or _STATISTIC(opening(row)))


def _sums_up(rows: Sequence[Row], at: int, shape: Shape) -> bool:
    """Whether a row that is called Total is one. It could also be an oil company, or one of a column's usual labels."""
    row = rows[at]
    column = next(i for i, cell in enumerate(row.cells) if spell(cell))
    if column in shape.kinds or (row.apart and not shape.spaced):
        return True
    if not _TOTAL(opening(row)):  # an average, which goes with any total below it
        return at + 1 < len(rows) and _is_summary(rows[at + 1]) and _sums_up(rows, at + 1, shape)
    above = [rows[i].cells for i in range(max(0, at - _ADDED), at)]
    above = [cells for cells in above if len(cells) == shape.width and not _STATISTIC(spell(cells[column]))]
    if len(row.cells) != shape.width or sum(spell(cells[column]) == opening(row) for cells in above) > 0:
        return False
    columns = [i for i, kind in shape.kinds.items() if kind == "number" and not is_gap(row.cells[i], shape.missing)]
    return any(
        _adds_up(row.cells[i], [cells[i] for cells in above], [cells[i] for cells in shape.sample], mark)
        for i in columns
        for mark in ".,"
    )


def _adds_up(cell: Any, above: list[Any], top: list[Any], mark: str) -> bool:
    """In a long table only some rows are at hand, so it is enough to lie far outside them."""
    values = [value for other in above for value in readings(other, "number", mark)]
    seen = values + [value for other in top if other != cell for value in readings(other, "number", mark)]
    for total in readings(cell, "number", mark) if seen else ():
        low, high = min(seen), max(seen)
        outside = len(set(map(id, above + top))) > 6 and not 2 * low - high <= total <= 2 * high - low
        if outside or (len(values) > 1 and total and abs(total - sum(values)) <= 0.01 * abs(total)):
            return True
    return False
