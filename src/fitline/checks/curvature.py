"""Errors that follow a curve or an interaction, so that the formula has the wrong shape."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.checks.bends import Bend, Space, candidates, followed, in_units
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import can_log_target, in_place_of, with_log_target, with_terms
from fitline.checks.sampled import Sampled
from fitline.checks.wiggles import wiggle_in
from fitline.doubled import Array
from fitline.words import listing, percentage

PREDICTION = "the prediction"


def check(evidence: Evidence, rows: Sampled, aside: Array) -> tuple[Finding | None, Array]:
    """Also gives the residuals without the curve, so that later checks do not tell of it again in other words.

    The rows `aside` are so far out that a curve would bend to meet them, whatever the others say.
    """
    design, space = rows.fit.design, Space(rows, aside)
    bends = candidates(rows)
    found, left, share = _search(rows, space, bends, rows.results.fitted, rows.results.residual)
    logged = bool(found) and space.whole and can_log_target(rows.fit) and _log_is_better(rows, space, bends, share)
    wiggle = None if logged else wiggle_in(rows, space, found, left)
    if wiggle:
        # The spline stands for every curve in its feature.
        others = [bend for bend in found if bend.features not in ((wiggle.feature,), (PREDICTION,))]
        found, left = [Bend((wiggle.term,), (wiggle.feature,), wiggle.left), *others], wiggle.left
        share = float(1 - space.squares(left) / space.squares(space.leftover(rows.results.residual)))
    if not found:
        return None, left if aside.any() else rows.results.residual
    message = (
        f"{_described(design.outcome.name, found)}. That pattern is {percentage(share)} of the squared error, "
        "so the fit is too high for some kinds of row and too low for others."
    )
    terms = list(dict.fromkeys(term for bend in found for term in bend.terms))
    formula = with_terms(design, terms) if terms else None
    if wiggle:
        formula = in_place_of(design, wiggle.replaced, terms)
        message += f" A spline follows the curve in {wiggle.feature} better than powers do."
    elif logged:
        formula = with_log_target(design)
        message += f" The features fit log({design.target.name}) better."
    return rows.finding("curvature", message, formula and evidence.reread(formula)), left


def _search(
    rows: Sampled, space: Space, bends: Sequence[Bend], fitted: Array, residual: Array
) -> tuple[list[Bend], Array, float]:
    """The bends that were found, the residuals without them, and their share of the squared error."""
    residual = space.leftover(residual)
    found, left = followed(space, bends, residual)
    if not found and rows.fit.rank > 2:  # a curve may be spread too thinly over the features to show in any one
        overall = Bend((), (PREDICTION,), in_units(fitted, centred=rows.fit.design.intercept) ** 2)
        found, left = followed(space, [overall], residual)
    return found, left, float(1 - space.squares(left) / space.squares(residual))


def _log_is_better(rows: Sampled, space: Space, bends: Sequence[Bend], share: float) -> bool:
    """Box and Cox: errors in the log, times the target's geometric mean, compare fairly with errors in the target."""
    logs = np.log(rows.batch.numbers[rows.fit.design.target.name])
    residual = space.leftover(logs)
    typical = np.exp(np.average(logs, weights=rows.counts * rows.random))
    gain = 1 - space.squares(residual * typical) / space.squares(space.leftover(rows.results.residual))
    if not gain > 0:
        return False
    still_bent, _, share_left = _search(rows, space, bends, logs - residual, residual)
    return bool(gain > 0.99 or not still_bent or (gain > share > 2 * share_left))


def _described(target: str, found: Sequence[Bend]) -> str:
    curved = list(dict.fromkeys(bend.features[0] for bend in found if len(bend.features) == 1 and not bend.is_offset))
    clauses = [f"the errors follow a curve in {listing(curved)}"] if curved else []
    clauses += [
        f"the slope of {bend.features[0]} is not the 1 that its offset sets" for bend in found if bend.is_offset
    ]
    clauses += ["the effect of {} depends on {}".format(*bend.features) for bend in found if len(bend.features) == 2]
    clauses += [f"{target} does not pass through the origin" for bend in found if not bend.features]
    text = listing(clauses, between="; ")
    return "T" + text[1:] if text.startswith("the ") else text
