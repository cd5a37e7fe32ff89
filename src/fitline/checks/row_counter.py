"""A feature that only numbers the rows."""

from __future__ import annotations

import re

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import terms_using, without
from fitline.checks.sampled import Sampled
from fitline.words import agreeing, exactly, listing

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
IDENTIFIERS = {"id", "idx", "index", "no", "nr", "row", "rownum", "rowid", "serial", "key", "obs", "unnamed", "#"}
TIMES = {"t", "time", "trend", "step", "period", "second", "minute", "hour", "day", "week", "month", "quarter", "year"}
FEWEST_ROWS = 10
FILLED = 0.9  # the share of its range that a counter takes up: a few rows may have been deleted


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    fit, design = rows.fit, rows.fit.design
    if rows.batch.rows < FEWEST_ROWS:
        return None
    counters = [name for name in design.features.numbers if name not in design.dates and _counts_rows(rows, name)]
    if not counters:
        return None
    count, (low, high) = len(counters), fit.profile.ranges[counters[0]]
    return rows.finding(
        "row-counter",
        f"{listing(counters)} only {agreeing(count, 'numbers', 'number')} the rows, from {exactly(low)} to "
        f"{exactly(high)}. Any effect that the fit gives {agreeing(count, 'it', 'them')} comes from the order of the "
        "rows, and will not hold for new ones unless that order is time.",
        evidence.refit(without(design, terms_using(design, counters))),
    )


def _counts_rows(rows: Sampled, name: str) -> bool:
    design, profile = rows.fit.design, rows.fit.profile
    low, high = profile.ranges[name]
    if not low.is_integer() or high - low + 1 < profile.rows:
        return False
    words = {word.lower().removesuffix("s") or "s" for word in WORD.findall(name)} | {name.lower()}
    values, named = rows.batch.numbers[name], not words.isdisjoint(IDENTIFIERS)
    if (values % 1).any() or not (named or low in (0, 1)):
        return False
    rising = bool((np.diff(values[rows.random]) > 0).all())
    filled = profile.rows + profile.dropped >= FILLED * (high - low + 1)
    if named:
        return rising or (filled and bool(np.diff(np.sort(values)).all()))
    # Time, or the x of a curve, can also run 1, 2, 3; then it has a telling name, or stands alone, or has powers.
    return filled and rising and words.isdisjoint(TIMES) and len(terms_using(design, [name])) == 1 < len(design.terms)
