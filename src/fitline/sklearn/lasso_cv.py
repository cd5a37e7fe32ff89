"""The lasso and the elastic net with their penalty chosen by cross-validation."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import _fit_context
from sklearn.utils.metadata_routing import _raise_for_params, _routing_enabled, process_routing
from sklearn.utils.validation import column_or_1d

from fitline.errors import FitlineError, UsageError
from fitline.sklearn.base import Estimator
from fitline.sklearn.folds import Split, splits_of, summed_splits
from fitline.sklearn.path import alpha_grid, enet_path, l1_path, net_of, warn_of_steps
from fitline.sklearn.plain import fit_net
from fitline.sklearn.rows import Rows, checked_rows
from fitline.solve.eliminate import precisely
from fitline.solve.lasso import lasso_path
from fitline.solve.moments import moments_of, squared_errors


class TunedNet(Estimator):
    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty with the least mean squared error over the splits, then fit all the rows with it."""
        _raise_for_params(params, self, "fit")
        rows = checked_rows(self, X, y, sample_weight)
        if rows.targets.shape[1] > 1:
            raise FitlineError(f"For multi-task outputs, use scikit-learn's MultiTask{rows.estimator}.")
        if rows.y.ndim > 1:
            rows = replace(rows, y=column_or_1d(rows.y, warn=True))
        if _routing_enabled():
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
    whole, summaries = summed_splits(rows, splits, extended)
    moments = moments_of(whole.gram)
    grids = np.array([alpha_grid(moments, net, estimator.alphas, estimator.eps) for net in nets])

    errors = np.empty((*grids.shape, len(splits)))
    for number, (training, unseen) in enumerate(summaries):
        moments = moments_of(training.gram)
        paths = [lasso_path(moments, grid, net) for grid, net in zip(grids, nets, strict=True)]
        warn_of_steps(rows.estimator, paths)
        for place, path in enumerate(paths):
            errors[place, :, number] = squared_errors(unseen.gram, training.gram, path.slopes) / unseen.gram.weight
        if estimator.verbose:
            print(f"{rows.estimator}: split {number + 1} of {len(splits)} done.", file=sys.stderr)

    best = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
    fit_net(estimator, rows, whole, float(grids[best]), float(ratios[best[0]]), [paths[best[0]].slopes[best[1]]])
    estimator.alpha_, estimator.mse_path_ = grids[best], np.squeeze(errors)
    estimator.alphas_ = grids if len(grids) > 1 and isinstance(estimator.alphas, Integral) else grids[0]
    if hasattr(estimator, "l1_ratio"):
        estimator.l1_ratio_ = ratios[best[0]]
