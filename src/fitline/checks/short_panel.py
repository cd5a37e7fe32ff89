"""A lag of the target beside an effect for each series, in series too short for that: Nickell's bias."""

from __future__ import annotations

from fitline.checks.finding import Evidence, Finding
from fitline.formula.tree import Call, shown
from fitline.inference.estimate import Estimate
from fitline.words import listing, rough

SMALLEST_BIAS = 0.02


def check(evidence: Evidence) -> Finding | None:
    fit, place = evidence.fit, first_lag(evidence.fit)
    assert fit.timeline is not None and place is not None
    length = fit.profile.rows / len(fit.timeline.last)
    bias = (1 + fit.coef[place]) / max(length - 1, 1)  # for a rough size, the estimate stands in for the truth
    if not bias > max(fit.stderr[place], SMALLEST_BIAS):
        return None
    return Finding(
        "short-panel",
        f"Each {listing(fit.design.units)} has about {rough(length, 2)} rows, and its effect is made from the same "
        f"errors as {fit.names[place]}. That pulls the lag's coefficient down, by roughly {rough(bias, 1)}, however "
        "many series there are, and its interval does not allow for it. Use longer series, or fit the changes with an "
        "earlier value of the target as the instrument.",
    )


def first_lag(fit: Estimate) -> int | None:
    """The place of the target's last value among the terms, if the series' own effects are absorbed too."""
    design = fit.design
    if not any({factor.name for factor in term.factors} == set(design.units) for term in design.absorbed):
        return None
    for place, name in enumerate(fit.names):
        match design.supplied.get(name):
            case Call("lag", argument) as lag if int(lag.option or 1) == 1 and shown(argument) == design.outcome.name:
                return place
    return None
