"""What `score`, `predict` and a model's `rows` give."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.checks.finding import Finding
from fitline.display.shown import Shown, Tabular, findings_of, rows_in_words
from fitline.doubled import Array
from fitline.inference.records import Scored
from fitline.words import Line, Paragraph, Table, counted, figure


@dataclass(frozen=True, repr=False)
class Score(Shown, Scored):
    def table_columns(self) -> Mapping[str, Any]:
        return {name: [value] for name, value in self.to_dict().items()}

    def paragraphs(self) -> list[Paragraph]:
        cells = [figure(self.rmse, 6), figure(self.mae, 6), figure(self.r2, 4), figure(self.cost, 7)]
        figures = Table(["RMSE", "MAE", "R²", "cost J"], [cells], ">")
        return [
            [Line(f"Errors in {self.target}, on {rows_in_words(self.rows, self.dropped, self.left_out)}", "strong")],
            [figures],
        ]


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

    def table_columns(self) -> Mapping[str, Any]:
        return {"predicted": self.predicted, "low": self.low, "high": self.high}

    def paragraphs(self) -> list[Paragraph]:
        columns = (self.predicted[:10], self.low[:10], self.high[:10])
        rows = [[figure(value, 8) for value in row] for row in zip(*columns, strict=True)]
        if rows and len(rows) < self.rows:
            rows.append(["..."] * 3)
        heading = Line(f"{counted(self.rows, 'prediction')} of {self.scale}", "strong")
        return [
            [heading],
            [Table(["predicted", "low", "high"], rows, ">")] if rows else [],
            *findings_of(self.findings),
        ]


class Columns(Tabular, dict[str, Array]):
    """Arrays of one length, by name."""

    def table_columns(self) -> Mapping[str, Any]:
        return self
