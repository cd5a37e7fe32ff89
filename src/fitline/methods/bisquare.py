"""`--loss bisquare`: wild rows are set aside, even many, and even with wild features. It is R's `robustbase::lmrob`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate, Fitted
from fitline.inference.resistant import SHARED, Discounted, Errors, Resistant, sandwiched, start_of
from fitline.scan.dataset import Dataset
from fitline.shapes import NUMBER, record
from fitline.solve.resistant import bisquare
from fitline.spec import Spec
from fitline.words import Line, Paragraph, agreeing, counted


@dataclass(frozen=True, eq=False)
class Bisquare(Resistant):
    set_aside: float  # how many observations have no weight
    title = "a resistant fit (bisquare)"
    discounted = Discounted(0.0, "set aside")

    def weights(self, residuals: Array) -> Array:
        return bisquare.weights_of(residuals, self.scale)

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        if not self.scale:
            return []
        rows = counted(self.set_aside, "observation" if estimate.design.counts else "row")
        far = f"over {bisquare.M_REACH:.1f} times that from the fit"
        aside = f"{rows} {agreeing(self.set_aside, 'is', 'are')} set aside, being {far}"
        error = estimate.typical_error_in_words("scale")
        told = f"Typical error {error}. {aside if self.set_aside else 'No row is set aside'}."
        return [[Line(told), *self.against_least_squares(estimate)]]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        return {"loss": "bisquare", "scale": self.scale, "set_aside": self.set_aside} | super().facts(estimate)


SAVED = record(Bisquare, **SHARED, set_aside=NUMBER)


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    start = start_of(dataset, "--loss", resistant=True)
    table = start.table
    first, coef = bisquare.fit_bisquare(table)
    if not first.scale:
        off = table.sum(partial(bisquare.count_beyond, coef, 100 * table.resolution))
        return start.fitted(coef, Bisquare(*start.shared(0.0), float(off)), None)
    sums = table.sum(partial(bisquare.error_sums, first, coef))
    variance = bisquare.score_variance(sums, table.observations) * first.scale**2
    covariance = _positive(sandwiched(sums.curvature, variance))
    errors = Errors("sandwich", "the MM fit's own, for errors of any spread", sums.curvature, covariance)
    return start.fitted(coef, Bisquare(*start.shared(first.scale), float(sums.set_aside)), errors)


def _positive(covariance: Array) -> Array:
    """With few rows, the formula can give some direction a negative variance."""
    sizes, axes = np.linalg.eigh(covariance)
    return covariance if sizes[0] >= 0 else (axes * sizes.clip(min=0)) @ axes.T
