"""Weighted sums of the coefficients: whether the data settles them, their errors, and tests of several at once.

Every question comes down to these. `weights` has a row for each sum, and a column for each coefficient.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.inference.distributions import f_tail, t_multiplier, t_tail
from fitline.inference.estimate import Estimate
from fitline.solve.solution import unshifted
from fitline.words import defined, listing

CANCELLED = 1e-9  # a sum that is within this share of its parts is 0


class Estimated(NamedTuple):
    """For each sum. What is undefined is NaN."""

    estimate: Array
    stderr: Array
    p: Array
    low: Array
    high: Array

    def rows(self) -> list[list[float | None]]:
        return [list(map(defined, row)) for row in np.transpose(self).tolist()]


def relations(fit: Estimate) -> Array:
    """A row for each way in which the coefficients could change and leave every fitted value as it is."""
    solution, profile, size = fit.solution, fit.profile, len(fit.coef)
    if not fit.has_errors:  # such a method looks for no aliases, but a column that never varies is plain to see
        is_idle = (profile.squares[:-1] == 0) & ((profile.means[:-1] == 0) | fit.design.intercept)
        idle = np.flatnonzero(is_idle)
        found = np.zeros((len(idle), size))
        found[:, 0] = -profile.means[idle]
        found[np.arange(len(idle)), idle + fit.design.intercept] = 1
        return found
    found = np.zeros((len(solution.aliased), size))
    for row, alias in zip(found, solution.aliased, strict=True):
        relation = unshifted(alias.relation, solution.origin) if fit.design.intercept else alias.relation
        involved = [alias.column, *alias.repeats]  # the other entries are only rounding
        row[involved] = relation[involved]
    return found


def are_settled(fit: Estimate, weights: Array) -> Array:
    """Whether each sum is the same for all the coefficients that fit equally well."""
    free = relations(fit).T
    with np.errstate(invalid="ignore"):
        unmoved = np.abs(weights @ free) <= CANCELLED * (np.abs(weights) @ np.abs(free))
    return unmoved.all(axis=1) & np.isfinite(weights).all(axis=1)


def settled_sums(free: Array, order: list[int]) -> tuple[Array, Array]:
    """All that the data can say of these columns' coefficients, as sums; and which of the columns add one each.

    The first few sums use only the first few columns. With no aliases, each is just a coefficient. Each alias costs the
    first column that it involves, which is taken out of the later ones.
    """
    weights = np.zeros((len(order), free.shape[1]))
    weights[np.arange(len(order)), order] = 1
    moved, adds = free[:, order].T.copy(), np.ones(len(order), bool)
    parts = np.abs(moved)
    for place in np.flatnonzero(moved.any(axis=1)):
        row = np.where(np.abs(moved[place]) > CANCELLED * parts[place], moved[place], 0)
        if row.any():
            adds[place], alias = False, np.divide(np.abs(row), parts[place], where=row != 0, out=0 * row).argmax()
            later = place + 1 + np.flatnonzero(moved[place + 1 :, alias])
            multiples = moved[later, alias] / row[alias]
            moved[later] -= np.outer(multiples, row)
            parts[later] += np.outer(np.abs(multiples), parts[place])
            weights[later] -= np.outer(multiples, weights[place])
    return weights[adds], adds


def values_and_directions(fit: Estimate, weights: Array) -> tuple[Array, Array]:
    """Each sum, and the same sum of the rows of the solution's root. The second is NaN if it has no error."""
    solution, used = fit.solution, np.flatnonzero(weights.any(axis=0))
    values = weights[:, used] @ fit.coef[used]
    if solution.root is None:
        return values, np.full((len(weights), 1), np.nan)
    directions = weights[:, used] @ solution.root[used]
    if fit.design.intercept and len(level := np.flatnonzero(weights[:, 0])):
        # A point inside the data keeps its digits about the solution's origin, and the intercept itself about 0.
        true, moved = weights[level], weights[level] - np.outer(weights[level, 0], solution.origin)
        root = unshifted(solution.root, solution.origin)
        root[0] = root[0] if solution.intercept_root is None else solution.intercept_root
        is_inside = np.abs(moved[:, 1:]) @ np.abs(fit.coef[1:]) < np.abs(true[:, 1:]) @ np.abs(fit.coef[1:])
        values[level] = np.where(is_inside, moved @ solution.local, values[level])
        directions[level] = np.where(is_inside[:, None], moved @ solution.root, true @ root)
    if fit.sandwich:
        directions[weights[:, fit.sandwich.undefined].any(axis=1)] = np.nan
    return values, directions


