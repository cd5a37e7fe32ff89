"""A fit as tables: by term, by group of terms, and by model. What is undefined is None."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fitline.inference.distributions import f_tail, t_multiplier, t_tail
from fitline.inference.estimate import Estimate
from fitline.words import defined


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


def group_tests(fit: Estimate) -> list[GroupTest]:
    groups: dict[str, list[int]] = {}
    for j in _tested(fit):
        term = fit.encoding.columns[j].term
        assert term is not None
        if term.group != fit.encoding.names[j]:
            groups.setdefault(term.group, []).append(j)
    return [
        GroupTest(name, len(columns), *_with_p(fit, _wald(fit, columns), len(columns)))
        for name, columns in groups.items()
    ]


def statistics(fit: Estimate) -> Statistics:
    if not (fit.has_errors and fit.method.fits_the_mean):
        return Statistics(fit.cost, defined(fit.r2), *[None] * 8)
    count, tested = fit.profile.observations, _tested(fit)
    adjusted = 1 - (1 - fit.r2) * (count - fit.design.has_constant) / fit.df_resid if fit.df_resid > 0 else math.nan
    f, f_p = _with_p(fit, _wald(fit, tested), len(tested))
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


def _wald(fit: Estimate, columns: list[int]) -> float:
    """F for the claim that these coefficients are all 0. With classical errors it is the F of dropping them."""
    root = fit.true_root[columns]
    has_spread = fit.sandwich is not None or fit.sigma > 0
    if not columns or not has_spread or (fit.sandwich and 0 < fit.df_tests < len(columns)) or np.isnan(root).any():
        return math.nan
    is_whole_fit = fit.df_resid + len(columns) == fit.profile.observations - fit.design.intercept
    if is_whole_fit and fit.method.least_squares and not fit.sandwich:
        return max(fit.total_squares - fit.solution.squared_error, 0) / len(columns) / fit.sigma**2
    # Working with a square root of the covariance loses half as many digits as inverting it would.
    if not fit.sandwich:
        scores = np.linalg.solve(np.transpose(np.linalg.qr(root.T, mode="r")), fit.coef[columns])
        return float(scores @ scores) / len(columns) / fit.sigma**2
    if np.isnan(fit.sandwich.meat).any():
        return math.nan
    basis, triangle = np.linalg.qr(root.T)
    scores = np.linalg.solve(triangle.T, fit.coef[columns])
    variances, axes = np.linalg.eigh(fit.spread(basis.T) @ basis)
    if variances[0] <= 1e-12 * variances[-1]:
        return math.nan
    return float(((scores @ axes) ** 2 / variances).sum()) / len(columns)


def _with_p(fit: Estimate, f: float, df: int) -> tuple[float | None, float | None]:
    return (f, defined(f_tail(f, df, fit.df_tests))) if math.isfinite(f) else (None, None)
