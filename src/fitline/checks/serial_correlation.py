"""Neighbouring errors that are alike, so that the rows say less than their number suggests."""

from __future__ import annotations

import numpy as np

from fitline.checks.alike import Alike, alike_in, clipped, misleading
from fitline.checks.courses import Ordering, in_words
from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import spelled, with_terms
from fitline.checks.sampled import Sampled
from fitline.formula.tree import Call, shown
from fitline.series.patterns import inflation

ENOUGH_CLUSTERS = 30
JUMP = 8  # typical changes between neighbours: so far a run of wild rows lies from the row before it
WILD_SHARE = 0.9  # of the squared error


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    fit, alike = evidence.fit, told_apart(rows)
    if alike is None:
        return None
    ordering = alike.ordering
    seen = f"Neighbouring errors are alike {in_words(ordering)} (their correlation is {alike.correlation:.2f})."
    if further := _further_lag(rows):
        message = f"{seen} With an earlier value of the target among the features, that biases the coefficients."
        return Finding("serial-correlation", message, evidence.reread(with_terms(fit.design, [further])))
    if fit.sandwich and fit.sandwich.kind == "hac":
        return None
    factor = inflation(alike.correlation) ** 0.5
    message = (
        f"{seen} So the rows say less than their number suggests, and the standard errors of the intercept and of "
        f"slowly changing features may be too small, by a factor of {factor:.2g} or so.{causes(rows, ordering)}"
    )
    course = ordering.courses[0]
    if len(ordering.units) == 1 and course.order.count >= ENOUGH_CLUSTERS:
        command = evidence.instead(cluster=tuple(dict.fromkeys([*fit.design.clusters, *ordering.units])))
    else:
        command = evidence.instead(**ordering.options(fit), errors="hac", cluster=None)
    return Finding("serial-correlation", message, command)


def causes(rows: Sampled, ordering: Ordering) -> str:
    if ordering.time is not None or rows.fit.design.time is not None:
        return ""
    return (
        " If the rows are in order of time, the command allows for it. If instead they are sorted by place or group, "
        "add that column to the formula, or name it in --cluster."
    )


def told_apart(rows: Sampled) -> Alike | None:
    """Alike neighbours that no other finding accounts for: neither a curve, nor a run of wild rows."""
    alike = rows.once(alike_in)
    if alike is None or rows.fit.design.instruments:  # curves and wild rows are judged by least squares
        return alike
    curve, _, wild = rows.once(faults_of)
    if curve and curve.formula and not alike.beyond_curve:
        return None
    course = alike.ordering.of_sample
    if course is None or not wild.chosen.any():
        return alike
    errors, usual = wild.errors[course.rows], ~wild.chosen[course.rows]
    changes = np.abs(errors[course.order.later] - errors[course.order.later - 1])
    if changes.max() < JUMP * np.median(changes):
        return alike  # the series only drifted that far
    if errors[usual] @ errors[usual] < (1 - WILD_SHARE) * errors @ errors:
        return None
    later = course.order.later[usual[course.order.later] & usual[course.order.later - 1]]
    return alike if not rows.complete or misleading(clipped(errors), later, 10 * rows.false_alarms) else None


def _further_lag(rows: Sampled) -> str | None:
    """If the model has lags of its target, the shortest that it lacks."""
    design = rows.fit.design
    target = spelled(design, design.outcome)
    factors = (factor for term in design.terms for factor in term.factors)
    lags = (design.supplied.get(factor.name) for factor in factors)
    steps = {
        int(lag.option or 1)
        for lag in lags
        if isinstance(lag, Call) and lag.function == "lag" and shown(lag.argument) == design.outcome.name
    }
    if not steps:
        return None
    lacking = int(np.setdiff1d(np.arange(1, len(steps) + 2), list(steps))[0])
    return f"lag({target}, {lacking})" if lacking > 1 else f"lag({target})"
