"""`--loss huber`: rows far from the fit count for less. The estimates and errors are those of R's `MASS::rlm`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fitline.doubled import Array
from fitline.inference.estimate import Estimate, Fitted
from fitline.inference.resistant import SHARED, Discounted, Errors, Resistant, Start, start_of
from fitline.scan.dataset import Dataset
from fitline.shapes import NUMBER, record
from fitline.solve.resistant import huber
from fitline.spec import Spec
from fitline.words import Line, Paragraph, agreeing, counted


@dataclass(frozen=True, eq=False)
class Huber(Resistant):
    beyond: float  # how many observations have less than full weight
    title = "Huber's resistant fit"
    discounted = Discounted(0.5, "half weight or less")

    def weights(self, residuals: Array) -> Array:
        return huber.weights_of(residuals, self.scale)

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        if not self.scale:
            return []
        rows = counted(self.beyond, "observation" if estimate.design.counts else "row")
        far = f"{rows} {agreeing(self.beyond, 'lies', 'lie')} over {huber.EDGE} times that from the fit"
        told = f"Typical error {estimate.typical_error_in_words('scale')}. {far}, with less weight."
        return [[Line(told), *self.against_least_squares(estimate)]]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        return {"loss": "huber", "scale": self.scale, "downweighted": self.beyond} | super().facts(estimate)


SAVED = record(Huber, **SHARED, beyond=NUMBER)


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    start = start_of(dataset, "--loss")
    found = huber.fit_huber(start.table)
    method = Huber(*start.shared(found.scale), round(found.sums.beyond, 3))
    return start.fitted(found.coef, method, _errors(start, found) if found.scale else None)


def _errors(start: Start, found: huber.Huber) -> Errors:
    """Huber's: those of least squares on the clipped residuals, with his correction for few rows."""
    count, terms, sums = start.table.observations, len(found.coef), found.sums
    inside = 1 - sums.beyond / count
    clipped = (sums.squares + sums.beyond * (huber.EDGE * found.scale) ** 2) / (count - terms)
    correction = 1 + terms * (1 - inside) / (inside * (count - 1))
    covariance = clipped * (correction / inside) ** 2 * start.ordinary_inverse()
    return Errors("classical", "Huber's, for errors of one spread", sums.inside, covariance)
