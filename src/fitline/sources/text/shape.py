"""The table is the first long run of rows of one shape. Here that run is found, and any row is judged against it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from fitline.sources.base import Kind
from fitline.sources.cells.grammar import is_bare, is_gap, kind_of, spell

Cells = Sequence[Any]

_LONG, LONG_WITH_NAMES = 10, 4  # a run of so many rows is a table, whatever follows it
_ENOUGH = 40  # the rows of a run that are looked at
_JUDGED = 12  # and those that show which columns hold values
_FLAGGED = re.compile(r"[<>≤≥~]? ?[-+]?\d[\d.,]* ?\S{0,3}").fullmatch  # `125 b`, `<0.5`: no number, but no word either
_WORDS = re.compile(r"(?i)(?! *(?:true|false|inf))[a-z_ ]*").fullmatch
_YEAR = re.compile(r"(?:1[789]|2[01])\d\d").fullmatch
_HEADINGS = r"(?:sources?|(?:foot)?notes?|quelle|fuente|fonte)"
_CREDIT = re.compile(rf"(?i)©|\(c\) |copyright \d|{_HEADINGS} ?:").match
_PUNCTUATED = re.compile(r"^(?:[#%*†‡(\[]|//|[-_=]{4})|[^\d\s]:(?: |$)|\w{4}\.$|\?$|://|^\{").search


class Row(NamedTuple):
    line: int
    cells: Cells
    apart: bool = False  # a blank line comes before it


def filled(cells: Cells) -> list[str]:
    return [text for text in map(spell, cells) if text]


def opening(row: Row) -> str:
    return next(filter(None, map(spell, row.cells)), "")


def is_comment(cells: Cells) -> bool:
    return isinstance(cells[0], str) and cells[0].startswith(("#", "%")) and not is_gap(cells[0])


def kind(cell: Any) -> Kind:
    """As `kind_of`, but quick for plain numbers and plain words, which are most cells."""
    if is_bare(cell, "."):
        return "number"
    return "label" if isinstance(cell, str) and _WORDS(cell) else kind_of(cell)


def is_value(cell: Any) -> bool:
    return kind(cell) != "label" and not is_gap(cell)


def is_prose(text: str, labels: Sequence[str] = ()) -> bool:
    """Whether it reads like a note, and unlike the labels of its column."""
    longest = max((len(label.split()) for label in labels), default=1)
    return len(text.split()) > longest + 1 or (bool(_PUNCTUATED(text)) and not any(map(_PUNCTUATED, labels)))


def year_steps(cells: Cells) -> list[int]:
    """From each value to the next, if they are all years and in order."""
    years = []
    for cell in filter(is_value, cells):
        if not _YEAR(spell(cell)):
            return []
        years.append(int(spell(cell)))
    steps = [later - earlier for earlier, later in pairwise(years)]
    return steps if all(step * steps[0] > 0 for step in steps) else []


def is_names(cells: Cells) -> bool:
    """Whether it could head a table: mostly filled, and with no value but years that count up or down."""
    if is_comment(cells) or (any(map(is_value, cells)) and not {1, -1, 5, 10} & set(year_steps(cells)[1:])):
        return False
    names = {text for text in filled(cells) if (not is_gap(text) and not _FLAGGED(text)) or _YEAR(text)}
    return len(names) > 1 and not _CREDIT(spell(cells[0]))


def usual_width(rows: Sequence[Cells]) -> int:
    widths = Counter(len(cells) for cells in rows if not is_comment(cells)) or Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width] if width > 1 else widths[width] / 3, width > 1), default=1)


def without_remark(cells: Cells, width: int) -> Cells:
    """A row of an aligned table, less any words that follow its last value."""
    if len(cells) <= width or is_value(cells[width]) or is_gap(cells[width]) or _FLAGGED(cells[width]):
        return cells
    last = cells[width - 1]
    return cells[:width] if is_value(last) or is_gap(last) or _FLAGGED(last) else cells


def first_long_run(rows: Sequence[Row], most: int = _ENOUGH) -> list[Row]:
    """Rows of one width that hold values. A bad row does not break a run: only a new row of names does."""
    tables, details = [], []
    for run, named in _runs(rows, most):
        if not named and all(len(filled(row.cells)) <= 2 and not is_value(row.cells[0]) for row in run):
            details.append(run)  # settings, one to a line, unless there is nothing else
            continue
        tables.append(run)
        if len(run) >= (LONG_WITH_NAMES if named else _LONG):
            break
    if runs := tables or details:
        enough = min(max(map(len, runs)), max(3, len(runs[-1]) / 4))
        return next(run for run in runs if len(run) >= enough)
    width = usual_width([row.cells for row in rows])  # a table of words
    return [row for row in rows if len(row.cells) == width][:_ENOUGH]


def _runs(rows: Sequence[Row], most: int) -> Iterator[tuple[list[Row], bool]]:
    """Each run, cut off at the `most` rows, and whether there are names above it."""
    found: list[Row] = []
    names = 0  # how many were in the last row of names

    def run() -> tuple[list[Row], bool]:
        width = usual_width([row.cells for row in found])
        return [row for row in found if len(row.cells) == width], names >= max(2, width - 1) or names > 2

    for row in rows:
        named = is_names(row.cells)
        if found and (named or len(found) == most):
            yield run()
            found = []
        if named:
            names = len(row.cells)
        elif not is_comment(row.cells) and any(map(is_value, row.cells)):
            found.append(row)
    if found:
        yield run()


class Shape(NamedTuple):
    """What the table's rows look like."""

    width: int
    kinds: dict[int, Kind]  # of the columns that hold values
    sample: list[Cells]
    missing: Sequence[str]
    aligned: bool
    spaced: bool  # blank lines are usual between its rows
    names: Cells = ()  # its header, once that is known

    def count(self, cells: Cells) -> tuple[int, int]:
        """How many values and how many words a row has where the table has values."""
        values = words = 0
        for i, wanted in self.kinds.items():
            if i < len(cells) and not is_gap(cells[i], self.missing):
                agrees = kind(cells[i]) == wanted or (wanted == "number" and bool(_FLAGGED(spell(cells[i]))))
                values, words = values + agrees, words + (not agrees)
        return values, words

    def holds(self, cells: Cells) -> bool:
        """Whether it is one of the table's rows, sound or damaged, by the values in it."""
        values, words = self.count(cells)
        if _CREDIT(spell(cells[0])) and 2 * sum(bool(_CREDIT(spell(other[0]))) for other in self.sample) < len(
            self.sample
        ):
            return False
        if len(cells) != self.width and (self.aligned or is_comment(cells)):
            return values >= max(1, words) and len(cells) < 2 * self.width + 4 and not is_comment(cells)
        return 2 * values > len(self.kinds) or (len(cells) == self.width and values > 0 and not words)

    def is_note(self, row: Row) -> bool:
        """Whether it is plainly something else. A row that is neither is left to the parser, which may refuse it."""
        cells, (values, words) = row.cells, self.count(row.cells)
        if self.holds(cells) or self._has_own_label(row) or self._is_cut_value(cells):
            return False
        if _CREDIT(opening(row)) or re.fullmatch(_HEADINGS, " ".join(filled(cells)).lower()):
            return True
        texts = [" ".join(cells)] if self.aligned else list(map(spell, cells[: self.width]))
        prose = any(is_prose(text, self.labels(i)) for i, text in enumerate(texts) if not is_gap(text))
        if values or len(filled(cells)) == len(cells) == self.width:
            return words >= values and (prose or is_comment(cells)) and (words > 0 or len(filled(cells)) == 1)
        heading = len(filled(cells)) == 1 and not is_gap(cells[0])
        return prose or words > 0 or (heading and row.apart and not self.spaced)

    def labels(self, column: int) -> list[str]:
        return [] if column in self.kinds else filled([cells[column] for cells in self.sample[:-1]])

    def _has_own_label(self, row: Row) -> bool:
        others = [other for other in self.sample if list(other) != list(row.cells)]
        labels = [(i, cell) for i, cell in enumerate(row.cells[: self.width]) if i not in self.kinds]
        return any(other[i] == cell for i, cell in labels if not is_gap(cell) for other in others)

    def _is_cut_value(self, cells: Cells) -> bool:
        """Whether a short row ends in the start of a value, as `2024-0` is of a date."""
        last = len(cells) - 1
        if last not in self.kinds or len(cells) == self.width or self.count(cells[:last])[1]:
            return False
        start = _outline(cells[last])
        return bool(start) and any(_outline(other[last]).startswith(start) for other in self.sample)


def _outline(cell: Any) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", spell(cell).removeprefix("-") or (spell(cell) and "0")))


def shape_of(run: Sequence[Row], missing: Sequence[str], aligned: bool) -> Shape:
    sample = [row.cells for row in run]
    lower = sample[len(sample) // 2 :][-_JUDGED:]  # the first rows may be names, or have gaps
    kinds: dict[int, Kind] = {}
    for i, column in enumerate(zip(*lower, strict=True)):
        found = Counter(kind(cell) for cell in column if not is_gap(cell, missing))
        words = found.pop("label", 0)
        if found and found.total() >= words:
            kinds[i] = found.most_common(1)[0][0]
    spaced = 4 * sum(row.apart for row in run[1:]) > len(run)
    return Shape(len(sample[0]), kinds, sample, missing, aligned, spaced)
