"""Ridge's exact leave-one-out errors, at every strength at once.

Left out of the fit, a row's residual grows by 1 / (1 - leverage). Along the eigenvectors of X'X, a row's leverage at
any strength is a weighted sum of the squares of its coordinates, so one product with the rows serves them all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.solve.moments import Moments
from fitline.solve.ridge import ridge_path, spectrum_of


@dataclass(frozen=True, eq=False)
class LeftOut:
    centre: Array  # of the features
    target_centres: Array
    base: float  # the leverage that the intercept gives a row of weight 1
    vectors: Array
    shares: Array  # directions by strengths: the leverage that a squared coordinate gives
    slopes: Array  # features by (targets and strengths)
    # Where least squares would pass through every row, residual and 1 - leverage are both tiny. These two give them
    # directly, from what the penalty takes away, so that nothing cancels.
    lost_shares: Array | None
    lost_slopes: Array

    def errors(self, features: Array, targets: Array, weights: Array | None) -> Array:
        """Rows by targets by strengths: each row's error, had the fit not seen it."""
        centred = features - self.centre
        shape = (len(centred), len(self.target_centres), -1)
        residuals = (targets - self.target_centres)[:, :, None] - (centred @ self.slopes).reshape(shape)
        squares = centred @ self.vectors
        squares *= squares
        weight = 1.0 if weights is None else weights[:, None]
        free = 1 - weight * (self.base + squares @ self.shares)
        if self.lost_shares is not None:
            fitted = slice(None) if weights is None else weights > 0
            residuals[fitted] = (centred @ self.lost_slopes).reshape(shape)[fitted]
            free[fitted] = (weight * (squares @ self.lost_shares))[fitted]
        with np.errstate(all="ignore"):  # one row alone has no others to be predicted from
            return residuals / free[:, None]


def left_out(targets: Sequence[Moments], strengths: Array) -> LeftOut:
    """`targets` are the moments of the same rows and features, one for each target."""
    first = targets[0]
    gram, spectrum = first.gram, spectrum_of(first)
    values, vectors = spectrum.values[:, None], spectrum.vectors
    shares = 1 / (values + strengths)
    lost = strengths * shares / values
    return LeftOut(
        first.centre[:-1],
        np.array([moments.centre[-1] for moments in targets]),
        gram.intercept / gram.weight,
        vectors,
        shares,
        np.hstack([ridge_path(moments, strengths, spectrum).T for moments in targets]),
        lost if len(values) + gram.intercept >= gram.rows else None,
        vectors @ np.hstack([(moments.with_target @ vectors)[:, None] * lost for moments in targets]),
    )
