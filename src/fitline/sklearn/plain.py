"""The four estimators with nothing to tune. Each keeps its summary, so that `partial_fit` can add to it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.utils.validation import check_is_fitted

from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.methods.least_squares import exact_estimate
from fitline.sklearn.base import Estimator, set_coefficients
from fitline.sklearn.path import enet_path, net_of, warn_of_steps
from fitline.sklearn.private import checked_fit
from fitline.sklearn.rows import Rows, checked_rows
from fitline.solve.eliminate import Imprecise, precisely
from fitline.solve.exact import factor_and_solve
from fitline.solve.lasso import Net, duality_gap, solve_lasso
from fitline.solve.moments import moments_of, narrowed
from fitline.solve.ridge import shortest, solve_ridge
from fitline.summary.record import Summary


class Summed(Estimator):
    _summary: Summary
    _extends_small = False  # whether a small input is summed in extended precision from the start

    def _solve(self, rows: Rows, summary: Summary) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    def _adopt(self, rows: Rows, summary: Summary) -> Self:
        self._solve(rows, summary)
        self._summary = replace(summary)  # without what solving has cached on it
        return self

    @checked_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to these rows alone, in one pass that does not copy them."""
        rows = checked_rows(self, X, y, sample_weight)
        return precisely(
            lambda extended: self._adopt(rows, rows.summary(extended or (self._extends_small and rows.small)))
        )

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add these rows to those already seen. The result is that of `fit` on all of them."""
        self._validate_params()  # type: ignore[attr-defined]
        earlier = getattr(self, "_summary", None)
        rows = checked_rows(self, X, y, sample_weight, reset=earlier is None)
        summary = rows.summary(extended=True)
        if earlier is not None:
            if len(earlier.shift) != len(summary.shift):
                had = len(earlier.shift) - rows.X.shape[1]
                raise FitlineError(f"y has {rows.targets.shape[1]} targets, but the earlier rows had {had}.")
            summary = replace(earlier, design=summary.design) + summary
        with suppress(Imprecise):
            return self._adopt(rows, summary)
        raise FitlineError(
            "The sums that fit kept are too rough to be joined with these rows.\n"
            "Start again from a new estimator, and give the first rows to partial_fit too."
        )


class LinearRegression(Summed, linear_model.LinearRegression):
    """Least squares, with the parameters and attributes of `sklearn.linear_model.LinearRegression`.

    It also has `partial_fit`, and the classical standard errors `coef_stderr_` and `intercept_stderr_`.
    """

    _extends_small = True  # as `fitline.fit` does, which keeps 13 digits there

    def _solve(self, rows: Rows, summary: Summary) -> None:
        grams, first = rows.grams(summary), int(rows.intercept)
        if self.positive:
            found = [solve_lasso(moments_of(gram), 0.0, Net(1.0, positive=True)) for gram in grams]
            warn_of_steps(rows.estimator, found)
            coefs = [each.coef for each in found]
            errors = np.full(np.shape(coefs), np.nan)
            self.__dict__.pop("rank_", None)
        else:
            fits = [exact_estimate(summary, gram) for gram in grams]
            coefs = [shortest(fit.solution, np.ones(rows.X.shape[1])) for fit in fits]
            errors = np.array([fit.stderr for fit in fits])
            for alias in fits[0].solution.aliased:
                errors[:, alias.repeats] = np.nan  # the data cannot tell these apart
            self.rank_ = fits[0].rank - first
        set_coefficients(self, rows, coefs, flatten=rows.y.ndim == 1)
        errors = errors.astype(rows.dtype)[0 if rows.y.ndim == 1 else slice(None)]
        self.coef_stderr_, self.intercept_stderr_ = errors[..., first:], errors.T[0] if first else 0.0
        self.__dict__.pop("singular_", None)

    @cached_property
    def singular_(self) -> Array:
        """Of the centred, weighted X. Worked out when first asked for, since that takes longer than solving."""
        check_is_fitted(self, "rank_")
        features, whole = self.n_features_in_, replace(self._summary).gram
        factor = factor_and_solve(narrowed(whole, np.arange(features))).factor[whole.intercept :, whole.intercept :]
        values = np.linalg.svd(factor, compute_uv=False)
        rows = whole.rows + self._summary.dropped
        return np.pad(values, (0, min(rows, features) - len(values))).astype(self.coef_.dtype)


class Ridge(Summed, linear_model.Ridge):
    """Ridge regression, with the parameters and attributes of `sklearn.linear_model.Ridge`, and `partial_fit`."""

    def _solve(self, rows: Rows, summary: Summary) -> None:
        targets = [moments_of(gram) for gram in rows.grams(summary)]
        alphas = np.ravel(self.alpha).astype(float)
        if len(alphas) not in (1, len(targets)):
            raise UsageError(
                f"Number of targets and number of penalties do not correspond: {len(alphas)} != {len(targets)}"
            )
        if not (np.isfinite(alphas) & (alphas >= 0)).all():
            raise UsageError(f"Each alpha must be a finite number, 0 or more. Got {self.alpha!r}.")
        pairs = zip(targets, np.resize(alphas, len(targets)).tolist(), strict=True)
        if self.positive:
            found = [solve_lasso(moments, alpha / moments.gram.weight, net_of(self, 0.0)) for moments, alpha in pairs]
            warn_of_steps(rows.estimator, found)
            coefs, self.n_iter_ = [each.coef for each in found], max(each.steps for each in found)
        else:
            coefs, self.n_iter_ = [solve_ridge(moments, alpha) for moments, alpha in pairs], 1
        self.solver_ = "active-set" if self.positive else "cholesky"
        set_coefficients(self, rows, coefs)


class ElasticNet(Summed, linear_model.ElasticNet):
    """The elastic net, with the parameters and attributes of `sklearn.linear_model.ElasticNet`, and `partial_fit`."""

    path = staticmethod(enet_path)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to these rows alone. The checks cost next to nothing, so they are made whatever `check_input` says."""
        return super().fit(X, y, sample_weight)

    def _solve(self, rows: Rows, summary: Summary) -> None:
        shape = (rows.targets.shape[1], rows.X.shape[1])
        starts: Any = [None] * shape[0]
        if self.warm_start and np.shape(np.atleast_2d(getattr(self, "coef_", ()))) == shape:
            starts = np.atleast_2d(self.coef_)
        fit_net(self, rows, summary, self.alpha, self.l1_ratio, starts)


class Lasso(ElasticNet, linear_model.Lasso):
    """The lasso, with the parameters and attributes of `sklearn.linear_model.Lasso`, and `partial_fit`."""


def fit_net(estimator: Any, rows: Rows, summary: Summary, alpha: float, l1_ratio: float, starts: Any) -> None:
    """Set the fitted attributes of an elastic net, searching from each target's start."""
    net, found, gaps = net_of(estimator, l1_ratio), [], []
    for gram, start in zip(rows.grams(summary), starts, strict=True):
        moments = moments_of(gram)
        found.append(solve_lasso(moments, float(alpha), net, start))
        gaps.append(duality_gap(moments, float(alpha), net, found[-1].coef[rows.intercept :]))
    warn_of_steps(rows.estimator, found)
    set_coefficients(estimator, rows, [each.coef for each in found])
    which = 0 if len(found) == 1 else slice(None)
    estimator.n_iter_, estimator.dual_gap_ = [each.steps for each in found][which], np.array(gaps, rows.dtype)[which]
