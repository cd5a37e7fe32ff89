"""What the fits of several quantiles say to a person."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.checks.finding import Finding
from fitline.display.results import Predictions
from fitline.display.shown import findings_of
from fitline.display.terminal import how_fitted
from fitline.groups.fan import side_by_side
from fitline.questions.tables import term_table
from fitline.result import Result
from fitline.words import Line, Paragraph, Table, counted, figure, listing, p_value, percent

Fits = Mapping[float, Result]


def middle_fit(fits: Fits) -> Result:
    return fits[min(fits, key=lambda quantile: abs(quantile - 0.5))]


def fan_heading(fits: Fits) -> list[Line]:
    model = middle_fit(fits)
    title = f"quantile regression at {listing((f'{quantile:.10g}' for quantile in fits), most=9)}"
    return [Line(model.formula, "strong"), Line(how_fitted(model).replace(model.method.title, title), "quiet")]


def fan_table(fits: Fits, digits: int = 6) -> Table:
    """A term's quantiles are together, to show how its effect changes from the low rows to the high."""
    rows = []
    for terms in zip(*map(term_table, fits.values()), strict=True):
        for quantile, term in zip(fits, terms, strict=True):
            sure = [figure(term.stderr, 4), p_value(term.p), figure(term.low, 4), figure(term.high, 4)]
            rows.append([term.name, f"{quantile:.10g}", figure(term.estimate, digits), *sure])
    low = f"{percent(middle_fit(fits).level)} low"
    return Table(["term", "quantile", "estimate", "std error", "p", low, "high"], rows, "<>")


def fan_notes(fits: Fits) -> list[Line]:
    sandwich = next((model.sandwich for model in fits.values() if model.sandwich), None)
    return [Line(f"Standard errors are {sandwich.about}.")] if sandwich else []


def gathered(fits: Sequence[Any]) -> list[Finding]:
    """The fits share their rows and formula, and so most of their findings. Each code is told once."""
    by_code: dict[str, Finding] = {}
    for fit in fits:
        by_code = {finding.code: finding for finding in fit.findings} | by_code
    return list(by_code.values())


@dataclass(frozen=True, repr=False)
class FanPredictions(Predictions):
    """Each array has a column for each quantile."""

    quantiles: tuple[float, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        tables = [np.where(np.isfinite(table), table, None).tolist() for table in (self.predicted, self.low, self.high)]  # type: ignore[call-overload]
        rows = zip(*tables, strict=True)
        return {
            "quantiles": list(self.quantiles),
            "predictions": [dict(zip(("predicted", "low", "high"), row, strict=True)) for row in rows],
            "findings": [finding._asdict() for finding in self.findings],
            "scale": self.scale,
        }

    def table_columns(self) -> Mapping[str, Any]:
        tables = {"predicted": self.predicted}
        tables |= {"low": self.low, "high": self.high} if np.isfinite(self.low).any() else {}
        return side_by_side(self.quantiles, {name: t.reshape(-1, len(self.quantiles)) for name, t in tables.items()})

    def paragraphs(self) -> list[Paragraph]:
        columns = self.table_columns()
        rows = [[figure(value, 8) for value in row] for row in zip(*(c[:10] for c in columns.values()), strict=True)]
        rows += [["..."] * len(columns)] if rows and len(rows) < self.rows else []
        heading = Line(f"{counted(self.rows, 'prediction')} of the quantiles of {self.scale}", "strong")
        return [[heading], [Table(list(columns), rows, ">")] if rows else [], *findings_of(self.findings)]
