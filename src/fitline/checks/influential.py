"""Single rows, or a few with unusual features, that decide a coefficient."""

from __future__ import annotations

import numpy as np

from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import without
from fitline.checks.sampled import Sampled
from fitline.checks.wild_rows import Wild
from fitline.checks.without import code_for, cure, effect, places
from fitline.inference.resistant import Resistant
from fitline.inference.rows import residuals_of, scores_of
from fitline.words import agreeing, listing

DECIDING = 0.99  # with this leverage, the fit passes through a row whatever its target
ROWS_PER_TERM = 4  # with fewer, every row has a high leverage


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    """A code is told once, so its findings are joined."""
    first, second = _undefined(evidence) or _deciding(evidence, rows), _pulling(evidence, rows)
    return second._replace(message=f"{second.message} {first.message}") if first and second else first or second


def _pulling(evidence: Evidence, rows: Sampled) -> Finding | None:
    wild = rows.once(faults_of).wild
    if code_for(rows) != "influential" or _resisted(evidence, rows, wild):
        return None
    count = int(np.count_nonzero(wild.chosen))
    if count == 1:
        seen = f"One row moves the fit a long way: {effect(evidence, rows, places(rows)) or places(rows)}."
    else:
        many = rows.how_many(wild.chosen).capitalize()
        which = " with unusual features" if wild.far[wild.chosen].all() else ", some with unusual features,"
        seen = f"{many}{which} pull the fit away from the others: {places(rows)}."
        if change := effect(evidence, rows, "them"):
            seen += f" W{change[1:]}."
    if evidence.fit.details(Resistant):
        seen += " This fit resists wild targets, but not wild features."
    advice = f"Check that {agreeing(count, 'the row is', 'those rows are')} right, and of a kind with the rest."
    return rows.finding("influential", f"{seen} {advice}", cure(evidence, rows, wild.chosen))


def _resisted(evidence: Evidence, rows: Sampled, wild: Wild) -> bool:
    """Whether this is a resistant fit that stays nearly as far from the wild rows as the fit without them does."""
    if not evidence.fit.details(Resistant):
        return False
    far = wild.chosen & wild.far
    return bool(np.median(residuals_of(evidence.fit, rows.batch).residual[far] / wild.residual[far]) > 0.7)


def _deciding(evidence: Evidence, rows: Sampled) -> Finding | None:
    """A row that sets a slope alone shows no error, so nothing else can point to it."""
    fit, leverage = rows.fit, rows.results.leverage
    if fit.profile.rows < ROWS_PER_TERM * fit.rank or fit.solution.root is None:
        return None
    wild = rows.once(faults_of).wild.chosen
    for row in np.flatnonzero((leverage > DECIDING) & ~wild)[:50].tolist():
        pulls = fit.local_inverse @ scores_of(fit, rows.batch).matrix.dense(slice(row, row + 1))[:, 0]
        # The share of each coefficient's variance that is due to this row.
        shares = np.nan_to_num(pulls**2 * rows.weights[row] / fit.local_inverse.diagonal())
        shares[: fit.design.intercept] = 0
        j = int(shares.argmax())
        values = rows.matrix.numeric.get(j)
        # A label that only one row has, or a 0/1 column that marks one row, is meant to be fitted by it.
        if values is not None and shares[j] > 0.9 and not np.isin(values, (0, 1)).all():
            message = (
                f"One row sets the coefficient of {fit.names[j]}: {rows.batch.where(row)}. The other rows vary too "
                "little in it to have a say, so the fit passes through that row whether it is right or wrong, and "
                "the standard error takes it on trust. Check the row, and add others like it."
            )
            return rows.finding("influential", message, cure(evidence, rows, np.arange(len(leverage)) == row, True))
    return None


def _undefined(evidence: Evidence) -> Finding | None:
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
