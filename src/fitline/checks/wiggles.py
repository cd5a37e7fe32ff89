"""A bend that powers do not cure, and the spline that would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.checks.bends import Bend, Space
from fitline.checks.courses import is_time
from fitline.checks.rewrite import terms_using
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.formula import spline
from fitline.formula.spread import Spread, spread_of
from fitline.formula.terms import Term, columns_in
from fitline.formula.tree import Call, Name, quoted
from fitline.inference.distributions import f_tail

TESTED_COLUMNS, OFFERED_COLUMNS = 8, (3, 4, 5, 6, 8, 10, 12, 16, 20)
ROWS_EACH = 6  # for each of a spline's columns; and it needs two distinct values for each
SMALLEST_SHARE = 0.1  # of the squared error that the powers leave
MOST_FEATURES, SLICES = 6, 24


class Wiggle(NamedTuple):
    feature: str
    term: str  # what to write
    replaced: list[Term]
    left: Array  # the residuals with the spline


def wiggle_in(rows: Sampled, space: Space, found: Sequence[Bend], left: Array) -> Wiggle | None:
    """`left` is the residuals without the bends that were `found`. Their features are tried first."""
    design = rows.fit.design
    if not (design.has_constant and space.whole) or space.df < ROWS_EACH * TESTED_COLUMNS:
        return None
    curved = [bend.features[0] for bend in found if len(bend.features) == 1]
    names = sorted(design.features.numbers, key=lambda name: name not in curved)
    own = {name: terms_using(design, [name]) for name in names[:MOST_FEATURES]}
    earlier = np.array([bend.values for bend in found]).reshape(len(found), rows.batch.rows)
    for name, terms in own.items():
        stands_alone = all(len(term.factors) == len(columns_in(term)) == 1 for term in terms)
        if not terms or not stands_alone or name in design.supplied or set(terms) & set(design.endogenous):
            continue
        if name in (*design.dates, design.time):  # a curve that follows a series' every turn forecasts nothing
            continue
        if is_time(rows, name):  # a spline would follow any drift, and then go on as its last few rows did
            continue
        values = rows.batch.numbers[name]
        if not _may_wiggle(values, left, space.weights):
            continue
        spread = spread_of(values[space.weights > 0])
        if (basis := _basis(values, spread, TESTED_COLUMNS)) is None:
            continue
        p, rest = _tested(space, earlier, basis, left)
        if p * len(own) < rows.false_alarms / 10:
            width = _best_width(rows, space, name, spread)
            if width > len(terms):
                return Wiggle(name, f"spline({quoted(name)}, {width})", terms, rest)
    return None


def _may_wiggle(values: Array, left: Array, weights: Array) -> bool:
    """A quick look that spares clean data the test: do the errors' means differ between slices of the feature?"""
    order = np.argsort(values)
    starts = np.arange(SLICES) * len(order) // SLICES
    sums, totals = (np.add.reduceat(column[order], starts) for column in (weights * left, weights))
    between = np.sum(sums[totals > 0] ** 2 / totals[totals > 0])
    return bool(between > SMALLEST_SHARE / 3 * (weights @ left**2))


def _basis(values: Array, spread: Spread, width: int) -> Array | None:
    """None if there are too few rows or distinct values for so many columns."""
    if spread.tally is None or len(spread.tally.values) < 2 * width or spread.count < ROWS_EACH * width:
        return None
    call = Call("spline", Name("x"), str(width))
    settings = dict(spline.knots_and_bounds(call, spread))
    if spline.fault(replace(call, settings=tuple(settings.items()))):
        return None
    return spline.columns(values, settings["knots"], settings["bounds"])


def _orthonormal(space: Space, shapes: Array) -> Array:
    """Shapes that span the same, less any that are nothing but rounding."""
    sizes, axes = np.linalg.eigh((shapes * space.weights) @ shapes.T)
    kept = sizes > 1e-10 * space.weights.sum()
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ shapes


def _tested(space: Space, earlier: Array, basis: Array, left: Array) -> tuple[float, Array]:
    """The p-value of what the spline adds to the model and the `earlier` shapes, and the residuals with it."""
    earlier, basis = _orthonormal(space, space.leftover(earlier)), space.leftover(basis)
    added = _orthonormal(space, basis - (basis * space.weights) @ earlier.T @ earlier)
    slopes, df = added @ (left * space.weights), space.df - len(earlier) - len(added)
    if not slopes @ slopes > SMALLEST_SHARE * space.squares(left):
        return 1.0, left
    rest = left - slopes @ added
    leverage = space.leverage + ((earlier**2).sum(axis=0) + (added**2).sum(axis=0)) * space.weights
    # The smaller of the classical statistic and HC3's, so that neither one odd row nor unequal spread is a bend.
    scores = added * (space.weights * rest / np.maximum(1 - leverage, 1e-6))
    robust = slopes @ np.linalg.pinv(scores @ scores.T) @ slopes
    classical = slopes @ slopes * df / space.squares(rest)
    return f_tail(min(robust, classical) / len(added) / space.inflation(scores), len(added), df), rest


def _best_width(rows: Sampled, space: Space, name: str, spread: Spread) -> int:
    """By the Bayesian information criterion, with the spline in place of the feature's own terms."""
    columns = rows.fit.encoding.columns
    is_own = np.array([name in columns_in(column.term) for column in columns])
    design_matrix = rows.matrix.dense(slice(0, rows.batch.rows))
    others = design_matrix[~is_own]
    others = _orthonormal(space, others / (np.abs(others).max(axis=1, keepdims=True) + 1e-300))

    def leftover(values: Array) -> Array:
        return values - (values * space.weights) @ others.T @ others

    target = leftover(rows.results.residual + rows.fit.coef[is_own] @ design_matrix[is_own])
    criteria = {}
    for width in OFFERED_COLUMNS:
        if (basis := _basis(rows.batch.numbers[name], spread, width)) is not None:
            shapes = _orthonormal(space, leftover(basis))
            squares = space.squares(target - (shapes @ (target * space.weights)) @ shapes)
            criteria[width] = spread.count * np.log(squares) + width * np.log(spread.count)
    return min(criteria, key=criteria.__getitem__)
