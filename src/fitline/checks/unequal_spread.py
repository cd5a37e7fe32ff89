"""Errors that are larger in some kinds of row than in others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import can_log_target
from fitline.checks.sampled import FALSE_ALARMS, Sampled
from fitline.doubled import Array
from fitline.inference.distributions import f_tail
from fitline.words import in_quotes, rough

# The standard deviation of the groups' typical errors, as a share of their mean. An even rise of 40% from the lowest
# quarter of the rows to the highest gives this much.
SMALLEST_VARIATION = 0.125
SMALLEST_GROUP = 8
CLIPPED = 0.03  # the largest errors count as no larger than the rest, so that outliers alone are not a pattern
MOST_COLUMNS = 200
PREDICTION = "the prediction"
QUARTERS = ("is lowest", "is fairly low", "is fairly high", "is highest")


class Grouping(NamedTuple):
    by: str
    groups: Array
    labels: Sequence[str] | None  # None for the quarters of a number


class Pattern(NamedTuple):
    variation: float
    grouping: Grouping
    typical: Array  # each group's mean absolute error, as a share of the overall one; NaN for a small group


def check(evidence: Evidence, rows: Sampled, errors: Array) -> tuple[Finding | None, Array]:
    """Also gives the errors over their own group's spread, against which an outlier is fairly judged."""
    fit, used = rows.fit, np.flatnonzero(rows.random & rows.free)
    if min(len(used), fit.profile.rows - fit.rank) < 2 * SMALLEST_GROUP:
        return None, errors
    sizes = np.abs(errors[used])
    top = int((1 - CLIPPED) * (len(sizes) - 1))
    sizes = np.minimum(sizes, np.partition(sizes, top)[top])
    groupings = list(_groupings(rows, used))
    patterns = [pattern for each in groupings if (pattern := _pattern(each, used, sizes, len(groupings)))]
    if not patterns:
        return None, errors
    # A pattern in the prediction is the easier to act on, and features that drive it will show much the same.
    _, grouping, typical = max(patterns, key=lambda p: p.variation * (1.3 if p.grouping.by == PREDICTION else 1))
    evened = errors / np.fmax(np.nan_to_num(typical, nan=1.0), 0.25)[grouping.groups]
    if fit.sandwich:
        return None, evened
    message = (
        f"{_described(grouping, typical)} Standard errors and intervals assume one spread, so they are unreliable."
    )
    if grouping.by == PREDICTION and typical[-1] >= 2 * typical[0] and can_log_target(fit):
        message += f" Robust errors allow for that, and fitting log({fit.design.target.name}) may remove it."
    kind = "hc3" if rows.free.all() else "hc1"  # HC3 has no answer for a row of leverage 1
    return rows.finding("unequal-spread", message, evidence.reread(errors=kind)), evened


def _groupings(rows: Sampled, used: Array) -> Iterator[Grouping]:
    design, some = rows.fit.design, used[:: len(used) // 1000 + 1]
    names = [*design.features.numbers[-MOST_COLUMNS:], *filter(None, [design.weights])]
    numbers = [(PREDICTION, rows.results.fitted)] if rows.fit.rank > design.intercept else []
    for name, values in numbers + [(name, rows.batch.numbers[name]) for name in names]:
        ordered = np.sort(values[some])
        edges = ordered[np.arange(1, len(QUARTERS)) * (len(some) - 1) // len(QUARTERS)]
        edges[edges == ordered[-1]] = np.nextafter(ordered[-1], -np.inf)  # or a mostly-1 column would be one group
        yield Grouping(name, sum((values > edge).view(np.int8) for edge in edges), None)  # type: ignore[arg-type]
    for name in design.features.labels:
        yield Grouping(name, *rows.batch.labels[name])


def _pattern(grouping: Grouping, used: Array, sizes: Array, tries: int) -> Pattern | None:
    """Levene's test: an analysis of variance of the errors' sizes."""
    groups, width = grouping.groups[used].astype(np.intp), len(grouping.labels or QUARTERS)
    counts = np.bincount(groups, minlength=width)
    large = counts >= SMALLEST_GROUP
    count, df = int(counts[large].sum()), int(large.sum()) - 1
    if df < 1:
        return None
    means = np.bincount(groups, sizes, width)[large] / counts[large]
    overall = means @ counts[large] / count
    between = float((means - overall) ** 2 @ counts[large])
    if not between > count * (SMALLEST_VARIATION * overall) ** 2:
        return None
    squares = np.bincount(groups, sizes**2, width)[large].sum()
    within = np.maximum(squares - means**2 @ counts[large], 0) / (count - df - 1)
    variation = float(np.sqrt(max(between - df * within, 0) / count) / overall)  # less what chance alone gives
    if variation < SMALLEST_VARIATION or f_tail(between / df / within, df, count - df - 1) * tries > FALSE_ALARMS:
        return None
    typical = np.full(width, np.nan)
    typical[large] = means / overall
    return Pattern(variation, grouping, typical)


def _described(grouping: Grouping, typical: Array) -> str:
    wide, narrow = int(np.nanargmax(typical)), int(np.nanargmin(typical))
    ratio = typical[wide] / typical[narrow]
    times = f"{rough(ratio, 2)} times" if ratio < 1000 else "over 1,000 times"
    if grouping.labels is None:
        ends = np.flatnonzero(~np.isnan(typical))[[0, -1]].tolist()
        trend = "grows" if [narrow, wide] == ends else "shrinks" if [wide, narrow] == ends else "changes"
        there, here = (QUARTERS[{ends[0]: 0, ends[1]: -1}.get(group, group)] for group in (wide, narrow))
    else:
        trend = "changes"
        there, here = (f"is {in_quotes(grouping.labels[group])}" for group in (wide, narrow))
    return (
        f"The spread of the errors {trend} with {grouping.by}: "
        f"they are {times} as large where it {there} as where it {here}."
    )
