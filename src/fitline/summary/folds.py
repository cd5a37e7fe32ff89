"""Which fold each row is in. That depends on the row's number and the seed alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.sources.base import Batch


def stream_of(seed: int) -> int:
    """What a seed adds to the numbers that are scrambled. It is signed, as compiled code takes it."""
    return (seed * 0xD1B54A32D192ED03 + 1 + 2**63) % 2**64 - 2**63


def mixed(bits: Array) -> Array:
    """Unsigned whole numbers to well-mixed numbers from 0 to 1, by the SplitMix64 finaliser."""
    bits = bits * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def scrambled(numbers: Array, seed: int = 0) -> Array:
    return mixed((numbers.astype(np.int64, copy=False) + stream_of(seed)).view(np.uint64))


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows are dealt like cards: each round gives every fold one, starting from a fold that is picked at random.

    So the folds are of equal size, neighbours are kept apart, and no period in the rows lines up with a fold.
    """

    count: int
    seed: int = 0
    among: Array | None = None  # the numbers of the only rows that are dealt, in order
    cluster: str | None = None  # whole clusters are dealt instead
    fold_of_cluster: Mapping[str, int] | None = None
    time: str | None = None  # the folds are stretches of this column instead, each predicted only from earlier ones
    starts: Array | None = None  # the first time of every stretch but the first

    @property
    def forward(self) -> bool:
        return self.time is not None

    @property
    def tested(self) -> int:
        """How many of them are predicted. Nothing comes before the first stretch of time."""
        return self.count - self.forward

    @property
    def by_number(self) -> bool:
        """Whether the kernel can deal the rows by itself."""
        return self.among is None and self.cluster is None and not self.forward

    def dealt(self, first: int, cards: int) -> Array:
        """The folds of so many cards, from the one with this number on."""
        rounds = np.arange(first // self.count, (first + cards) // self.count + 1)
        starts = (scrambled(rounds, self.seed) * self.count).astype(np.intp)
        folds = starts[:, None] + np.arange(self.count)
        folds -= self.count * (folds >= self.count)
        return folds.ravel()[first % self.count :][:cards]

    def of_numbers(self, numbers: Array, rows: Batch) -> Array:
        """For scattered rows, such as a sample's, which have these numbers in their source."""
        if self.among is not None:
            numbers = np.searchsorted(self.among, numbers)
        elif not self.by_number:
            return self.of_rows(rows)
        starts = (scrambled(numbers // self.count, self.seed) * self.count).astype(np.intp)
        return (starts + numbers) % self.count

    def of_rows(self, batch: Batch) -> Array:
        """The batch must come from a numbered source."""
        if self.time is not None and self.starts is not None:
            return np.searchsorted(self.starts, batch.numbers[self.time], side="right")
        if self.cluster is not None and self.fold_of_cluster is not None:
            codes, names = batch.labels[self.cluster]
            return np.array([*(self.fold_of_cluster.get(name, 0) for name in names), 0])[codes]
        if self.among is None:
            return self.dealt(batch.position, batch.rows)
        first, stop = np.searchsorted(self.among, [batch.position, batch.position + batch.rows]).tolist()
        folds = np.zeros(batch.rows, np.intp)
        folds[self.among[first:stop] - batch.position] = self.dealt(first, stop - first)
        return folds
