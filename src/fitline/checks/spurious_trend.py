"""A target and a feature that both wander or trend, and so seem related whether or not they are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.checks.courses import Course, Ordering, in_words, is_of_time, is_sorted, orderings_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import spelled, with_terms
from fitline.checks.sampled import Sampled
from fitline.checks.serial_correlation import causes, told_apart
from fitline.design.bind import Design
from fitline.doubled import Array
from fitline.formula.parse import parse_expression, parse_parts, split_at_bar
from fitline.formula.terms import Factor, Term, columns_in
from fitline.formula.tree import Call, nodes_in, quoted, written
from fitline.inference.distributions import t_tail
from fitline.series.patterns import autocorrelation, inflation, leftover, series_return, wanders
from fitline.words import agreeing, listing

TRENDING = 0.2  # the share of a column's variance that a straight line in time explains
CHANGED = 1 / 3  # the share of a slope that must go when the trend is added
OF_TIME_ALONE = 0.8  # a plain trend is often what is wanted, so it is doubted at about the 10% level, not 1%


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    orderings = rows.once(orderings_of)
    for ordering in orderings:
        course = ordering.far or ordering.near
        if course is None or not len(course.columns):
            continue
        if ordering.time is None and rows.fit.design.time is None and any(map(is_sorted, course.columns)):
            continue  # the order is that feature's, and says nothing of time
        level = rows.false_alarms / 2 / len(orderings)
        if finding := _shared_trend(evidence, rows, ordering, course, level) or _wandering(
            evidence, rows, ordering, course
        ):
            return finding
    return None


def _trend_of(course: Course) -> Array:
    """Time itself where it is known, and else the rows' order."""
    return course.order.centred(np.arange(len(course.rows), dtype=float) if course.times is None else course.times)


def _trends(columns: Array, trend: Array) -> Array:
    return (columns @ trend) ** 2 >= TRENDING * (columns**2).sum(axis=-1) * (trend @ trend)


def _shared_trend(
    evidence: Evidence, rows: Sampled, ordering: Ordering, course: Course, level: float
) -> Finding | None:
    """Slopes that owe much of their size to a straight line in time, about which the errors are tame."""
    design, order, columns, trend = rows.fit.design, course.order, course.columns, _trend_of(course)
    trending = _trends(columns, trend) & [not is_of_time(rows, term) for term in course.terms]
    if design.instruments or not trending.any() or not _trends(order.centred(course.target), trend):
        return None
    (errors, own), rank = leftover(np.array([order.centred(course.residuals.residual[course.rows]), trend]), columns)
    if own @ own < 1e-6 * (trend @ trend):
        return None  # the model has the trend already
    slope, spare = errors @ own / (own @ own), len(errors) - rank - order.count - 1
    left = errors - slope * own
    variance = max(left @ left / spare * (own @ own), (left * own) @ (left * own)) / (own @ own) ** 2
    variance *= inflation(float(autocorrelation(left * own, order.later)))
    if not t_tail(slope / np.sqrt(variance), spare) < level or wanders(left, order, int(trending.sum()) + 1):
        return None
    scales = np.sqrt((columns**2).sum(axis=1)) + 1e-300
    lost = slope * np.linalg.lstsq((columns / scales[:, None]).T, trend)[0] / scales
    borrowed = trending & (lost / rows.fit.coef[course.places] >= CHANGED)
    if not borrowed.any():
        return None
    names = [term.group for term, chosen in zip(course.terms, borrowed, strict=True) if chosen]
    message = (
        f"{_both(design, names)} trend {in_words(ordering)}, and the fit credits {listing(dict.fromkeys(names))} with "
        f"the trend. Anything else that trends would seem to matter as much.{causes(rows, ordering)}"
    )
    if ordering.time is None:  # there is no column to add, and changes are rid of a trend too
        command = evidence.reread(_in_changes(rows), **ordering.options(rows.fit))
    else:
        command = evidence.reread(with_terms(design, [quoted(ordering.time)]))
    return Finding("spurious-trend", message, command)


def _wandering(evidence: Evidence, rows: Sampled, ordering: Ordering, course: Course) -> Finding | None:
    design, order, columns, trend = rows.fit.design, course.order, course.columns, _trend_of(course)
    errors, target = order.centred(course.errors), order.centred(course.target)
    if autocorrelation(errors, order.later) < 0.6 or not (wanders(target, order, 0) or _trends(target, trend)):
        return None
    if course.times is not None and series_return(errors, order, course.times):
        return None
    drifting = _trends(columns, trend) | [wanders(column, order, 0) for column in columns]
    terms = [term for term, chosen in zip(course.terms, drifting, strict=True) if chosen]
    if not terms:
        return None
    # Errors also stay long on one side where a curve is missing.
    squares = order.centred(columns[drifting][:3] ** 2)
    left, rank = leftover(errors, np.vstack([columns[drifting], squares]))
    others = [term.group for term in terms if not is_of_time(rows, term)]
    alike = told_apart(rows)
    if not (alike and alike.beyond_curve and wanders(left, order, rank, 0 if others else OF_TIME_ALONE)):
        return None
    if others:
        message = (
            f"{_both(design, others)} wander or trend {in_words(ordering)}, and the errors wander too. Such series "
            "usually look related even when they are not, so the p-values and R² cannot be trusted. Their changes from "
            "one period to the next are a fair test."
        )
    else:
        message = (
            f"{design.outcome.name} wanders about its trend {in_words(ordering)}, and does not clearly come back to "
            "it. Such a series seems to have a sure trend even when it has none, so the intervals are far too narrow. "
            "The mean of its changes is a fair test of the trend."
        )
    command = evidence.reread(_in_changes(rows), **ordering.options(rows.fit))
    return Finding("spurious-trend", message + causes(rows, ordering), command)


def _both(design: Design, names: Sequence[str]) -> str:
    features = list(dict.fromkeys(names))
    return f"{listing([design.outcome.name, *features])} {agreeing(len(features), 'both', 'all')}"


def _in_changes(rows: Sampled) -> str:
    """The formula with every number differenced. A trend becomes the intercept, and labels stay as they are."""
    design = rows.fit.design
    terms = [
        _changed(design, term) for term in design.terms if term not in design.endogenous and not is_of_time(rows, term)
    ]
    terms += [f"offset(diff({spelled(design, offset)[len('offset(') : -1]}))" for offset in design.offsets]
    features = " + ".join(dict.fromkeys(terms)) or "1"
    return f"diff({spelled(design, design.outcome)}) ~ {features}{_after_the_bar(design)}"


def _after_the_bar(design: Design) -> str:
    if not design.instruments:
        return split_at_bar(design.formula)[1]
    absorbed = parse_parts(design.formula).absorbed
    sides = (" + ".join(_changed(design, term) for term in side) for side in (design.endogenous, design.instruments))
    return f"{f' | {written(absorbed)}' if absorbed else ''} | {' ~ '.join(sides)}"


def _changed(design: Design, term: Term) -> str:
    numbers = [_plain(design, term, factor) for factor in term.factors if not factor.is_label]
    labels = [spelled(design, factor) for factor in term.factors if factor.is_label]
    return ":".join(([f"diff({' * '.join(numbers)})"] if numbers else []) + labels)


def _plain(design: Design, term: Term, factor: Factor) -> str:
    """What learns from the data, as a spline does, cannot be differenced. Its column stands in for it."""
    learns = any(isinstance(node, Call) and node.settings for node in nodes_in(parse_expression(factor.code)))
    return quoted(next(iter(columns_in(term._replace(factors=(factor,)))))) if learns else spelled(design, factor)
