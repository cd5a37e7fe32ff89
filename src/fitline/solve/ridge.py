"""Ridge: least squares with `strength * |b|^2` added, which adds the strength to the diagonal of X'X.

So one fit is the exact solver's, on slightly different sums. Many strengths at once come from X'X's eigenvectors, along
each of which the penalty is a plain division.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.doubled import UNIT_ROUNDOFF, Array
from fitline.solve.exact import solve_exact
from fitline.solve.moments import Moments
from fitline.solve.solution import Solution, unshifted
from fitline.summary.gram import Gram

WELL_CONDITIONED = 1e6  # up to this ratio of eigenvalues, float64 keeps ten digits
PATH_CONDITION = 1e9  # past this one, a point on a path is solved exactly


def solve_ridge(moments: Moments, strength: float) -> Array:
    """The parameters in the data's units. With a strength of 0, the shortest of those that fit best."""
    gram = moments.gram
    if strength:
        gram = with_ridge(gram, strength * moments.scales**2)
    return shortest(solve_exact(gram), moments.scales)


def with_ridge(gram: Gram, penalties: Array) -> Gram:
    """As if each slope had one more row, which asks it to be 0. No penalty is so large that it overflows."""
    sums, slopes = gram.sums.each(np.copy), np.arange(1, len(penalties) + 1)
    sums[slopes, slopes] = sums[slopes, slopes] + np.minimum(penalties, 1e290)
    return replace(gram, sums=sums)


def shortest(solution: Solution, scales: Array) -> Array:
    """Of all the parameters that predict what the solution does, those for which `slopes * scales` is shortest."""
    coef, aliases = solution.coef, [alias for alias in solution.aliased if alias.repeats]
    if not aliases:
        return coef
    first = len(coef) - len(scales)
    metric, aliased = np.append(np.zeros(first), scales), [alias.column for alias in aliases]
    # Adding any mix of the relations changes no prediction.
    relations = unshifted(np.array([alias.relation for alias in aliases]).T, solution.origin)
    kept = np.setdiff1d(np.arange(first, len(coef)), [alias.column for alias in solution.aliased])
    trade = relations[kept] * metric[kept, None] / metric[aliased]
    if len(aliased) <= len(kept):
        basis, upper = np.linalg.qr(np.vstack([trade, np.eye(len(aliased))]))
        mix = np.linalg.solve(upper, -(coef * metric)[kept] @ basis[: len(kept)])
    else:  # the same answer from the other side, which is the smaller
        basis, upper = np.linalg.qr(np.vstack([-trade.T, np.eye(len(kept))]))
        mix = basis[: len(aliased)] @ np.linalg.solve(upper.T, (coef * metric)[kept])
    return coef + relations @ (mix / metric[aliased])


class Spectrum(NamedTuple):
    """The eigenvalues of `Moments.products` that are more than rounding, with their vectors as columns."""

    values: Array
    vectors: Array


def spectrum_of(moments: Moments) -> Spectrum:
    products = moments.products
    if moments.gram.rows > len(products):
        values, vectors = np.linalg.eigh(products)
        if not len(values) or values[0] * WELL_CONDITIONED > values[-1]:
            return Spectrum(values, vectors)
    from scipy.linalg.lapack import dpstrf

    # A factor has the square root of the condition number, and with few rows it is thin. Its rank is judged on columns
    # of one length, so that units cannot hide one.
    norms = np.sqrt(products.diagonal())
    units = np.where(norms > 0, norms, 1.0)
    upper, order, rank, _ = dpstrf(products / units / units[:, None], tol=16 * len(units) * UNIT_ROUNDOFF)
    factor = np.triu(upper[:rank])[:, np.argsort(order)] * norms
    longest_first = np.argsort(-norms)  # the order in which the SVD best keeps small singular values
    vectors, singular, _ = np.linalg.svd(factor.T[longest_first], full_matrices=False)
    return Spectrum(singular[singular > 0] ** 2, vectors[np.argsort(longest_first)][:, singular > 0])


def ridge_path(moments: Moments, strengths: Array, spectrum: Spectrum | None = None) -> Array:
    """For each strength, a row of the coefficients of the scaled columns."""
    values, vectors = spectrum or spectrum_of(moments)
    squares = moments.products.diagonal()
    with np.errstate(all="ignore"):
        path = (moments.with_target @ vectors) / (values + strengths[:, None]) @ vectors.T
        # Rounding in a column's sums is a share of their size, and is magnified by each direction that it is part of.
        reach = squares @ vectors**2
        condition = (reach / (values + strengths[:, None])).max(axis=1, initial=0.0)
        # A direction that was left out may be real, unless the rows are too few to have any more.
        if len(values) < min(int(np.count_nonzero(squares)), moments.gram.rows - moments.gram.intercept):
            condition = np.maximum(condition, squares.max() / strengths)
    for row in np.flatnonzero(condition > PATH_CONDITION):
        path[row] = solve_ridge(moments, strengths[row])[moments.gram.intercept :] * moments.scales
    return path
