"""The sums of columns that are made from other columns, with the rounding of the sums that they came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.design.encoding import Encoding
from fitline.doubled import Array, Doubled
from fitline.summary.gram import BLAS_NOISE, EXTENDED_NOISE, Gram


class Equations(NamedTuple):
    """What the exact solver reads of a `Gram`. All are over [parameters, target]."""

    system: Doubled
    origin: Array
    sizes: Array
    uncertainty: Array
    rounded_parts: tuple[Array, Array] | None = None  # unless they are `origin` and `sizes`


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenGram(Gram):
    """Its `sums` hold only the total weight."""

    given: Equations

    @cached_property
    def system(self) -> Doubled:
        return self.given.system

    @property
    def origin(self) -> Array:
        return self.given.origin

    @cached_property
    def sizes(self) -> Array:
        return self.given.sizes

    @cached_property
    def rounded_parts(self) -> tuple[Array, Array]:
        return self.given.rounded_parts or (self.origin, self.sizes)

    @cached_property
    def uncertainty(self) -> Array:
        return self.given.uncertainty


def given_gram(encoding: Encoding, given: Equations, weight: float, rows: int, extended: bool) -> Gram:
    noise = np.array([0.0, EXTENDED_NOISE if extended else BLAS_NOISE])
    return GivenGram(encoding, Doubled(np.array([[weight]])), given.origin, noise, noise < 0, rows, given=given)


def picked(gram: Gram, places: Sequence[int]) -> Gram:
    """Some columns of `gram.system`, the last of them as the target."""
    system, (origin, sizes) = gram.system[np.ix_(places, places)], gram.rounded_parts
    rounded_parts = origin[places], sizes[places]
    given = Equations(system, gram.origin[places], gram.sizes[places], gram.uncertainty[places], rounded_parts)
    return given_gram(gram.encoding, given, gram.weight, gram.rows, gram.extended)


def with_combinations(gram: Gram, combinations: Array, like: Sequence[int]) -> Gram:
    """With a further column for each row of `combinations`, which has the origin of the column that it is `like`."""
    size = len(gram.origin)
    across = _times(Doubled(combinations), gram.system)
    system = gram.system.each(lambda part: np.pad(part, (0, len(like))))
    system[size:, :size], system[:size, size:] = across, across.each(np.transpose)
    system[size:, size:] = _times(across, Doubled(combinations))
    origin, sizes = gram.rounded_parts
    given = Equations(
        system,
        np.append(gram.origin, gram.origin[like]),
        np.append(gram.sizes, gram.sizes[like]),
        np.append(gram.uncertainty, np.linalg.norm(combinations * gram.uncertainty, axis=1)),
        (np.append(origin, origin[like]), np.append(sizes, sizes[like])),
    )
    return given_gram(gram.encoding, given, gram.weight, gram.rows, gram.extended)


def _times(left: Doubled, right: Doubled) -> Doubled:
    """left @ right.T, for rows whose entries may differ in size as much as the columns' units do."""
    products = [(right * left[row]).sum() for row in range(len(left.hi))]
    return Doubled(np.array([each.hi for each in products]), np.array([each.lo for each in products]))
