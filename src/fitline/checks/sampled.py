"""The rows that checks can see: the first pass's sample, and what an exact fit makes of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fitline.checks.finding import Finding
from fitline.design.matrix import Matrix, design_matrix
from fitline.design.values import row_weights
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.inference.rows import RowResults, row_results
from fitline.series.glimpse import Glimpse
from fitline.sources.base import Batch
from fitline.summary.sample import Sample
from fitline.words import counted

T = TypeVar("T")
FALSE_ALARMS = 0.01  # the chance that each test of the errors may take on clean data, over all that it tries


@dataclass(frozen=True, eq=False)
class Sampled:
    fit: Estimate
    sample: Sample
    false_alarms: float = FALSE_ALARMS  # less, where several fits are checked together
    glimpse: Glimpse | None = None
    _known: dict[Any, Any] = field(default_factory=dict)

    def once(self, work: Callable[[Sampled], T]) -> T:
        """Work that several checks share is done by the first to ask."""
        if work not in self._known:
            self._known[work] = work(self)
        return self._known[work]

    @property
    def batch(self) -> Batch:
        return self.sample.batch

    @property
    def complete(self) -> bool:
        return self.batch.rows == self.fit.profile.rows

    @cached_property
    def random(self) -> Array:
        """The rows that are a fair draw. The others were kept for an extreme value, and would bias a test."""
        return np.ones(self.batch.rows, bool) if self.complete else self.sample.random

    @cached_property
    def weights(self) -> Array:
        weights = row_weights(self.fit.design, self.batch)
        return np.ones(self.batch.rows) if weights is None else weights

    @cached_property
    def counts(self) -> Array:
        return self.weights if self.fit.design.counts else np.ones(self.batch.rows)

    @cached_property
    def stands_for(self) -> Array:
        """How many of the data's observations each row speaks for."""
        drawn = int(np.count_nonzero(self.random))
        share = (self.fit.profile.rows - (self.batch.rows - drawn)) / max(drawn, 1)
        return self.counts * np.where(self.random, share, 1)

    @cached_property
    def matrix(self) -> Matrix:
        return design_matrix(self.fit.encoding, self.batch, self.fit.solution.origin)

    @cached_property
    def results(self) -> RowResults:
        return row_results(self.fit, self.batch, rough=True)

    @cached_property
    def free(self) -> Array:
        """The rows whose error says something: one of leverage near 1 pulls the fit onto itself."""
        return self.results.leverage < 0.999

    def levelled(self, residual: Array) -> Array:
        """Residuals scaled so that, if the model is right, all have one spread."""
        left = np.where(self.free, 1 - self.results.leverage, np.inf)
        return residual * np.sqrt(self.weights / self.counts / left)

    def how_many(self, chosen: Array) -> str:
        """The data's rows that these rows of the sample speak for, in words."""
        estimate = float((self.stands_for / self.counts)[chosen].sum())
        if self.complete:
            return counted(estimate, "row")
        if np.count_nonzero(chosen & self.random) < 5:
            return f"at least {counted(int(np.count_nonzero(chosen)), 'row')}"
        return f"about {counted(float(f'{estimate:.2g}'), 'row')}"

    def finding(self, code: str, message: str, command: str | None) -> Finding:
        """A finding that says so when it is not from all the rows."""
        if not self.complete:
            message += f" (Seen in a sample of {self.batch.rows:,} of the {self.fit.profile.rows:,} rows.)"
        return Finding(code, message, command)
