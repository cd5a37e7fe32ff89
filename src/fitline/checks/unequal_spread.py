"""Errors that are larger in some kinds of row than in others."""

from __future__ import annotations

import numpy as np

from fitline.checks.alike import comes_in_runs
from fitline.checks.bends import Space
from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import can_log_target
from fitline.checks.sampled import Sampled
from fitline.checks.spreads import PREDICTION, SMALLEST_GROUP, Grouping
from fitline.doubled import Array
from fitline.words import in_quotes, rough

QUARTERS = ("is lowest", "is fairly low", "is fairly high", "is highest")


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    curve, spread, wild = rows.once(faults_of)
    if spread is None or comes_in_runs(rows):
        return None
    fit, grouping = evidence.fit, spread.grouping
    residual = curve.left if curve else rows.results.residual
    if wild.chosen.any():
        residual = Space(rows, wild.chosen).leftover(residual)
    used = np.flatnonzero(rows.random & rows.free & ~wild.chosen)
    sizes = np.abs(residual * np.sqrt(rows.weights / rows.counts))[used]
    typical = grouping.means(sizes, used, SMALLEST_GROUP if grouping.labels else 2)
    if np.count_nonzero(typical >= 0) < 2:
        return None
    sentences = [_described(grouping, typical)]
    if fit.has_errors:
        sentences.append("Standard errors and intervals assume one spread, so they are unreliable.")
    if spread.weights:
        sentences.append("The fit also gives its noisiest rows as much say as its most precise. Weights mend that.")
        command = evidence.instead(weights=spread.weights)
    elif fit.has_errors:
        # HC3 has no answer for a row of leverage 1, and none for a fit other than least squares.
        command = evidence.reread(
            errors="hc3" if rows.free.all() and fit is rows.fit and not fit.design.absorbed else "hc1"
        )
    else:
        sentences.append("So some predictions are much less sure than the fit's overall error suggests.")
        command = None
    if grouping.by == PREDICTION and typical[-1] >= 2 * typical[0] and can_log_target(fit):
        allowed = "Robust errors allow for that, and fitting" if command else "Fitting"
        sentences.append(f"{allowed} log({fit.design.target.name}) may remove it.")
    return rows.finding("unequal-spread", " ".join(sentences), command)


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
