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


def effects_of(fit: Estimate, averages: Averages) -> list[Effect]:
    """In the formula's order."""
    inputs = places_by_input(fit.encoding)
    asked = []
    for (moved, places), averaged in zip(inputs.items(), averages.inputs, strict=True):
        labels, baseline, weights = _weights(fit, moved, places, averaged.means[:-1])
        both_ways = moved._replace(is_label=not moved.is_label) in inputs
        asked.append(
            (moved, places, averaged, labels, baseline, np.full_like(weights, np.nan) if both_ways else weights)
        )
    if not asked:
        return []
    fixed = np.concatenate([[averaged.means[-1]] * len(labels) for _, _, averaged, labels, _, _ in asked])
    figures = iter(estimated(fit, np.vstack([each[-1] for each in asked]), fixed).rows())

    effects = []
    for moved, places, averaged, labels, baseline, weights in asked:
        found = [next(figures) for _ in labels]
        strength, varies = _strength(fit, moved, places, averaged, found), _varies(fit, moved, places)
        spread = None if moved.is_label else averages.spreads.get(moved.name)
        for label, row, sum_of in zip(labels, found, weights, strict=True):
            note = None
            if row[0] is None and moved._replace(is_label=not moved.is_label) in inputs:
                note = BOTH_WAYS
            elif row[0] is None and np.isfinite(sum_of).all() and np.isfinite(averaged.means[-1]):
                note = why_unsettled(fit, sum_of)
            elif row[0] is None:
                note = "its slope is not finite in every row" if averages.rows else NO_ROWS
            effects.append(Effect(moved.name, label, *row, baseline, varies, strength, spread, note))  # type: ignore[call-arg, arg-type]
    return effects


def strongest_first(effects: list[Effect]) -> list[Effect]:
    """A column's labels stay together, and in order."""
    return sorted(effects, key=lambda effect: -float(f"{effect.strength or 0:.9g}"))


def _weights(
    fit: Estimate, moved: Input, places: list[int], means: Array
) -> tuple[list[str | None], str | None, Array]:
    """The labels that have an effect, their baseline, and for each its weights."""
    if not moved.is_label:
        weights = np.zeros((1, len(fit.coef)))
        weights[0, places] = means
        return [None], None, weights
    baseline = baseline_of(fit.encoding, moved.name)
    labels = [baseline, *(label for label in fit.encoding.levels[moved.name] if label != baseline)]
    row_of = {label: row for row, label in enumerate(labels)}
    weights = np.zeros((len(labels), len(fit.coef)))
    weights[[row_of[dict(fit.encoding.columns[place].cell)[moved.name]] for place in places], places] = means
    return [*labels[1:]], baseline, weights[1:] - weights[0]


def _varies(fit: Estimate, moved: Input, places: list[int]) -> bool:
    terms = {term for place in places if (term := fit.encoding.columns[place].term)}
    factors = [*(f for term in terms for f in term.factors), *filter(moved.is_in, fit.design.offsets)]
    return not all(moved.is_steady_in(factor) for factor in factors)


def _strength(
    fit: Estimate, moved: Input, places: list[int], averaged: Averaged, found: list[list[float | None]]
) -> float | None:
    """With no rows to measure it on, it is that of the average effect, which is the same where that never varies."""
    estimates = np.array([row[0] for row in found], float)
    if np.isnan(estimates).all():
        return None
    if averaged.strength is not None:
        return averaged.strength
    profile, skip = fit.profile, fit.design.intercept
    columns = {place: fit.encoding.columns[place] for place in places}
    alone = [place - skip for place, column in columns.items() if column.term and len(column.term.factors) == 1]
    if moved.is_label:
        shares = profile.means[alone][-len(estimates) :] if alone else np.full(len(found), 1 / (len(found) + 1))
        estimates = np.nan_to_num(estimates)
        return float(np.sqrt(max(shares @ estimates**2 - (shares @ estimates) ** 2, 0)))
    plain = [place for place in alone if columns[place + skip].name == moved.name]
    if plain:
        return float(abs(estimates[0]) * np.sqrt(profile.squares[plain[0]] / profile.weight))
    return float(
        np.sqrt(fit.coef[places] ** 2 @ profile.squares[np.subtract(places, skip, dtype=int)] / profile.weight)
    )
