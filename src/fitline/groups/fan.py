"""The fits of several quantiles, and what puts new rows through them all at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.checks.finding import Finding
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.questions.predict import Doubt, DoubtKey, Interval, Predicted
from fitline.result import Result
from fitline.sources.base import Batch


class Fan(NamedTuple):
    quantiles: tuple[float, ...]
    fits: tuple[Any, ...]  # each a `Result`, or the `Grouped` fits of --by


class FanPredicted(NamedTuple):
    """Like `Predicted`, with a column for each quantile."""

    predicted: Array
    low: Array
    high: Array
    doubts: dict[DoubtKey, Doubt]
    quantiles: tuple[float, ...]
    with_intervals: bool

    def columns(self) -> dict[str, Array]:
        named = {"predicted": self.predicted} | ({"low": self.low, "high": self.high} if self.with_intervals else {})
        return side_by_side(self.quantiles, named)


def side_by_side(quantiles: Sequence[float], tables: Mapping[str, Array]) -> dict[str, Array]:
    """Each table has a column for each quantile."""
    return {
        f"{name} {quantile:.10g}": np.ascontiguousarray(table[:, place])
        for name, table in tables.items()
        for place, quantile in enumerate(quantiles)
    }


@dataclass(frozen=True, eq=False, repr=False)
class FanRouter(Result):
    """It reads new rows as its first fit does, since all have the same columns."""

    quantiles: tuple[float, ...] = ()
    members: tuple[Result, ...] = ()

    def predictor(self, interval: Interval | None, level: float, original_scale: bool) -> Callable[[Batch], Any]:
        predictors = [member.predictor(interval, level, original_scale) for member in self.members]
        return partial(_predicted, self.quantiles, predictors, interval == "confidence")

    def scorer(self, undo: Callable[[Array], Array]) -> Callable[[Batch], Array]:
        raise UsageError("A score is of one fit, and this holds several quantiles.\nFit the one to score by itself.")

    def row_describer(self) -> Callable[[Batch], dict[str, Array]]:
        return partial(_described, self.quantiles, [member.row_describer() for member in self.members])

    def findings_of_new_rows(self, doubts: Mapping[DoubtKey, Doubt]) -> list[Finding]:
        return self.members[0].findings_of_new_rows(doubts)


def router_of(quantiles: tuple[float, ...], members: Sequence[Result]) -> FanRouter:
    parts = {name: getattr(members[0], name) for name in Result.__dataclass_fields__}
    return FanRouter(**parts, quantiles=quantiles, members=tuple(members))


def _predicted(
    quantiles: tuple[float, ...], predictors: Sequence[Callable[[Batch], Predicted]], intervals: bool, batch: Batch
) -> FanPredicted:
    predicted, low, high, doubts = zip(*(predictor(batch) for predictor in predictors), strict=True)
    tables = np.column_stack(predicted), np.column_stack(low), np.column_stack(high)
    return FanPredicted(*tables, doubts[0], quantiles, intervals)


def _described(
    quantiles: tuple[float, ...], describers: Sequence[Callable[[Batch], dict[str, Array]]], batch: Batch
) -> dict[str, Array]:
    each = [describe(batch) for describe in describers]
    tables = {name: np.column_stack([one[name] for one in each]) for name in each[0] if name != "used"}
    return {"used": each[0]["used"], **side_by_side(quantiles, tables)}
