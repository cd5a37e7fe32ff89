"""What a row of cells looks like by itself: values, names, years, a comment or a note."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from fitline.sources.base import Kind
from fitline.sources.cells.grammar import is_bare, is_gap, kind_of, spell

Cells = Sequence[Any]

_WORDS = re.compile(r"(?i)(?! *(?:true|false|inf))(?:[a-z ]*|[a-z]\d+|\w*_\w*)").fullmatch
_FLAGGED = re.compile(r"[<>≤≥~]? ?[-+]?\d[\d.,]* ?\S{0,3}").fullmatch
_YEAR = re.compile(r"(?:1[789]|2[01])\d\d").fullmatch
_CREDIT = re.compile(r"(?i)©|copyright\s\d|(?:sources?|(?:foot)?notes?|quelle|fuente|fonte)(?: ?:|\t\D)").match
is_punctuated = re.compile(r"^(?:[#%*†‡(\[{]|//|[-_=]{4}|(?:Foot[nN]|N)otes$)|[^\d\s]:(?: |$)|\w{4}\.$|\?$|://").search


class Row(NamedTuple):
    line: int
    cells: Cells
    apart: bool = False  # a blank line comes before it


def filled(cells: Cells) -> list[str]:
    return [text for text in map(spell, cells) if text]


def opening(row: Row) -> str:
    return next(filter(None, map(spell, row.cells)), "")


def kind(cell: Any) -> Kind:
    """As `kind_of`, but quick for plain numbers and plain words, which are most cells."""
    if is_bare(cell, "."):
        return "number"
    return "label" if isinstance(cell, str) and _WORDS(cell) else kind_of(cell)


def is_value(cell: Any) -> bool:
    return kind(cell) != "label" and not is_gap(cell)


def is_flagged(cell: Any) -> bool:
    """`125 b` and `<0.5` are not numbers, but are not words either."""
    return bool(_FLAGGED(spell(cell)))


def is_year(cell: Any) -> bool:
    return bool(_YEAR(spell(cell)))


def is_comment(cells: Cells) -> bool:
    return isinstance(cells[0], str) and cells[0].startswith(("#", "%")) and not is_gap(cells[0])


def is_credit(cells: Cells) -> bool:
    return bool(_CREDIT("\t".join(filled(cells[:2]))))


def is_prose(text: str, labels: Sequence[str] = ()) -> bool:
    """Whether it reads like a note, and unlike the labels of its column."""
    longest = max((len(label.split()) for label in labels), default=1)
    return len(text.split()) > longest + 1 or (bool(is_punctuated(text)) and not any(map(is_punctuated, labels)))


def year_steps(cells: Cells) -> list[int]:
    """From each value to the next, if they are all years and in order."""
    years = []
    for cell in filter(is_value, cells):
        if not is_year(cell):
            return []
        years.append(int(spell(cell)))
    steps = [later - earlier for earlier, later in pairwise(years)]
    return steps if all(step * steps[0] > 0 for step in steps) else []


def is_names(cells: Cells) -> bool:
    """Whether it could head a table: several words, and no values but three or more years at usual steps."""
    if any(map(is_value, cells)):
        steps = year_steps(cells)
        return len(steps) > 1 and abs(steps[-1]) in (1, 5, 10) and steps[-1] == steps[-2] and not is_comment(cells)
    words = {text for text in filled(cells) if not is_gap(text) and not is_flagged(text)}
    return len(words) > 1 and not is_comment(cells) and not is_credit(cells)


def usual_width(rows: Sequence[Cells]) -> int:
    widths = Counter(len(cells) for cells in rows if not is_comment(cells)) or Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width] if width > 1 else widths[width] / 3, width > 1), default=1)


def without_remark(cells: Cells, width: int) -> Cells:
    """A row of an aligned table, less any words that follow its last value."""

    def is_word(cell: Any) -> bool:
        return not (is_value(cell) or is_gap(cell) or is_flagged(cell))

    if len(cells) <= width or not is_word(cells[width]) or is_word(cells[width - 1]):
        return cells
    return cells[:width] if 2 * sum(map(is_word, cells[:width])) <= width else cells
