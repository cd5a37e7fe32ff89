"""Where a table starts: its names are the nearest row of names above its values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.cells.grammar import is_gap, spell
from fitline.sources.passed import Passed
from fitline.sources.text.bottom import find_end
from fitline.sources.text.shape import (
    LONG_WITH_NAMES,
    Row,
    Shape,
    filled,
    first_long_run,
    is_comment,
    is_names,
    is_prose,
    is_value,
    kind,
    opening,
    shape_of,
    without_remark,
    year_steps,
)

MOST_COLUMNS = 50_000
_COMMENTS = 5  # a header that is written as a comment is among the last few
_UNIT = re.compile(
    r"(?i)#?(?:[(\[].*[)\]]|[$€£¥%]|°.|deg ?\w*|[kcmµn]?(?:g|m|s|l|w|wh|pa|hz)\^?[23²³]?(?:/\S+)?|usd|eur|gbp|ft|lbs?"
    r"|volts|mv|hpa|m?bar|pp[mb]|psi|rpm|mph|percent|years|days|hours|secs?|yr|mo|dy|hr|mn)"
).fullmatch
_DETAIL = re.compile(r"(?i)(?:units?|ticker|symbol|type|.*:)").fullmatch  # the key that starts a row of details


class Top(NamedTuple):
    names: dict[int, str]  # by position, without the empty columns at either edge
    shape: Shape
    first: int  # the index of the first row of data
    header: int | None  # its line
    units: str  # the lines of units below the header
    passed: tuple[Passed, ...]

    def choices(self, unit: str) -> dict[str, str]:
        header = {"header": f"{unit} {self.header}" if self.header else "none"}
        return header | ({"units": f"{unit} {self.units}"} if self.units else {})


def find_top(rows: Sequence[Row], options: ReadOptions, place: str, aligned: bool = False) -> Top:
    """`rows` are the first that are not blank. `place` starts a message: "houses.csv, line"."""
    run = first_long_run(rows)
    if aligned:
        rows = _without_remarks(rows, run)
        run = first_long_run(rows)
    width = len(run[0].cells)
    if width > MOST_COLUMNS:
        raise FitlineError(
            f"{place} {rows[0].line}: the table has {width:,} columns, and the limit is {MOST_COLUMNS:,}.\n"
            "Save the columns that you need, or save it as Parquet."
        )
    shape = shape_of(run, options.missing, aligned)
    search = _Search(rows, run, shape, options, place)
    header = search.header()
    first = search.first_row(header)
    written = [""] * width if header is None else search.joined_names(header, first)
    used = [i for i, name in enumerate(written) if name or any(_has(row, i) for row in rows[first:])] or [0]
    names = {i: written[i] for i in range(used[0], used[-1] + 1)}
    if header is None:
        names = {i: f"x{number}" for number, i in enumerate(names, 1)} | {used[-1]: "y"}

    passed = []
    above, between = rows[: first if header is None else header], [] if header is None else rows[header + 1 : first]
    tables = [row.line for row, under in pairwise(above) if _heads(row, under)]
    if tables or any(shape.holds(row.cells) and not is_names(row.cells) for row in above):
        passed.append(Passed("above", above[0].line, above[-1].line, opening(above[0]), next(iter(tables), None)))
    only_units = all(map(search.is_units, between))
    if not only_units:
        passed.append(Passed("between", between[0].line, between[-1].line, opening(between[0])))
    units = ", ".join(str(row.line) for row in between) if only_units else ""
    if header is None:
        return Top(names, shape, first, None, units, tuple(passed))
    return Top(names, shape._replace(names=rows[header].cells), first, rows[header].line, units, tuple(passed))


def _without_remarks(rows: Sequence[Row], run: list[Row]) -> Sequence[Row]:
    """Even most rows of an aligned table may end in a remark, if the names and some rows show where it ends."""
    widths = {len(row.cells) for row in rows if row.line < run[0].line and is_names(row.cells)}
    widths &= {len(row.cells) for row in rows if is_value(row.cells[0])}
    for width in sorted(widths):
        if all(len(without_remark(row.cells, width)) == width for row in run):
            return [
                row._replace(cells=without_remark(row.cells, width)) if row.line >= run[0].line else row for row in rows
            ]
    return rows


def _has(row: Row, column: int) -> bool:
    return column < len(row.cells) and bool(spell(row.cells[column]))


def _heads(row: Row, under: Row) -> bool:
    values = sum(map(is_value, under.cells))
    return is_names(row.cells) and len(row.cells) == len(under.cells) and values > 1 and not is_comment(under.cells)


class _Search:
    def __init__(self, rows: Sequence[Row], run: list[Row], shape: Shape, options: ReadOptions, place: str) -> None:
        self.rows, self.shape, self.options, self.place = rows, shape, options, place
        self.full = [row.cells for row in rows[rows.index(run[0]) :] if len(row.cells) == shape.width]
        self.floor = 0  # the rows above this are another table's
        self.data = self._first_sound(0)
        reach = rows[: rows.index(run[0]) + 1]
        while options.skip is None and self.data < len(reach) - 1:
            end = find_end(reach[self.data :], range(1, len(reach) - self.data), shape)
            if not end or end.table is None or end.row >= LONG_WITH_NAMES:
                break
            self.floor = self.data + end.row
            self.data = self._first_sound(self.data + end.table)

    def _first_sound(self, start: int) -> int:
        for at in range(start, len(self.rows)):
            cells = self.rows[at].cells
            values, words = self.shape.count(cells)
            if len(cells) == self.shape.width and not words and 2 * values > len(self.shape.kinds):
                return at
        return len(self.rows)

    def _is_wordy(self, at: int) -> bool:
        cells = self.rows[at].cells
        if at > 0 and sum(is_comment(row.cells) for row in self.rows[at : at + _COMMENTS + 1]) > _COMMENTS:
            return False
        if len(cells) == self.shape.width and self.shape.kinds:
            cells = [cells[i] for i in self.shape.kinds]
        return any(kind(cell) == "label" for cell in cells if not is_gap(cell, self.options.missing))

    def header(self) -> int | None:
        rows, options, width = self.rows, self.options, self.shape.width
        if options.header is False:
            return None
        comments = next((at for at, row in enumerate(rows) if not is_comment(row.cells)), 0)
        stop = self.data if self.data < len(rows) else min(len(rows), comments + 12)
        above, start = (range(self.floor, stop), min(self.data, len(rows) - 1)) if options.skip is None else ([0], 0)
        wordy = list(filter(self._is_wordy, above))
        for at in [*above, start]:
            if self._values_are_names(at, bool(wordy)):
                return at
        fitting = list(filter(self._fits, wordy))
        if not fitting:
            for line, cells, _ in [rows[at] for at in wordy[-1:] if not self.shape.aligned]:
                if len(filled(cells)) > 1 and len(cells) != width and not is_comment(cells):
                    raise FitlineError(
                        f"{self.place} {line}: {len(cells)} names, but the rows have {width} fields.\n"
                        f"Fix the header, or give --skip {line} and --names."
                    )
            return next(filter(self._fits, (start, 0)), None) if options.header else None
        best = self._nearest(fitting)
        if not self.shape.kinds and options.names and not options.header:  # nothing but the names themselves can tell
            return best if [n.casefold() for n in self.names(best)] == [n.casefold() for n in options.names] else None
        cells = rows[best].cells
        values = sum(is_value(cells[i]) for i in self.shape.kinds) if len(cells) == width else 0
        if values and 2 * values >= len(self.shape.kinds) and not (options.header or year_steps(cells)):
            self._ask(best)
        return best

    def _nearest(self, fitting: list[int]) -> int:
        """Of the rows that have the most names, and are not units or details of the row above."""
        rows, used = self.rows, [bool(filled(column)) for column in zip(*self.shape.sample, strict=True)]

        def rank(at: int) -> tuple[int, bool, bool, int]:
            cells = rows[at].cells
            names = {name for name in compress(self.names(at), used) if name and kind(name) != "number"}
            plain = not is_comment(cells) and not spell(cells[0]).endswith(":")
            return (
                len(names),
                plain,
                len(cells) == self.shape.width,
                -max(sum(map(is_value, cells)), self.shape.count(cells)[0]),
            )

        def describes(at: int) -> bool:
            row = rows[at]
            if at - 1 not in fitting or is_comment(rows[at - 1].cells) > is_comment(row.cells):
                return False
            keyed = bool(_DETAIL(spell(row.cells[0]))) and not row.apart
            wordier = any(map(is_prose, self.names(at))) and not row.apart
            # In a stack of three, names with no spaces come before their longer forms.
            spaced = [" " in "".join(self.names(each)) for each in (at - 1, at)] == [False, True]
            if spaced and at + 1 in fitting and self._has_prose(at + 1) and not self.is_units(rows[at + 1]):
                return True
            return self.is_units(row) or keyed or (wordier and (at - 2 in fitting or not self._has_prose(at - 1)))

        ranks = {at: rank(at) for at in fitting if not describes(at)}
        tied = [at for at in ranks if ranks[at] == max(ranks.values())]
        if not self.shape.kinds:
            return tied[0]
        upper, lower = [-1, *tied][-2:]
        if len(fitting) > 1 and fitting[-2:] == [upper, lower] and lower == upper + 1 and not rows[lower].apart:
            alone = upper - 1 not in fitting or rows[upper].apart
            if alone and ranks[lower][1] and not ranks[lower][3] and not self._has_prose(upper):
                one, two = rows[upper].line, rows[lower].line
                raise FitlineError(
                    f"{self.place}s {one} and {two} both look like column names.\n"
                    f"If the first has them, give --skip {one - 1}; if the second, --skip {one}."
                )
        return lower

    def _has_prose(self, at: int) -> bool:
        return any(map(is_prose, self.names(at)))

    def _ask(self, at: int) -> None:
        raise FitlineError(
            f"{self.place} {self.rows[at].line} could be column names or data.\nSay which with --header or --no-header."
        )

    def _values_are_names(self, at: int, titled: bool) -> bool:
        """Whether a row with values is a header all the same: years, dates, or the 0, 1, 2 that pandas writes."""
        cells, shape = [spell(cell) for cell in self.rows[at].cells], self.shape
        above = self.rows[self.floor : at]
        if len(cells) != shape.width or any(len(set(filled(row.cells))) == shape.width for row in above):
            return False
        below = [other for other in shape.sample if other is not self.rows[at].cells]
        if below and (steps := year_steps(cells)):
            alike = [year_steps(other) for other in below]
            even = len(set(steps)) == 1 and abs(steps[0]) <= 10
            if 2 * sum(other == steps or (len(steps) == 1 and bool(other)) for other in alike) < len(below) * even:
                return True
            if len(steps) > 1 and not any(alike):
                return True
        if sum(wanted == "number" and kind(cells[i]) == "date" for i, wanted in shape.kinds.items()) > 1:
            return True
        if titled or at < self.data or len(cells) < 3 or not below:
            return False
        counting = list(map(str, range(len(cells))))
        if cells == counting and self.options.header is None and all("." in spell(cell) for cell in below[-1]):
            self._ask(at)
        return cells == ["", *counting[:-1]]

    def _fits(self, at: int) -> bool:
        names, width = self.names(at), self.shape.width
        if is_comment(self.rows[at].cells) and re.match(r"%(?: |$)|# \w+ \w+ \w", names[0]) and self.shape.aligned:
            return False
        row_names = width == 2 and bool(names[-1])  # one column, beside row names that have no name
        used = max(len(filled(cells)) for cells in self.shape.sample)
        return len(names) == width and (2 * len(filled(names)) > used or row_names)

    def names(self, at: int) -> list[str]:
        """The row as one name a column, if it can be made to fit."""
        names, width = [" ".join(spell(cell).splitlines()) for cell in self.rows[at].cells], self.shape.width
        if self.shape.aligned and names[0] == "#" and len(names) > 1:
            del names[0]
        elif re.fullmatch(r"# ?[^\W\d]\w*", names[0]):  # as numpy.savetxt writes a header
            names[0] = names[0].lstrip("# ")
        while len(names) > width and not names[-1]:
            names.pop()
        if len(names) < width and not any(filled(cells[len(names) :]) for cells in self.full):
            return names + [""] * (width - len(names))
        if 1 < len(names) == width - 1 and not is_comment(self.rows[at].cells):
            labels = [spell(cells[0]) for cells in self.full]
            if len(set(labels)) == len(labels) and all(text.isdigit() or kind(text) != "number" for text in labels):
                return ["", *names]  # R writes no name above its row names
        return names

    def joined_names(self, header: int, first: int) -> list[str]:
        """Names that repeat are told apart by the row under them, if it can do that: `Close AAPL`, `Close MSFT`."""
        names = self.names(header)
        under = self.names(header + 1) if header + 1 < first else []
        if len(under) != len(names) or len(set(zip(names, under, strict=True))) < len(names):
            return names
        pairs = zip(names, under, strict=True)
        return [f"{name} {more}".strip() if name and names.count(name) > 1 else name for name, more in pairs]

    def is_units(self, row: Row) -> bool:
        if all(re.fullmatch("[-=+:]*", spell(cell)) for cell in row.cells):  # a rule, or "no unit" throughout
            return True
        cells = row.cells if self.shape.aligned else [cell for i, cell in enumerate(row.cells) if i in self.shape.kinds]
        texts = [spell(cell) for cell in cells if not is_gap(cell, self.options.missing)]
        units = sum(bool(_UNIT(text)) and kind(text) == "label" for text in texts)
        return 0 < len(texts) <= 3 * units and not self.shape.holds(row.cells) and not self._is_labelled(row)

    def _is_labelled(self, row: Row) -> bool:
        """A row with a label that other rows have is one of them."""
        labels = [(i, cell) for i, cell in enumerate(row.cells[: self.shape.width]) if i not in self.shape.kinds]
        others = [cells for cells in self.full if cells is not row.cells]
        return any(other[i] == cell for i, cell in labels if not is_gap(cell) for other in others)

    def first_row(self, header: int | None) -> int:
        """Titles, units and details are passed over, but never a row that could be data."""
        rows, shape = self.rows, self.shape
        if header is None and self.options.skip is not None:
            return 0
        first = self.floor if header is None else header + 1
        stop = self.data if self.data > first or header is None else self._first_sound(first)
        for at in range(first, min(stop, len(rows) - 1)):
            row = rows[at]
            values, words = shape.count(row.cells)
            if header is None:
                aside = is_comment(row.cells) or (shape.is_note(row) and len(filled(row.cells)) < shape.width)
                title = len(row.cells) == 1 < shape.width and not values
                aside = aside or title or (shape.aligned and shape.is_note(row))
            else:
                stacked = (
                    words > 0 and not any(map(is_value, row.cells)) and not row.apart and not self._is_labelled(row)
                )
                aside = self.is_units(row) or (stop < len(rows) and (stacked or shape.is_note(row)))
            if aside:
                first = at + 1
            elif header is None or not words or shape.holds(row.cells):
                break
        return first
