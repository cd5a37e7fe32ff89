"""The elastic net's path as scikit-learn lays it out: the grid of alphas, the limit on steps, and `path` itself."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.sklearn.rows import checked_rows
from fitline.solve.eliminate import precisely
from fitline.solve.lasso import MAX_STEPS, Found, Net, Path, duality_gap, lasso_path, strongest
from fitline.solve.moments import Moments, moments_of

SMALLEST_ALPHA = float(np.finfo(float).resolution)
METHOD_ONLY = {"precompute", "Xy", "copy_X", "check_input", "tol", "selection", "random_state", "do_screening"}


def net_of(estimator: Any, l1_ratio: float) -> Net:
    return Net(float(l1_ratio), bool(estimator.positive), estimator.max_iter or MAX_STEPS)


def warn_of_steps(name: str, results: Sequence[Found | Path]) -> None:
    if not all(result.converged for result in results):
        steps = max(np.max(result.steps) for result in results)
        message = f"{name} ran out of steps: {steps:,} did not reach the minimum. Increase max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)


def checked_alphas(alphas: Any) -> Array:
    values = np.atleast_1d(np.asarray(alphas, dtype=float))
    if values.ndim != 1 or not len(values):
        raise UsageError("alphas must be a list of one or more numbers.")
    if not (allowed := np.isfinite(values) & (values >= 0)).all():
        index = allowed.argmin()
        raise UsageError(f"alphas[{index}] == {values[index]}, must be >= 0.0 and finite.")
    return values


def alpha_grid(moments: Moments, net: Net, alphas: Any, eps: float) -> Array:
    """Strongest first. A whole number asks for so many, from the least that leaves no slope to `eps` times that."""
    if not isinstance(alphas, Integral):
        return np.sort(checked_alphas(alphas))[::-1]
    if not net.l1_ratio:
        raise UsageError("Automatic alpha grid generation is not supported for l1_ratio=0. Give a list as alphas.")
    top = strongest(moments, net)
    return np.geomspace(top, top * eps, int(alphas)) if top > SMALLEST_ALPHA else np.full(int(alphas), SMALLEST_ALPHA)


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = None,
    n_alphas: int = 100,
    coef_init: Any = None,
    verbose: Any = False,
    return_n_iter: bool = False,
    positive: bool = False,
    max_iter: int = MAX_STEPS,
    sample_weight: Any = None,
    **params: Any,
) -> tuple[Any, ...]:
    """As `sklearn.linear_model.enet_path`, for one target: the alphas, the slopes at each, and the duality gaps."""
    unknown = sorted(params.keys() - METHOD_ONLY)
    if verbose:
        unknown.append("verbose")
    if unknown:
        raise UsageError(f"path does not take {', '.join(unknown)}.")
    checker = linear_model.ElasticNet(l1_ratio=l1_ratio, fit_intercept=False, positive=positive, max_iter=max_iter)
    checker._validate_params()
    rows, net = checked_rows(checker, X, y, sample_weight), net_of(checker, l1_ratio)
    if rows.y.ndim > 1:
        raise UsageError("path takes a y of one dimension. For the multi-task path, use scikit-learn's enet_path.")
    moments = precisely(lambda extended: moments_of(rows.summary(extended).gram))
    grid = alpha_grid(moments, net, n_alphas if alphas is None else alphas, eps)
    path = lasso_path(moments, grid, net, None if coef_init is None else np.asarray(coef_init, dtype=float))
    warn_of_steps("path", [path])
    gaps = np.array([duality_gap(moments, alpha, net, slopes) for alpha, slopes in zip(grid, path.slopes, strict=True)])
    found = grid, path.slopes.T.astype(rows.dtype), gaps
    return (*found, path.steps) if return_n_iter else found


def l1_path(X: Any, y: Any, **options: Any) -> tuple[Any, ...]:
    """As `sklearn.linear_model.lasso_path`."""
    return enet_path(X, y, l1_ratio=1.0, **options)
