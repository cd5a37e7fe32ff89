"""Whether each term matters as a whole. With classical errors these are the usual F tests; with others, Wald's.

Type 1 adds the terms in order. Type 2 sets each against all the others that do not contain it. Type 3 tests it with the
other labels counting equally and the other numbers at 0, as sum-to-zero contrasts do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fitline.design.bind import labels_of
from fitline.doubled import Array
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
            places.setdefault(term.group, []).append(place)
            factors[term.group] = factors.get(term.group, frozenset()) | term.key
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
    columns, levels = fit.encoding.columns, fit.encoding.levels
    cells = [dict(column.cell) for column in columns]
    weights = np.zeros((len(places), len(columns)))
    for row, place in zip(weights, places, strict=True):
        own, term = cells[place], columns[place].term
        assert term is not None
        baselines = {label: set(levels[label]) - {cells[each][label] for each in places} for label in labels_of(term)}
        for other, cell in enumerate(cells):
            if columns[other].product != columns[place].product:
                continue
            weight = 1 / np.prod([len(levels[label]) for label in cell if label not in own])
            for label, baseline in baselines.items():
                if label in cell:
                    weight *= (cell[label] == own[label]) - (cell[label] in baseline)
                elif baseline:  # a contrast takes out whatever is the same for every label
                    weight = 0
            row[other] = weight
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
