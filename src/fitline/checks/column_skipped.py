"""Columns that `.` did not take as features."""

from __future__ import annotations

from fitline.checks.finding import Evidence, Finding
from fitline.words import agreeing, listing


def check(evidence: Evidence) -> Finding | None:
    skipped = evidence.fit.design.skipped
    if not skipped:
        return None
    count, reasons = len(skipped), listing(f"{name} (it {why})" for name, why in skipped)
    return Finding(
        "column-skipped",
        f"The fit leaves out {reasons}. To use {agreeing(count, 'it', 'one')} all the same, name it in the formula.",
    )
