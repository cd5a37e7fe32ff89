"""Instruments that say too little of what they stand in for."""

from __future__ import annotations

from fitline.checks.finding import Evidence, Finding
from fitline.words import listing, rough

WEAK = 10  # Staiger and Stock's rule for the first stage's F


def check(evidence: Evidence) -> Finding | None:
    weak = []
    for stage in evidence.fit.method.facts(evidence.fit)["first_stage"]:
        alone, given = stage["f"], stage.get("conditional_f")
        if alone is not None and alone < WEAK:
            weak.append(f"{stage['name']} (F {rough(alone, 3)})")
        elif given is not None and given < WEAK:
            weak.append(f"{stage['name']} apart from the other instrumented terms (F {rough(given, 3)})")
    if not weak:
        return None
    return Finding(
        "weak-instrument",
        f"The instruments say little of {listing(weak)}, and a first stage's F should be {WEAK} or more. With weak "
        "instruments the estimate leans towards that of least squares, and its interval can be far too narrow. "
        "Look for a stronger instrument, or leave out the weakest if there are some to spare.",
    )
