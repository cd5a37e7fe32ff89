"""What the questions give: each is a sequence of rows, that prints as a table and says what it could not answer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fitline.display.shown import Shown, columns_of
from fitline.questions.anova import TermTest
from fitline.questions.claims import Claim
from fitline.questions.effects import Effect
from fitline.questions.pairs import Mean, Pair
from fitline.words import Line, Paragraph, Table, counted, figure, listing, p_value, percent

MOST_NOTES = 5
HEADINGS = {"df": "df", "sum_sq": "sum of squares", "f": "F", "estimate": "estimate", "stderr": "std error", "p": "p"}
HEADINGS |= {"low": "{level} low", "high": "high"}
FIGURES = {*HEADINGS, "strength", "spread"} - {"df"}
ANOVA_TYPES = {
    1: "Type 1: each term is tested after those above it.",
    2: "Type 2: each term is tested after all the others that do not contain it.",
    3: "Type 3: each term is tested with the other labels counting equally, and the other numbers at 0.",
}


@dataclass(frozen=True, repr=False)
class Answer(Shown, Sequence[Any]):
    key: ClassVar[str]  # in the JSON
    fields: ClassVar[tuple[str, ...]]

    rows: Sequence[Any]
    target: str
    level: float

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: Any) -> Any:
        return self.rows[place]

    def to_dict(self) -> dict[str, Any]:
        return {self.key: [row._asdict() for row in self.rows]}

    def table_columns(self) -> Mapping[str, Any]:
        columns = columns_of(self.fields, self.rows)
        return {name: np.array(cells, float) if name in FIGURES else cells for name, cells in columns.items()}

    def parts(self) -> list[Answer]:
        """One for each table that it prints."""
        return [self]

    def names(self) -> list[str]:
        """What each row is about."""
        return [row[0] for row in self.rows]

    def heading(self) -> str:
        raise NotImplementedError

    def columns(self) -> list[str]:
        """Which fields are printed."""
        return [name for name in self.fields if name in HEADINGS]

    def explanation(self) -> list[str]:
        return []

    def common_explanation(self) -> list[str]:
        """What is true of every group's answer to this question."""
        return self.explanation()

    def table(self, columns: Sequence[str] | None = None) -> Table:
        columns = self.columns() if columns is None else columns
        header = [self.heading(), *(HEADINGS[name].format(level=percent(self.level)) for name in columns)]
        named = zip(self.names(), self.rows, strict=True)
        return Table(header, [[name, *(_cell(row, each) for each in columns)] for name, row in named], "<>")

    def notes(self) -> list[tuple[str, str]]:
        """The name of each row that has no answer, and why."""
        return [(name, row.note) for name, row in zip(self.names(), self.rows, strict=True) if row.note]

    def paragraphs(self) -> list[Paragraph]:
        return [
            [*([part.table()] if part.rows else []), *remarks(part.explanation(), part.notes())]
            for part in self.parts()
        ]


def _cell(row: Any, field: str) -> str:
    value = getattr(row, field)
    if field == "p":
        return p_value(value)
    is_precise = field in ("low", "high") and row.stderr and abs(row.estimate) > 100 * row.stderr
    return figure(value, 6 if is_precise or field in ("estimate", "sum_sq") else 4)


def remarks(explanation: Sequence[str], notes: Iterable[tuple[str, str]]) -> list[Line]:
    """What goes under a table: how to read it, and a sentence for each reason why a row has no answer."""
    names: dict[str, list[str]] = {}
    for name, note in notes:
        names.setdefault(note, []).append(name)
    lines = [Line(f"No answer for {listing(some)}: {note}.", "warning") for note, some in names.items()]
    if len(lines) > MOST_NOTES:
        lines[MOST_NOTES:] = [Line(f"--json gives {counted(len(lines) - MOST_NOTES, 'more reason')}.", "quiet")]
    return [Line(" ".join(explanation), "quiet"), *lines] if explanation else lines


@dataclass(frozen=True, repr=False)
class Tests(Answer):
    """With only one row, that row's figures are also attributes: `model.test("a = b").p`."""

    key, fields = "tests", Claim._fields

    def __getattr__(self, name: str) -> Any:
        if name not in self.fields or len(self.rows) != 1:
            raise AttributeError(name)
        return getattr(self.rows[0], name)

    def heading(self) -> str:
        return "test"

    def columns(self) -> list[str]:
        has_estimates = any(row.estimate is not None for row in self.rows)
        return ["df", "f", "p", *(["estimate", "stderr", "low", "high"] if has_estimates else [])]

    def explanation(self) -> list[str]:
        estimated = ["=" in row.hypothesis for row in self.rows if row.estimate is not None]
        said = ["A claim's estimate is its left side less its right."] if any(estimated) else []
        return said if all(estimated) else [*said, "An expression is tested against 0."]


