"""All that the questions need to know of the rows: a few averages, which a saved model keeps.

An average effect is a weighted sum of the coefficients, and each weight is the mean of something over the rows. In the
usual formulas that something is another of the model's columns: the slope of `x:z` in x is z. Its mean is then known
exactly, for any number of rows. Any other comes from the sample.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Product
from fitline.design.encoding import Cell, Encoding
from fitline.design.slopes import slopes
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.formula.terms import factor_of
from fitline.formula.tree import Call, Name, Node, Number, Operation, names_in
from fitline.inference.estimate import Estimate
from fitline.inference.rows import residuals_of
from fitline.questions.inputs import Input, is_straight, one_row, places_by_input
from fitline.sources.base import Batch
from fitline.summary.record import Summary

Powers = frozenset[tuple[Node, float]]  # a product, as what is multiplied and the power of each


class Averaged(NamedTuple):
    """For one input. What is not known is NaN."""

    # For each of its places, and then for the offsets: the mean of that column's slope; or for labels, of what the
    # label is multiplied by.
    means: Array
    sampled: bool  # whether any of those is from only some of the rows
    strength: float | None  # the standard deviation of a row's prediction as this input alone takes its other values


@dataclass(frozen=True)
class Averages:
    inputs: list[Averaged]  # in the order of `places_by_input`
    centres: Mapping[str, float]  # where each column of numbers is held for an adjusted mean
    spreads: Mapping[str, float]  # its standard deviation, unless it is just 0 and 1
    rows: int  # how many there were to average over; 0 if the model had none

    def suit(self, encoding: Encoding) -> bool:
        shapes = [(len(places) + 1,) for places in places_by_input(encoding).values()]
        return [each.means.shape for each in self.inputs] == shapes


def averages_of(fit: Estimate, first_pass: Summary | None) -> Averages:
    rows = _rows_of(fit, first_pass)
    known = KnownMeans(fit)
    with np.errstate(all="ignore"):
        inputs = [_averaged(fit, each, places, known, rows) for each, places in places_by_input(fit.encoding).items()]
    return Averages(inputs, *_centres_and_spreads(fit, rows), rows.count if rows else 0)


def _averaged(fit: Estimate, moved: Input, places: list[int], known: KnownMeans, rows: _Rows | None) -> Averaged:
    parts = [(fit.encoding.columns[place].product, fit.encoding.columns[place].cell) for place in places]
    offsets = [((offset,), ()) for offset in fit.design.offsets if moved.is_in(offset)]
    means, sampled = [], False
    for product, cell in parts + offsets:
        others = tuple(pair for pair in cell if not moved.is_label or pair[0] != moved.name)
        if moved.is_label or moved.step:  # a column is in proportion to these
            product = moved.split(product)[1]
            mean = known.mean(powers_of(product), others)
        else:
            mean = known.mean_slope(product, others, moved.name)
        if math.isnan(mean) and rows:
            is_slope = not (moved.is_label or moved.step)
            values = slopes([product], moved.name, rows.batch)[0] if is_slope else rows.values(product, ())
            mean, sampled = rows.mean(np.where(rows.values((), others), values, 0)), rows.count < fit.profile.rows
        means.append(mean)
    folded = np.append(means[: len(parts)], sum(means[len(parts) :]))
    folded[np.isinf(folded)] = np.nan
    return Averaged(folded, sampled, _strength(fit, moved, places, rows))


@dataclass
class _Rows:
    """The sample's rows that were drawn at random and fitted. The others have a share of 0."""

    fit: Estimate
    batch: Batch
    shares: Array

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.shares))

    @cached_property
    def labels(self) -> dict[str, Array]:
        return {name: tally.identities.find(self.batch, name) for name, tally in self.fit.encoding.labels.items()}

    def values(self, product: Product, cell: Cell) -> Array:
        values = np.asarray(evaluate([product], self.batch)[0], float) if product else np.ones(self.batch.rows)
        for name, label in cell:
            values = values * (self.labels[name] == self.fit.encoding.levels[name].index(label))
        return values

    def mean(self, values: Array) -> float:
        return float(self.shares @ np.where(self.shares > 0, values, 0))


def _rows_of(fit: Estimate, first_pass: Summary | None) -> _Rows | None:
    if first_pass is None or first_pass.sample is None:
        return None
    sample, counts = first_pass.sample, fit.design.counts
    shares = sample.random * (sample.batch.numbers[counts] if counts else 1.0)  # a precision is no share of the rows
    if fit.design.absorbed:  # rows that were alone in their level are in the sample, but not in the fit
        shares = shares * residuals_of(fit, sample.batch).used
    return _Rows(fit, sample.batch, shares / shares.sum()) if shares.any() else None


