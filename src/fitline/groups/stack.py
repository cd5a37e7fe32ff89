"""The least-squares fits of many groups, as arrays with the groups on their first axis."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fitline.design.bind import Design
from fitline.design.encoding import Encoding, encode
from fitline.design.values import evaluate, row_weights
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.inference.records import Profile, Sandwich
from fitline.methods.least_squares import LeastSquares
from fitline.solve.exact import BOUND
from fitline.solve.solution import Alias, Solution, unshifted
from fitline.solve.stacked import solve_stacked
from fitline.sources.base import Batch
from fitline.summary.by_group import DROPPED, GAPS, LOG_WEIGHT, ROWS, GroupSums
from fitline.summary.record import LARGEST
from fitline.words import counted

CHUNK_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Stack:
    """The fields are those of `Solution` and `Profile`. A constant column's row and column of `root` are 0."""

    design: Design
    tallies: Array
    weight: Array
    means: Array
    squares: Array
    low: Array  # of each of the design's products
    high: Array
    origin: Array
    local: Array
    root: Array
    squared_error: Array
    errors: str = "classical"
    meat: Array | None = None
    clusters: Array | None = None

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, groups: Any) -> Stack:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return Stack(**parts | {name: part[groups] for name, part in parts.items() if isinstance(part, np.ndarray)})

    @cached_property
    def encoding(self) -> Encoding:
        return encode(self.design, {})

    @cached_property
    def estimable(self) -> Array:
        """For each group and term, whether it is not aliased."""
        return np.einsum("gjj->gj", self.root) != 0

    @property
    def rows(self) -> Array:
        return self.tallies[:, ROWS].astype(np.int64)

    @cached_property
    def observations(self) -> Array:
        return self.weight if self.design.counts else self.rows

    @cached_property
    def df_resid(self) -> Array:
        """NaN where none is left."""
        spare = self.observations - self.estimable.sum(axis=1)
        return np.where(spare > 0, spare, np.nan)

    @property
    def df_tests(self) -> Array:
        return self.df_resid if self.clusters is None else self.clusters - 1

    @property
    def sigma(self) -> Array:
        return np.sqrt(self.squared_error / self.df_resid)

    @property
    def r2(self) -> Array:
        total = self.squares[:, -1] + (0 if self.design.intercept else self.weight * self.means[:, -1] ** 2)
        return (1 - self.squared_error / np.where(total > 0, total, np.nan)).clip(min=0)

    def spread(self, directions: Array, groups: Any = slice(None)) -> Array:
        """As `Estimate.spread`, with a matrix of directions for each of these groups."""
        if self.meat is None:
            return directions * self.sigma[groups, None, None] ** 2
        return directions @ self.meat[groups]

    def coef_and_stderr(self) -> tuple[Array, Array]:
        """NaN for an aliased term."""
        coef, root = self.local.copy(), self.root.copy()
        coef[:, 0] -= np.einsum("gi,gi->g", self.origin, self.local)
        root[:, 0] -= np.einsum("gi,gij->gj", self.origin, self.root)
        stderr = np.sqrt(np.einsum("gij,gij->gi", self.spread(root), root).clip(min=0))
        return np.where(self.estimable, coef, np.nan), np.where(self.estimable, stderr, np.nan)

    def in_chunks(self, batch: Batch, places: Array) -> Iterator[tuple[Array, Array, Array]]:
        """The rows that have a place here, some at a time: their indices, their places, and their shifted columns."""
        columns = self.encoding.columns
        values = evaluate([column.product for column in columns[self.design.intercept :]], batch)
        wanted, step = np.flatnonzero(places >= 0), max(CHUNK_CELLS // len(columns) ** 2, 64)
        for start in range(0, len(wanted), step):
            rows = wanted[start : start + step]
            shifted = np.ones((len(rows), len(columns)))
            for place, column in enumerate(values, self.design.intercept):
                shifted[:, place] = column[rows]
            yield rows, places[rows], shifted - self.origin.take(places[rows], axis=0)

    def residuals(self, batch: Batch, places: Array) -> Iterator[tuple[Array, Array, Array, Array, Array]]:
        """For some used rows at a time: their indices, places, orthonormal columns, residuals and weights."""
        target, weights = evaluate([(self.design.target,)], batch)[0], row_weights(self.design, batch)
        for rows, own, shifted in self.in_chunks(batch, places):
            weight = np.ones(len(rows)) if weights is None else weights[rows]
            residual = target[rows] - self.fitted(own, shifted)
            used = np.isfinite(residual) & np.isfinite(weight)
            parts = (rows, own, self.orthonormal(own, shifted), residual, weight)
            yield parts if used.all() else tuple(part[used] for part in parts)

    def fitted(self, places: Array, shifted: Array) -> Array:
        return np.einsum("ri,ri->r", shifted, self.local.take(places, axis=0))

    def orthonormal(self, places: Array, shifted: Array) -> Array:
        """The rows in coordinates where their group's X'WX is the identity."""
        return np.einsum("ri,rij->rj", shifted, self.root.take(places, axis=0))

    def estimate(self, place: int) -> Estimate:
        """One group's, as any other fit's."""
        origin, local, kept, design = self.origin[place], self.local[place], self.estimable[place], self.design
        units = np.eye(len(kept))
        aliased = [Alias(j, [0] if origin[j] else [], units[j], 0.0) for j in np.flatnonzero(~kept).tolist()]
        root, error, digits = self.root[place][:, kept], float(self.squared_error[place]), round(-np.log10(BOUND))
        solution = Solution(unshifted(local, origin), error, "exact", origin, local, root, aliased, digits)

        tallies = self.tallies[place].tolist()
        gaps = {name: int(count) for name, count in zip(design.request.numbers, tallies[GAPS:], strict=True) if count}
        ends = zip(self.low[place].tolist(), self.high[place].tolist(), strict=True)
        counts = (int(tallies[ROWS]), int(tallies[DROPPED]), gaps, self.observations[place].item())
        sums = (float(self.weight[place]), tallies[LOG_WEIGHT], self.means[place], self.squares[place])
        profile = Profile(*counts, *sums, dict(zip(design.inputs, ends, strict=False)))
        return Estimate(self.encoding, solution, profile, LeastSquares(), sandwich=self._sandwich(place, kept))

    def _sandwich(self, place: int, kept: Array) -> Sandwich | None:
        if self.meat is None:
            return None
        meat = self.meat[place][np.ix_(kept, kept)]
        if self.clusters is None:
            return Sandwich(self.errors, f"robust ({self.errors.upper()})", meat)
        count = int(self.clusters[place])
        about = f"clustered by {self.design.clusters[0]} ({counted(count, 'cluster')})"
        return Sandwich(self.errors, about, meat, count - 1, facts={"clusters": count})


def solved_stack(design: Design, summed: GroupSums) -> tuple[Stack, Array]:
    """Every group's fit, and whether float64 can vouch for it."""
    columns = encode(design, {}).columns
    places = np.array([design.places[product] for product in (*(c.product for c in columns), (design.target,))])
    sums = np.ascontiguousarray(summed.sums.transpose(1, 2, 0))
    shift = np.pad(summed.shift.T, [(1, 0), (0, 0)])[places]
    tallies, low, high = summed.tallies.sums, summed.tallies.low, summed.tallies.high
    assert low is not None and high is not None
    system, weight, totals = sums[np.ix_(places, places)], sums[0, 0], sums[0, places]
    about_shift = np.einsum("jjg->jg", system)
    with np.errstate(all="ignore"):
        sizes = np.sqrt(np.abs(about_shift + shift * (2 * totals + shift * weight)))
        means, squares = shift + totals / weight, (about_shift - totals**2 / weight).clip(min=0)
    observations = weight if design.counts else tallies[:, ROWS]
    solved = solve_stacked(system, shift, sizes, places > len(design.inputs), tallies[:, ROWS], observations)
    reach = np.maximum(-low, high)
    in_range = ((reach <= LARGEST) & ((reach >= 1 / LARGEST) | (reach == 0))).all(axis=1)
    profile = (tallies, weight, means[design.intercept :].T, squares[design.intercept :].T, low, high)
    origin, local, root = (np.ascontiguousarray(np.moveaxis(part, -1, 0)) for part in (shift[:-1], *solved[:2]))
    return Stack(design, *profile, origin, local, root, solved.squared_error), solved.sure & in_range
