"""The table is the first long run of rows of one shape. Here that run is found, and any row is judged against it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from fitline.sources.base import Kind
from fitline.sources.cells.grammar import is_gap, spell
from fitline.sources.text.rows import (
    Cells,
    Row,
    filled,
    is_comment,
    is_credit,
    is_flagged,
    is_names,
    is_prose,
    is_punctuated,
    is_value,
    kind,
    opening,
    usual_width,
)

_LONG, LONG_WITH_NAMES = 10, 4  # a run of so many rows is a table, whatever follows it
_ENOUGH = 40  # the rows of a run that are looked at
_JUDGED = 12  # and those that show which columns hold values


def first_long_run(rows: Sequence[Row], most: int = _ENOUGH) -> list[Row]:
    """Rows of one width that hold values. A bad row does not break a run: only a new row of names does."""
    tables, details = [], []
    for run, following in pairwise(chain(_runs(rows, most), [_Run([], named=False, stacked=False)])):
        if _are_details(run, following):
            details.append(run.rows)
            continue
        tables.append(run.rows)
        if len(run.rows) >= (LONG_WITH_NAMES if run.named else _LONG):
            break
    if runs := tables or details:
        enough = min(max(map(len, runs)), max(3, len(runs[-1]) / 4))
        return next(run for run in runs if len(run) >= enough)
    width = usual_width([row.cells for row in rows])  # a table of words
    return [row for row in rows if len(row.cells) == width][:_ENOUGH]


class _Run(NamedTuple):
    rows: list[Row]
    named: bool  # there are names above it
    stacked: bool  # and those are right under the run before, with no title or blank line between


def _are_details(run: _Run, following: _Run) -> bool:
    """Lines such as `Rate,100`, each with a key of its own. They are the table only if there is no other."""
    keys = {row.cells[0] for row in run.rows if not is_value(row.cells[0])}
    pairs = not run.named and all(len(filled(row.cells)) <= 2 for row in run.rows)
    heads_a_table = following.stacked and len(following.rows) > 2  # or else those names are a damaged row
    return (pairs or heads_a_table) and 10 * len(keys) >= 9 * len(run.rows)


def _runs(rows: Sequence[Row], most: int) -> Iterator[_Run]:
    """Each is cut off at the `most` rows."""
    found: list[Row] = []
    names = 0  # how many were in the last row of names
    stacked = False

    def run() -> _Run:
        width = usual_width([row.cells for row in found])
        named = names > 2 or (names == 2 and width <= 3)  # two words above a wide table are more likely a title
        return _Run([row for row in found if len(row.cells) == width], named, stacked)

    for row in rows:
        named = is_names(row.cells)
        if found and (named or len(found) == most):
            yield run()
            last, found = found[-1], []
            stacked = named and row.line == last.line + 1 and len(filled(row.cells)) >= len(filled(last.cells))
        elif not found and row.apart and not any(map(is_value, row.cells)):
            stacked = False  # another table starts here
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

    def tally(self, cells: Cells) -> tuple[int, int]:
        """How many values and how many words a row has where the table has values."""
        values = words = 0
        for i, wanted in self.kinds.items():
            if i < len(cells) and not is_gap(cells[i], self.missing):
                agrees = kind(cells[i]) == wanted or (wanted == "number" and is_flagged(cells[i]))
                values, words = values + agrees, words + (not agrees)
        return values, words

    def is_sound(self, cells: Cells) -> bool:
        values, words = self.tally(cells)
        return len(cells) == self.width and not words and 2 * values > len(self.kinds)

    def holds(self, cells: Cells) -> bool:
        """Whether it is one of the table's rows, sound or damaged, by the values in it."""
        values, words = self.tally(cells)
        if is_credit(cells) and 2 * sum(map(is_credit, self.sample)) < len(self.sample):
            return False
        if len(cells) == self.width:
            return 2 * values > len(self.kinds) or (not words and any(map(is_value, cells)))
        if self.aligned:  # any sentence has a few numbers in the right places
            return values > words and not is_comment(cells)
        return 2 * values > len(self.kinds) and not is_comment(cells)

    def is_note(self, row: Row) -> bool:
        """Whether it is plainly something else. A row that is neither is left to the parser, which may refuse it."""
        cells, (values, words) = row.cells, self.tally(row.cells)
        if self.holds(cells) or self.shares_a_label(cells) or self._is_cut_value(cells) or self._is_unsplit(cells):
            return False
        if is_credit(cells):
            return True
        prose, apart, texts = self._is_prose(row), row.apart and not self.spaced, filled(cells)
        if values or any(map(is_value, cells)):
            footnote = apart and any(map(is_prose, texts))  # which may have a number before it
            return words >= values and (footnote or (prose and (self.aligned or len(texts) != self.width)))
        if len(texts) > 1 and len(cells) == self.width and not apart and self._starts_like_a_row(cells):
            return False
        if len(texts) == len(cells) == self.width:
            return prose
        return prose or words > 0 or (apart and len(texts) == 1 and not is_gap(cells[0]))

    def _starts_like_a_row(self, cells: Cells) -> bool:
        """As `Van der Berg,did not attend,` does. A sentence has a space after its comma."""
        label = spell(cells[0])
        in_sentence = self.aligned or (isinstance(cells[1], str) and cells[1].startswith(" "))
        return 0 not in self.kinds and bool(label) and not is_punctuated(label) and not in_sentence

    def _is_unsplit(self, cells: Cells) -> bool:
        """Whether it is a sound row that was typed with another separator."""
        texts = filled(cells)
        return len(texts) == 1 < self.width and self.is_sound(re.split(r"[\s;,|]+", texts[0]))

    def _is_prose(self, row: Row) -> bool:
        start = opening(row)
        if self.aligned:  # each word is a cell, so it takes more of them than the table has labels
            words = [cell for cell in row.cells if kind(cell) == "label" and not is_gap(cell)]
            if len(words) > self.width - len(self.kinds) + 2:
                return True
        return not is_gap(start) and is_prose(start, self.labels(list(map(spell, row.cells)).index(start)))

    def labels(self, column: int) -> list[str]:
        return [] if column in self.kinds else filled([c[column] for c in self.sample[:-1] if column < self.width])

    def shares_a_label(self, cells: Cells) -> bool:
        """A row with a label that other rows have is one of them."""
        others = [other for other in self.sample if other != cells]
        labels = [(i, cell) for i, cell in enumerate(cells[: self.width]) if i not in self.kinds and not is_gap(cell)]
        return any(other[i] == cell for i, cell in labels for other in others)

    def _is_cut_value(self, cells: Cells) -> bool:
        """Whether a short row ends in the start of a value, as `2024-0` is of a date."""
        last = len(cells) - 1
        if last not in self.kinds or len(cells) == self.width or self.tally(cells[:last])[1]:
            return False
        start = _outline(cells[last])
        return bool(start) and any(_outline(other[last]).startswith(start) for other in self.sample)


def _outline(cell: Any) -> str:
    """`31-Jan-20` is `0-a-0`."""
    return re.sub(r"^-\d*|\d+", "0", re.sub(r"[^\W\d]+", "a", spell(cell)))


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
