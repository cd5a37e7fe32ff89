"""The terms that a formula might lack, and a test of whether its errors follow one of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fitline.checks.alike import inflation_of
from fitline.checks.courses import is_of_time
from fitline.checks.rewrite import spelled
from fitline.checks.sampled import Sampled
from fitline.design.bind import Design
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.formula.parse import parse_expression
from fitline.formula.terms import Term, columns_in, factor_of
from fitline.formula.tree import Call, Name, Node, Number, Operation, children
from fitline.inference.distributions import t_tail
from fitline.series.clocks import HIGHEST_OF_TIME, names_a_time

SMALLEST_SHARE = 0.03  # of the squared error, that a missing term must explain
MOST_BENDS = 3
MOST_TESTED = 5  # at each turn, among those that explain the most
MOST_FEATURES, MOST_CROSSED = 60, 4  # the strongest features are tried for powers, and fewer for products
HIGHEST_POWER = 5
MOST_WORK = 5e8  # rows times the square of the terms


class Bend(NamedTuple):
    terms: tuple[str, ...]  # what to add to the formula
    features: tuple[str, ...]  # one for a curve, two for an interaction, none for the intercept
    values: Array
    is_offset: bool = False  # the slope that an offset fixes at 1 is something else


def candidates(rows: Sampled) -> list[Bend]:
    fit, design = rows.fit, rows.fit.design
    aliased = {alias.column for alias in fit.solution.aliased}
    places: dict[Term, list[int]] = {}
    for j, column in enumerate(fit.encoding.columns):
        if column.term and len(column.term.factors) == 1 and not _is_curve(column.term.factors[0].node):
            places.setdefault(column.term, []).append(j)
    single = {term: j for term, (j, *others) in places.items() if not others and j not in aliased}
    sizes = np.abs(fit.coef) * np.sqrt(np.concatenate([[0.0] * design.intercept, fit.profile.squares[:-1]]))
    strongest = sorted(single, key=lambda term: -sizes[single[term]])[:MOST_FEATURES]
    present = {term.key for term in design.terms}

    def values_of(term: Term) -> Array:
        j = single[term]
        return rows.matrix.numeric[j] if j in rows.matrix.numeric else rows.matrix.dot(np.eye(1, len(sizes), j)[0])

    bends = [] if design.has_constant else [Bend(("1",), (), np.ones(rows.batch.rows))]
    for offset, values in zip(design.offsets, evaluate([(f,) for f in design.offsets], rows.batch), strict=True):
        freed = factor_of(children(parse_expression(offset.code))[0])
        code = f"I({spelled(design, freed)})" if isinstance(freed.node, Operation) else spelled(design, freed)
        bends.append(Bend((code,), (freed.name,), in_units(values, design.has_constant), is_offset=True))
    for term in strongest:
        if not term.factors[0].is_label:
            highest = HIGHEST_OF_TIME if is_of_time(rows, term) or names_a_time(term.group) else HIGHEST_POWER
            bends += _curves(design, term, values_of(term), present, highest)
    for pair in combinations(strongest[:MOST_CROSSED], 2):
        factors = [term.factors[0] for term in pair]
        if pair[0].key | pair[1].key not in present and columns_in(pair[0]).isdisjoint(columns_in(pair[1])):
            first, second = (in_units(values_of(term), design.has_constant) for term in pair)
            text = ":".join(spelled(design, factor) for factor in factors)
            bends.append(Bend((text,), tuple(factor.name for factor in factors), first * second))
    return bends


def _is_curve(node: Node) -> bool:
    """A power, or a column of a spline."""
    return isinstance(node, Operation) or (isinstance(node, Call) and node.part is not None)


def _curves(design: Design, term: Term, values: Array, present: set[frozenset[str]], highest: int) -> Iterator[Bend]:
    """The next power; the next two, for an S; and the log of what spans an order of magnitude."""
    (factor,) = term.factors
    units = in_units(values, design.has_constant)
    raised = units
    lacking: tuple[str, ...] = ()
    for power in range(2, highest + 1):
        raised = raised * units
        higher = factor_of(Operation(("^",), (factor.node, Number(float(power)))))
        if frozenset([higher.code]) not in present:
            lacking += (spelled(design, higher),)
            yield Bend(lacking, (factor.name,), raised)
            if len(lacking) == 2:
                break
    log = f"log({factor.code})"
    if isinstance(factor.node, Name) and 0 < 10 * values.min() < values.max() and frozenset([log]) not in present:
        yield Bend((log,), (factor.name,), np.log(values))


def in_units(values: Array, centred: bool) -> Array:
    """About its mean, where an intercept allows it, so that a large offset does not swamp a power's curve."""
    values = values - values.mean() if centred else values
    return values / (np.abs(values).max() or 1.0)


