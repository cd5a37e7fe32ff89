"""What `curves` gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fitline.checks import generalising
from fitline.checks.finding import Finding
from fitline.display.shown import Shown, columns_of, findings_of, rows_as_dict, rows_in_words
from fitline.questions.curves import Point
from fitline.sources.base import LeftOut
from fitline.words import Line, Paragraph, Table, counted, figure, listing

HEADINGS = {"rows": "rows", "degree": "degree", "ridge": "penalty"}


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Shown):
    over: str
    points: list[Point]
    formula: str
    target: str
    rows: int  # without any that were set aside
    dropped: int
    left_out: LeftOut
    folds: int | None
    holdout: int | None  # how many rows were set aside
    _trial: generalising.Trial

    @cached_property
    def findings(self) -> list[Finding]:
        """They are about the formula as it was given."""
        return generalising.findings_of(self._trial)

    @property
    def best(self) -> Point:
        """The first point with the lowest error on unseen rows."""
        return min(self.points, key=lambda point: float(f"{point.unseen_rmse:.9g}"))

    @property
    def unseen_by(self) -> str:
        return counted(self.folds, "fold") if self.folds else f"{counted(self.holdout or 0, 'row')} held out"

    def to_dict(self) -> dict[str, Any]:
        return {
            "over": self.over,
            "points": [point._asdict() for point in self.points],
            "formula": self.formula,
            **rows_as_dict(self.rows, self.dropped, self.left_out),
            "held_out": self.holdout,
            "folds": self.folds,
            "findings": [finding._asdict() for finding in self.findings],
        }

    def table_columns(self) -> Mapping[str, Any]:
        return columns_of(Point._fields, self.points)

    def paragraphs(self) -> list[Paragraph]:
        best = None if self.over == "rows" else self.best
        rows = [
            [
                f"{point.at:,.10g}",
                figure(point.fitted_rmse),
                figure(point.unseen_rmse),
                "lowest" if point is best else "",
            ]
            for point in self.points
        ]
        about = f"{rows_in_words(self.rows, self.dropped, self.left_out)}, {self.unseen_by}"
        if self.over == "degree" and (degrees := self._trial.degrees):
            about += f", powers of {listing(base.name for base in degrees.bases)}"
        return [
            [Line(self.formula, "strong"), Line(about, "quiet")],
            [Table([HEADINGS[self.over], "fitted RMSE", "unseen RMSE", ""], rows, ">>><")],
            *findings_of(self.findings),
        ]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the findings in place of the rows that they were worked out from."""
        return vars(self) | {"findings": self.findings, "_trial": replace(self._trial, splits=None)}  # type: ignore[arg-type]
