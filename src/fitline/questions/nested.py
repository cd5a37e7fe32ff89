"""Tests of one formula against another that contains it, judged by what their columns span and not by their names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fitline.design.encoding import ModelColumn
from fitline.doubled import Array
from fitline.inference.distributions import f_tail
from fitline.inference.estimate import Estimate
from fitline.methods.least_squares import LeastSquares, exact_estimate
from fitline.questions.combinations import (
    f_test,
    relations,
    settled_sums,
    surprises,
    values_and_directions,
    why_untested,
)
from fitline.sources.base import Batch
from fitline.summary.record import Summary
from fitline.words import defined


class NestedTest(NamedTuple):
    smaller: str
    larger: str
    df: int
    f: float | None
    p: float | None
    note: str | None = None  # why there is no F


class Inside(NamedTuple):
    """The smaller formula's fits, as the larger one's coefficients: `fixed`, plus any mix of the rows of `columns`."""

    columns: Array
    fixed: Array  # from offsets that the two do not share


@dataclass(frozen=True, eq=False)
class OnSharedRows(LeastSquares):
    """A further pass must also leave out the rows that have a gap only in another formula's columns."""

    inputs: tuple[str, ...] = ()

    def offset(self, estimate: Estimate, batch: Batch) -> Array:
        return np.where(np.any([np.isnan(batch.numbers[name]) for name in self.inputs], axis=0), np.nan, 0.0)


def nested_tests(
    summary: Summary, fits: Sequence[Estimate], with_errors: Callable[[Estimate], Estimate]
) -> tuple[list[NestedTest], Estimate | None]:
    """Each formula against those that it contains, unless a third lies between; and the last fit tested."""
    inside = cache(lambda smaller, larger: _inside(summary, smaller, larger))
    by_size, tests, judged = sorted(fits, key=lambda fit: fit.rank), [], None
    for larger in by_size:
        nearest: dict[Estimate, Inside] = {}
        for smaller in sorted(fits, key=lambda fit: -fit.rank):
            if (found := inside(smaller, larger)) and not any(inside(smaller, between) for between in nearest):
                nearest[smaller] = found
        if nearest:
            judged = with_errors(replace(larger, method=OnSharedRows(summary.design.inputs)))
            tests += [_test(smaller, judged, found) for smaller, found in nearest.items()]
    return tests, judged


def _inside(summary: Summary, smaller: Estimate, larger: Estimate) -> Inside | None:
    """The smaller one's columns are put after the larger one's, where each must turn out to be aliased."""
    loss = larger.solution.squared_error - smaller.solution.squared_error
    if smaller.rank >= larger.rank or loss > 1e-9 * larger.total_squares:
        return None
    own = {(column.product, column.cell): place for place, column in enumerate(larger.encoding.columns)}
    shared = [own[key] for column in smaller.encoding.columns if (key := (column.product, column.cell)) in own]
    others = [column for column in smaller.encoding.columns if (column.product, column.cell) not in own]
    size, targets = len(larger.coef), dict.fromkeys(fit.design.target for fit in (larger, smaller))
    columns, fixed = np.eye(size)[shared], np.zeros(size)
    offsets = [ModelColumn(target.name, (target,), (), None) for target in targets] if len(targets) > 1 else []
    if not others and not offsets:
        return Inside(columns, fixed)

    both = replace(
        larger.encoding,
        columns=(*larger.encoding.columns, *others, *offsets),
        levels={**smaller.encoding.levels, **larger.encoding.levels},
        labels={**smaller.encoding.labels, **larger.encoding.labels},
    )
    together = exact_estimate(summary, summary.gram_of(both))
    found = {alias.column: row for alias, row in zip(together.solution.aliased, relations(together), strict=True)}
    added = range(size, size + len(others))
    if not found.keys() >= set(added):
        return None
    if offsets:  # the two targets must differ by just some of the larger one's columns
        relation = found.get(len(both.columns) - 1)
        if relation is None or abs(relation[-2] + relation[-1]) > 1e-9:
            return None
        fixed = relation[:size]
    return Inside(np.vstack([columns, *(found[place][:size] for place in added)]), fixed)


def _test(smaller: Estimate, larger: Estimate, inside: Inside) -> NestedTest:
    df = larger.rank - smaller.rank
    if larger.sandwich is None and larger.sigma > 0:
        f = max(smaller.solution.squared_error - larger.solution.squared_error, 0) / df / larger.sigma**2
        return NestedTest(smaller.formula, larger.formula, df, f, defined(f_tail(f, df, larger.df_resid)))
    # The restrictions are the sums of coefficients that no fit of the smaller formula can move.
    weights, _ = settled_sums(np.vstack([relations(larger), inside.columns]), list(range(len(larger.coef))))
    values, directions = values_and_directions(larger, weights)
    wald, p = f_test(larger, surprises(larger, values - weights @ inside.fixed, directions))
    note = why_untested(larger, directions) if wald is None else None
    return NestedTest(smaller.formula, larger.formula, df, wald, p, note)
