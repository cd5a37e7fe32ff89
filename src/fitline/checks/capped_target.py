"""A target that piles up at its highest or lowest value, as when a survey records "50 or more" as 50."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.formula.tree import names_in, quoted
from fitline.words import exactly, percentage, rough

SMALLEST_SHARE, MANY = 0.01, 0.1
FEWEST_KEPT, MOST_FEATURES = 0.3, 4  # the share of the rows that a condition must keep, and the features in it
FEWEST_VALUES = 12  # a rating's top mark is popular without being a cap
NEIGHBOURS = 5
TIMES_AS_COMMON = 3


class Cap(NamedTuple):
    name: str
    value: float
    is_top: bool
    rows: Array
    share: float


def is_urgent(evidence: Evidence, rows: Sampled) -> bool:
    """So many rows at a cap bend the errors, and the cap is the cause."""
    cap = rows.once(_cap)
    return cap is not None and cap.share >= MANY


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    if (cap := rows.once(_cap)) is None:
        return None
    value, side, beyond = exactly(cap.value), *(("highest", "above") if cap.is_top else ("lowest", "below"))
    message = (
        f"{cap.name} is exactly {value}, its {side} value, in {rows.how_many(cap.rows)} ({percentage(cap.share)}), far "
        f"more often than any value near it. If values {beyond} that were recorded as {value}, the slopes are too flat."
    )
    if condition := _clear_of(rows, cap):
        message += " The rows whose features keep them clear of it give the slopes without that bias."
        return rows.finding("capped-target", message, evidence.reread(where=(*evidence.given("where"), condition)))
    if cap.share < 0.5 and _only_in(rows, cap.name, cap.value):
        message += " A fit without those rows is biased too, but shows how much they matter."
        return rows.finding("capped-target", message, evidence.as_missing(value))
    return rows.finding("capped-target", message, evidence.by_row())


def _cap(rows: Sampled) -> Cap | None:
    name, *others = {name.text for name in names_in(rows.fit.design.target.node)}
    if others or name in rows.fit.design.dates:
        return None
    low, high = rows.fit.profile.ranges[name]
    for end in (high, low):
        at_end = rows.batch.numbers[name] == end
        share = float(rows.stands_for[at_end].sum() / rows.stands_for.sum())
        if share >= SMALLEST_SHARE and _piles_up(rows, name, end):
            return Cap(name, end, end == high, at_end, share)
    return None


def _clear_of(rows: Sampled, cap: Cap) -> str | None:
    """A condition on the strongest features that keeps few capped rows. Unlike one on the target, it adds no bias."""
    fit, design = rows.fit, rows.fit.design
    plain = set(design.features.numbers) - {*design.dates, *design.derived, *design.supplied}
    slopes = {name: float(rough(slope, 2)) for name, slope in zip(fit.names, fit.coef, strict=True) if name in plain}
    strengths = {name: abs(slope) * np.std(rows.batch.numbers[name]) for name, slope in slopes.items()}
    names = sorted(slopes, key=strengths.__getitem__, reverse=True)[:MOST_FEATURES]
    names = [name for name in names if strengths[name] > 0.1 * strengths[names[0]]]
    if not names or design.endogenous:
        return None
    score = np.sum([slopes[name] * rows.batch.numbers[name] for name in names], axis=0) * (1 if cap.is_top else -1)
    order = np.argsort(score)
    kept = np.cumsum(rows.stands_for[order])
    few_capped = np.cumsum((rows.stands_for * cap.rows)[order]) < SMALLEST_SHARE / 2 * kept
    last = np.flatnonzero(few_capped).max(initial=0)
    if kept[last] < FEWEST_KEPT * kept[-1] or last < 10 * fit.rank:
        return None
    bound = score[order[last]]
    digits = 3 + int(np.log10(1 + abs(bound) / np.std(score)))
    names.sort(key=lambda name: slopes[name] < 0)
    parts = (f"{'-' if slopes[name] < 0 else '+'} {rough(abs(slopes[name]), 2)} * {quoted(name)}" for name in names)
    total = " ".join(parts).removeprefix("+ ")
    total = "-" + total[2:] if total.startswith("- ") else total
    return f"{total} < {rough(bound, digits)}" if cap.is_top else f"{total} > {rough(-bound, digits)}"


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
