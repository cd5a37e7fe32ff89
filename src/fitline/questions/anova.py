"""Whether each term matters as a whole. With classical errors these are the usual F tests; with others, Wald's.

Type 1 adds the terms in order. Type 2 sets each against all the others that do not contain it. Type 3 tests it with the
other labels counting equally and the other numbers at 0, as sum-to-zero contrasts do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.formula.terms import Term
from fitline.inference.estimate import Estimate
from fitline.questions.combinations import (
    are_settled,
    f_test,
    relations,
    settled_sums,
    surprises,
    values_and_directions,
    why_unsettled,
    why_untested,
)


class TermTest(NamedTuple):
    name: str
    df: int
    sum_sq: float | None = None  # only for least squares with classical errors
    f: float | None = None
    p: float | None = None
    note: str | None = None  # why there is no answer


def anova_of(fit: Estimate, kind: int, wanted: Callable[[str], bool] = lambda _: True) -> list[TermTest]:
    """In term order. The powers of a poly, and the columns of a spline, are one term."""
    places: dict[str, list[int]] = {}
    factors: dict[str, frozenset[str]] = {}
    for place, column in enumerate(fit.encoding.columns):
        if term := column.term:
            places.setdefault(name := whole_name(fit, term), []).append(place)
            factors[name] = factors.get(name, frozenset()) | term.key
    free = relations(fit)
    if kind == 1:
        return _in_turn(fit, free, list(places.items())[::-1])[::-1]
    interactions = [name for name in places if len(factors[name]) > 1]
    tests = []
    for name in filter(wanted, places):
        larger = [place for other in interactions if factors[name] < factors[other] for place in places[other]]
        if kind == 3 and larger:
            tests.append(_with_labels_equal(fit, name, places[name]))
        else:
            tests.append(_in_turn(fit, free, [(None, larger), (name, places[name])])[0])
    return tests


def whole_name(fit: Estimate, term: Term) -> str:
    """The terms that are tested together share it. In `x + C(x)` the labels keep their C(), to be told apart."""
    if any(factor.is_label and factor.name in fit.design.features.numbers for factor in term.factors):
        return ":".join(factor.code if factor.is_label else factor.name for factor in term.factors)
    return term.group


def _in_turn(fit: Estimate, free: Array, blocks: Sequence[tuple[str | None, list[int]]]) -> list[TermTest]:
    """Each named block of columns is dropped from the model that already lacks the blocks before it."""
    order = [place for _, places in blocks for place in places]
    weights, adds = settled_sums(free, order)
    values, directions = values_and_directions(fit, weights)
    found, tests, start, first = surprises(fit, values, directions), [], 0, 0
    for name, places in blocks:
        stop = start + int(adds[first : first + len(places)].sum())
        if name is not None and stop == start:
            why = "the absorbed effects or the other terms" if fit.design.absorbed else "the other terms"
            tests.append(TermTest(name, 0, note=f"{why} already explain it"))
        elif name is not None:
            tests.append(_tested(fit, name, found[start:stop], directions[:stop]))
        start, first = stop, first + len(places)
    return tests


def _with_labels_equal(fit: Estimate, name: str, places: list[int]) -> TermTest:
    """Each of the term's coefficients becomes the same contrast of the cells, averaged over the other labels."""
    columns = fit.encoding.columns
    cells = [dict(column.cell) for column in columns]
    products = {product: code for code, product in enumerate({column.product for column in columns})}
    product_of = np.array([products[column.product] for column in columns])
    weights = 1.0 * (product_of[places, None] == product_of)
    for label, levels in fit.encoding.levels.items():
        codes = {level: code for code, level in enumerate(levels)}
        has = np.array([codes[cell[label]] if label in cell else -1 for cell in cells])
        if label not in cells[places[0]]:
            weights[:, has >= 0] /= len(levels)
        elif baseline := set(codes.values()) - set(has[places].tolist()):
            weights *= (has[places, None] == has) - 1.0 * (has == baseline.pop())
        else:
            weights *= (has[places, None] == has) | (has < 0)
    if not (settled := are_settled(fit, weights)).all():
        return TermTest(name, len(places), note=why_unsettled(fit, weights[settled.argmin()]))
    values, directions = values_and_directions(fit, weights)
    return _tested(fit, name, surprises(fit, values, directions), directions)


def _tested(fit: Estimate, name: str, found: Array, directions: Array) -> TermTest:
    f, p = f_test(fit, found)
    if f is None:
        return TermTest(name, len(found), note=why_untested(fit, directions))
    has_squares = fit.method.least_squares and fit.sandwich is None
    return TermTest(name, len(found), f * len(found) * fit.sigma**2 if has_squares else None, f, p)