class KnownMeans:
    """The means that follow from those of the model's own columns."""

    def __init__(self, fit: Estimate) -> None:
        self.means: dict[tuple[Powers, Cell], float] = {(frozenset(), ()): 1.0}
        if not fit.design.weights:
            for column, mean in zip(fit.encoding.columns[fit.design.intercept :], fit.profile.means, strict=False):
                self.means[powers_of(column.product), column.cell] = float(mean)

    def mean(self, powers: Powers, cell: Cell) -> float:
        return self.means.get((powers, cell), math.nan)

    def mean_slope(self, product: Product, cell: Cell, name: str) -> float:
        powers, total = dict(powers_of(product)), 0.0
        for base, power in powers.items():
            if any(found.text == name for found in names_in(base)):
                lowered = frozenset(item for item in (powers | {base: power - 1}).items() if item[1])
                total += power * _steady_slope(base, name) * self.mean(lowered, cell)
        return total


def powers_of(product: Product) -> Powers:
    powers: Counter[Node] = Counter()
    for factor in product:
        match _bare(factor.node):
            case Operation(("^",), (base, Number(power))):
                powers[_bare(base)] += power  # type: ignore[assignment]
            case node:
                powers[node] += 1
    return frozenset(powers.items())


def _bare(node: Node) -> Node:
    return _bare(node.argument) if isinstance(node, Call) and node.function in ("I", "offset") else node


def _steady_slope(node: Node, name: str) -> float:
    """NaN unless it is the same in every row, as for `x` and `I((x - 32) / 1.8)`."""
    if isinstance(node, Name):
        return 1.0
    if not is_straight(node):
        return math.nan
    anywhere = one_row({found.text: 1.0 for found in names_in(node)})
    return float(slopes([(factor_of(node),)], name, anywhere)[0][0])


def _strength(fit: Estimate, moved: Input, places: list[int], rows: _Rows | None) -> float | None:
    """Its terms are a sum of products: a part that it moves, times a part that it does not.

    Every row's second parts are paired with every row's first, which takes just a matrix of products for each side.
    The result does not depend on where any column's zero is.
    """
    columns = [fit.encoding.columns[place] for place in places]
    pairs = []
    for column in columns:
        own, rest = moved.split(column.product)
        own_cell = tuple(pair for pair in column.cell if moved.is_label and pair[0] == moved.name)
        pairs.append(((own, own_cell), (rest, tuple(pair for pair in column.cell if pair not in own_cell))))
    sizes = fit.coef[places].tolist()
    for offset in filter(moved.is_in, fit.design.offsets):
        pairs.append((((offset,), ()), ((), ())))
        sizes.append(1.0)
    if len(pairs) == len(places) == 1 and pairs[0][1] == ((), ()) and not fit.design.weights:
        return abs(sizes[0]) * math.sqrt(fit.profile.squares[places[0] - fit.design.intercept] / fit.profile.weight)
    if rows is None:
        return None
    # The side with fewer distinct parts is kept apart, and the other is summed for each of those.
    kept = min((0, 1), key=lambda side: len({pair[side] for pair in pairs}))
    summed: dict[tuple[Product, Cell], Array] = {}
    for pair, size in zip(pairs, sizes, strict=True):
        summed[pair[kept]] = summed.get(pair[kept], 0) + size * rows.values(*pair[1 - kept])
    sides = np.array([rows.values(*part) for part in summed]), np.array(list(summed.values()))
    own_parts, other_parts = sides[::-1] if kept else sides
    own_parts -= (own_parts @ rows.shares)[:, None]
    variance = np.sum((own_parts * rows.shares @ own_parts.T) * (other_parts * rows.shares @ other_parts.T))
    return math.sqrt(max(variance, 0)) if np.isfinite(variance) else None


def _centres_and_spreads(fit: Estimate, rows: _Rows | None) -> tuple[dict[str, float], dict[str, float]]:
    """A column's centre is its mean. One of 0 and 1 is two labels, which count equally."""
    profile, moments = fit.profile, {}
    for column, *found in zip(
        fit.encoding.columns[fit.design.intercept :], profile.means, profile.squares, strict=False
    ):
        if len(column.product) == 1 and isinstance(node := column.product[0].node, Name) and not column.cell:
            moments[node.text] = (found[0], found[1] / profile.weight)
    centres, spreads = {}, {}
    for name in fit.design.features.numbers:
        if rows and (name not in moments or fit.design.weights):
            values = np.asarray(rows.batch.numbers[name], float)
            moments[name] = (rows.mean(values), rows.mean((values - rows.mean(values)) ** 2))
        if name in moments:
            mean, variance = moments[name]
            is_flag = profile.ranges[name] == (0, 1) and math.isclose(variance, mean * (1 - mean))
            centres[name] = 0.5 if is_flag else float(mean)
            if not is_flag:
                spreads[name] = math.sqrt(variance)
    return centres, spreads
