"""What a careful reader would want to know about a fit: one finding a file."""

from __future__ import annotations

from collections.abc import Mapping

from fitline.checks.call import Call
from fitline.checks.finding import Evidence, Finding
from fitline.inference.fit import Fit
from fitline.inference.predict import Doubt, DoubtKey


def check_fit(evidence: Evidence) -> list[Finding]:
    """The findings of a fit, the most important first."""
    return []


def check_predictions(fit: Fit, doubts: Mapping[DoubtKey, Doubt], call: Call | None) -> list[Finding]:
    """The findings about new rows. `call` is the one that made the model, if that is known."""
    return []
