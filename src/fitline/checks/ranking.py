"""Which checks run, and in what order their findings are told."""

from __future__ import annotations

import numpy as np

from fitline.checks import (
    aliased,
    capped_target,
    collinear,
    column_skipped,
    curvature,
    few_rows,
    grid_edge,
    influential,
    label_like_missing,
    not_converged,
    outlier,
    perfect_fit,
    row_counter,
    rows_dropped,
    sentinel_value,
    similar_labels,
    unequal_spread,
)
from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled

MANY_DROPPED = "many rows-dropped"
MANY = 0.1  # of the rows
ORDER = (
    *("not-converged", "grid-edge", "sentinel-value", "few-rows", "perfect-fit"),  # the numbers mean little
    *(MANY_DROPPED, "row-counter", "influential", "curvature", "capped-target"),  # the coefficients may be off
    *("outlier", "unequal-spread", "collinear"),  # their errors may be
    *("aliased", "similar-labels", "label-like-missing", "rows-dropped", "column-skipped"),  # what was done to the data
)
WITHOUT_ROWS = (
    not_converged,
    grid_edge,
    few_rows,
    aliased,
    similar_labels,
    label_like_missing,
    rows_dropped,
    column_skipped,
)


def ranked_findings(evidence: Evidence) -> list[Finding]:
    many_dropped = rows_dropped.share_dropped(evidence.fit) >= MANY

    def rank(finding: Finding) -> int:
        return ORDER.index(MANY_DROPPED if many_dropped and finding.code == "rows-dropped" else finding.code)

    with np.errstate(all="ignore"):  # what is undefined on a degenerate fit is NaN, which passes no threshold
        return sorted(filter(None, _findings(evidence)), key=rank)


def _findings(evidence: Evidence) -> list[Finding | None]:
    fit, sample = evidence.fit, evidence.summary.sample
    perfect = perfect_fit.check(evidence)
    found = [*(module.check(evidence) for module in WITHOUT_ROWS), perfect]
    undefined = influential.check_undefined(evidence)
    if sample is None:
        return [*found, collinear.check(evidence), undefined]
    rows = Sampled(fit, sample)
    found.append(row_counter.check(evidence, rows))
    if sentinel := sentinel_value.check(evidence, rows):
        return [*found, sentinel, undefined]  # it would set off all the other checks, each in its own words
    found += [collinear.check(evidence), None if perfect else capped_target.check(evidence, rows)]
    if fit.method.least_squares and fit.rank and fit.profile.rows > fit.rank + 1 and not perfect:
        *in_errors, moving = _in_errors(evidence, rows)
        return [*found, *in_errors, _joined(undefined, moving)]
    return [*found, undefined]


def _in_errors(evidence: Evidence, rows: Sampled) -> list[Finding | None]:
    """Each check hands on the errors that it leaves unexplained, so that one fault gets one finding."""
    moving = influential.moving_rows(rows)
    pulled, group = influential.check_group(evidence, rows)
    far = group | (moving & influential.far_rows(rows))
    curved, residual = curvature.check(evidence, rows, far)
    uneven, errors = unequal_spread.check(evidence, rows, rows.levelled(residual))
    stray, told = outlier.check(evidence, rows, errors, far)
    if curved:  # a far row that lies on the curve is off the line for a reason that is already told
        pulled, moving = None, moving & (np.abs(errors) > 3 * errors[~far].std())
    return [curved, uneven, stray, pulled or influential.check(evidence, rows, moving & ~told)]


def _joined(first: Finding | None, second: Finding | None) -> Finding | None:
    """A code is told once."""
    return first._replace(message=f"{first.message} {second.message}") if first and second else first or second
