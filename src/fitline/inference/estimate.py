"""What every method gives: coefficients, the root of their bread, and one record of the method's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from fitline.design.bind import Design
from fitline.design.encoding import Encoding
from fitline.design.matrix import Matrix
from fitline.doubled import Array
from fitline.inference.records import CrossValidation, Profile, Sandwich
from fitline.solve.solution import Solution, unshifted
from fitline.sources.base import Batch
from fitline.summary.record import Summary
from fitline.words import Paragraph, figure

if TYPE_CHECKING:
    from fitline.series.timeline import Timeline

T = TypeVar("T")

MANY_LABELS = 8  # columns for each term
MOST_INFLATION = 1e7  # of rounding errors, which leaves nine digits


class Residuals(NamedTuple):
    """The rows of one batch, as an estimate sees them."""

    matrix: Matrix
    fitted: Array
    residual: Array
    weights: Array | None
    used: Array  # False for a row with a gap, an unseen label or a weight of 0


@dataclass(frozen=True, eq=False)
class Method:
    """Each file in `methods/` has a subclass, which holds that method's details and overrides what differs for it."""

    least_squares: ClassVar[bool] = False  # it minimises the squared errors exactly, so it has a likelihood
    fits_the_mean: ClassVar[bool] = True  # without that, R² and the interval for a new row have no meaning

    @property
    def name(self) -> str:
        """That of its file."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def title(self) -> str:
        """How the coefficients were found, in words."""
        raise NotImplementedError

    @property
    def absorbed_df(self) -> int:
        """The degrees of freedom that it uses beyond its coefficients."""
        return 0

    @property
    def penalty_cost(self) -> float:
        """What its cost J has beyond half the mean squared error."""
        return 0.0

    def clustered_df(self, nested: Sequence[bool]) -> int:
        """The same for clustered errors, given which absorbed terms lie within clusters."""
        return self.absorbed_df

    def sigma(self, estimate: Estimate) -> float:
        """The classical covariance is the square of this, times the bread."""
        spare = estimate.df_resid
        return (estimate.solution.squared_error / spare) ** 0.5 if spare > 0 else np.nan

    def offset(self, estimate: Estimate, batch: Batch) -> Array | None:
        """What each row's prediction has beyond its terms; NaN for a row that cannot be predicted."""
        return None

    def scores(self, estimate: Estimate, batch: Batch, rows: Residuals) -> Residuals:
        """The rows, changed so that each one's score is its row of `matrix`, times its residual and its weight."""
        return rows

    def row_columns(self, estimate: Estimate, rows: Residuals) -> dict[str, Array]:
        """What it tells of each row in place of leverage and influence, which are those of least squares."""
        return {}

    def as_regressed(self, batch: Batch) -> Residuals | None:
        """The rows as its last regression saw them, if that was not on the terms' own columns."""
        return None

    def absorbed_leverage(self, matrix: Matrix, rough: bool) -> Array | float:
        """What a row of weight 1 has beyond its terms' leverage. NaN if that is not known exactly, unless `rough`."""
        return 0.0

    def fitted_variances(self, estimate: Estimate, batch: Batch, matrix: Matrix) -> Array | None:
        """Of the predictions, if they rest on more than the coefficients."""
        return None

    def unplaced(self, batch: Batch) -> Iterable[tuple[Any, str, Array, Callable[[int], str]]]:
        """Why `offset` is NaN in some rows: the reason, its column, which rows, and how to name one's label."""
        return ()

    def retested(self, estimate: Estimate, errors_of: Callable[[Estimate], Sandwich]) -> dict[str, Any]:
        """Those of its `facts` that depend on the kind of errors, with another kind."""
        return {}

    def beside(self) -> dict[str, Array]:
        """More columns for the table of terms, by their headings."""
        return {}

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        """What is printed under that table."""
        return []

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        """What it adds to the JSON."""
        return {}

    def panels(self, has_sums: bool) -> list[str]:
        """The names of the figures that show how the coefficients were found."""
        return []


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Everything that is reported is worked out from this. What is undefined is NaN."""

    encoding: Encoding
    solution: Solution
    profile: Profile
    method: Method
    level: float = 0.95
    sandwich: Sandwich | None = None
    cv: CrossValidation | None = None
    timeline: Timeline | None = None

    def details(self, kind: type[T]) -> T | None:
        """The method's record of this kind, for a figure or a check that is about that method."""
        return next((part for part in (self.method, *vars(self.method).values()) if isinstance(part, kind)), None)

    def parts(self) -> dict[str, Any]:
        """The fields, without what has been worked out from them."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def bare(self) -> Estimate:
        """Without what a subclass holds, which no worker needs."""
        if type(self) is Estimate:
            return self
        return Estimate(**{name: getattr(self, name) for name in Estimate.__dataclass_fields__})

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
    def has_errors(self) -> bool:
        return self.solution.root is not None

    @property
    def rank(self) -> int:
        return len(self.coef) - len(self.solution.aliased)

    @property
    def cost(self) -> float:
        return self.solution.squared_error / (2 * self.profile.observations) + self.method.penalty_cost

    @property
    def df_resid(self) -> float:
        return self.profile.observations - self.rank - self.method.absorbed_df

    @property
    def df_tests(self) -> float:
        """The degrees of freedom of t and F."""
        return self.sandwich.df if self.sandwich and self.sandwich.df else self.df_resid

    @property
    def sigma(self) -> float:
        """The standard deviation of the error of a row of weight 1."""
        return self.method.sigma(self) if self.has_errors else np.nan

    @property
    def typical_error(self) -> float:
        """The same for a row of average weight, which does not depend on the weights' unit. Failing sigma, the RMSE."""
        if not self.sigma >= 0:
            return (self.solution.squared_error / self.profile.weight) ** 0.5
        return self.sigma * (self.profile.rows / self.profile.weight) ** 0.5 if self.design.weights else self.sigma

    def typical_error_in_words(self, called: str) -> str:
        """To follow "typical error". The method's own name for sigma is `called`."""
        if self.design.weights and self.sigma > 0:
            return f"{figure(self.typical_error)} ({called} {figure(self.sigma)}, for a weight of 1)"
        return f"({called}) {figure(self.sigma)}"

    @property
    def total_squares(self) -> float:
        """The target's sum of squares: about its mean, or about 0 with no intercept, as in R."""
        profile = self.profile
        return float(profile.squares[-1] + (0 if self.design.has_constant else profile.weight * profile.means[-1] ** 2))

    @property
    def r2(self) -> float:
        if not self.total_squares or not self.method.fits_the_mean:
            return np.nan
        r2 = 1 - self.solution.squared_error / self.total_squares
        if not self.method.least_squares:
            return r2
        # Least squares cannot do worse than the mean, except by rounding.
        return max(r2, 0.0) if self.rank + self.method.absorbed_df > self.design.intercept else 0.0

    def spread(self, directions: Array) -> Array:
        """Rows of `directions`, combinations of the columns of `root`, times their covariance."""
        return directions @ self.sandwich.meat if self.sandwich else directions * self.sigma**2

    @cached_property
    def sparse(self) -> bool:
        """Whether work on each row should touch only the columns that are not 0 in it.

        That saves a factor of the number of labels, but goes through the inverse of X'X, which squares its condition.
        """
        root, profile, intercept = self.solution.root, self.profile, self.design.intercept
        if self.design.absorbed or self.design.instruments:  # the columns that are regressed on are dense
            return False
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
        for alias in self.solution.aliased:
            root[alias.column] = np.nan
        if self.sandwich:
            root[self.sandwich.undefined] = np.nan
        return root

    @cached_property
    def stderr(self) -> Array:
        if self.sandwich:
            return np.sqrt(np.einsum("ij,ij->i", self.spread(self.true_root), self.true_root).clip(min=0))
        return self.sigma * np.sqrt(np.einsum("ij,ij->i", self.true_root, self.true_root))

    @cached_property
    def cov(self) -> Array:
        return self.spread(self.true_root) @ self.true_root.T


class Fitted(NamedTuple):
    """What a method's `fit` returns."""

    estimate: Estimate
    first_pass: Summary  # with the sample of rows, for checks and pictures
