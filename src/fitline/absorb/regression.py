"""A batch's rows as a regression saw them, when its columns are not the terms' own.

With absorbed effects a column has its levels taken out. With instruments it is a combination of all the columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.absorb.levels import Levels
from fitline.absorb.sums import Columns
from fitline.design.matrix import Matrix
from fitline.design.values import row_weights
from fitline.doubled import Array
from fitline.inference.estimate import Residuals
from fitline.native.lanes import combined
from fitline.sources.base import Batch
from fitline.summary.index import COMPILED_FROM
from fitline.summary.scatter import subtract_by


@dataclass(frozen=True, eq=False)
class Regression:
    """Its regressors and its residual are combinations of `columns`, less their `effects` if levels are absorbed."""

    columns: Columns
    regressors: Array  # a row for each
    residual: Array
    levels: Sequence[Levels] = ()
    effects: Sequence[Array] = ()  # on every column but the constant

    @cached_property
    def residual_effects(self) -> list[Array]:
        return [table @ self.residual[1:] for table in self.effects]

    @cached_property
    def _regressor_effects(self) -> list[Array]:
        return [combined(table, self.regressors[:, 1:]) for table in self.effects]

    @cached_property
    def _residual_or_nothing(self) -> list[Array]:
        """With a last NaN, which the code -1 reaches."""
        return [np.append(each, np.nan) for each in self.residual_effects]

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the tables made from them

    def prepared(self) -> Regression:
        """With its tables made once, and not by each thread that comes first."""
        assert len(self._regressor_effects) == len(self.levels)
        return self

    def matrix(self, batch: Batch) -> Regressors:
        wide, codes = self.columns.matrix(batch), [each.of_rows(batch) for each in self.levels]
        less = tuple(zip(codes, self._regressor_effects, strict=True))
        return Regressors(batch.rows, np.zeros(len(self.regressors)), {}, (), wide.unseen, wide, self.regressors, less)

    def rows(self, batch: Batch) -> Residuals:
        matrix, weights = self.matrix(batch), row_weights(self.columns.encoding.design, batch)
        with np.errstate(invalid="ignore"):
            residual = matrix.wide.dot(self.residual)
            for codes, effects in zip(matrix.levels, self._residual_or_nothing, strict=True):
                residual -= effects.take(codes)
            fitted = np.subtract(matrix.wide.numeric[len(self.residual) - 1], residual, dtype=float)
        used = np.isfinite(residual) if weights is None else np.isfinite(residual) & ~np.isnan(weights)
        return Residuals(matrix, fitted, residual, weights, used)


@dataclass(frozen=True)
class Regressors(Matrix):
    """Worked out a chunk at a time, like any matrix."""

    wide: Matrix
    combinations: Array
    less: Sequence[tuple[Array, Array]]  # for each absorbed term, the rows' levels and the levels' effects

    @property
    def levels(self) -> Sequence[Array]:
        return [codes for codes, _ in self.less]

    def by_row(self, chunk: slice) -> Array:
        rows = combined(self.wide.dense(chunk).T, self.combinations)
        for codes, effects in self.less:
            subtract_by(codes[chunk], effects, rows, compiled=self.rows >= COMPILED_FROM)
        return rows

    def dense(self, chunk: slice) -> Array:
        return self.by_row(chunk)[:, : len(self.combinations)].T

    def times(self, vectors: Array, chunk: slice) -> Array:
        return vectors @ self.dense(chunk)

    def dot(self, vector: Array, harmless: float = 0.0) -> Array:
        return np.concatenate([np.empty(0), *(vector @ self.dense(chunk) for chunk in self.chunks())])
