"""The curves and interactions that a formula lacks, and the formula that has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.checks.bends import Bend, Space, candidates, followed, in_units
from fitline.checks.rewrite import can_log_target, in_place_of, with_log_target, with_terms
from fitline.checks.sampled import Sampled
from fitline.checks.wiggles import wiggle_in
from fitline.doubled import Array

PREDICTION = "the prediction"
GREAT_GAIN, CLEAR_SHARE = 0.9, 0.3  # of the squared error: what a log must save, and a bend explain, with no test


class Curve(NamedTuple):
    bends: list[Bend]
    share: float  # of the squared error
    whole: bool  # False if that leaves out some wild rows
    left: Array  # the residuals without them
    formula: str | None
    remark: str  # on why the formula is not just more powers


def curve_in(rows: Sampled, aside: Array) -> Curve | None:
    """The rows `aside` have no say, since a curve would bend to meet them."""
    design, space = rows.fit.design, Space(rows, aside)
    bends = rows.once(candidates)
    found, left, share = _search(rows, space, bends, rows.results.fitted, rows.results.residual)
    logged = bool(found) and space.whole and can_log_target(rows.fit) and _log_is_better(rows, space, bends, share)
    wiggle = None if logged else wiggle_in(rows, space, found, left)
    if wiggle:
        # The spline stands for every curve in its feature.
        others = [bend for bend in found if bend.features not in ((wiggle.feature,), (PREDICTION,))]
        found, left = [Bend((wiggle.term,), (wiggle.feature,), wiggle.left), *others], wiggle.left
        share = float(1 - space.squares(left) / space.squares(space.leftover(rows.results.residual)))
    if not found:
        return None
    terms = list(dict.fromkeys(term for bend in found for term in bend.terms))
    formula, remark = with_terms(design, terms) if terms else None, ""
    if wiggle:
        formula = in_place_of(design, wiggle.replaced, terms)
        remark = f" A spline follows the curve in {wiggle.feature} better than powers do."
    elif logged:
        formula = with_log_target(design)
        remark = f" The features fit log({design.target.name}) better."
    return Curve(found, share, not aside.any(), left, formula, remark)


def growth_in(rows: Sampled) -> tuple[Curve, Array, Array] | None:
    """If the target's log fits far better: that curve, the logs, and their residuals."""
    design, space = rows.fit.design, Space(rows, np.zeros(rows.batch.rows, bool))
    if not (space.whole and can_log_target(rows.fit)):
        return None
    logs, residual, gain = in_logs(rows, space)
    overall = Bend((), (PREDICTION,), in_units(rows.results.fitted, centred=True) ** 2)
    shape, before = space.leftover(overall.values), space.leftover(rows.results.residual)
    left = before - shape * (shape @ (before * space.weights)) / space.squares(shape)
    share = float(1 - space.squares(left) / space.squares(before))
    if not (gain > GREAT_GAIN and share > CLEAR_SHARE):
        return None
    remark = f" The features fit log({design.target.name}) better."
    return Curve([overall], share, True, left, with_log_target(design), remark), logs, residual


def _search(
    rows: Sampled, space: Space, bends: Sequence[Bend], fitted: Array, residual: Array
) -> tuple[list[Bend], Array, float]:
    """The bends that were found, the residuals without them, and their share of the squared error."""
    residual = space.leftover(residual)
    found, left = followed(space, bends, residual)
    if not found and rows.fit.rank > 2:  # a curve may be spread too thinly over the features to show in any one
        overall = Bend((), (PREDICTION,), in_units(fitted, centred=rows.fit.design.has_constant) ** 2)
        found, left = followed(space, [overall], residual)
    return found, left, float(1 - space.squares(left) / space.squares(residual))


def in_logs(rows: Sampled, space: Space) -> tuple[Array, Array, float]:
    """The target's logs, their residuals, and the share of the squared error that taking them saves.

    Box and Cox: errors in the log, times the target's geometric mean, compare fairly with errors in the target.
    """
    logs = np.log(rows.batch.numbers[rows.fit.design.target.name])
    residual = space.leftover(logs)
    typical = np.exp(np.average(logs, weights=rows.counts * (space.weights > 0)))
    gain = 1 - space.squares(residual * typical) / space.squares(space.leftover(rows.results.residual))
    return logs, residual, float(gain)


def _log_is_better(rows: Sampled, space: Space, bends: Sequence[Bend], share: float) -> bool:
    logs, residual, gain = in_logs(rows, space)
    if not gain > 0:
        return False
    still_bent, _, share_left = _search(rows, space, bends, logs - residual, residual)
    return bool(gain > 0.99 or not still_bent or (gain > share > 2 * share_left))
