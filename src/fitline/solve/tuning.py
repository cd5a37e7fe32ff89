"""Trying every strength of a penalty on every split of the rows. The commands and the estimators all tune this way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.moments import Moments, moments_of, squared_errors
from fitline.summary.gram import Gram


class Trial(NamedTuple):
    """One split. Each list has an entry for each target."""

    training: list[Moments]
    unseen: Sequence[Gram]
    slopes: list[Array]  # a row for each strength, in the data's units

    def squared_errors(self, rows: Sequence[Gram] | None = None) -> Array:
        """Targets by strengths: the sums of squared errors on the unseen rows, or on others."""
        each = zip(rows or self.unseen, self.training, self.slopes, strict=True)
        return np.array([squared_errors(scored, moments.gram, slopes) for scored, moments, slopes in each])


def trials(
    splits: Iterable[tuple[Sequence[Gram], Sequence[Gram]]],
    paths: Callable[[list[Moments]], Iterable[Array]],
    standardised: bool = False,
) -> Iterator[Trial]:
    """Each split is its training sums and its unseen ones. `paths` gives each target's path, on the scaled columns."""
    for seen, unseen in splits:
        training = [moments_of(gram, standardised) for gram in seen]
        slopes = [path / moments.scales for path, moments in zip(paths(training), training, strict=True)]
        yield Trial(training, unseen, slopes)


def one_target(splits: Iterable[tuple[Gram, Gram]]) -> Iterator[tuple[list[Gram], list[Gram]]]:
    return (([training], [unseen]) for training, unseen in splits)
