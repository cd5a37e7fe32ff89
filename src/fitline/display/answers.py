"""What the questions give: each is a sequence of rows, that prints as a table and says what it could not answer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from fitline.display.shown import Shown, columns_of
from fitline.questions.effects import Effect
from fitline.words import Line, Paragraph, Table, counted, figure, listing, p_value, percent

MOST_NOTES = 5


@dataclass(frozen=True, repr=False)
class Answer(Shown, Sequence[Any]):
    key: ClassVar[str]  # in the JSON
    figure: ClassVar[str]  # the function of `fitline.plots` that draws it
    row: ClassVar[type[NamedTuple]]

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
        return columns_of(self.row._fields, self.rows)

    def table(self) -> Table:
        raise NotImplementedError

    def remarks(self) -> list[Line]:
        raise NotImplementedError

    def paragraphs(self) -> list[Paragraph]:
        return [[self.table(), *self.remarks()]]

    def interval_header(self) -> list[str]:
        return [f"{percent(self.level)} low", "high"]


def estimate_cells(row: Any) -> list[str]:
    """The estimate, its standard error, its p-value and its interval."""
    digits = 6 if row.stderr and abs(row.estimate) > 100 * row.stderr else 4
    ends = [figure(end, digits) for end in (row.low, row.high)]
    return [figure(row.estimate, 6), figure(row.stderr, 4), p_value(row.p), *ends]


def unanswered(notes: Iterable[tuple[str, str | None]]) -> list[Line]:
    """From the name of each row and why it has no answer, a sentence for each reason."""
    names: dict[str, list[str]] = {}
    for name, note in notes:
        if note:
            names.setdefault(note, []).append(name)
    lines = [Line(f"No answer for {listing(some)}: {note}.", "warning") for note, some in names.items()]
    if len(lines) > MOST_NOTES:
        return [*lines[:MOST_NOTES], Line(f"--json gives {counted(len(lines) - MOST_NOTES, 'more reason')}.", "quiet")]
    return lines


@dataclass(frozen=True, repr=False)
class Effects(Answer):
    key, figure, row = "effects", "average_effects", Effect

    sampled: Sequence[str]  # the columns whose averages are from a sample
    sample_rows: int

    def names(self) -> list[str]:
        return [row.column if row.label is None else f"{row.column}: {row.label} - {row.baseline}" for row in self.rows]

    def table(self) -> Table:
        header = [f"effect on {self.target}", "estimate", "std error", "p", *self.interval_header()]
        width = len(header) if any(row.stderr is not None for row in self.rows) else 2
        rows = [[name, *estimate_cells(row)][:width] for name, row in zip(self.names(), self.rows, strict=True)]
        return Table(header[:width], rows, "<>")

    def remarks(self) -> list[Line]:
        if not self.rows:
            return [Line("The formula has no column whose effect could be given.")]
        varying = list(dict.fromkeys(row.column for row in self.rows if row.varies and row.estimate is not None))
        said = ["A number's effect is per unit."] if any(row.label is None for row in self.rows) else []
        if varying:
            said.append(f"For {listing(varying)} the effect differs from row to row, and this is its average.")
        if self.sampled:
            said.append(f"For {listing(self.sampled)} that is over a sample of {counted(self.sample_rows, 'row')}.")
        lines = [Line(" ".join(said), "quiet")] if said else []
        return lines + unanswered(zip(self.names(), (row.note for row in self.rows), strict=True))
