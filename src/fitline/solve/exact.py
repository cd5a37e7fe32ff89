"""The exact least-squares fit.

Most data is solved in float64 and refined against the doubled sums. An estimate of the error says whether that was
enough. If it was not, the elimination is done in doubled precision; and if the sums themselves are too rough for it,
the caller is asked for better ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fitline.doubled import UNIT_ROUNDOFF, Array, exact_product, exact_sum
from fitline.solve.eliminate import ALIASED, PERFECT, Imprecise, eliminate
from fitline.solve.small import solve_small
from fitline.solve.solution import Alias, Solution, unshifted
from fitline.summary.gram import Gram

BOUND = 1e-10  # of the larger of a coefficient and its standard error
SMALL_BOUND, SMALL_ROWS = 1e-13, 10_000
SMALL_SIZE = 20  # columns, up to which extended sums are always eliminated in doubled precision
SOLVER_NOISE = 4 * UNIT_ROUNDOFF


class Factored(NamedTuple):
    solution: Solution
    factor: Array  # X'X = factor.T @ factor, for the shifted columns X


def solve_exact(gram: Gram) -> Solution:
    return factor_and_solve(gram).solution


def factor_and_solve(gram: Gram) -> Factored:
    small = len(gram.shift) <= SMALL_SIZE and type(gram) is Gram and gram.extended and gram.intercept
    if small and (solved := solve_small(gram)):
        return Factored(*solved)
    with np.errstate(all="ignore"):
        if not small and (found := _in_float64(gram)):
            return found
        if not gram.extended and gram.noise.all():
            raise Imprecise
        return _in_doubled(gram)


class _Errors(NamedTuple):
    coef: Array  # absolute
    worst_coef: float  # this and the next are relative
    variance: float


def _errors(gram: Gram, uncertainty: Array, root: Array, theta: Array, coef: Array, squared_error: float) -> _Errors:
    """What moving each sum (i, j) by uncertainty[i] * uncertainty[j] does to the answer, to first order."""
    true_root = unshifted(root, gram.origin[:-1])
    variances = np.einsum("ij,ij->i", true_root, true_root)
    inverse = unshifted(root @ root.T, gram.origin[:-1])
    inverse *= uncertainty[:-1]
    sensitivity = np.einsum("ij,ij->i", inverse, inverse)  # of each coefficient to the gradient's error, squared
    error = np.sqrt(sensitivity) * math.sqrt(_error_in_squares(uncertainty, theta))
    sigma = math.sqrt(squared_error / max(gram.observations - root.shape[1], 1))
    scale = np.maximum(np.abs(coef), sigma * np.sqrt(variances))
    of_variances = float(np.fmax.reduce(sensitivity / variances, initial=0))
    return _Errors(error, float(np.fmax.reduce(error / scale, initial=0)), of_variances)


def _error_in_squares(uncertainty: Array, theta: Array) -> float:
    """How far rounding may have moved the sum of squared errors at theta."""
    scaled = uncertainty * theta
    return float(scaled @ scaled)


def _in_float64(gram: Gram) -> Factored | None:
    system, origin, sizes = gram.system.hi, gram.origin, gram.sizes
    norms = np.sqrt(system.diagonal())
    size = len(system) - 1
    kept = slice(size) if norms[:size].all() else np.flatnonzero(norms[:size])  # constant and empty columns are 0
    try:
        lower = np.linalg.cholesky(system[kept][:, kept])
    except np.linalg.LinAlgError:
        return None
    root, factor = _lower_inverse(lower).T, lower.T
    if len(lower) < size:
        padded_root, padded_factor = np.zeros((size, len(lower))), np.zeros((len(lower), size))
        padded_root[kept], padded_factor[:, kept] = root, factor
        root, factor = padded_root, padded_factor
    if not len(lower) or not 10 * ALIASED * (sizes[:-1] @ np.abs(unshifted(root, origin[:-1]))).max() < 1:
        return None

    projection = system[-1, :-1] @ root
    theta = np.concatenate([root @ projection, [-1.0]])
    squared_error = float(system[-1, -1] - projection @ projection)
    coef = unshifted(theta, origin)[:-1]
    if not squared_error > (10 * PERFECT * (np.abs(coef) @ sizes[:-1] + sizes[-1])) ** 2:
        return None
    bound = SMALL_BOUND if gram.extended and gram.rows <= SMALL_ROWS else BOUND
    uncertainty = np.maximum(gram.uncertainty, math.sqrt(SOLVER_NOISE) * norms)
    errors = _errors(gram, uncertainty, root, theta, coef, squared_error)
    if not errors.variance <= bound:
        return None
    lost = _error_in_squares(uncertainty, theta) / squared_error
    if gram.extended or max(errors.worst_coef, lost) > bound:
        if lost > 1e-4:
            return None
        theta, coef, squared_error = _refined(gram, root, theta)
        if not gram.extended and not _within_bound(gram, root, theta, coef, squared_error):
            raise Imprecise

    local = theta[:-1].copy()
    level = exact_sum(local[0], origin[-1])
    local[0] = level.hi
    aliased = []
    if len(lower) < size:
        aliased = [_alias(gram, j, np.eye(1, size, j)[0]) for j in range(size) if not norms[j]]
    digits = round(-math.log10(bound))
    solution = Solution(coef, squared_error, "exact", origin[:-1], local, root, aliased, digits, None, float(level.lo))
    return Factored(solution, factor)


def _within_bound(gram: Gram, root: Array, theta: Array, coef: Array, squared_error: float) -> bool:
    errors = _errors(gram, gram.uncertainty, root, theta, coef, squared_error)
    lost = _error_in_squares(gram.uncertainty, theta)
    return max(errors.worst_coef, errors.variance) <= BOUND and lost <= BOUND * squared_error


def _refined(gram: Gram, root: Array, theta: Array) -> tuple[Array, Array, float]:
    """One Newton step, with the gradient in doubled precision. The intercept, which can cancel, is summed with it."""
    unshift = -gram.origin
    unshift[0] = 1
    terms = exact_product(np.concatenate([gram.system.hi, unshift[None]]), theta)
    terms.lo[:-1] += gram.system.lo * theta
    totals = terms.sum()
    gradient = totals.hi[:-1]
    projection = gradient[:-1] @ root
    step = root @ projection
    refined = theta.copy()
    refined[:-1] -= step
    coef = refined[:-1].copy()
    coef[0] = totals.hi[-1] + (totals.lo[-1] - unshift[:-1] @ step)
    return refined, coef, float(theta @ gradient - projection @ projection)


def _lower_inverse(lower: Array) -> Array:
    if len(lower) <= 48:
        # Transposed, no row is ever swapped, so this is plain back-substitution.
        return np.linalg.inv(lower.T).T
    half = len(lower) // 2
    inverse = np.zeros_like(lower)
    top = inverse[:half, :half] = _lower_inverse(lower[:half, :half])
    bottom = inverse[half:, half:] = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -(bottom @ lower[half:, :half]) @ top
    return inverse


def _in_doubled(gram: Gram) -> Factored:
    combinations, pivots, factor = eliminate(gram)
    kept = np.flatnonzero(pivots[:-1])
    root = combinations.hi[:-1, kept] / np.sqrt(pivots[kept])
    theta, squared_error = -combinations[:, -1], float(pivots[-1])
    coef, local = theta.hi[:-1].copy(), theta.hi[:-1].copy()
    intercept_root, remainder = None, 0.0
    if gram.intercept:
        intercepts = (combinations[0] - (combinations.each(np.transpose) * gram.origin).sum()).hi
        coef[0], intercept_root = -intercepts[-1], intercepts[kept] / np.sqrt(pivots[kept])
        level = theta[0] + gram.origin[-1]
        local[0], remainder = level.hi, float(level.lo)
    if not squared_error:
        # In a perfect fit, a coefficient no larger than the arithmetic's own error is 0.
        zero = np.abs(coef) <= 8 * _errors(gram, gram.uncertainty, root, theta.hi, coef, 0).coef
        coef[zero] = 0
        local[1:][zero[1:]] = 0
    if not gram.extended and not _within_bound(gram, root, theta.hi, coef, squared_error):
        raise Imprecise
    errors = _errors(gram, gram.uncertainty, root, theta.hi, np.where(coef == 0, np.inf, coef), squared_error)
    digits = int(np.clip(-np.log10(max(errors.worst_coef, errors.variance, 1e-15)), 1, 15))
    aliased = [_alias(gram, j, combinations.hi[:-1, j].copy()) for j in np.flatnonzero(pivots[:-1] == 0).tolist()]
    solution = Solution(
        coef + 0.0, squared_error, "exact", gram.origin[:-1], local, root, aliased, digits, intercept_root, remainder
    )
    return Factored(solution, factor)


def _alias(gram: Gram, column: int, relation: Array) -> Alias:
    parts = np.abs(unshifted(relation, gram.origin[:-1])) * gram.sizes[:-1]
    slack = 30 * ALIASED * float(parts.sum())
    repeats = [j for j in np.flatnonzero(parts > slack).tolist() if j != column]
    return Alias(column, repeats, relation, slack / math.sqrt(gram.weight))
