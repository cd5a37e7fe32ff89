"""What is doubtful about a forecast, beyond what is doubtful about any prediction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.checks.finding import Finding
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.questions.ahead import Given
from fitline.questions.predict import Interval
from fitline.words import counted, listing

FAR = 1 / 3  # of the periods that were fitted


def far_ahead(fits: Sequence[Estimate], ahead: int, findings: Sequence[Finding]) -> list[Finding]:
    """The findings, with an `extrapolation` if the forecast is long beside the shortest history."""
    timelines = [fit.timeline for fit in fits if fit.timeline and fit.timeline.step]
    ends = (each.step.places(np.array([each.first, each.last.max()])) for each in timelines if each.step)
    fitted = min(round(last - first) + 1 for first, last in ends)
    if ahead <= max(FAR * fitted, 1):
        return list(findings)
    message = (
        f"The forecast runs {counted(ahead, 'period')} past the end, and only {fitted:,} were fitted. The intervals "
        "assume that the pattern holds all that way, so the later forecasts may be far off, intervals and all."
    )
    messages = [message, *(finding.message for finding in findings if finding.code == "extrapolation")]
    others = [finding for finding in findings if finding.code != "extrapolation"]
    return [*others, Finding("extrapolation", " ".join(messages))]


def no_interval(fit: Estimate, interval: Interval, predicted: Array, low: Array) -> list[Finding]:
    """Why some forecasts have none."""
    if not (np.isfinite(predicted) & np.isnan(low)).any():
        return []
    weights = fit.design.weights
    if not fit.has_errors:
        why = f"this model ({fit.method.title}) has no standard errors"
    elif interval == "prediction" and not fit.method.fits_the_mean:
        why = f"{fit.method.title} does not say how far a new row may fall. --interval confidence gives the fit's own"
    elif len(fit.design.absorbed) > 1:
        why = "the errors of several absorbed terms' effects are not kept. Write all but one as terms, with C()"
    elif interval == "prediction" and weights:
        why = f"the fit is weighted, so a new row's own error needs its weight. Give {weights} in --at or in the file"
    else:
        why = "the fit has too few rows to measure its error"
    return [Finding("no-interval", f"There is no interval, since {why}.")]


def unknown_series(fits: Sequence[Estimate], given: Given | None) -> list[Finding]:
    keys = given.placed[0].keys if given else None
    if given is None or keys is None:
        return []
    known = np.concatenate([given.series_of(fit.timeline) for fit in fits if fit.timeline])
    unknown = np.setdiff1d(np.arange(len(keys)), known)
    if not len(unknown):
        return []
    names = listing(map(" ".join, zip(*keys[unknown].labels(), strict=True)))
    return [
        Finding("unseen-label", f"There is no forecast for {listing(given.units)} {names}, which the fit never saw.")
    ]
