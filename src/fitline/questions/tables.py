"""A fit as tables: by term, by group of terms, and by model. What is undefined is None."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fitline.inference.distributions import f_tail, t_multiplier, t_tail
from fitline.inference.estimate import Estimate
from fitline.questions.anova import anova_of, whole_name
from fitline.questions.combinations import f_test, surprises
from fitline.words import defined

MANY_LABELS = 100  # from so many, a column is better absorbed, and its terms are printed as one line


class TermRow(NamedTuple):
    name: str
    estimate: float
    stderr: float | None
    t: float | None
    p: float | None
    low: float | None
    high: float | None


class GroupTest(NamedTuple):
    """Whether a label column or a poly matters as a whole."""

    name: str
    df: int
    f: float | None
    p: float | None


class Statistics(NamedTuple):
    cost: float
    r2: float | None
    adj_r2: float | None
    sigma: float | None
    df_resid: float | None
    f: float | None
    f_p: float | None
    loglik: float | None
    aic: float | None
    bic: float | None


def term_table(fit: Estimate) -> list[TermRow]:
    """One row for each term that is not aliased."""
    coef, stderr = fit.coef, fit.stderr
    t = p = reach = np.full(len(coef), np.nan)
    if fit.has_errors:
        with np.errstate(all="ignore"):
            t = np.where(stderr > 0, coef / stderr, np.nan)
            p, reach = t_tail(t, fit.df_tests), stderr * t_multiplier(fit.level, fit.df_tests)
    rows = np.array([stderr, t, p, coef - reach, coef + reach]).T.tolist()
    return [TermRow(fit.encoding.names[j], float(coef[j]), *map(defined, rows[j])) for j in kept_terms(fit)]


def kept_terms(fit: Estimate) -> list[int]:
    aliased = {alias.column for alias in fit.solution.aliased}
    return [j for j in range(len(fit.coef)) if j not in aliased]


def entangled_terms(fit: Estimate) -> list[int]:
    """The kept terms that an aliased one repeats. Each one's coefficient has a part of that term's effect in it."""
    return sorted({j for alias in fit.solution.aliased for j in alias.repeats if j >= fit.design.intercept})


def group_tests(fit: Estimate) -> list[GroupTest]:
    """The type 2 test of each term that has no one row of its own in the table of terms."""
    terms = (fit.encoding.columns[j] for j in _tested(fit))
    wanted = {whole_name(fit, column.term) for column in terms if column.term and column.term.group != column.name}
    tests = anova_of(fit, 2, wanted.__contains__) if wanted else []
    return [GroupTest(test.name, test.df, test.f, test.p) for test in tests]


def statistics(fit: Estimate) -> Statistics:
    if not (fit.has_errors and fit.method.fits_the_mean):
        return Statistics(fit.cost, defined(fit.r2), *[None] * 8)
    count = fit.profile.observations
    adjusted = 1 - (1 - fit.r2) * (count - fit.design.has_constant) / fit.df_resid if fit.df_resid > 0 else math.nan
    f, f_p = _whole_test(fit)
    df_resid = int(fit.df_resid) if fit.df_resid == int(fit.df_resid) else fit.df_resid
    fitness = (defined(fit.r2), defined(adjusted), defined(fit.sigma))
    likely = likelihood(fit) if fit.method.least_squares else (None, None, None)
    return Statistics(fit.cost, *fitness, df_resid, f, f_p, *likely)


def likelihood(fit: Estimate) -> tuple[float | None, float | None, float | None]:
    """The log-likelihood, AIC and BIC. As in R, sigma counts as a parameter."""
    count, error = fit.profile.observations, fit.solution.squared_error
    loglik = (fit.profile.log_weight - count * (math.log(2 * math.pi * error / count) + 1)) / 2 if error else math.nan
    aic, bic = (-2 * loglik + price * (fit.rank + fit.method.absorbed_df + 1) for price in (2, math.log(count)))
    return defined(loglik), defined(aic), defined(bic)


def _tested(fit: Estimate) -> list[int]:
    """The columns whose coefficients can be tested: all but the intercept and the aliased."""
    return [j for j in kept_terms(fit) if j >= fit.design.intercept] if fit.has_errors else []


def _whole_test(fit: Estimate) -> tuple[float | None, float | None]:
    """F and p for the claim that all of those are 0."""
    columns = _tested(fit)
    if columns and fit.method.least_squares and not (fit.sandwich or fit.design.absorbed) and fit.sigma > 0:
        f = max(fit.total_squares - fit.solution.squared_error, 0) / len(columns) / fit.sigma**2
        return f, defined(f_tail(f, len(columns), fit.df_tests))
    return f_test(fit, surprises(fit, fit.coef[columns], fit.true_root[columns]))
