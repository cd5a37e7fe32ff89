"""Which of the rows above a table's values holds its names: the nearest that is not units or details of another."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.cells.grammar import is_gap, spell
from fitline.sources.text.rows import Row, filled, is_comment, is_flagged, is_prose, is_value, is_year, kind, year_steps
from fitline.sources.text.shape import Shape

_COMMENTS = 5  # a header that is written as a comment is among the last few
_UNIT = re.compile(
    r"(?i)#?(?:[(\[].*[)\]]|[$€£¥%]|°.|deg ?\w*|[kcmµn]?(?:g|m|s|l|w|wh|pa|hz)\^?[23²³]?(?:/\S+)?|usd|eur|gbp|ft|lbs?"
    r"|volts|mv|hpa|m?bar|pp[mb]|psi|rpm|mph|percent|years|days|hours|secs?|yr|mo|dy|hr|mn)"
).fullmatch
_KEY = re.compile(r"(?i)units?|ticker|symbol|type|.*:").fullmatch  # what starts a row of details


@dataclass(frozen=True)
class Search:
    rows: Sequence[Row]
    body: Sequence[Row]  # those of the table's width, from its run on
    shape: Shape
    options: ReadOptions
    place: str  # starts a message: "houses.csv, line"

    def header(self, above: range, data: int) -> int | None:
        """The index of any header. It is among the rows `above`, or is the first that looks like data."""
        rows, options, shape = self.rows, self.options, self.shape
        wordy = list(filter(self._is_wordy, above))
        complete = next((at for at in above if len(set(filled(rows[at].cells))) == shape.width), data)
        for at in [*above, data]:
            if self._values_are_names(at, titled=bool(wordy), under_names=at > complete):
                return at
        fitting = list(filter(self._fits, wordy))
        if not fitting:
            for line, cells, _ in [rows[at] for at in wordy[-1:] if not shape.aligned]:
                if len(filled(cells)) > 1 and len(cells) != shape.width and not is_comment(cells):
                    raise FitlineError(
                        f"{self.place} {line}: {len(cells)} names, but the rows have {shape.width} fields.\n"
                        f"Fix the header, or give --skip {line} and --names."
                    )
            return next(filter(self._fits, (data, 0)), None) if options.header else None
        best = self._nearest(fitting) if len(fitting) > 1 else fitting[0]
        if not shape.kinds and options.names and not options.header:  # nothing but the names themselves can tell
            return best if [n.casefold() for n in self.names(best)] == [n.casefold() for n in options.names] else None
        if shape.kinds and self._could_be_data(self.names(best)):
            self._ask(best)
        return best

    def _could_be_data(self, names: list[str]) -> bool:
        """Whether these could be a damaged first row: half are values, or the first is a date above dates."""
        kinds = self.shape.kinds
        values = sum(is_value(names[i]) for i in kinds)
        return not year_steps(names) and (2 * values >= len(kinds) or kind(names[0]) == kinds.get(0) == "date")

    def _is_wordy(self, at: int) -> bool:
        cells = self.rows[at].cells
        if at > 0 and sum(is_comment(row.cells) for row in self.rows[at : at + _COMMENTS + 1]) > _COMMENTS:
            return False
        if len(cells) == self.shape.width and self.shape.kinds:
            cells = [cells[i] for i in self.shape.kinds]
        return any(kind(cell) == "label" for cell in cells if not is_gap(cell, self.options.missing))

    def _fits(self, at: int) -> bool:
        names, shape = self.names(at), self.shape
        if len(names) != shape.width or (shape.aligned and names[0] == "%"):
            return False
        row_names = shape.width == 2 and bool(names[-1])  # one column, beside row names that have no name
        return row_names or all(2 * len(filled(names)) > len(filled(cells)) for cells in shape.sample[-5:])

    def _nearest(self, fitting: list[int]) -> int:
        """Of those that name the most columns."""
        rows, stack = self.rows, set(fitting)
        used = [any(map(spell, column)) for column in zip(*self.shape.sample, strict=True)]

        def rank(at: int) -> tuple[int, bool, bool, int]:
            cells = rows[at].cells
            names = {name for name in compress(self.names(at), used) if name and kind(name) != "number"}
            plain = not is_comment(cells) and not spell(cells[0]).endswith(":")
            values = max(sum(map(is_value, cells)), self.shape.tally(cells)[0])
            return len(names), plain, len(cells) == self.shape.width, -values

        ranks = {at: rank(at) for at in fitting if at - 1 not in stack or not self._describes(at, stack)}
        highest = max(ranks.values())
        tied = [at for at in ranks if ranks[at] == highest]
        if not self.shape.kinds:
            return tied[0]
        upper, lower = tied[-1] - 1, tied[-1]
        a_pair = upper in tied and lower == fitting[-1] and not rows[lower].apart
        alone = upper - 1 not in stack or rows[upper].apart
        _, plain, _, values = highest
        if a_pair and alone and plain and not values and not self._has_prose(upper):
            one, two = rows[upper].line, rows[lower].line
            raise FitlineError(
                f"{self.place}s {one} and {two} both look like column names.\n"
                f"If the first has them, give --skip {one - 1}; if the second, --skip {one}."
            )
        return lower

    def _describes(self, at: int, stack: set[int]) -> bool:
        """Whether a row says more about the one above it: its units, its ticker, the questions that were asked."""
        row = self.rows[at]
        if is_comment(self.rows[at - 1].cells) and not is_comment(row.cells):
            return False
        if row.apart or self.is_units(row):
            return self.is_units(row)
        if self._has_prose(at):
            return at - 2 in stack or not self._has_prose(at - 1)
        longer = " " in "".join(self.names(at)) and " " not in "".join(self.names(at - 1))
        more_follow = at + 1 in stack and self._has_prose(at + 1) and not self.is_units(self.rows[at + 1])
        return (0 in self.shape.kinds and bool(_KEY(spell(row.cells[0])))) or (longer and more_follow)

    def _has_prose(self, at: int) -> bool:
        return any(map(is_prose, self.names(at)))

    def _ask(self, at: int) -> None:
        if not self.options.header:
            raise FitlineError(
                f"{self.place} {self.rows[at].line} could be column names or data.\n"
                "Say which with --header or --no-header."
            )

    def _values_are_names(self, at: int, titled: bool, under_names: bool) -> bool:
        """Whether a row with values is a header all the same: years, dates, or the 0, 1, 2 that pandas writes."""
        row, shape = self.rows[at], self.shape
        below = [cells for cells in shape.sample if cells is not row.cells]
        if len(row.cells) != shape.width or not below or shape.kinds.get(0) == "date":
            return False
        steps = year_steps(row.cells)
        if under_names and not (row.apart and len(steps) > 1):
            return False
        if steps:
            others = [year_steps(cells) for cells in below]
            alike = sum(other == steps or len(other) == len(steps) == 1 for other in others)
            even = len(set(steps)) == 1 and abs(steps[0]) <= 10
            if (even and 2 * alike < len(below)) or (len(steps) > 1 and not any(others)):
                return True
        numbers = [i for i in shape.kinds if shape.kinds[i] == "number"]
        if sum(kind(row.cells[i]) == "date" for i in numbers) > 1:
            return True
        if titled:
            return False
        cells, counting = list(map(spell, row.cells)), list(map(str, range(shape.width)))
        one_year = len(numbers) == 1 < shape.width and is_year(cells[-1]) and not any(is_year(c[-1]) for c in below)
        if one_year or (shape.width > 2 and cells == counting and all("." in spell(cell) for cell in below[-1])):
            self._ask(at)
        return shape.width > 2 and cells == ["", *counting[:-1]]

    def names(self, at: int) -> list[str]:
        """The row as one name a column, if it can be made to fit."""
        names, width = [" ".join(spell(cell).splitlines()) for cell in self.rows[at].cells], self.shape.width
        if self.shape.aligned and names[0] == "#" and len(names) > 1:
            del names[0]
        elif re.fullmatch(r"# ?[^\W\d]\w*", names[0]):  # as numpy.savetxt writes a header
            names[0] = names[0].lstrip("# ")
        while len(names) > width and not names[-1]:
            names.pop()
        if len(names) < width and not any(filled(row.cells[len(names) :]) for row in self.body):
            return names + [""] * (width - len(names))
        if 1 < len(names) == width - 1 and not is_comment(self.rows[at].cells):
            labels = [spell(row.cells[0]) for row in self.body]
            if len(set(labels)) == len(labels) and all(text.isdigit() or kind(text) != "number" for text in labels):
                return ["", *names]  # R writes no name above its row names
        return names

    def is_units(self, row: Row) -> bool:
        shape = self.shape
        if all(re.fullmatch("[-=+:]*", spell(cell)) for cell in row.cells):  # a rule, or "no unit" throughout
            return True
        cells = [cell for i, cell in enumerate(row.cells) if shape.aligned or i in shape.kinds]
        texts = [spell(cell) for cell in cells if not is_gap(cell, shape.missing)]
        units = sum(bool(_UNIT(text)) and kind(text) == "label" for text in texts)
        return 0 < len(texts) <= 3 * units and not shape.holds(row.cells) and not shape.shares_a_label(row.cells)

    def is_details(self, at: int, alone: bool) -> bool:
        """Whether a row under the names has words for values. One `alone` there may be a damaged row of data."""
        row, shape = self.rows[at], self.shape
        if row.apart or any(map(is_value, row.cells)) or shape.shares_a_label(row.cells):
            return False
        key, words = spell(row.cells[0]), shape.tally(row.cells)[1]
        if not alone or _KEY(key):
            return words > 0
        varied = len({cell for i, cell in enumerate(row.cells) if i in shape.kinds}) > 1
        unlike_data = not key or (varied and (0 in shape.kinds or self._has_prose(at)))
        return unlike_data and words + sum(map(is_flagged, row.cells)) > 1
