"""The last digits of a lasso or elastic net whose columns nearly repeat each other.

The search in float64 finds the slopes' signs. With those the problem is least squares on slightly different sums, which
the exact solver does to its usual accuracy. Where large slopes cancel, rounding hides the gradient and the search may
have missed a sign; so each slope in doubt is simply tried.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.solve.exact import solve_exact
from fitline.solve.moments import Moments, narrowed
from fitline.solve.ridge import with_ridge

CANCELLING = 1e3  # slopes cancel when their effects add up to this many times the target's size
DOUBT = 1e-13  # in a gradient, as a share of those effects


@dataclass(frozen=True, eq=False)
class Signed:
    """`squares / 2 + absolute * |b|_1 + square * |b|^2 / 2`, for the coefficients b of the scaled columns."""

    moments: Moments
    absolute: float
    square: float
    positive: bool

    def finished(self, slopes: Array, max_steps: int) -> tuple[Array, bool]:
        """From the search's slopes: the parameters in the data's units, and whether they are the minimum."""
        coef = self._bottom(slopes, np.sign(slopes))
        if coef is None:  # columns repeat exactly, so the search's answer is one of many that are as good
            return self.moments.coef(slopes / self.moments.scales), True
        for _ in range(max_steps):
            if (better := self._with_one_more(self._scaled(coef))) is None:
                return coef, True
            coef = better
        return coef, False

    def _scaled(self, coef: Array) -> Array:
        return coef[self.moments.gram.intercept :] * self.moments.scales

    def _with_one_more(self, slopes: Array) -> Array | None:
        moments, norms = self.moments, np.sqrt(self.moments.products.diagonal())
        effects = np.abs(slopes) @ norms
        full = not self.square and np.count_nonzero(slopes) + moments.gram.intercept >= moments.gram.rows
        if full or effects < CANCELLING * moments.total**0.5:
            return None
        downhill = moments.with_target - moments.products @ slopes
        for sign in (1,) if self.positive else (1, -1):
            for column in np.flatnonzero((slopes == 0) & (sign * downhill + DOUBT * effects * norms > self.absolute)):
                signs = np.sign(slopes)
                signs[column] = sign
                coef = self._bottom(slopes, signs)
                if coef is not None and self._scaled(coef)[column]:
                    return coef
        return None

    def _bottom(self, slopes: Array, signs: Array) -> Array | None:
        """Go towards the lowest point with these signs, dropping each slope that reaches 0 on the way."""
        while (coef := self._lowest(signs)) is not None:
            move = self._scaled(coef) - slopes
            crossing = np.flatnonzero((signs != 0) & (self._scaled(coef) * signs <= 0))
            if not len(crossing):
                return coef
            reach = np.abs(slopes[crossing]) / np.abs(move[crossing]).clip(min=1e-300)
            slopes = slopes + reach.min() * move
            signs[crossing[reach.argmin()]] = 0
        return None

    def _lowest(self, signs: Array) -> Array | None:
        """The minimum, were each |b| just `sign * b`. None if the columns with a sign repeat each other."""
        gram, active = self.moments.gram, signs.nonzero()[0]
        coef, scales = self.moments.coef(np.zeros(len(signs))), self.moments.scales[active]
        if not len(active):
            return coef
        face = with_ridge(narrowed(gram, active), self.square * scales**2)
        face.sums[1:-1, -1] = face.sums[-1, 1:-1] = face.sums[-1, 1:-1] - self.absolute * signs[active] * scales
        exact = solve_exact(face)
        coef[np.append(0, active + 1) if gram.intercept else active] = exact.coef
        return None if exact.aliased else coef