class Space:
    """Least squares on the model's columns, within the sample's random rows, less any that are set aside."""

    def __init__(self, rows: Sampled, aside: Array) -> None:
        self.false_alarms, self.inflation = rows.false_alarms, partial(inflation_of, rows)
        self.weights = rows.weights * (rows.random & ~aside)
        drawn = int(np.count_nonzero(self.weights))
        self.whole = rows.batch.rows * len(rows.fit.coef) ** 2 <= MOST_WORK
        self.levels = levels = _levels(rows, self.weights)
        if self.whole:
            assert rows.fit.solution.root is not None
            basis = rows.fit.solution.root.T @ rows.matrix.dense(slice(0, rows.batch.rows))
            basis = levels.within(basis) if levels else basis
            # The columns are orthonormal over all the rows, and must be so over these.
            if drawn < rows.fit.profile.rows:
                sizes, axes = np.linalg.eigh((basis * self.weights) @ basis.T)
                kept = sizes > 1e-9 * sizes[-1]
                basis = (axes[:, kept] / np.sqrt(sizes[kept])).T @ basis
            self.leverage = np.einsum("ij,ij->j", basis, basis) * self.weights
            self.df = drawn - len(basis)
        else:  # leaving the model's columns in a candidate only understates it
            basis = np.full((1, rows.batch.rows), self.weights.sum() ** -0.5)
            self.leverage = rows.results.leverage * rows.counts
            self.df = min(drawn - 1, rows.fit.profile.rows - rows.fit.rank)
        if levels and self.whole:  # a level's rows are left out together, or a panel of two periods would show nothing
            self.leverage, self.df = self.leverage + 1 - np.sqrt(1 - levels.leverage), self.df - levels.df
        self.basis = basis
        # What is left of a bend whose levels stay in it would pass for another bend.
        self.most_bends = 1 if levels and not levels.whole else MOST_BENDS

    def leftover(self, values: Array) -> Array:
        """What the model's columns do not explain."""
        values = self.levels.within(values) if self.levels else values
        return values - (values @ (self.basis * self.weights).T) @ self.basis

    def squares(self, values: Array) -> Array:
        return np.einsum("...j,...j,j->...", values, values, self.weights)


def _levels(rows: Sampled, weights: Array) -> Any:
    if not rows.fit.design.absorbed:
        return None
    from fitline.absorb.among import levels_among
    from fitline.absorb.effects import FixedEffects

    effects = rows.fit.details(FixedEffects)
    return effects and levels_among(effects, rows.batch, weights, rows.complete)


def followed(space: Space, bends: Sequence[Bend], residual: Array) -> tuple[list[Bend], Array]:
    """The bends that the residuals follow, taken one at a time, and the residuals that are then left."""
    if not bends:
        return [], residual
    whole = np.array([bend.values for bend in bends])
    shapes, floor = space.leftover(whole), 1e-10 * space.squares(whole)
    leverage = space.leverage
    found: list[Bend] = []
    while len(found) < min(space.most_bends, space.df - 2):
        sizes = space.squares(shapes)
        sizes[~(sizes > floor)] = np.inf  # the model spans it already, as it does the square of a 0/1 column
        slopes = shapes @ (residual * space.weights) / sizes
        shares = np.nan_to_num(slopes**2 * sizes / space.squares(residual))
        for best in np.argsort(-shares)[:MOST_TESTED]:
            if shares[best] < SMALLEST_SHARE:
                return found, residual
            shape, df = shapes[best], space.df - len(found) - 1
            left, pull = residual - slopes[best] * shape, shape * space.weights / sizes[best]
            # The larger of the classical variance and HC3's, so that neither one odd row nor unequal spread is a bend.
            jackknife = pull * left / np.maximum(1 - leverage - pull * shape, 1e-6)
            variance = max(float(jackknife @ jackknife), float(space.squares(left) / df / sizes[best]))
            variance *= space.inflation(jackknife)  # nor is a drift in errors that are alike in time
            if t_tail(slopes[best] / np.sqrt(variance), df) * len(bends) < space.false_alarms:
                break
        else:
            break
        found.append(bends[best])
        residual, leverage, shapes = left, leverage + pull * shape, shapes - np.outer(shapes @ pull, shape)
    return found, residual
