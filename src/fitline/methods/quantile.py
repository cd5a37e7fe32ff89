"""`--quantile`: the fit with a given share of the rows below it. It is R's `quantreg::rq`, with `se = "ker"`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate, Fitted, Residuals
from fitline.inference.resistant import SHARED, Errors, Resistant, Start, sandwiched, start_of
from fitline.scan.dataset import Dataset
from fitline.shapes import NUMBER, record
from fitline.solve.resistant.density import density_sums, kernel_width
from fitline.solve.resistant.quantile import fit_quantile
from fitline.sources.base import Batch
from fitline.spec import Spec
from fitline.words import Line, Paragraph, percent


@dataclass(frozen=True, eq=False)
class Quantile(Resistant):
    """Its `scale` is the width of the kernel that its errors come from."""

    quantile: float

    @property
    def title(self) -> str:
        return "median regression" if self.quantile == 0.5 else f"quantile regression at {self.quantile:.10g}"

    def row_weights(self, estimate: Estimate, rows: Residuals) -> Array:
        """What each unit of a row's error costs."""
        return np.abs(self._pulls(rows))

    def sigma(self, estimate: Estimate) -> float:
        return np.nan

    def scores(self, estimate: Estimate, batch: Batch, rows: Residuals) -> Residuals:
        return rows._replace(residual=self._pulls(rows))

    def _pulls(self, rows: Residuals) -> Array:
        return self.quantile - ((rows.residual < 0) | self.on_the_fit(rows))

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        what = "weight lies" if estimate.design.weights else "rows lie"
        # Rows may lie on the fit, and where the target is a count, most do.
        under, over = percent(self.quantile), percent(1 - self.quantile)
        sides = f"At most {under} of the {what} below this fit, and at most {over} above."
        below = [Line(sides)] if estimate.design.intercept else []
        return [[*below, *self.against_least_squares(estimate)]]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        return {"quantile": self.quantile} | super().facts(estimate)


SAVED = record(Quantile, **SHARED, quantile=NUMBER)


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    (quantile,) = spec.quantile
    return fit_from(quantile_start(dataset), quantile)


def quantile_start(dataset: Dataset) -> Start:
    """A weight multiplies a row's absolute error, so the row is scaled by the weight itself, not by its root."""
    return start_of(dataset, "--quantile", weight_power=1.0)


def fit_from(start: Start, quantile: float) -> Fitted:
    coef = fit_quantile(start.table, quantile)
    width, errors = kernel_width(start.table, quantile, coef), None
    if width:
        near, products = start.table.sum(partial(density_sums, coef, width))
        covariance = sandwiched(near, quantile * (1 - quantile) * products)
        errors = Errors("kernel", "Powell's kernel estimate, for errors of any spread", near, covariance)
    return start.fitted(coef, Quantile(*start.shared(width), quantile), errors)
