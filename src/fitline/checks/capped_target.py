"""A target that piles up at its highest or lowest value, as when a survey records "50 or more" as 50."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled
from fitline.formula.tree import names_in
from fitline.words import exactly, percentage

SMALLEST_SHARE = 0.01
FEWEST_VALUES = 12  # a rating's top mark is popular without being a cap
NEIGHBOURS = 5
TIMES_AS_COMMON = 3


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    name, *others = {name.text for name in names_in(rows.fit.design.target.node)}
    if others or name in rows.fit.design.dates:
        return None
    target, (low, high) = rows.batch.numbers[name], rows.fit.profile.ranges[name]
    for end, side, beyond in ((high, "highest", "above"), (low, "lowest", "below")):
        at_end = target == end
        share = float(rows.stands_for[at_end].sum() / rows.stands_for.sum())
        if share >= SMALLEST_SHARE and _piles_up(rows, name, end):
            message = (
                f"{name} is exactly {exactly(end)}, its {side} value, in {rows.how_many(at_end)} "
                f"({percentage(share)}), far more often than any value near it. If values {beyond} that were recorded "
                f"as {exactly(end)}, the slopes are too flat."
            )
            if share < 0.5 and _only_in(rows, name, end):
                message += " A fit without those rows is biased too, but shows how much they matter."
                return rows.finding("capped-target", message, evidence.as_missing(exactly(end)))
            return rows.finding("capped-target", message, evidence.by_row())
    return None


def _piles_up(rows: Sampled, name: str, end: float) -> bool:
    values, places, ties = np.unique(rows.batch.numbers[name][rows.random], return_inverse=True, return_counts=True)
    if len(values) < FEWEST_VALUES or end not in (values[0], values[-1]):
        return False
    inward = slice(None, None, 1 if end == values[0] else -1)
    observations = np.bincount(places, rows.counts[rows.random])[inward]
    pile, rival = observations[0], observations[1 : NEIGHBOURS + 1].max()
    # Among rounded values, chance alone makes some ties: the pile must be two standard deviations clear of them.
    tied, rival_ties = ties[inward][0], ties[inward][1 : NEIGHBOURS + 1].max()
    if rows.fit.design.counts and pile >= TIMES_AS_COMMON * observations[1:].max():
        tied, rival_ties = pile, observations[1:].max()  # one row with a large count can be the whole pile
    return bool(pile >= TIMES_AS_COMMON * rival and tied - rival_ties > 2 * np.sqrt(tied + rival_ties))


def _only_in(rows: Sampled, name: str, value: float) -> bool:
    """--missing acts on every column, so it must not take the same value from others."""
    numbers = (values for column, values in rows.batch.numbers.items() if column != name)
    in_labels = any(exactly(value) in labels.names for labels in rows.batch.labels.values())
    return not in_labels and not any(np.mean(values == value) > 0.002 for values in numbers)
