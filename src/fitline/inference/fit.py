"""A fitted model as plain records. Everything that is reported is worked out from these; none holds a row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fitline.design.bind import Design
from fitline.design.encoding import Encoding
from fitline.doubled import Array
from fitline.solve.descent import Descent
from fitline.solve.grid import Grid
from fitline.solve.solution import Solution, unshifted
from fitline.summary.gram import Gram
from fitline.summary.record import Summary

ErrorKind = Literal["hc0", "hc1", "hc2", "hc3", "cluster"]
MANY_LABELS = 8  # columns for each term
MOST_INFLATION = 1e7  # of rounding errors, which leaves nine digits


@dataclass(frozen=True, eq=False)
class Profile:
    """The rows that were fitted."""

    rows: int
    dropped: int
    gaps: dict[str, int]
    observations: float  # the rows, or the total of their counts
    weight: float
    log_weight: float
    means: Array  # of each column but the intercept, then of the target
    squares: Array  # their sums of squares about those means
    ranges: dict[str, tuple[float, float]]


def profile_of(summary: Summary, gram: Gram) -> Profile:
    counts = (summary.rows, summary.dropped, dict(summary.gaps), gram.observations, gram.weight, summary.log_weight)
    return Profile(*counts, gram.means, gram.squares, summary.ranges)


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Robust errors. The covariance of the coefficients of the shifted columns is root @ meat @ root.T."""

    kind: ErrorKind
    meat: Array
    clusters: int | None
    undefined: list[int]  # coefficients that rest on a row of leverage 1, whose error HC2 and HC3 cannot estimate


@dataclass(frozen=True, eq=False)
class CrossValidation:
    folds: int | None  # None for leave-one-out
    rmse: float
    r2: float | None
    baseline_rmse: float  # from predicting the mean of the other folds
    fold_errors: Array  # each fold's mean squared error


@dataclass(frozen=True, eq=False)
class Penalty:
    kind: Literal["ridge", "lasso", "elastic net"]
    alpha: float
    l1_ratio: float
    chosen: bool  # by cross-validation
    alphas: Array  # the path, strongest first
    path: Array  # for each of those, the coefficients of the standardised columns, without the intercept
    cv_rmse: Array | None  # for each of those; None without folds
    cv_stderr: Array | None


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    encoding: Encoding
    solution: Solution
    profile: Profile
    level: float = 0.95
    sandwich: Sandwich | None = None
    cv: CrossValidation | None = None
    penalty: Penalty | None = None
    descent: Descent | None = None
    grid: Grid | None = None

    @property
    def design(self) -> Design:
        return self.encoding.design

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def names(self) -> list[str]:
        """The terms in order, the intercept first. Aliased ones are among them."""
        return list(self.encoding.names)

    @property
    def coef(self) -> Array:
        """An aliased term's is 0."""
        return self.solution.coef

    @property
    def aliased(self) -> list[str]:
        return [self.encoding.names[alias.column] for alias in self.solution.aliased]

    @property
    def exact(self) -> bool:
        """Whether this is the least-squares fit, the only kind that has standard errors."""
        return self.solution.root is not None

    @property
    def rank(self) -> int:
        return len(self.coef) - len(self.solution.aliased)

    @property
    def cost(self) -> float:
        return self.solution.squared_error / (2 * self.profile.observations)

    @property
    def df_resid(self) -> float:
        return self.profile.observations - self.rank

    @property
    def df_tests(self) -> float:
        """The degrees of freedom of t and F."""
        return self.sandwich.clusters - 1 if self.sandwich and self.sandwich.clusters else self.df_resid

    @property
    def sigma(self) -> float:
        """The typical error of one row. Like everything here, it is NaN where it is undefined."""
        return (self.solution.squared_error / self.df_resid) ** 0.5 if self.exact and self.df_resid > 0 else np.nan

    @property
    def total_squares(self) -> float:
        """The target's sum of squares: about its mean, or about 0 with no intercept, as in R."""
        profile = self.profile
        return float(profile.squares[-1] + (0 if self.design.intercept else profile.weight * profile.means[-1] ** 2))

    @property
    def r2(self) -> float:
        if not self.total_squares:
            return np.nan
        r2 = 1 - self.solution.squared_error / self.total_squares
        return r2 if not self.exact else max(r2, 0.0) if self.rank > self.design.intercept else 0.0

    def spread(self, directions: Array) -> Array:
        """Rows of `directions`, combinations of the columns of `root`, times their covariance."""
        return directions @ self.sandwich.meat if self.sandwich else directions * self.sigma**2

    @cached_property
    def sparse(self) -> bool:
        """Whether work on each row should touch only the columns that are not 0 in it.

        That saves a factor of the number of labels, but goes through the inverse of X'X, which squares its condition.
        """
        root, profile, intercept = self.solution.root, self.profile, self.design.intercept
        if root is None or self.rank <= MANY_LABELS * (len(self.design.terms) + 1):
            return False
        offsets = profile.means[:-1] - self.solution.origin[intercept:]
        squares = np.append([profile.weight] * intercept, profile.squares[:-1] + profile.weight * offsets**2)
        return bool(squares @ np.einsum("ij,ij->i", root, root) < MOST_INFLATION)

    @cached_property
    def local_inverse(self) -> Array:
        """Of X'WX, for the shifted columns."""
        assert self.solution.root is not None
        return self.solution.root @ self.solution.root.T

    @cached_property
    def local_cov(self) -> Array:
        assert self.solution.root is not None
        return self.spread(self.solution.root) @ self.solution.root.T

    @cached_property
    def true_root(self) -> Array:
        """`solution.root` for the columns as the data has them. Rows with no standard error are NaN."""
        if self.solution.root is None:
            return np.full((len(self.coef), 1), np.nan)
        root = unshifted(self.solution.root, self.solution.origin)
        if self.solution.intercept_root is not None:
            root[0] = self.solution.intercept_root
        root[[alias.column for alias in self.solution.aliased]] = np.nan
        root[self.sandwich.undefined if self.sandwich else []] = np.nan
        return root

    @cached_property
    def stderr(self) -> Array:
        if self.sandwich:
            return np.sqrt(np.einsum("ij,ij->i", self.spread(self.true_root), self.true_root).clip(min=0))
        return self.sigma * np.sqrt(np.einsum("ij,ij->i", self.true_root, self.true_root))

    @cached_property
    def cov(self) -> Array:
        return self.spread(self.true_root) @ self.true_root.T
