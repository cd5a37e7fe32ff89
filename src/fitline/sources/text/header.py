"""Where a table starts among rows of cells, below any title and comments, and what its columns are called."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, pairwise
from typing import Any, NamedTuple

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.cells.grammar import is_gap, kind_of, spell
from fitline.sources.pieces import Footer

MOST_COLUMNS = 50_000
_SAMPLE = 12  # rows that show which columns hold values
_COMMENTS = 5  # a header that is written as a comment is among the last few
_UNIT = (
    r"[(\[].*[)\]]|[$€£¥%]|°.|deg\w*|[kcmµn]?(?:g|m|s|l|w|wh|pa)[23²³]?(?:/\w+)?|usd|eur|gbp|ft|lbs?|units?"
    r"|years?|days?|hours?|yr|mo|dy|hr|mn"
)
_TOTAL = r"(?:grand )?totals?:?|sum:?|summe|gesamt|totaal|totale"
_STATISTIC = r"(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|n|sd|st\.? ?dev|std\.?(?: ?dev)?)[.:]?"
FOOTER_ROWS = 8


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]


class Top(NamedTuple):
    names: dict[int, str]  # by position, without the empty columns at either edge
    width: int
    first: int  # the index of the first row of data
    header: int | None  # its line
    units: int | None = None  # the line of a row of units below the header

    def choices(self, unit: str) -> dict[str, str]:
        header = {"header": f"{unit} {self.header}" if self.header else "none"}
        return header | ({"units": f"{unit} {self.units}"} if self.units else {})


def is_comment(cells: Sequence[Any]) -> bool:
    return isinstance(cells[0], str) and cells[0].startswith("#") and not is_gap(cells[0])


def usual_width(rows: Sequence[Sequence[Any]]) -> int:
    widths = Counter(len(cells) for cells in rows if not is_comment(cells)) or Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width] if width > 1 else widths[width] / 3, width > 1), default=1)


def footer_of(last_rows: Sequence[Sequence[Any]]) -> Footer:
    """A row of totals comes last, or has only rows such as "Average" below it."""
    for count, cells in enumerate(reversed(last_rows), 1):
        word = next(filter(None, map(spell, cells)), "")
        if re.fullmatch(_TOTAL, word.lower()):
            return Footer(word, count)
        if not re.fullmatch(_STATISTIC, word.lower()):
            break
    return Footer("", 1)


def find_top(rows: Sequence[Row], options: ReadOptions, place: str, aligned: bool = False) -> Top:
    """`rows` are the first that are not blank. `place` starts a message: "houses.csv, line"."""
    width = usual_width([row.cells for row in rows])
    if width > MOST_COLUMNS:
        raise FitlineError(
            f"{place} {rows[0].line}: the table has {width:,} columns, and the limit is {MOST_COLUMNS:,}.\n"
            "Save the columns that you need, or save it as Parquet."
        )
    search = _Search(rows, width, options, place, aligned)
    header = search.header()
    if header is None:
        first = 0 if options.skip is not None else search.first_without_header()
        used = _used([""] * width, rows[first:])
        names = {i: f"x{number}" for number, i in enumerate(used, 1)} | {used[-1]: "y"}
        return Top(names, width, first, None)
    units = search.is_units(header + 1)
    first = header + 1 + units
    written = search.names(header)
    names = {i: written[i] for i in _used(written, rows[first:])}
    return Top(names, width, first, rows[header].line, rows[header + 1].line if units else None)


def _used(names: Sequence[str], rows: Sequence[Row]) -> range:
    used = [i for i, name in enumerate(names) if name or any(i < len(c) and spell(c[i]) for _, c in rows)] or [0]
    return range(used[0], used[-1] + 1)


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(spell(cell)) for cell in cells)


class _Search:
    """A header is a row of words above columns of values, so all turns on which columns hold values."""

    def __init__(self, rows: Sequence[Row], width: int, options: ReadOptions, place: str, aligned: bool) -> None:
        self.rows, self.width, self.options, self.place, self.aligned = rows, width, options, place, aligned
        full = [cells for _, cells in rows if len(cells) == width]
        full = list(dropwhile(is_comment, full)) or full
        lower = full[len(full) // 2 :]
        self.sample = lower[:: max(1, len(lower) // _SAMPLE)]
        self.used = max(map(_filled, self.sample))
        self.typed = [i for i in range(width) if self._is_typed([cells[i] for cells in self.sample])]
        self.data = next((at for at in range(len(rows)) if self._is_data(at)), len(rows))

    def _is_typed(self, cells: Sequence[Any]) -> bool:
        values, words = self._count(cells)
        return values > 0 and values >= words

    def _count(self, cells: Sequence[Any]) -> tuple[int, int]:
        kinds = [kind_of(cell) for cell in cells if not is_gap(cell, self.options.missing)]
        return len(kinds) - kinds.count("label"), kinds.count("label")

    def _typed_cells(self, at: int) -> list[Any]:
        cells = self.rows[at].cells
        return [cells[i] for i in self.typed if i < len(cells)]

    def _below(self, at: int) -> list[Sequence[Any]]:
        return [cells for _, cells in self.rows[at + 1 :] if len(cells) == self.width]

    def _is_data(self, at: int) -> bool:
        values, words = self._count(self._typed_cells(at))
        return len(self.rows[at].cells) == self.width and not words and 2 * values > len(self.typed)

    def _is_wordy(self, at: int) -> bool:
        cells = self.rows[at].cells
        return self._count(self._typed_cells(at) if len(cells) == self.width and self.typed else cells)[1] > 0

    def _is_deep_in_comments(self, at: int) -> bool:
        return at > 0 and sum(is_comment(cells) for _, cells in self.rows[at : at + _COMMENTS + 1]) > _COMMENTS

    def header(self) -> int | None:
        rows, options = self.rows, self.options
        if options.header is False:
            return None
        if options.skip is not None:
            above = range(1)
        else:
            comments = next((at for at, row in enumerate(rows) if not is_comment(row.cells)), 0)
            above = range(self.data if self.data < len(rows) else min(len(rows), comments + _SAMPLE))
        wordy = [at for at in above if not self._is_deep_in_comments(at) and self._is_wordy(at)]
        start = min(self.data, len(rows) - 1) if options.skip is None else 0
        if self._are_names(start, bool(wordy)):
            return start
        fitting = [at for at in wordy if self._fits(at)]
        if not fitting:
            for at in wordy[-1:]:
                cells = rows[at].cells
                if _filled(cells) > 1 and len(cells) != self.width and not self.aligned and not is_comment(cells):
                    raise FitlineError(
                        f"{self.place} {rows[at].line}: {len(cells)} names, but the rows have {self.width} fields.\n"
                        f"Fix the header, or give --skip {rows[at].line} and --names."
                    )
            return next((at for at in (start, 0) if self._fits(at)), None) if options.header else None
        best = self._best(fitting)
        if not self.typed and options.names and not options.header:  # nothing but the names themselves can tell
            return best if [n.casefold() for n in self.names(best)] == [n.casefold() for n in options.names] else None
        values, words = self._count(self._typed_cells(best))
        if len(rows[best].cells) == self.width and values >= words > 0 and not (options.header or self._years(best)):
            self._ask(best)
        return best

    def _best(self, fitting: list[int]) -> int:
        """The row with the most names; of several, the last that follows a blank line, a title or a comment."""

        def rank(at: int) -> tuple[int, bool, bool, int]:
            cells, years = self.rows[at].cells, self._years(at)
            plain = not is_comment(cells) and not spell(cells[0]).endswith(":")
            names = {name for name in self.names(at) if name and (years or kind_of(name) != "number")}
            return len(names), plain, len(cells) == self.width, -self._count(cells)[0]

        fitting = [at for at in fitting if not (at - 1 in fitting and self.is_units(at))]
        ranks = {at: rank(at) for at in fitting}
        highest = max(ranks.values())
        tied = [at for at in fitting if ranks[at] == highest]
        if not self.typed:
            return tied[0]
        if not highest[1]:
            return tied[-1]
        for one, two in pairwise(tied[-2:]):
            upper, lower = self.rows[one].line, self.rows[two].line
            if lower == upper + 1 and not self._count(self._typed_cells(two))[0]:
                raise FitlineError(
                    f"{self.place}s {upper} and {lower} both look like column names.\n"
                    f"If the second has them, give --skip {upper}; if not, give --skip {lower} and --names."
                )
        return tied[-1] if self.rows[tied[-1]].line - self.rows[tied[0]].line > tied[-1] - tied[0] else tied[0]

    def _ask(self, at: int) -> None:
        raise FitlineError(
            f"{self.place} {self.rows[at].line} could be column names or data.\nSay which with --header or --no-header."
        )

    def _years(self, at: int) -> bool:
        def years(cells: Sequence[Any]) -> list[str]:
            return [text for text in map(spell, cells) if re.fullmatch(r"(?:1[89]|20)\d\d", text)]

        found = years(self._typed_cells(at))
        below = sum(len(years(cells)) for cells in self.sample if cells is not self.rows[at].cells)
        steps = {int(two) - int(one) for one, two in pairwise(found)}
        counted = len(steps) == 1 and 0 < abs(min(steps)) <= 10 and len(found) == self._count(self._typed_cells(at))[0]
        return counted and len(self.rows) > at + 1 and below < len(self.sample)

    def _are_names(self, at: int, titled: bool) -> bool:
        """Whether a row of numbers is a header all the same: years, dates, or the 0, 1, 2 that pandas writes."""
        cells = [spell(cell) for cell in self.rows[at].cells]
        if len(cells) != self.width or any(_filled(row.cells) == self.width for row in self.rows[:at]):
            return False
        dates = [i for i in self.typed if kind_of(cells[i]) == "date" and kind_of(self.sample[-1][i]) == "number"]
        if self._years(at) or len(dates) > 1:
            return True
        if titled or len(cells) < 3 or len(self.rows) < 2:
            return False
        counting = list(map(str, range(len(cells))))
        if cells == counting and self.options.header is None and all("." in spell(c) for c in self.sample[-1]):
            self._ask(at)
        return cells == ["", *counting[:-1]]

    def _fits(self, at: int) -> bool:
        names = self.names(at)
        row_names = self.width == 2 and bool(names[-1])  # one column, beside row names that have no name
        return len(names) == self.width and (2 * _filled(names) > self.used or row_names)

    def names(self, at: int) -> list[str]:
        """The row as one name a column, if it can be made to fit."""
        names = [" ".join(spell(cell).splitlines()) for cell in self.rows[at].cells]
        if self.aligned and names[0] == "#" and len(names) > 1:
            del names[0]
        elif re.fullmatch(r"# ?[^\W\d]\w*", names[0]):  # as numpy.savetxt writes a header
            names[0] = names[0].lstrip("# ")
        while len(names) > self.width and not names[-1]:
            names.pop()
        below = self._below(at)
        if len(names) < self.width and not any(_filled(cells[len(names) :]) for cells in below):
            return names + [""] * (self.width - len(names))
        if 1 < len(names) == self.width - 1 and not is_comment(self.rows[at].cells):
            labels = [spell(cells[0]) for cells in below]
            if len(set(labels)) == len(labels) and all(text.isdigit() or kind_of(text) != "number" for text in labels):
                return ["", *names]  # R writes no name above its row names
        return names

    def is_units(self, at: int) -> bool:
        if at >= len(self.rows) - 1:
            return False
        if all(re.fullmatch("[-=+:]*", spell(cell)) for cell in self.rows[at].cells):  # a rule, or "no unit" throughout
            return True
        cells = [spell(c).lower().lstrip("#") for c in self._typed_cells(at) if not is_gap(c, self.options.missing)]
        if not cells or not all(re.fullmatch(_UNIT, text) and kind_of(text) == "label" for text in cells):
            return False
        # A row with a label that other rows have is one of them.
        labels = [(i, cell) for i, cell in enumerate(self.rows[at].cells[: self.width]) if i not in self.typed]
        return not any(other[i] == cell for i, cell in labels if not is_gap(cell) for other in self._below(at))

    def first_without_header(self) -> int:
        """Titles and comments are passed over, but never a row that could be data."""

        def is_title(at: int) -> bool:
            cells = self.rows[at].cells
            short = _filled(cells) == 1 < self.width or (self.aligned and len(cells) != self.width)
            return is_comment(cells) or (
                short and self._is_wordy(at) and self._count(cells)[0] <= self._count(cells)[1]
            )

        return next((at for at in range(len(self.rows)) if at == self.data or not is_title(at)), 0)
