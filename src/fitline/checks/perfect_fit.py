"""A fit with no error, which measured data never gives."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import terms_using, without
from fitline.formula.terms import columns_in
from fitline.inference.estimate import Estimate
from fitline.inference.resistant import Resistant
from fitline.words import listing, rough

UNEXPLAINED = 1e-12  # of the target's variance: what rounding a computed column to six or seven digits leaves


def check(evidence: Evidence) -> Finding | None:
    fit = evidence.fit
    target, squares = fit.design.target.name, fit.profile.squares
    if fit.df_resid <= 0 or fit.profile.rows == 1:
        return None
    if not squares[-1]:
        return Finding(
            "perfect-fit",
            f"{target} is {rough(fit.profile.means[-1], 10)} in every row, so there is nothing to explain. "
            "Check that it is the column that you meant.",
        )
    if fit.solution.squared_error > UNEXPLAINED * _to_explain(fit) or _beyond_whole_steps(evidence):
        return _without_scale(evidence)
    columns = fit.encoding.columns[fit.design.intercept :]
    parts = np.abs(fit.coef[fit.design.intercept :]) * np.sqrt(squares[:-1] / squares[-1])
    makers = list(dict.fromkeys(term for j in np.argsort(-parts) if parts[j] > 1e-4 and (term := columns[j].term)))
    names = listing(dict.fromkeys(term.group for term in makers)) if makers else "the features"
    if fit.design.absorbed:
        names = f"{names} and the absorbed effects" if makers else "the absorbed effects"
    return Finding(
        "perfect-fit",
        f"{target} follows from {names} with no error{' beyond rounding' if fit.solution.squared_error else ''}, "
        "so tests and intervals mean nothing. In measured data, that is a sign that one column was worked out from "
        "the others.",
        evidence.refit(without(fit.design, terms_using(fit.design, columns_in(makers[0])))) if makers else None,
    )


def _to_explain(fit: Estimate) -> float:
    """Absorbed effects may be vast beside what varies within their levels, and that makes no fit perfect."""
    if not fit.design.absorbed:
        return fit.profile.squares[-1]
    return fit.solution.squared_error / max(1 - (fit.method.facts(fit)["within_r2"] or 0), 1e-300)


def _beyond_whole_steps(evidence: Evidence) -> bool:
    """Whether a target of whole numbers, such as a clock's ticks, is missed by more than rounding them explains."""
    fit, summary = evidence.fit, evidence.summary
    name = fit.design.target.name
    if name not in summary.design.inputs:
        return False
    if summary.sample is None:
        step = int(summary.design.inputs.index(name) in summary.exact)
    else:
        values = summary.sample.batch.numbers[name]
        whole = (values == np.rint(values)).all() and np.abs(values).max() < 2**63
        step = int(np.gcd.reduce(np.diff(values.astype(np.int64)))) if whole else 0
    # Rounding a column to steps of 1 gives it a variance of 1/12. Three times that, for every column, is allowed.
    slopes = fit.coef[fit.design.intercept :]
    return step > 0 and fit.solution.squared_error / fit.profile.weight > step**2 * (1 + slopes @ slopes) / 4


def _without_scale(evidence: Evidence) -> Finding | None:
    resistant = evidence.fit.details(Resistant)
    if resistant is None or resistant.scale:
        return None
    # Where most rows share a value, a high or low quantile may pass them all by the same distance.
    is_off_centre = resistant.facts(evidence.fit).get("quantile", 0.5) != 0.5
    seen = "have the same error" if is_off_centre else "fit exactly"
    return Finding(
        "perfect-fit",
        f"Over half of the rows {seen}, so the scale of the errors is 0, and there are no standard errors, tests "
        f"or intervals. That happens when {evidence.fit.design.target.name} has one value in most rows, or was worked "
        "out from the features.",
        evidence.reread(loss=None, quantile=None),
    )
