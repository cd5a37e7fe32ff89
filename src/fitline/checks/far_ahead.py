"""What is doubtful about a forecast, beyond what is doubtful about any prediction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.checks.finding import Finding
from fitline.inference.estimate import Estimate
from fitline.questions.ahead import Given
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
