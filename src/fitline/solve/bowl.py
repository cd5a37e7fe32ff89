"""The cost function as a bowl: its exact minimum plus a sum of squares, which never cancels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.doubled import Array
from fitline.solve.exact import factor_and_solve
from fitline.solve.solution import Solution, unshifted
from fitline.summary.gram import Gram


@dataclass(frozen=True, eq=False)
class Bowl:
    """J(theta) = lowest + |slopes @ theta - goal|^2 / 2, where the data's own parameters are `to_data @ theta`."""

    gram: Gram
    exact: Solution
    factor: Array  # `slopes` for the columns less `exact.origin`
    to_local: Array  # from theta to the coefficients of those columns
    to_data: Array

    @property
    def lowest(self) -> float:
        return self.exact.squared_error / (2 * self.gram.observations)

    @cached_property
    def slopes(self) -> Array:
        return self.factor @ self.to_local

    @cached_property
    def goal(self) -> Array:
        return self.factor @ self.exact.local

    @cached_property
    def hessian(self) -> Array:
        return self.slopes.T @ self.slopes

    @cached_property
    def curvatures(self) -> Array:
        """The Hessian's eigenvalues, steepest first. Directions in which the cost is flat are left out."""
        return np.linalg.svd(self.slopes, compute_uv=False) ** 2

    def cost(self, points: Array) -> Array:
        """J at each of many points, whose parameters are on the last axis."""
        distance = self.slopes @ points.reshape(-1, points.shape[-1]).T
        distance -= self.goal[:, None]
        return (self.lowest + np.einsum("ij,ij->j", distance, distance) / 2).reshape(points.shape[:-1])

    def distance(self, points: Array) -> Array:
        """How far each point is from the exact fit: the largest relative error among the data's parameters."""
        gram, exact = self.gram, self.exact
        assert exact.root is not None
        gaps = (points @ self.slopes.T - self.goal) @ unshifted(exact.root, exact.origin).T * gram.observations**0.5
        # A parameter that should be 0 is judged by its effect on the predictions.
        norms = np.sqrt(gram.system.hi.diagonal())
        floor = 1e-3 * (norms[-1] or gram.sizes[-1] or 1.0) / np.where(norms[:-1] > 0, norms[:-1], 1.0)
        return (np.abs(gaps) / np.maximum(np.abs(exact.coef), floor)).max(axis=-1)

    def standardized(self) -> Bowl:
        """On columns with mean 0 and spread 1. With no intercept they cannot be centred, and are only scaled."""
        gram = self.gram
        squares = np.append(gram.weight, gram.squares[:-1]) if gram.intercept else gram.sizes[:-1] ** 2
        spreads = np.sqrt(np.where(squares > 0, squares / gram.weight, 1.0))
        to_local = np.diag(1 / spreads)
        if gram.intercept:
            to_local[0, 1:] = -gram.sums.hi[0, 1:-1] / gram.weight / spreads[1:]
        return self._rescaled(to_local)

    def whitened(self) -> Bowl:
        """On columns that are also uncorrelated, where the bowl is round."""
        assert self.exact.root is not None
        return self._rescaled(self.exact.root * self.gram.observations**0.5)

    def _rescaled(self, to_local: Array) -> Bowl:
        return Bowl(self.gram, self.exact, self.factor, to_local, unshifted(to_local, self.exact.origin))

    def from_data(self, theta: Array) -> Array:
        if self.to_data.shape[0] == self.to_data.shape[1]:
            return np.linalg.solve(self.to_data, theta)  # triangular, so this is back-substitution
        return np.linalg.solve(self.slopes, self.factor @ unshifted(theta, -self.exact.origin))


def bowl_of(gram: Gram) -> Bowl:
    """The cost in the data's own units."""
    exact, factor = factor_and_solve(gram)
    identity = np.eye(len(exact.coef))
    return Bowl(gram, exact, factor / gram.observations**0.5, unshifted(identity, -exact.origin), identity)
