"""The parts of an estimate that are the same for every method. None holds a row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fitline.doubled import Array
from fitline.sources.base import NOTHING_LEFT_OUT, LeftOut
from fitline.summary.gram import Gram
from fitline.summary.record import Summary


@dataclass(frozen=True, eq=False)
class Profile:
    """The rows that were fitted."""

    rows: int
    dropped: int
    gaps: dict[str, int]
    observations: float  # the rows, or the total of their counts
    weight: float
    log_weight: float
    means: Array  # of each column but the intercept, then of the target
    squares: Array  # their sums of squares about those means
    ranges: dict[str, tuple[float, float]]
    left_out: LeftOut = NOTHING_LEFT_OUT


def profile_of(summary: Summary, gram: Gram) -> Profile:
    counts = (summary.rows, summary.dropped, dict(summary.gaps), gram.observations, gram.weight, summary.log_weight)
    return Profile(*counts, gram.means, gram.squares, summary.ranges, summary.left_out)


@dataclass(frozen=True, eq=False)
class Sandwich:
    """Errors other than the classical. The covariance of the shifted columns' coefficients is root @ meat @ root.T."""

    kind: str  # as --errors and the JSON spell it
    about: str  # to follow "Standard errors are"
    meat: Array
    df: float | None = None  # of t and F, where that is not the residuals'
    undefined: list[int] = field(default_factory=list)  # the coefficients whose errors this kind cannot estimate
    facts: Mapping[str, Any] = field(default_factory=dict)  # what it adds to the JSON


@dataclass(frozen=True, eq=False)
class CrossValidation:
    folds: int | None  # None for leave-one-out
    rmse: float
    r2: float | None
    baseline_rmse: float  # from predicting the mean of the other folds
    fold_errors: Array  # each fold's mean squared error


@dataclass(frozen=True)
class Scored:
    """A model's errors on rows that it was not fitted to."""

    target: str  # the scale that the errors are on
    rows: int
    dropped: int
    rmse: float
    mae: float
    r2: float | None
    cost: float  # J, with no penalty
    left_out: LeftOut = NOTHING_LEFT_OUT

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "left_out"}
        return figures | {"excluded": self.left_out.excluded}

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]
