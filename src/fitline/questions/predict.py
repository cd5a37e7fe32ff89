"""Predictions for a batch of new rows, with their intervals and what was doubtful about the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from fitline.design.matrix import Matrix, design_matrix
from fitline.design.values import gaps_in, offset_of, row_weights
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.formula.functions import INVERSES
from fitline.formula.tree import Call, Derived, Name
from fitline.inference.distributions import t_multiplier
from fitline.inference.estimate import Estimate
from fitline.inference.rows import orthonormal_chunks
from fitline.sources.base import Batch

Interval = Literal["prediction", "confidence"]


def back_to_original(fit: Estimate) -> Callable[[Array], Array]:
    """The function that undoes the target's transform."""
    match fit.design.outcome.node:
        case Derived(_, Call("diff")) | Call(_, Derived(_, Call("diff"))):
            raise UsageError(
                f"--original-scale cannot undo {fit.design.outcome.name} in a single row.\n"
                "predict --ahead can add up changes in one column, or in its log, from its last known value."
            )
        case Name():
            return np.asarray
        case Call(function, Name()) if function in INVERSES:
            return INVERSES[function]
    raise UsageError(
        f"--original-scale cannot undo {fit.design.outcome.name}. It undoes {', '.join(INVERSES)} of one column."
    )


class Doubt(NamedTuple):
    """Some rows that share a reason for doubt."""

    rows: int
    example: str


DoubtKey = tuple[
    Literal["gap", "unseen", "unfitted", "apart", "outside", "unrelated"], str
]  # the reason, and the column


class Predicted(NamedTuple):
    predicted: Array
    low: Array
    high: Array
    doubts: dict[DoubtKey, Doubt]

    def columns(self) -> dict[str, Array]:
        return {"predicted": self.predicted, "low": self.low, "high": self.high}


def merged_doubts(earlier: dict[DoubtKey, Doubt], later: dict[DoubtKey, Doubt]) -> dict[DoubtKey, Doubt]:
    both = {key: doubt._replace(rows=doubt.rows + later[key].rows) for key, doubt in earlier.items() if key in later}
    return earlier | later | both


def predict_batch(
    fit: Estimate, batch: Batch, interval: Interval | None, level: float, original_scale: bool
) -> Predicted:
    """With no `interval`, only the predictions and the reasons why any is missing."""
    solution, features = fit.solution, fit.design.features
    matrix = design_matrix(fit.encoding, batch, solution.origin)
    with np.errstate(all="ignore"):
        predicted = matrix.dot(solution.local, harmless=100 * (fit.profile.squares[-1] / fit.profile.weight) ** 0.5)
        if (offset := fit.method.offset(fit, batch)) is not None:
            predicted += offset
        if fit.design.offsets:
            predicted += offset_of(fit.design, batch)
    doubts: dict[DoubtKey, Doubt] = {}

    def doubt(key: DoubtKey, rows: Array, example: Callable[[int], str] = lambda _: "") -> None:
        if rows.any():
            doubts[key] = Doubt(int(np.count_nonzero(rows)), example(int(rows.argmax())))

    if not np.isfinite(predicted).all():
        missing = np.flatnonzero(~np.isfinite(predicted))
        predicted[missing] = np.nan
        for name, gaps in zip(features.numbers, gaps_in(features.numbers, batch, missing), strict=True):
            doubt(("gap", name), gaps)
        for name, unseen in matrix.unseen.items():
            codes, labels = batch.labels[name]
            doubt(("gap", name), codes < 0)
            doubt(("unseen", name), unseen, lambda row: labels[codes[row]])  # noqa: B023 (called at once)
        for reason, name, rows, example in fit.method.unplaced(batch):
            doubt((reason, name), rows, example)

    reach = np.full(batch.rows if interval else 0, np.nan)
    if interval:
        for name in features.numbers:
            values, (low, high) = batch.numbers[name], np.array(fit.profile.ranges[name])
            doubt(("outside", name), (values < low) | (values > high), lambda row: f"{values[row]:.12g}")  # noqa: B023
        for alias in solution.aliased:
            broken = np.abs(matrix.dot(alias.relation)) > alias.slack + 1e-13 * np.abs(
                matrix.dot(np.abs(alias.relation))
            )
            doubt(("unrelated", fit.encoding.names[alias.column]), broken)
        if fit.has_errors and (fit.method.fits_the_mean or interval == "confidence"):
            own = fit.method.fitted_variances(fit, batch, matrix)
            reach = (_variances(fit, matrix) if own is None else own).clip(min=0)
            if interval == "prediction":
                reach += fit.sigma**2 / _precision(fit, batch)
            reach = np.sqrt(reach) * t_multiplier(level, fit.df_tests)
    results = (predicted, predicted[: len(reach)] - reach, predicted[: len(reach)] + reach)
    with np.errstate(all="ignore"):
        undo = back_to_original(fit) if original_scale else np.asarray
        return Predicted(undo(results[0]), undo(results[1]), undo(results[2]), doubts)


def _variances(fit: Estimate, matrix: Matrix) -> Array:
    """Of each row's fitted value."""
    if fit.sparse:
        return matrix.quadratic(fit.local_cov)
    variances = np.empty(matrix.rows)
    for chunk, rows in orthonormal_chunks(fit, matrix):
        variances[chunk] = np.einsum("ji,ij->j", fit.spread(rows.T), rows)
    return variances


def _precision(fit: Estimate, batch: Batch) -> Array | float:
    """A weighted model knows a new row's own error only if the row has a weight."""
    if not fit.design.weights:
        return 1.0
    weights = row_weights(fit.design, batch) if fit.design.weights in batch.numbers else None
    return np.nan if weights is None else weights
