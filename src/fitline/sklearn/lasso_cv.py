"""The lasso and the elastic net with their penalty chosen by cross-validation."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import column_or_1d

from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.sklearn.base import Estimator, is_routing, refuse_unrouted
from fitline.sklearn.folds import Split, splits_of, summed_splits
from fitline.sklearn.path import alpha_grid, enet_path, l1_path, net_of, warn_of_steps
from fitline.sklearn.plain import fit_net
from fitline.sklearn.private import checked_fit
from fitline.sklearn.rows import Rows, checked_rows
from fitline.solve.eliminate import precisely
from fitline.solve.lasso import lasso_path
from fitline.solve.moments import Moments, moments_of
from fitline.solve.tuning import trials


class TunedNet(Estimator):
    @checked_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty with the least mean squared error over the splits, then fit all the rows with it."""
        refuse_unrouted(self, params)
        rows = checked_rows(self, X, y, sample_weight)
        if rows.targets.shape[1] > 1:
            raise FitlineError(f"For multi-task outputs, use scikit-learn's MultiTask{rows.estimator}.")
        if rows.y.ndim > 1:
            rows = replace(rows, y=column_or_1d(rows.y, warn=True))
        if is_routing():
            params = process_routing(self, "fit", sample_weight=sample_weight, **params).splitter.split
        splits = splits_of(self.cv, rows, (rows.X, rows.y), params)  # type: ignore[attr-defined]
        precisely(lambda extended: _tune(self, rows, splits, extended))
        return self


class ElasticNetCV(TunedNet, linear_model.ElasticNetCV):
    """With the parameters and attributes of `sklearn.linear_model.ElasticNetCV`. The folds share one pass."""

    path = staticmethod(enet_path)


class LassoCV(TunedNet, linear_model.LassoCV):
    """With the parameters and attributes of `sklearn.linear_model.LassoCV`. The folds share one pass."""

    path = staticmethod(l1_path)


def _tune(estimator: Any, rows: Rows, splits: Sequence[Split], extended: bool) -> None:
    ratios = np.ravel(getattr(estimator, "l1_ratio", 1.0))
    if not len(ratios) or not ((ratios >= 0) & (ratios <= 1)).all():
        raise UsageError(f"l1_ratio takes numbers from 0 to 1. Got {estimator.l1_ratio!r}.")
    nets = [net_of(estimator, ratio) for ratio in ratios]
    whole, sums = summed_splits(rows, splits, extended)
    moments = moments_of(whole.gram)
    grids = np.array([alpha_grid(moments, net, estimator.alphas, estimator.eps) for net in nets])

    def paths(training: list[Moments]) -> list[Array]:
        """The grids of all the ratios, end to end."""
        found = [lasso_path(training[0], grid, net) for grid, net in zip(grids, nets, strict=True)]
        warn_of_steps(rows.estimator, found)
        return [np.vstack([path.slopes for path in found])]

    errors = np.empty((*grids.shape, len(splits)))
    for number, trial in enumerate(trials(sums, paths)):
        errors[..., number] = trial.squared_errors().reshape(grids.shape) / trial.unseen[0].weight
        if estimator.verbose:
            print(f"{rows.estimator}: split {number + 1} of {len(splits)} done.", file=sys.stderr)

    best = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
    start = trial.slopes[0].reshape(*grids.shape, -1)[best]
    fit_net(estimator, rows, whole, float(grids[best]), float(ratios[best[0]]), [start])
    estimator.alpha_, estimator.mse_path_ = grids[best], np.squeeze(errors)
    estimator.alphas_ = grids if len(grids) > 1 and isinstance(estimator.alphas, Integral) else grids[0]
    if hasattr(estimator, "l1_ratio"):
        estimator.l1_ratio_ = ratios[best[0]]
