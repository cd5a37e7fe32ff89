"""What Huber, bisquare and quantile fits share: their start from least squares, and the estimate that they end in."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.estimate import Estimate, Fitted, Method, Residuals
from fitline.inference.records import Sandwich, profile_of
from fitline.scan.dataset import Dataset
from fitline.scan.held import held_sum
from fitline.shapes import ARRAY, NUMBER
from fitline.solve.exact import solve_exact
from fitline.solve.resistant.frame import Frame, table_of
from fitline.solve.resistant.rows import Table, added
from fitline.solve.solution import Solution, unshifted
from fitline.sources.base import Batch
from fitline.summary.gram import Gram
from fitline.summary.record import Summary
from fitline.words import Line, counted, figure

HELD_CELLS = 1 << 24  # up to so many numbers (128 MB) are read once and held, instead of being read for each pass
MOST_TERMS = 500  # the rows that are held grow with the terms, so memory grows with their square
SHARED = {"ordinary": ARRAY, "scale": NUMBER, "rounding": NUMBER}  # the saved keys of every such method


class Discounted(NamedTuple):
    """The rows that a figure marks."""

    weight: float  # the most that they have
    words: str


@dataclass(frozen=True, eq=False)
class Resistant(Method):
    ordinary: Array  # the least-squares coefficients, to set beside its own
    scale: float  # of the residuals. It is 0 if over half of the rows lie exactly on one line
    rounding: float  # a residual no larger than this is 0
    fits_the_mean = False
    discounted: ClassVar[Discounted | None] = None

    def weights(self, residuals: Array) -> Array:
        """Each row's say in the fit, from its residual times the root of its precision."""
        raise NotImplementedError

    def row_weights(self, estimate: Estimate, rows: Residuals) -> Array:
        precise = estimate.design.weights and rows.weights is not None
        residuals = rows.residual * np.sqrt(rows.weights) if precise else rows.residual  # type: ignore[arg-type]
        return self.weights(residuals) if self.scale else 1.0 * self.on_the_fit(rows)

    def on_the_fit(self, rows: Residuals) -> Array:
        return np.abs(rows.residual) <= self.rounding

    def row_columns(self, estimate: Estimate, rows: Residuals) -> dict[str, Array]:
        return {"weight": self.row_weights(estimate, rows)}

    def sigma(self, estimate: Estimate) -> float:
        return self.scale

    def scores(self, estimate: Estimate, batch: Batch, rows: Residuals) -> Residuals:
        return rows._replace(residual=rows.residual * self.row_weights(estimate, rows))

    def beside(self) -> dict[str, Array]:
        return {"least squares": self.ordinary}

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        ordinary = dict(zip(estimate.names, self.ordinary.tolist(), strict=True))
        return {"least_squares": {name: ordinary[name] for name in ordinary if name not in estimate.aliased}}

    def as_least_squares(self, estimate: Estimate) -> Estimate:
        """Enough of that fit to predict with."""
        local = self.ordinary.copy()
        local[0] += estimate.solution.origin @ self.ordinary
        return replace(estimate, solution=replace(estimate.solution, coef=self.ordinary, local=local))

    def against_least_squares(self, estimate: Estimate) -> list[Line]:
        """The slope that differs most, by its standard error."""
        first = int(estimate.design.intercept and estimate.rank > 1)
        with np.errstate(all="ignore"):
            moves = np.nan_to_num(np.abs(estimate.coef - self.ordinary) / estimate.stderr)[first:]
        j = first + int(moves.argmax())
        name, theirs, ours = estimate.names[j], figure(self.ordinary[j], 4), figure(estimate.coef[j], 4)
        return [Line(f"Least squares has {theirs} for {name}, where this fit has {ours}.")] if moves.any() else []


class Errors(NamedTuple):
    """A method's own standard errors, in the frame's columns."""

    kind: str
    about: str
    slope: Array  # how fast the sum of the scores changes with the coefficients
    covariance: Array


def sandwiched(slope: Array, variance: Array) -> Array:
    """The covariance of the coefficients, from the variance of the sum of the scores."""
    sizes, axes = _spectrum(slope)
    bread = (axes / sizes) @ axes.T
    return bread @ variance @ bread


def _spectrum(slope: Array) -> tuple[Array, Array]:
    """No size is left at 0, as one would be for a label with no row near the fit."""
    sizes, axes = np.linalg.eigh(slope)
    return np.maximum(sizes, 1e-9 * sizes[-1]), axes


@dataclass(frozen=True, eq=False)
class Start:
    summary: Summary
    gram: Gram
    ordinary: Solution
    frame: Frame
    table: Table

    def shared(self, scale: float) -> tuple[Array, float, float]:
        """The fields of `Resistant`."""
        return self.ordinary.coef, scale, 100 * self.table.resolution

    def fitted(self, coef: Array, method: Resistant, errors: Errors | None) -> Fitted:
        local = self.frame.local(coef)
        true = unshifted(local, self.frame.origin) + 0.0
        root = sandwich = None
        if errors:
            sizes, axes = _spectrum(errors.slope)
            root, back = self.frame.basis @ (axes / np.sqrt(sizes)), axes * np.sqrt(sizes)
            sandwich = Sandwich(errors.kind, errors.about, back.T @ errors.covariance @ back)
        origin, aliased, digits = self.frame.origin, self.ordinary.aliased, min(self.ordinary.digits, 10)
        solution = Solution(true, self.gram.squared_error(true), "converged", origin, local, root, aliased, digits)
        solution = replace(solution, remainder=float(self.frame.basis[0] @ coef - (local[0] - self.frame.level)))
        profile = profile_of(self.summary, self.gram)
        return Fitted(Estimate(self.gram.encoding, solution, profile, method, sandwich=sandwich), self.summary)

    def ordinary_inverse(self) -> Array:
        """Of X'WX, in the frame's columns."""
        assert self.ordinary.root is not None
        kept = self.frame.basis.any(axis=1)
        root = np.linalg.solve(self.frame.basis[kept], self.ordinary.root[kept])
        return root @ root.T


def start_of(dataset: Dataset, option: str, weight_power: float = 0.5, resistant: bool = False) -> Start:
    """Least squares settles which terms are aliased, and its pass gives the sample."""
    dataset.rows_for(option)

    def solve(summary: Summary) -> tuple[Summary, Gram, Solution]:
        gram = dataset.gram(summary)
        if (terms := len(gram.encoding.columns)) > MOST_TERMS:
            raise FitlineError(
                f"{option} fits up to {MOST_TERMS} terms, and this formula has {terms:,}.\n"
                "Leave out a column with many labels, or join its rare labels into one."
            )
        return summary, gram, solve_exact(gram)

    summary, gram, ordinary = dataset.solved(solve)
    rank = len(ordinary.coef) - len(ordinary.aliased)
    if not 0 < rank < gram.observations:
        raise FitlineError(
            f"{option} needs more rows than terms, and there are {counted(summary.rows, 'row')} for "
            f"{counted(rank, 'term')}.\nAdd rows, or change the formula."
        )
    assert summary.sample is not None
    sizes, run = (summary.rows, gram.observations), partial(dataset.reduce, option)
    frame, table = table_of(gram.encoding, ordinary, summary.sample, sizes, run, weight_power, resistant)
    if table.stream and dataset.pool.count and summary.rows * (rank + 3) <= HELD_CELLS:
        blocks = [rows for listed in dataset.map(option, frame.listed) for rows in listed]
        table = replace(table, stream=partial(held_sum, dataset.pool, blocks, added), held=True)
    return Start(summary, gram, ordinary, frame, table)
