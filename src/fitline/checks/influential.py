"""Single rows, or a few far ones together, that decide a coefficient."""

from __future__ import annotations

import numpy as np

from fitline.checks.bends import Space
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import without
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.inference.distributions import t_tail
from fitline.solve.solution import unshifted
from fitline.words import agreeing, listing, percentage, rough

SMALLEST_COOKS = 0.5
SURPRISING = 0.002  # a far row that agrees with the others moves the fit too, but no more than its errors allow for
FAR, VERY_FAR = 3, 10  # times the mean leverage
SMALLEST_HARM = 0.1  # the share of the other rows' squared error that is due to a group's pull


def moving_rows(rows: Sampled) -> Array:
    chosen = rows.results.cooks_distance >= SMALLEST_COOKS
    if chosen.any():
        chosen[chosen] = t_tail(rows.results.studentized[chosen], rows.fit.df_resid - 1) < SURPRISING
    return chosen


def far_rows(rows: Sampled) -> Array:
    """Those whose features are unusual."""
    return rows.results.leverage > min(FAR * rows.fit.rank / rows.fit.profile.observations, 0.5)


def check_group(evidence: Evidence, rows: Sampled) -> tuple[Finding | None, Array]:
    """Far rows hide each other from Cook's distance, so the fit is also tried without them all. Also gives them."""
    fit, residual = rows.fit, rows.results.residual
    group = rows.free & (rows.results.leverage > VERY_FAR * fit.rank / fit.profile.observations)
    count = int(np.count_nonzero(group))
    if np.count_nonzero(group & rows.random) >= 2 and count * VERY_FAR <= rows.batch.rows:
        others = Space(rows, aside=group)
        left = others.leftover(residual)
        harm = float(1 - others.squares(left) / others.squares(residual))
        # Fitting a sample, or fewer rows, lowers the error a little by chance.
        if (harm - SMALLEST_HARM) * others.df >= 4 * fit.rank:
            worst = np.argsort(-np.abs(left) * group)[: min(count, 3)].tolist()
            message = (
                f"{rows.how_many(group).capitalize()} with unusual features pull the fit away from the others, whose "
                f"squared error would be {percentage(harm)} lower without them. The furthest off are "
                f"{listing(map(rows.batch.where, worst))}. Check that they are right, and of a kind with the rest."
            )
            return rows.finding("influential", message, evidence.by_row()), group
    return None, np.zeros_like(group)


def check(evidence: Evidence, rows: Sampled, chosen: Array) -> Finding | None:
    if not chosen.any():
        return None
    fit, results = rows.fit, rows.results
    worst, *others = sorted(np.flatnonzero(chosen).tolist(), key=lambda row: -results.cooks_distance[row])
    assert fit.solution.root is not None
    precision = rows.weights[worst] / rows.counts[worst]
    direction = rows.matrix.dense(slice(worst, worst + 1))[:, 0] @ fit.solution.root
    root = unshifted(fit.solution.root, fit.solution.origin)
    moves = root @ direction * precision * results.residual[worst] / (1 - results.leverage[worst])
    in_errors = np.nan_to_num(np.abs(moves) / np.linalg.norm(root, axis=1) / fit.sigma)
    first = int(fit.design.intercept and fit.rank > 1)  # a slope says more than the intercept
    j = first + int(in_errors[first:].argmax())
    digits = int(np.clip(2.5 + np.nan_to_num(np.log10(abs(fit.coef[j] / moves[j]))), 4, 15))
    message = (
        f"One row moves the fit a long way: without {rows.batch.where(worst)}, the coefficient of "
        f"{fit.encoding.names[j]} would be {rough(fit.coef[j] - moves[j], digits)} instead of "
        f"{rough(fit.coef[j], digits)}, which is {rough(in_errors[j], 2)} standard errors away."
    )
    if others:
        message += f" The fit also leans on {listing(map(rows.batch.where, others))}."
    message += f" Check that {'those rows are' if others else 'the row is'} right, and of a kind with the rest."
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
