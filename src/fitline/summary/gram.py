"""The sums of products of one model's columns: what every solver starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fitline.design.encoding import Encoding
from fitline.doubled import UNIT_ROUNDOFF, Array, Doubled, added, exact_product
from fitline.errors import UsageError

# How far rounding moves a sum, as a share of its columns' norms. It grows with the longest chain of float64 additions.
EXTENDED_NOISE = 8 * UNIT_ROUNDOFF**2
TILE_NOISE, BLAS_NOISE = 8 * UNIT_ROUNDOFF, 32 * UNIT_ROUNDOFF


def recentred(sums: Doubled, move: Doubled) -> Doubled:
    """The sums as they would be had `move` been added to each column. The first column is the constant."""
    sums = sums + sums[..., :1, :] * move[:, None]
    return sums + sums[..., :, :1] * move


@dataclass(frozen=True, eq=False)
class Gram:
    """Sums over the columns [1, features, target], each less its shift. The 1 is there even with no intercept."""

    encoding: Encoding
    sums: Doubled
    shift: Array
    noise: Array  # for each column, the rounding in its sums as a share of the norms
    derived: Array  # which columns were worked out from others, and so were rounded before the shift
    rows: int
    exact: Array | None = None  # which columns are large whole numbers, which carry no rounding

    def __add__(self, other: Gram) -> Gram:
        return replace(self, sums=added(self.sums, other.sums), rows=self.rows + other.rows)

    def unstacked(self, fold_rows: Array) -> list[Gram]:
        """One for each fold, from sums that have the folds on a first axis."""
        return [replace(self, sums=self.sums[fold], rows=rows) for fold, rows in enumerate(fold_rows.tolist())]

    @property
    def intercept(self) -> bool:
        return self.encoding.design.intercept

    @property
    def extended(self) -> bool:
        return bool(self.noise[-1] <= EXTENDED_NOISE)

    @property
    def weight(self) -> float:
        return float(self.sums.hi[0, 0])

    @property
    def observations(self) -> float:
        """m in J = sum of squared errors / 2m: the rows, or the total of their counts."""
        # Weights enter as squared square roots, which can leave a whole count a few bits off.
        return float(f"{self.weight:.14g}") if self.encoding.design.counts else self.rows

    @cached_property
    def uncentred(self) -> Doubled:
        return recentred(self.sums, Doubled(self.shift))

    @cached_property
    def centred(self) -> Doubled:
        """Sums of products about the means, over [features, target]."""
        totals = self.sums[0, 1:]
        return self.sums[1:, 1:] - totals[:, None] * (totals / self.sums[0, 0])

    @cached_property
    def system(self) -> Doubled:
        """The normal equations over [parameters, target], about `origin`."""
        return self.sums if self.intercept else self.uncentred[1:, 1:]

    @property
    def origin(self) -> Array:
        """What is taken from each column of `system`. Only an intercept can absorb a shift."""
        return self.shift if self.intercept else np.zeros(len(self.shift) - 1)

    @cached_property
    def means(self) -> Array:
        """Of [features, target]."""
        return self.shift[1:] + self.sums.hi[0, 1:] / self.weight

    @cached_property
    def squares(self) -> Array:
        """The diagonal of `centred`."""
        totals, about_shift = self.sums.hi[0, 1:], self.sums.hi.diagonal()[1:]
        squares = about_shift - totals * (totals / self.weight)
        if (squares < 1e-2 * about_shift).any():  # the shift is usually so near the mean that little cancels
            totals = self.sums[0, 1:]
            squares = (self.sums.each(np.diagonal)[1:] - totals * (totals / self.sums[0, 0])).hi
        return np.maximum(squares, 0)

    @cached_property
    def sizes(self) -> Array:
        """The norm of each column of `system`, as the data has it: about its mean and its offset together."""
        return self._norms(self.shift)

    @cached_property
    def rounded_parts(self) -> tuple[Array, Array]:
        """`origin` and `sizes` as far as the data's rounding grows with them: an exact column's offset adds none."""
        if self.exact is None:
            return self.origin, self.sizes
        shift = np.where(self.exact, 0.0, self.shift)
        return shift if self.intercept else self.origin, self._norms(shift)

    def _norms(self, shift: Array) -> Array:
        sums = self.sums.hi
        squares = sums.diagonal() + shift * (2 * sums[0] + shift * sums[0, 0])
        return np.sqrt(np.abs(squares))[not self.intercept :]

    @cached_property
    def uncertainty(self) -> Array:
        """Rounding has moved the entry (i, j) of `system` by about uncertainty[i] * uncertainty[j]."""
        norms = np.sqrt(self.sums.hi.diagonal())
        if not self.intercept:  # the shift is put back, and multiplies the rounding of each column's total
            norms = (norms + np.abs(self.shift) * norms[0])[1:]
        noise = self.noise[not self.intercept :]
        # The roundings of a derived column's cells are at its full size, but independent, so they average out.
        cells = self.derived[not self.intercept :] * self.sizes / max(self.rows, 1) ** 0.5
        return np.sqrt(noise * norms * (norms + cells) + (0 if self.intercept else EXTENDED_NOISE * self.sizes**2))

    def parameters(self, theta: ArrayLike, option: str = "--theta", many: bool = False) -> Array:
        """A user's parameters, checked. With `many`, they may be a table with a point in each row."""
        names = self.encoding.names
        try:
            vector = np.asarray(theta, dtype=float)
            vector = vector if many and vector.shape[-1:] == (len(names),) else vector.ravel()
        except (TypeError, ValueError):
            raise UsageError(f"{option} takes numbers, one for each of: {', '.join(names)}.") from None
        if vector.shape[-1] != len(names):
            wanted = f"{len(names)} number{'s' * (len(names) > 1)}"
            raise UsageError(f"{option} needs {wanted}, not {vector.shape[-1]}: {', '.join(names)}.")
        if not (np.abs(vector) < 1e50).all():
            raise UsageError(f"{option} takes finite numbers, smaller than 1e50.")
        return vector

    def _error_sums(self, theta: Array) -> tuple[Doubled, Doubled]:
        """The errors as a combination of the columns of `system`, and their sum of products with each column."""
        combination = Doubled(np.append(theta, -1.0))
        if self.intercept:
            combination[0] = exact_product(self.shift, combination.hi).sum() + theta[0]
        return combination, (self.system * combination).sum()

    def squared_error(self, theta: Array) -> float:
        combination, products = self._error_sums(theta)
        return max(float((combination * products).sum().hi), 0.0)

    def cost(self, theta: Array) -> float:
        return self.squared_error(theta) / (2 * self.observations)

    def gradient(self, theta: Array) -> Array:
        _, products = self._error_sums(theta)
        return (products + products[0] * self.origin).hi[:-1] / self.observations
