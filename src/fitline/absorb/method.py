"""What a method does differently when it has absorbed effects, or regressors that are not its terms' own columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fitline.absorb.alike import Grouping, alike_in_levels
from fitline.absorb.effects import FixedEffects
from fitline.absorb.levels import Levels
from fitline.absorb.regression import Regression
from fitline.design.matrix import Matrix
from fitline.doubled import Array
from fitline.inference.estimate import Estimate, Fitted, Method, Residuals
from fitline.scan.dataset import Dataset
from fitline.sources.base import Batch
from fitline.spec import Spec
from fitline.words import Paragraph


@dataclass(frozen=True, eq=False)
class PanelMethod(Method):
    effects: FixedEffects | None = None
    regression: Regression | None = None  # this and the next are not saved
    alike: Mapping[str, Grouping] = field(default_factory=dict)

    @property
    def absorbed_df(self) -> int:
        return self.clustered_df(())

    def clustered_df(self, nested: Sequence[bool]) -> int:
        return self.effects.df(nested) if self.effects else 0

    def offset(self, estimate: Estimate, batch: Batch) -> Array | None:
        return self.effects.offset(batch) if self.effects else None

    def as_regressed(self, batch: Batch) -> Residuals | None:
        has_columns = self.regression and self.regression.columns.are_in(batch)
        return self.regression.rows(batch) if self.regression and has_columns else None

    def absorbed_leverage(self, matrix: Matrix, rough: bool) -> Array | float:
        if self.effects is None:
            return 0.0
        return self.effects.leverage(matrix.levels, rough) if matrix.levels else np.nan

    def fitted_variances(self, estimate: Estimate, batch: Batch, matrix: Matrix) -> Array | None:
        """A prediction is a mean of the target, and the slopes times the way from the terms' means in the same rows."""
        if self.effects is None:
            return None
        codes, columns = self.effects.codes_of(batch), slice(0, batch.rows)
        of_mean: Array | float
        if codes is None:  # at the average effect
            centred = matrix.dense(columns) - estimate.profile.means[:-1, None]
            of_mean = 0 if estimate.sandwich else estimate.sigma**2 / estimate.profile.weight
        elif self.effects.term_means is not None:
            centred = matrix.dense(columns) - self.effects.term_means[codes[0]].T
            of_mean = estimate.sigma**2 / self.effects.levels[0].weights[codes[0]]
        else:
            return np.full(batch.rows, np.nan)
        return np.einsum("ij,ij->j", estimate.local_cov @ centred, centred) + of_mean

    def unplaced(self, batch: Batch) -> Iterator[tuple[str, str, Array, Callable[[int], str]]]:
        codes = self.effects.codes_of(batch) if self.effects else None
        if self.effects is None or codes is None:
            return
        levels = self.effects.levels
        for each, own in zip(levels, codes, strict=True):
            gaps = {column.name: batch.labels[column.name].codes < 0 for column in each.columns}
            yield from (("gap", name, rows, str) for name, rows in gaps.items())
            yield (
                "unfitted",
                each.name,
                (own < 0) & ~np.any(list(gaps.values()), axis=0),
                partial(_label, batch, [each]),
            )
        for split, rows in self.effects.apart(codes):
            pair = [levels[place] for place in sorted(split[:2])]
            yield "apart", " with ".join(each.name for each in pair), rows, partial(_label, batch, pair)

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        return [self.effects.notes(estimate)] if self.effects else []

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        return self.effects.facts(estimate) if self.effects else {}


def with_alikeness(dataset: Dataset, fitted: Fitted, spec: Spec) -> Fitted:
    fit, method = fitted.estimate, fitted.estimate.method
    assert isinstance(method, PanelMethod) and method.regression is not None
    alike = alike_in_levels(dataset, fit, method.regression, spec)
    return fitted._replace(estimate=replace(fit, method=replace(method, alike=alike)))


def _label(batch: Batch, terms: Sequence[Levels], row: int) -> str:
    labels = ([batch.labels[column.name] for column in each.columns] for each in terms)
    return " with ".join(":".join(names[int(codes[row])] for codes, names in each) for each in labels)
