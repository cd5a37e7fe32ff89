"""Errors that follow a curve or an interaction, so that the formula has the wrong shape."""

from __future__ import annotations

from collections.abc import Sequence

from fitline.checks.bends import Bend
from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled
from fitline.words import listing, percentage


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    curve = rows.once(faults_of).curve
    if curve is None:
        return None
    among = "" if curve.whole else " apart from the wild rows"
    message = (
        f"{_described(rows.fit.design.outcome.name, curve.bends)}. That pattern is {percentage(curve.share)} of the "
        f"squared error{among}, so the fit is too high for some kinds of row and too low for others.{curve.remark}"
    )
    return rows.finding("curvature", message, curve.formula and evidence.reread(curve.formula))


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
