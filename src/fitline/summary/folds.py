"""Which fold each row is in. That depends on the data and the seed alone."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.sources.base import Batch

RUN = 256  # the kernel's block
RUNS_A_FOLD = 40  # with this many runs for each fold, rows are dealt in runs, and folds cost nothing to fill


def scrambled(numbers: Array, seed: int = 0) -> Array:
    """Whole numbers to well-mixed numbers from 0 to 1, by the SplitMix64 finaliser."""
    bits = (numbers.astype(np.uint64) + np.uint64((seed * 0xD1B54A32D192ED03 + 1) % 2**64)) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return ((bits ^ (bits >> 31)) >> 11) * 2.0**-53


@dataclass(frozen=True)
class Folds:
    """Runs of rows are dealt like cards: each round gives every fold one, starting from a fold that the seed picks."""

    count: int
    seed: int = 0
    run: int = 1
    cluster: str | None = None
    fold_of_cluster: Mapping[str, int] | None = None

    def of_runs(self, first: int, count: int) -> Array:
        runs = np.arange(first, first + count)
        return (runs + (scrambled(runs // self.count, self.seed) * self.count).astype(np.intp)) % self.count

    def of_rows(self, batch: Batch) -> Array:
        if self.cluster is not None and self.fold_of_cluster is not None:
            codes, names = batch.labels[self.cluster]
            return np.array([*(self.fold_of_cluster.get(name, 0) for name in names), 0])[codes]
        first, phase = divmod(batch.position, self.run)
        return self.of_runs(first, (phase + batch.rows) // self.run + 1).repeat(self.run)[phase : phase + batch.rows]


def folds_of_rows(count: int, seed: int, rows: int) -> Folds:
    return Folds(count, seed, RUN if rows >= max(100_000, count * RUN * RUNS_A_FOLD) else 1)


def folds_of_clusters(count: int, seed: int, column: str, clusters: Collection[str]) -> Folds:
    dealt = Folds(count, seed).of_runs(0, len(clusters)).tolist()
    return Folds(count, seed, 1, column, dict(zip(sorted(clusters), dealt, strict=True)))
