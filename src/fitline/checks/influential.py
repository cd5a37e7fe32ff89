"""Single rows that decide a coefficient."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.phrases import agreeing, listing, rough
from fitline.checks.rewrite import without
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.inference.distributions import t_tail

SMALLEST_COOKS = 0.5
SURPRISING = 0.002  # a far row that agrees with the others moves the fit too, but no more than its errors allow for
FAR = 3  # times the mean leverage


def moving_rows(rows: Sampled) -> Array:
    chosen = rows.results.cooks_distance >= SMALLEST_COOKS
    if chosen.any():
        chosen[chosen] = t_tail(rows.results.studentized[chosen], rows.fit.df_resid - 1) < SURPRISING
    return chosen


def far_rows(rows: Sampled) -> Array:
    """Those whose features are unusual."""
    return rows.results.leverage > min(FAR * rows.fit.rank / rows.fit.profile.observations, 0.5)


def check(evidence: Evidence, rows: Sampled, chosen: Array) -> Finding | None:
    if not chosen.any():
        return None
    fit, results = rows.fit, rows.results
    worst, *others = sorted(np.flatnonzero(chosen).tolist(), key=lambda row: -results.cooks_distance[row])
    assert fit.solution.root is not None
    precision = rows.weights[worst] / rows.counts[worst]
    direction = rows.matrix.dense(slice(worst, worst + 1))[:, 0] @ fit.solution.root
    moves = fit.true_root @ direction * precision * results.residual[worst] / (1 - results.leverage[worst])
    in_errors = np.nan_to_num(np.abs(moves) / np.linalg.norm(fit.true_root, axis=1))
    in_errors[0] *= not fit.design.intercept  # a slope says more, if there is one
    j = int(in_errors.argmax())
    message = (
        f"One row moves the fit a long way: without {rows.batch.where(worst)}, the coefficient of "
        f"{fit.encoding.names[j]} would be {rough(fit.coef[j] - moves[j])} instead of {rough(fit.coef[j])} "
        f"(Cook's distance {rough(results.cooks_distance[worst], 2)})."
    )
    if others:
        message += f" So {agreeing(len(others), 'does', 'do')} {listing(map(rows.batch.where, others))}."
    message += f" Check that {'they are' if others else 'it is'} right, and of a kind with the other rows."
    return rows.finding("influential", message, evidence.by_row())


def check_undefined(evidence: Evidence) -> Finding | None:
    """Why some robust errors are null. This comes from every row, not from the sample."""
    fit = evidence.fit
    if not fit.sandwich or not fit.sandwich.undefined or fit.df_resid <= 0:
        return None
    columns = [fit.encoding.columns[j] for j in fit.sandwich.undefined]
    count, formula = len(columns), without(fit.design, (column.term for column in columns if column.term))
    return Finding(
        "influential",
        f"{listing(column.name for column in columns)} {agreeing(count, 'rests', 'each rest')} on one row of "
        f"leverage 1, which the fit passes through whatever its value. Such a row shows no error, so "
        f"{fit.sandwich.kind.upper()} gives {agreeing(count, 'that term', 'those terms')} no standard error.",
        evidence.refit(formula),
    )
