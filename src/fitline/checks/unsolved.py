"""Why `predict --solve` has no value, or no interval, for a target."""

from __future__ import annotations

import math

from fitline.checks.finding import Finding
from fitline.inference.estimate import Estimate
from fitline.questions.inverse import Crossings, Slope
from fitline.words import figure, listing, p_value, rough


def of_crossings(fit: Estimate, name: str, wanted: str, found: Crossings) -> Finding | None:
    """`wanted` is the target in words. A row that has no prediction at all is told of elsewhere."""
    outcome, (low, high) = fit.design.outcome.name, fit.profile.ranges[name]
    if len(found.values) > 1:
        values = listing(figure(value) for value in found.values)
        message = f"More than one value of {name} gives {wanted}: {values}. The curve turns between them."
        return Finding("several-solutions", f"{message} To get one, fit just the side that you mean, with --where.")
    if found.values or math.isnan(found.lowest):
        return None
    if found.lowest == found.highest:
        return Finding(
            "no-slope", f"The model's {outcome} does not change with {name}, so {wanted} says nothing of it."
        )
    return Finding(
        "no-solution",
        f"No value of {name} in the range that was fitted, {rough(low, 6)} to {rough(high, 6)}, gives {wanted}. "
        f"There the model's {outcome} lies between {figure(found.lowest)} and {figure(found.highest)}.",
    )


def of_slope(name: str, wanted: str, slope: Slope, level: float) -> Finding | None:
    if math.isnan(slope.estimate):
        why = f"the data cannot tell the effect of {name} from that of the other terms"
    elif slope.estimate == 0 or slope.p >= 1 - level:
        doubt = "" if math.isnan(slope.p) else f" (p {p_value(slope.p)})"
        why = f"where the model meets it the slope could be 0{doubt}, so very different values would do as well"
    else:
        return None
    return Finding("no-slope", f"No value of {name} is given for {wanted}: {why}.")


def of_interval(fit: Estimate, lacks_weight: bool) -> Finding:
    if not fit.has_errors:
        why = f"this model ({fit.method.title}) has no standard errors"
    elif not fit.method.fits_the_mean:
        why = f"{fit.method.title} does not say how far a reading may fall. --interval confidence takes it as exact"
    elif lacks_weight:
        why = f"the fit is weighted, so the reading's own error needs its weight, {fit.design.weights}, from --at"
    elif fit.design.absorbed:
        why = "the errors of absorbed effects are kept only for one absorbed term, and with --time"
    else:
        why = "the fit has too few rows to measure its error"
    return Finding("no-interval", f"There is no interval, since {why}.")
