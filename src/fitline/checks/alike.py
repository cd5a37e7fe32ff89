"""Whether neighbouring errors are alike, beyond what a missing curve would make them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitline.checks.courses import Course, Ordering, is_sorted, orderings_of
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.inference.distributions import t_tail
from fitline.series.patterns import autocorrelation, bent, inflation, leftover
from fitline.summary.keyed import keys_in

MISLEADING = 0.2  # from this correlation on, the variance of a mean is half as large again as the usual formula says
IN_RUNS = 0.6  # from here on the sizes of the errors are alike too, by the square of this
SMOOTH = 0.3  # a curve in a feature whose neighbours are less alike than this hardly shows in the errors' order
MOST_CURVES = 4
CLIPPED = 4  # typical errors; two wild rows side by side are not a pattern


class Alike(NamedTuple):
    ordering: Ordering
    correlation: float
    beyond_curve: bool  # False if a smooth curve in the features accounts for it


def alike_in(rows: Sampled) -> Alike | None:
    """Call it as `rows.once(alike_in)`."""
    orderings = rows.once(orderings_of)
    found = [alike for ordering in orderings if (alike := _alike(rows, ordering, rows.false_alarms / len(orderings)))]
    return max(found, key=lambda alike: alike.beyond_curve, default=None)


def _alike(rows: Sampled, ordering: Ordering, level: float) -> Alike | None:
    timeline, far = rows.fit.timeline, ordering.far
    if ordering.near is None and far and timeline and timeline.autocorrelation and not rows.fit.design.clusters:
        # The pass over all the rows has measured it. A smooth curve would add its own share of the squared error.
        left, _ = without_curves(far, far.errors)
        share = 1 - (left @ left) / (far.errors @ far.errors)
        if timeline.autocorrelation < MISLEADING:
            return None
        return Alike(ordering, timeline.autocorrelation, timeline.autocorrelation - share >= MISLEADING * (1 - share))
    found = None
    for course, later in _neighbours(rows, ordering):
        errors = clipped(course.errors)
        if misleading(errors, later, level):
            left, _ = without_curves(course, errors)
            # The curves also take up some of a real drift, so what is left need not be as sure.
            beyond = misleading(left, later, 10 * level)
            # The first rows of a long table may lie where a curve that is slight overall is far from the fit.
            if beyond or course is ordering.far:
                found = Alike(ordering, float(autocorrelation(errors, later)), beyond)
            if beyond:
                break
    return found


def _neighbours(rows: Sampled, ordering: Ordering) -> Iterator[tuple[Course, Array]]:
    """Each way to look at the order: some rows, and those among them that are set against the row before."""
    for each in ordering.courses:
        yield each, _unclustered(each)
    if (course := ordering.far) and course is ordering.of_sample and not rows.complete:
        # The first rows may be unlike the rest. By chance the sample has some true neighbours, from all over.
        numbers, later = rows.sample.settled.parts[0].number[course.rows], _unclustered(course)
        yield course, later[np.abs(numbers[later] - numbers[later - 1]) == 1]


def misleading(errors: Array, later: Array, level: float) -> bool:
    correlation = float(autocorrelation(errors, later)) if len(later) >= 8 else 0.0
    if correlation < MISLEADING:
        return False
    return bool(t_tail(correlation * np.sqrt(len(later) / max(1 - correlation**2, 1e-9)), len(later) - 1) < level)


def clipped(errors: Array) -> Array:
    limit = CLIPPED * 1.48 * np.median(np.abs(errors))
    return errors.clip(-limit, limit) if limit > 0 else errors


def _unclustered(course: Course) -> Array:
    """Clustered errors already allow for neighbours that share a cluster."""
    later = course.order.later
    for name in course.fit.design.clusters:
        clusters = keys_in(course.batch, [name])[0][course.rows]
        later = later[clusters[later] != clusters[later - 1]]
    return later


def without_curves(course: Course, errors: Array) -> tuple[Array, int]:
    """A curve in a feature that itself moves smoothly, as one that the rows are sorted by does, is smooth too."""
    smoothness = autocorrelation(course.columns, course.order.later)
    chosen = [j for j in np.argsort(-smoothness)[:MOST_CURVES] if smoothness[j] > SMOOTH]
    if not chosen:
        return errors, 0
    raw = [course.residuals.matrix.numeric[course.places[j]][course.rows].astype(float) for j in chosen]
    spare = len(errors) // 4
    # Few pieces, except where a feature sets the order and time does not, since they would also follow a real drift.
    pieces = [min(spare, 20) if course.times is None and is_sorted(values) else 1 for values in raw[:1]] + [1] * 3
    curves = [bent(values, count) for values, count in zip(raw, pieces, strict=False)]
    products = [course.columns[one] * course.columns[other] for one in chosen for other in chosen if one < other]
    columns = np.vstack([np.ones(len(errors)), *raw, *curves, *products])
    return leftover(errors, columns[: max(spare + 1, 4)])


def inflation_of(rows: Sampled, scores: Array) -> float:
    """How many times the variance of a sum of the sample's scores is raised by their being alike."""
    alike = rows.once(alike_in)
    course = alike.ordering.of_sample if alike and alike.beyond_curve else None
    return (
        1.0
        if course is None
        else inflation(float(np.max(autocorrelation(scores[..., course.rows], course.order.later))))
    )


def comes_in_runs(rows: Sampled) -> bool:
    """Whether the errors are so alike that large ones come in runs, which would pass for unequal spread."""
    alike = rows.once(alike_in)
    return bool(alike and alike.beyond_curve and alike.correlation >= IN_RUNS)
