"""The slopes' own problem, in float64. The intercept is never penalised, so it is taken out by centring."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fitline.doubled import UNIT_ROUNDOFF, Array, Doubled, exact_sum, power_of_two_above, row_products
from fitline.solve.eliminate import ALIASED, Imprecise
from fitline.solve.exact import BOUND
from fitline.summary.gram import Gram


@dataclass(frozen=True, eq=False)
class Moments:
    """The sum of squared errors at the slopes b / scales is `total - 2 b @ with_target + b @ products @ b`."""

    gram: Gram
    products: Array  # a constant column's are exactly 0
    with_target: Array  # each column's products with the target: X'y
    total: float
    scales: Array  # what each column has been divided by

    @property
    def centre(self) -> Array:
        """The point, over [features, target], that every fit goes through."""
        return self.gram.means if self.gram.intercept else np.zeros(len(self.with_target) + 1)

    def coef(self, slopes: Array) -> Array:
        """A model's parameters, from its slopes in the data's units."""
        if not self.gram.intercept:
            return slopes
        return np.concatenate([[self.centre[-1] - self.centre[:-1] @ slopes], slopes])


def moments_of(gram: Gram, standardised: bool = False) -> Moments:
    """Standardised columns have a mean square of 1: about their mean, or with no intercept about 0."""
    sums = gram.system.hi
    if gram.intercept:
        about_shift = sums.diagonal()[1:]
        sums = sums[1:, 1:] - sums[0, 1:, None] * (sums[0, 1:] / gram.weight)
        if (sums.diagonal() < about_shift / 64).any():  # these rows lie far from the shift
            sums = gram.centred.hi
    squares, uncertainty = sums.diagonal(), gram.uncertainty[gram.intercept :]
    if not gram.extended and (uncertainty**2 > BOUND * squares).any():
        raise Imprecise
    varies = squares > np.maximum(ALIASED * gram.sizes[gram.intercept :], 10 * uncertainty) ** 2
    scales = np.ones(len(squares))
    if standardised:
        scales[:-1] = np.sqrt(np.where(varies, squares / gram.weight, 1.0))[:-1]
    if standardised or not varies.all():
        sums = sums * np.outer(varies / scales, varies / scales)
    return Moments(gram, sums[:-1, :-1], sums[-1, :-1], float(sums[-1, -1]), scales[:-1])


def narrowed(gram: Gram, features: Array, target: int = -1) -> Gram:
    """The sums of only some features, and of any column as the target. Columns count from 0, after the constant."""
    places = np.concatenate([[0], features + 1, [target % (len(gram.shift) - 1) + 1]])
    sums = gram.sums.each(lambda part: part.take(places, 0).take(places, 1))
    return replace(gram, sums=sums, shift=gram.shift[places], noise=gram.noise[places], derived=gram.derived[places])


def squared_errors(unseen: Gram, training: Gram, slopes: Array) -> Array:
    """The sum of squared errors on some rows, for each row of slopes that was fitted to others."""
    combinations = np.column_stack([slopes, np.full(len(slopes), -1.0)])
    if unseen.intercept:
        centre = exact_sum(training.shift[1:], -unseen.shift[1:]) + training.sums[0, 1:] / training.weight
        combinations = np.column_stack([combinations @ -centre.hi, combinations])
    return errors_of_combinations(unseen, combinations)


def errors_of_combinations(unseen: Gram, combinations: Array) -> Array:
    """Each row has a multiple of every column of `unseen.system`, the target's being -1."""
    system = unseen.system
    errors = np.einsum("ij,ij->i", combinations @ system.hi, combinations)
    if (4 * UNIT_ROUNDOFF * combinations**2 @ system.hi.diagonal() <= BOUND * errors).all():
        return errors
    # In a nearly perfect fit, most of the digits cancel.
    if not unseen.extended:
        raise Imprecise
    sizes = power_of_two_above(np.sqrt(system.hi.diagonal()))
    products = row_products(Doubled(combinations * sizes), system.each(lambda part: part / sizes))
    return np.maximum((products * combinations).sum().hi, 0)
