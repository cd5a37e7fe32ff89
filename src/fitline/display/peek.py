"""What `peek` gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from fitline.display.shown import Shown, columns_of, rows_in_words
from fitline.sources.base import LeftOut
from fitline.summary.sample import Sample
from fitline.words import Line, Paragraph, Table, counted, figure

HEAD_WIDTH, CELL_WIDTH = 110, 24


class ColumnView(NamedTuple):
    name: str
    type: str
    gaps: int | None
    low: float | None  # a date's is in days since 1970
    high: float | None
    labels: list[str]  # the first few, in order
    distinct: int | None  # how many labels; None if there were too many to count
    note: str | None  # why `.` would leave it out, or why it cannot be read as numbers


@dataclass(frozen=True, repr=False)
class Peek(Shown):
    source: str
    rows: int
    columns: list[ColumnView]
    head: list[list[str]]  # the first rows, as they were written
    reading: Mapping[str, str]
    sample: Sample  # gaps are NaN, or the label ""
    left_out: LeftOut

    def to_dict(self) -> dict[str, Any]:
        columns = [column._asdict() for column in self.columns]
        return {
            "rows": self.rows,
            "excluded": self.left_out.excluded,
            "columns": columns,
            "head": self.head,
            "reading": dict(self.reading),
        }

    def table_columns(self) -> Mapping[str, Any]:
        return columns_of(ColumnView._fields, self.columns)

    def paragraphs(self) -> list[Paragraph]:
        def short(text: str) -> str:
            return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."

        head = [[short(cell) for cell in row] for row in ([column.name for column in self.columns], *self.head)]
        shown, width = 0, 0
        for column in zip(*head, strict=True):
            width += max(map(len, column)) + 2
            shown += width <= HEAD_WIDTH
        head = [row[:shown] + ["..."] * (shown < len(row)) for row in head]
        rows = [
            [c.name, c.type, "" if c.gaps is None else f"{c.gaps:,}", _values(c, short(", ".join(c.labels)))]
            for c in self.columns
        ]
        size = rows_in_words(self.rows, self.left_out.unknown, self.left_out)
        reading = "; ".join(f"{choice}: {value}" for choice, value in self.reading.items())
        return [
            [
                Line(
                    f"{self.source}: {size}, {counted(len(self.columns), 'column')}",
                    "strong",
                ),
                Line(reading, "quiet"),
            ],
            [Table(head[0], head[1:], ">")],
            [Table(["column", "type", "gaps", "values"], rows, "<<><")],
            [Line(f"{column.name}: {column.note}", "warning") for column in self.columns if column.note],
        ]


def _values(column: ColumnView, labels: str) -> str:
    if column.low is not None and column.high is not None:
        ends = (column.low, column.high)
        if column.type == "date" and -7e5 < column.low <= column.high < 2.9e6:  # the years that Python's dates cover
            return " to ".join(str(date(1970, 1, 1) + timedelta(days=end)) for end in ends)
        return " to ".join(figure(end, 10) for end in ends)
    if not column.labels:
        return ""
    more = ", ..." * (column.distinct != len(column.labels) and not labels.endswith("..."))
    return f"{'very many labels' if column.distinct is None else counted(column.distinct, 'label')}: {labels}{more}"