@dataclass(frozen=True, repr=False)
class Anova(Answer):
    key, fields = "anova", TermTest._fields

    type: int
    residual_df: float
    residual_squares: float | None  # None where the tests are not of sums of squares

    def heading(self) -> str:
        return "analysis of variance"

    def columns(self) -> list[str]:
        return ["df", "f", "p"] if self.residual_squares is None else ["df", "sum_sq", "f", "p"]

    def explanation(self) -> list[str]:
        if not self.rows:
            return ["The formula has no term to test."]
        if self.residual_squares is None:
            return [ANOVA_TYPES[self.type], "These are Wald tests, with the model's own errors."]
        return [ANOVA_TYPES[self.type]]

    def table(self, columns: Sequence[str] | None = None) -> Table:
        table = super().table(columns)
        if "sum_sq" not in (columns or self.columns()):
            return table
        residuals = ["residuals", figure(self.residual_df, 12), figure(self.residual_squares, 6), "", ""]
        return table._replace(rows=[*table.rows, residuals])


@dataclass(frozen=True, repr=False)
class Effects(Answer):
    key, fields = "effects", Effect._fields

    sampled: Sequence[str]  # the columns whose averages are from a sample
    sample_rows: int

    def names(self) -> list[str]:
        return [
            row.column if row.label is None else f"{row.column}: {row.label} vs {row.baseline}" for row in self.rows
        ]

    def heading(self) -> str:
        return f"effect on {self.target}"

    def columns(self) -> list[str]:
        return super().columns() if any(row.stderr is not None for row in self.rows) else ["estimate"]

    def explanation(self) -> list[str]:
        if not self.rows:
            return ["The formula has no column whose effect could be given."]
        varying = list(dict.fromkeys(row.column for row in self.rows if row.varies and row.estimate is not None))
        said = ["A number's effect is per unit."] if any(row.label is None for row in self.rows) else []
        if varying:
            said.append(f"For {listing(varying)} the effect differs from row to row, and this is its average.")
        if self.sampled:
            said.append(f"For {listing(self.sampled)} that is over a sample of {counted(self.sample_rows, 'row')}.")
        return said

    def common_explanation(self) -> list[str]:
        return ["A number's effect is per unit. Each is the average over its group's rows, or a large group's sample."]


@dataclass(frozen=True, repr=False)
class Means(Answer):
    key, fields = "means", Mean._fields

    column: str
    held: Sequence[str]  # in words, where the other columns are

    def heading(self) -> str:
        return f"{self.target} by {self.column}"

    def columns(self) -> list[str]:
        return super().columns() if any(row.stderr is not None for row in self.rows) else ["estimate"]

    def explanation(self) -> list[str]:
        return [f"These are the model's values with {listing(self.held, 6)}."] if self.held else []

    def common_explanation(self) -> list[str]:
        return [
            "These are the fits' values with other numbers at the group's means, and other labels counting equally."
        ]


@dataclass(frozen=True, repr=False)
class Pairs(Answer):
    key, fields = "pairs", Pair._fields

    means: Means
    interactions: Sequence[TermTest]  # the terms that let the differences depend on other columns

    def parts(self) -> list[Answer]:
        return [self.means, self]

    def to_dict(self) -> dict[str, Any]:
        return self.means.to_dict() | super().to_dict()

    def names(self) -> list[str]:
        return [f"{row.second} - {row.first}" for row in self.rows]

    def heading(self) -> str:
        return "difference"

    def explanation(self) -> list[str]:
        if not self.rows:
            return [f"{self.means.column} has only one label, so there is no pair."]
        count = sum(row.p is not None for row in self.rows)
        said = [f"The p-values and intervals allow for all {count:,} comparisons, by Tukey's method."] * (count > 1)
        if self.interactions:
            terms = (test.name + ("" if test.p is None else f" (p {p_value(test.p)})") for test in self.interactions)
            said.append(f"The differences depend on other columns through {listing(terms)}, so for some rows they may")
            said.append("be unlike these. For a label's own, leave its column out of the formula and give it to --by.")
        return said

    def common_explanation(self) -> list[str]:
        return ["The p-values and intervals allow for all the comparisons within a group, by Tukey's method."]
