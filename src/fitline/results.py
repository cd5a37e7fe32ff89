"""The results that are not models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitline.doubled import Array

if TYPE_CHECKING:
    from fitline.checks.finding import Finding
    from fitline.inference.compare import Ranking
    from fitline.summary.sample import Sample


class Shown:
    """A result that prints as the command does, and is a table in a notebook."""

    def __repr__(self) -> str:
        from fitline.display.layout import as_text
        from fitline.display.terminal import describe

        return as_text(describe(self))

    def _repr_html_(self) -> str:
        from fitline.display.layout import as_html
        from fitline.display.terminal import describe

        return as_html(describe(self))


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

    def to_dict(self) -> dict[str, Any]:
        columns = [column._asdict() for column in self.columns]
        return {"rows": self.rows, "columns": columns, "head": self.head, "reading": dict(self.reading)}


@dataclass(frozen=True, repr=False)
class Score(Shown):
    target: str  # the scale that the errors are on
    rows: int
    dropped: int
    rmse: float
    mae: float
    r2: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True, repr=False)
class Predictions(Shown):
    """NaN marks what is undefined. The arrays are empty when the rows went to a file instead."""

    scale: str  # what was predicted: "price", or "log(price)"
    rows: int
    predicted: Array
    low: Array
    high: Array
    findings: Sequence[Finding]

    def to_dict(self) -> dict[str, Any]:
        table = np.column_stack([self.predicted, self.low, self.high])
        cells = table.astype(object)
        cells[~np.isfinite(table)] = None
        return {
            "predictions": [dict(zip(("predicted", "low", "high"), row, strict=True)) for row in cells.tolist()],
            "findings": [finding._asdict() for finding in self.findings],
            "scale": self.scale,
        }


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    ranking: Ranking

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "ranking"), name)
