"""The cost function J, and its gradient, without the rows.

The textbook's J(theta) is |X theta - y|² / 2m, a sum over the m rows. Solving the problem exactly once gives a small
matrix R with R'R = X'X / m, and then

    J(theta) = the lowest cost + |R theta - R best|² / 2

which takes no pass over the rows. Both parts are sums of squares, so no digits cancel, even beside the minimum.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fitline.doubled import Array
from fitline.solve.exact import factor_and_solve
from fitline.solve.ridge import with_ridge
from fitline.solve.solution import Solution, unshifted
from fitline.summary.gram import Gram

Scaling = Literal["none", "standardized", "whitened"]


@dataclass(frozen=True, eq=False)
class CostFunction:
    """J over the parameters `theta` of one scaling of the columns."""

    gram: Gram
    regularize: float
    penalties: Array  # J has penalty × parameter² / 2m added, for each parameter in the data's units
    exact: Solution  # where J is lowest
    shifted_root: Array  # R for the columns less `exact.origin`
    scaling: Scaling
    to_shifted: Array  # times theta, the coefficients of those columns

    @property
    def lowest(self) -> float:
        return self.exact.squared_error / (2 * self.gram.observations)

    def at(self, points: Array) -> Array:
        """J at one point, or at each of many, whose parameters are on the last axis."""
        errors = self.root @ points.reshape(-1, points.shape[-1]).T
        errors -= self.root_best[:, None]
        return (self.lowest + np.einsum("ij,ij->j", errors, errors) / 2).reshape(points.shape[:-1])

    def gradient(self, theta: Array) -> Array:
        """The textbook's X'(X theta - y) / m, multiplied out."""
        return self.hessian @ theta - self.target_products

    @cached_property
    def hessian(self) -> Array:
        """X'X / m, with any penalty on its diagonal: how the gradient changes with each parameter."""
        return self.root.T @ self.root

    @cached_property
    def target_products(self) -> Array:
        """X'y / m."""
        return self.root.T @ self.root_best

    @cached_property
    def root(self) -> Array:
        return self.shifted_root @ self.to_shifted

    @cached_property
    def root_best(self) -> Array:
        return self.shifted_root @ self.exact.local

    @cached_property
    def curvatures(self) -> Array:
        """The Hessian's eigenvalues, steepest first. Directions in which J is flat are left out."""
        return np.linalg.svd(self.root, compute_uv=False) ** 2

    @cached_property
    def to_data(self) -> Array:
        """Times theta, the parameters in the data's units."""
        return unshifted(self.to_shifted, self.exact.origin)

    def from_data(self, coef: Array) -> Array:
        if self.scaling == "whitened":  # which has no parameter for a column that the others explain
            return np.linalg.solve(self.root, self.shifted_root @ unshifted(coef, -self.exact.origin))
        return coef if self.scaling == "none" else np.linalg.solve(self.to_data, coef)

    def penalty_at(self, coef: Array) -> float:
        """The part of J that is not the errors', for parameters in the data's units."""
        return float(self.penalties @ coef**2) / (2 * self.gram.observations) if self.regularize else 0.0

    def distance(self, points: Array) -> Array:
        """How far each point is from the minimum: the largest relative error among the data's parameters."""
        gram, exact = self.gram, self.exact
        assert exact.root is not None
        inverse_root = unshifted(exact.root, exact.origin) * gram.observations**0.5
        errors = (points @ self.root.T - self.root_best) @ inverse_root.T
        # A parameter that should be 0 has no relative error, so it is judged by its effect on the predictions.
        norms = np.sqrt(gram.system.hi.diagonal())
        target_norm = norms[-1] or gram.sizes[-1] or 1.0
        negligible = 1e-3 * target_norm / np.where(norms[:-1] > 0, norms[:-1], 1.0)
        return (np.abs(errors) / np.maximum(np.abs(exact.coef), negligible)).max(axis=-1)

    def standardized(self) -> CostFunction:
        """On columns with mean 0 and spread 1. With no intercept they cannot be centred, and are only scaled."""
        gram, spreads = self.gram, _spreads(self.gram)
        to_shifted = np.diag(1 / spreads)
        if gram.intercept:
            shifted_means = gram.sums.hi[0, 1:-1] / gram.weight
            to_shifted[0, 1:] = -shifted_means / spreads[1:]
        return replace(self, scaling="standardized", to_shifted=to_shifted)

    def whitened(self) -> CostFunction:
        """On columns that are also uncorrelated, where J curves alike in every direction."""
        assert self.exact.root is not None
        return replace(self, scaling="whitened", to_shifted=self.exact.root * self.gram.observations**0.5)


def cost_function_of(gram: Gram, regularize: float = 0.0, standardized_slopes: bool = False) -> CostFunction:
    """J in the data's own units. `regularize` penalises the slopes: as they are, or those of standardised columns."""
    size = len(gram.origin) - 1
    penalties, penalised = np.zeros(size), gram
    if regularize:
        penalties = regularize * (_spreads(gram) ** 2 if standardized_slopes else np.ones(size))
        if gram.intercept:
            penalties[0] = 0.0
        penalised = with_ridge(gram, penalties[gram.intercept :])
    exact, factor = factor_and_solve(penalised)
    to_shifted = unshifted(np.eye(size), -exact.origin)
    return CostFunction(gram, regularize, penalties, exact, factor / gram.observations**0.5, "none", to_shifted)


def _spreads(gram: Gram) -> Array:
    """Each column's standard deviation, or with no intercept its root mean square. That of a constant is 1."""
    squares = np.append(gram.weight, gram.squares[:-1]) if gram.intercept else gram.sizes[:-1] ** 2
    return np.sqrt(np.where(squares > 0, squares / gram.weight, 1.0))