def estimated(fit: Estimate, weights: Array, plus: Array | float = 0.0) -> Estimated:
    """Each sum, `plus` what is known exactly. One that the data does not settle is NaN throughout."""
    settled = are_settled(fit, weights)
    values, directions = values_and_directions(fit, np.where(settled[:, None], weights, 0))
    values = np.where(settled, values + plus, np.nan)
    stderr = p = reach = np.full(len(values), np.nan)
    if fit.has_errors:
        variances = np.einsum("ij,ij->i", fit.spread(directions), directions)
        stderr = np.where(np.isfinite(values), np.sqrt(variances.clip(min=0)), np.nan)
        p = t_tail(values / np.where(stderr > 0, stderr, np.nan), fit.df_tests)
        reach = stderr * t_multiplier(fit.level, fit.df_tests)
    return Estimated(values, stderr, p, values - reach, values + reach)


def surprises(fit: Estimate, values: Array, directions: Array) -> Array:
    """How many standard errors each value is from 0, once those before it are allowed for.

    The squares of any first few add up to Wald's statistic for those few. Past the number that the errors can judge
    together, they are NaN. Working with a root of the covariance loses half as many digits as inverting it would.
    """
    result = np.full(len(values), np.nan)
    count = int(np.append(np.isnan(directions).any(axis=1), True).argmax())
    if fit.sandwich is None:
        if count and fit.sigma > 0:
            lower = np.transpose(np.linalg.qr(directions[:count].T, mode="r"))
            result[:count] = np.linalg.solve(lower, values[:count]) / fit.sigma
        return result
    count = min(count, int(fit.sandwich.df or count))
    if not count or np.isnan(fit.sandwich.meat).any():
        return result
    basis, triangle = np.linalg.qr(directions[:count].T)
    covariance = fit.spread(basis.T) @ basis

    def is_singular(size: int) -> bool:
        variances = np.linalg.eigvalsh(covariance[:size, :size])
        return bool(variances[0] <= 1e-12 * variances[-1])

    usable = bisect_left(range(1, count + 1), True, key=is_singular) if is_singular(count) else count
    scores = np.linalg.solve(triangle.T, values[:count])
    result[:usable] = np.linalg.solve(np.linalg.cholesky(covariance[:usable, :usable]), scores[:usable])
    return result


def f_test(fit: Estimate, found: Array) -> tuple[float | None, float | None]:
    """F and its p-value, for some of the `surprises`."""
    f = float(found @ found) / len(found) if len(found) else np.nan
    return (f, defined(f_tail(f, len(found), fit.df_tests))) if np.isfinite(f) else (None, None)


def why_unsettled(fit: Estimate, weights: Array) -> str:
    """For one sum that is not settled, a clause that says what stands in the way."""
    free = relations(fit)
    broken = free[np.abs(free @ weights) > CANCELLED * (np.abs(free) @ np.abs(weights))][0]
    involved = [place for place in np.flatnonzero(broken).tolist() if place >= fit.design.intercept]
    last = fit.encoding.columns[involved[-1]]
    if len(involved) > 1:
        return f"the data cannot tell {last.name} from {_names(fit, involved[:-1])}"
    if len(last.cell) > 1 and np.count_nonzero(broken) == 1:
        return "no row has " + " with ".join(f"{column} {label}" for column, label in last.cell)
    return f"the absorbed effects already explain {last.name}" if fit.design.absorbed else f"{last.name} never varies"


def _names(fit: Estimate, places: list[int]) -> str:
    columns = [fit.encoding.columns[place] for place in places]
    groups = dict.fromkeys(column.term.group for column in columns if column.term)
    return listing([column.name for column in columns] if len(columns) < 4 else groups)


def why_untested(fit: Estimate, directions: Array) -> str:
    """For sums that are settled, and still have no F."""
    if fit.df_resid <= 0:
        return "no rows are left over to measure the error"
    if not fit.solution.squared_error or (fit.sandwich is None and not fit.sigma > 0):
        return "the fit is exact, so there is no error to judge by"
    if fit.sandwich and fit.sandwich.df and len(directions) > fit.sandwich.df:
        return "there are too few clusters to judge so many coefficients at once"
    return "these errors cannot judge it, since it rests on too few rows or clusters"
