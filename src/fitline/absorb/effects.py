"""The absorbed effects of a fitted model: what they add to a prediction, what they cost, and how they are saved."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from fitline.absorb.levels import Levels
from fitline.absorb.leverage import Leverage
from fitline.absorb.links import Split, free_levels
from fitline.absorb.regression import Regression
from fitline.absorb.within import Within
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.solve.eliminate import PERFECT
from fitline.solve.solution import Solution
from fitline.sources.base import Batch
from fitline.words import Line, Paragraph, counted, defined, figure, listing

ANY_SLACK = 1e300


@dataclass(frozen=True, eq=False)
class FixedEffects:
    levels: Sequence[Levels]
    values: Sequence[Array]  # a prediction is the terms' part and one of these from each absorbed term
    splits: Sequence[Split]
    singletons: int
    within_squares: float  # of the target, once the levels are taken out
    explained: dict[str, list[str]]  # the terms that the levels leave nothing of, and which absorbed terms do that
    exact_leverage: Leverage | None = None  # not saved
    term_means: Array | None = None  # levels by terms, for a forecast's intervals: with one absorbed term and a time

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def counts(self) -> list[int]:
        return [len(each.keys) for each in self.levels]

    def df(self, nested: Sequence[bool] = ()) -> int:
        """Terms that are `nested` in clusters cost nothing, but the constant is always paid for."""
        among = [place for place in range(len(self.levels)) if not (nested and nested[place])]
        return max(free_levels(self.counts, self.splits, among), 1)

    @cached_property
    def average(self) -> float:
        return sum(
            float(np.average(values, weights=each.weights))
            for each, values in zip(self.levels, self.values, strict=True)
        )

    def codes_of(self, batch: Batch) -> list[Array] | None:
        """Each row's level of each term, or -1. None for made-up rows with no levels, which stand for the average."""
        if any(column.name not in batch.labels for each in self.levels for column in each.columns):
            return None
        return [each.of_new_rows(batch) for each in self.levels]

    def apart(self, codes: Sequence[Array]) -> list[tuple[Split, Array]]:
        """The rows whose levels were all fitted, but lie in sets that no fitted row connects."""
        known = np.logical_and.reduce([each >= 0 for each in codes])
        return [
            (split, known & (split.first_sets[codes[split.first]] != split.second_sets[codes[split.second]]))
            for split in self.splits
        ]

    def offset(self, batch: Batch) -> Array:
        codes = self.codes_of(batch)
        if codes is None:
            return np.full(batch.rows, self.average)
        total = reduce(operator.iadd, map(np.take, self._or_nothing, codes))
        for _, rows in self.apart(codes):
            total[rows] = np.nan
        return total

    @cached_property
    def _or_nothing(self) -> list[Array]:
        """With a last NaN, which the code -1 reaches."""
        return [np.append(values, np.nan) for values in self.values]

    def leverage(self, codes: Sequence[Array], rough: bool) -> Array | float:
        """The levels' share of it, for a row of weight 1. Where it is not known exactly it is NaN, unless `rough`."""
        if len(codes) > 1 and not rough:
            return self.exact_leverage.of_rows(codes) if self.exact_leverage else np.nan
        shares = sum(1 / each.weights[own] for each, own in zip(self.levels, codes, strict=True))
        return shares * self.df() / sum(self.counts)

    def within_r2(self, fit: Estimate) -> float | None:
        if not self.within_squares:
            return None
        r2 = 1 - fit.solution.squared_error / self.within_squares
        return max(r2, 0.0) if fit.method.least_squares else defined(r2)

    def facts(self, fit: Estimate) -> dict[str, Any]:
        absorbed = {each.name: len(each.keys) for each in self.levels}
        return {"absorbed": absorbed, "within_r2": self.within_r2(fit), "singletons": self.singletons}

    def notes(self, fit: Estimate) -> Paragraph:
        terms = listing(
            (f"{each.name} ({counted(len(each.keys), 'level')})" for each in self.levels), most=len(self.levels)
        )
        lines = [Line(f"Absorbed: {terms}. Within R² {figure(self.within_r2(fit), 4)}.")]
        for split in self.splits:
            first, second = (self.levels[place] for place in split[:2])
            if split.sets < len(second.keys):  # otherwise the first merely lies within the second
                lines.append(
                    Line(f"{first.name} and {second.name} fall into {split.sets:,} sets that no row connects.")
                )
        if self.singletons:
            lines.append(Line(f"Dropped for being alone in a level: {counted(self.singletons, 'row')}."))
        return lines


def fixed_effects_of(
    within: Within, regression: Regression, names: Sequence[str], solution: Solution
) -> tuple[FixedEffects, Solution]:
    """The effects; and the solution, in which a relation that holds only up to an effect binds no new row."""
    panel, explained, aliased = within.panel, {}, []
    for alias in solution.aliased:
        if by := _explaining(within, alias.relation):
            explained[names[alias.column]] = by
        aliased.append(alias._replace(slack=ANY_SLACK) if by else alias)
    values = [each.copy() for each in regression.residual_effects]
    values[0] += regression.columns.shift @ regression.residual
    _settle(values, panel.levels, panel.splits)
    target = float(within.products.hi[-1, -1])
    is_explained = target <= max(within.uncertainty[-1], PERFECT * within.sizes[-1]) ** 2
    term_means = None
    if len(panel.levels) == 1 and regression.columns.encoding.design.time is not None:
        term_means = within.effects[0][:, : len(names)] + within.columns.shift[1 : len(names) + 1]
    found = FixedEffects(
        panel.levels,
        values,
        panel.splits,
        panel.singletons,
        0.0 if is_explained else target,
        explained,
        Leverage.within_reach(panel.solver),
        term_means,
    )
    return found, replace(solution, aliased=aliased)


def _explaining(within: Within, relation: Array) -> list[str]:
    """The absorbed terms whose effects a combination of the features comes to; none if it comes to 0."""
    levels, size = within.panel.levels, len(relation)
    effects = [table[:, :size] @ relation for table in within.effects]
    constant = within.columns.shift[1 : size + 1] @ relation
    _settle(effects, levels, within.panel.splits)
    means = [np.average(each, weights=level.weights) for each, level in zip(effects, levels, strict=True)]
    spreads = [
        np.sqrt(level.weights @ (each - mean) ** 2) for each, mean, level in zip(effects, means, levels, strict=True)
    ]
    rounding = 1e-11 * (np.abs(relation) @ within.sizes[:size])
    varying = [
        level.name for level, spread in zip(levels, spreads, strict=True) if spread > max(rounding, 1e-6 * max(spreads))
    ]
    is_constant = abs(constant + sum(means)) * np.sqrt(levels[0].weights.sum()) > rounding
    return varying or ([levels[0].name] if is_constant else [])


def _settle(values: list[Array], levels: Sequence[Levels], splits: Sequence[Split]) -> None:
    """Only sums of effects are known. So a later term's average 0, in each set that it has with an earlier term."""
    for later in range(len(values) - 1, 0, -1):
        shared = [split for split in splits if max(split[:2]) == later]
        earlier, sets = 0, {0: np.zeros(len(values[0]), int), later: np.zeros(len(values[later]), int)}
        if shared:
            split = max(shared, key=lambda each: each.sets)
            earlier, sets = min(split[:2]), {split.first: split.first_sets, split.second: split.second_sets}
        weights = levels[later].weights
        means = np.bincount(sets[later], weights * values[later]) / np.bincount(sets[later], weights)
        values[later] -= means[sets[later]]
        values[earlier] += means[sets[earlier]]
