"""The terms on one scale, and how far the other terms inflate each one's variance."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.questions.tables import kept_terms


def _squares(fit: Estimate) -> Array:
    """Each coefficient's column's, about its mean. The intercept has none."""
    return np.append([np.nan] * fit.design.intercept, fit.profile.squares[:-1])


def standardized(fit: Estimate) -> Array:
    """Standard deviations of the target, for one of each column."""
    with np.errstate(all="ignore"):
        return fit.coef * np.sqrt(_squares(fit) / fit.profile.squares[-1])


def inflation(fit: Estimate) -> Array:
    """Each column's VIF. The columns of one label or poly share the generalised VIF of Fox and Monette.

    That compares the volume of their joint confidence region with what it would be without the other terms, so their
    overlap with each other, which depends on the baseline, does not count.
    """
    root, vif = fit.solution.root, np.full(len(fit.coef), np.nan)
    if root is None or not fit.method.least_squares or not fit.design.intercept:
        return vif
    slopes = kept_terms(fit)[1:]
    vif[slopes] = (_squares(fit) * np.einsum("ij,ij->i", root, root))[slopes]
    groups: dict[str, list[int]] = {}
    for place, column in enumerate(slopes):
        groups.setdefault(fit.encoding.columns[column].term.group, []).append(place)  # type: ignore[union-attr]
    if len(groups) == len(slopes):
        return vif
    # The rows of these two are square roots of the slopes' covariance and of its inverse, the centred X'X.
    of_covariance = np.transpose(np.linalg.qr(root[slopes].T, mode="r"))
    of_products = np.linalg.inv(of_covariance.T)
    for places in groups.values():
        if len(places) > 1:
            # A group and the rest have the same figure, and the smaller is quicker.
            side = places if 2 * len(places) <= len(slopes) else np.setdiff1d(np.arange(len(slopes)), places)
            with np.errstate(over="ignore"):
                volume = np.exp(_log_volume(of_covariance[side]) + _log_volume(of_products[side]))
            vif[np.take(slopes, places)] = volume
    return vif


def _log_volume(rows: Array) -> float:
    """The log of the determinant of rows @ rows.T."""
    return 2 * float(np.log(np.abs(np.diagonal(np.linalg.qr(rows.T, mode="r")))).sum()) if len(rows) else 0.0
