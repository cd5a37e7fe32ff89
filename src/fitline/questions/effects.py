"""Each column's slope, or each label's difference from the baseline, averaged over the fitted rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.questions.averages import Averaged, Averages
from fitline.questions.combinations import estimated, why_unsettled
from fitline.questions.inputs import Input, baseline_of, places_by_input

BOTH_WAYS = "the formula has it both as a number and as labels"
NO_ROWS = "it needs an average over rows that this model does not have. Fit it from the data again"


class Effect(NamedTuple):
    column: str
    label: str | None  # None for a slope
    estimate: float | None
    stderr: float | None
    p: float | None
    low: float | None
    high: float | None
    baseline: str | None  # what the label is set against
    varies: bool  # whether it differs from row to row, so that this is only its average
    strength: float | None  # how far the column moves predictions, as a standard deviation; its labels share it
    spread: float | None  # the standard deviation of a column of numbers, unless they are just 0 and 1
    note: str | None  # why there is no estimate


class _Sums(NamedTuple):
    """One input's effects, as sums of the coefficients."""

    moved: Input
    places: list[int]
    averaged: Averaged
    labels: list[str | None]
    baseline: str | None
    weights: Array  # a row for each of those labels
    obstacle: str | None  # what keeps the weights from being known

    @property
    def from_offsets(self) -> Array:
        return np.full(len(self.labels), self.averaged.means[-1])


def effects_of(fit: Estimate, averages: Averages) -> list[Effect]:
    """In the formula's order."""
    inputs = zip(places_by_input(fit.encoding).items(), averages.inputs, strict=True)
    all_sums = [_sums(fit, moved, places, averaged, averages.rows > 0) for (moved, places), averaged in inputs]
    if not all_sums:
        return []
    weights = np.vstack([sums.weights for sums in all_sums])
    figures = iter(estimated(fit, weights, np.concatenate([sums.from_offsets for sums in all_sums])).rows())
    effects = []
    for sums in all_sums:
        moved, found = sums.moved, [next(figures) for _ in sums.labels]
        varies, strength = _varies(fit, moved, sums.places), _strength(fit, sums, [row[0] for row in found])
        spread = None if moved.is_label else averages.spreads.get(moved.name)
        for label, (estimate, stderr, p, low, high), row in zip(sums.labels, found, sums.weights, strict=True):
            note = None if estimate is not None else sums.obstacle or why_unsettled(fit, row)
            effects.append(
                Effect(moved.name, label, estimate, stderr, p, low, high, sums.baseline, varies, strength, spread, note)
            )
    return effects


def strongest_first(effects: list[Effect]) -> list[Effect]:
    """A column's labels stay together, and in order."""
    return sorted(effects, key=lambda effect: -float(f"{effect.strength or 0:.9g}"))


def _sums(fit: Estimate, moved: Input, places: list[int], averaged: Averaged, has_rows: bool) -> _Sums:
    means, obstacle = averaged.means[:-1], None
    if moved.name in fit.encoding.levels and moved.name in fit.design.features.numbers:
        means, obstacle = np.full_like(means, np.nan), BOTH_WAYS
    elif np.isnan(averaged.means).any():
        obstacle = "its slope is not finite in every row" if has_rows else NO_ROWS
    if not moved.is_label:
        weights = np.zeros((1, len(fit.coef)))
        weights[0, places] = means
        return _Sums(moved, places, averaged, [None], None, weights, obstacle)
    baseline = baseline_of(fit.encoding, moved.name)
    labels = [baseline, *(label for label in fit.encoding.levels[moved.name] if label != baseline)]
    row_of = {label: row for row, label in enumerate(labels)}
    rows = [row_of[dict(fit.encoding.columns[place].cell)[moved.name]] for place in places]
    weights = np.zeros((len(labels), len(fit.coef)))
    weights[rows, places] = means
    return _Sums(moved, places, averaged, [*labels[1:]], baseline, weights[1:] - weights[0], obstacle)


def _varies(fit: Estimate, moved: Input, places: list[int]) -> bool:
    terms = {term for place in places if (term := fit.encoding.columns[place].term)}
    factors = [*(f for term in terms for f in term.factors), *filter(moved.is_in, fit.design.offsets)]
    return not all(moved.is_steady_in(factor) for factor in factors)


def _strength(fit: Estimate, sums: _Sums, estimates: list[float | None]) -> float | None:
    """With no rows to measure it on, it is that of the average effect, which is the same where that never varies."""
    if all(estimate is None for estimate in estimates):
        return None
    if sums.averaged.strength is not None:
        return sums.averaged.strength
    sizes, profile, skip = np.nan_to_num(np.array(estimates, float)), fit.profile, fit.design.intercept
    columns = {place - skip: fit.encoding.columns[place] for place in sums.places}  # by their places in the profile
    variances = profile.squares / profile.weight
    if sums.moved.is_label:
        alone = [place for place, column in columns.items() if len(column.cell) == 1 and not column.product]
        shares = profile.means[alone[-len(sizes) :]] if alone else np.full(len(sizes), 1 / (len(sizes) + 1))
        return float(max(shares @ sizes**2 - (shares @ sizes) ** 2, 0) ** 0.5)
    for place, column in columns.items():
        if column.name == sums.moved.name:
            return float(abs(sizes[0]) * variances[place] ** 0.5)
    return float(fit.coef[sums.places] ** 2 @ variances[list(columns)]) ** 0.5
