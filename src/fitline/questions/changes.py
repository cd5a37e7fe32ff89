"""How the average prediction changes when one input is given another value in every fitted row.

An effect is the special case of a slope, or of a label against its baseline, and both rest on the same averages. No row
is read, so a saved model gives the same answers.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.design.bind import Product
from fitline.design.derived import value_of
from fitline.design.encoding import Cell
from fitline.doubled import Array
from fitline.formula.tree import Call, Name, Node, Number, Operation, names_in
from fitline.inference.estimate import Estimate
from fitline.questions.averages import Averages, KnownMeans, powers_of
from fitline.questions.combinations import estimated, f_test, surprises, values_and_directions
from fitline.questions.inputs import Input, places_by_input
from fitline.sources.base import Batch

LOGARITHMS = ("log", "log2", "log10")


class Change(NamedTuple):
    """What is undefined is NaN."""

    estimate: float
    low: float
    high: float

    @property
    def could_be_none(self) -> bool:
        return bool(self.low <= 0 <= self.high and self.low < self.high)


class Changes:
    """Its sums are rows of weights: one for each coefficient, and then what the offsets add."""

    def __init__(self, fit: Estimate, averages: Averages) -> None:
        self.fit, self.places, self._known = fit, places_by_input(fit.encoding), KnownMeans(fit)
        self._means = {moved: averaged.means for moved, averaged in zip(self.places, averages.inputs, strict=True)}

    def sums_at(self, moved: Input, values: Sequence[Any], held: Mapping[Input, Array] | None = None) -> Array:
        """The average prediction at each value, but for a constant. NaN if that needs an average that was not kept.

        `held` gives other inputs a value beside each of those.
        """
        sums, given = np.zeros((len(values), len(self.fit.coef) + 1)), np.asarray(values)
        for place, mean in zip(self.places[moved], self._means[moved], strict=False):
            column = self.fit.encoding.columns[place]
            own, product, cell = _set(moved, given, column.product, column.cell, as_change=True)
            is_averaged = moved.is_label or is_straight_in(moved, column.product)
            for other, beside in (held or {}).items():
                if column.term and any(map(other.is_in, column.term.factors)):
                    factor, product, cell = _set(other, beside, product, cell)
                    own, is_averaged = own * factor, False
            if is_averaged:
                sums[:, place] = (own if moved.is_label else given) * mean
            else:
                sums[:, place] = own * self._known.mean(powers_of(product), cell)
        for offset in filter(moved.is_in, self.fit.design.offsets):
            sums[:, -1] += _set(moved, given, (offset,), (), as_change=True)[0]
        return sums

    def heights(self, sums: Array) -> Array:
        """Whether or not the data settles them."""
        return sums @ np.append(self.fit.coef, 1)

    def of(self, sums: Array) -> list[Change]:
        found = estimated(self.fit, sums[:, :-1], sums[:, -1])
        return [Change(*row) for row in np.transpose([found.estimate, found.low, found.high]).tolist()]

    def p_of_none(self, sums: Array) -> float | None:
        """For the claim that these sums, which are settled and independent, are all 0."""
        if not self.fit.has_errors:
            return None
        return f_test(self.fit, surprises(self.fit, *values_and_directions(self.fit, sums[:, :-1])))[1]


def is_straight_in(moved: Input, product: Product) -> bool:
    own = moved.split(product)[0]
    return len(own) == 1 and moved.is_steady_in(own[0])


def is_logarithm(node: Node) -> bool:
    """Of a column or of a product, such as `log(a / b)`, which is a sum with one part for each column."""
    match node:
        case Call("offset" | "I", argument):
            return is_logarithm(argument)
        case Call(function, argument):
            return function in LOGARITHMS and _is_product(argument)
    return False


def _is_product(node: Node) -> bool:
    match node:
        case Operation(("^",), (base, Number())) | Call("I" | "sqrt", base):
            return _is_product(base)
        case Operation(("*" | "/", *_), operands):
            return all(map(_is_product, operands))
    return isinstance(node, Name | Number)


def _set(
    moved: Input, values: Array, product: Product, cell: Cell, as_change: bool = False
) -> tuple[Array, Product, Cell]:
    """The part of a column that this input sets, at each of its values; then the rest of the column.

    With `as_change`, that part may be off by an amount that is the same at every value.
    """
    if moved.is_label:
        rest = tuple(pair for pair in cell if pair[0] != moved.name)
        return 1.0 * (values == dict(cell)[moved.name]), product, rest
    own, others = moved.split(product)
    if moved.step:
        return values, others, cell
    numbers = {name.text: np.ones(len(values)) for factor in own for name in names_in(factor.node)}
    if len(numbers) > 1 and not (as_change and len(own) == 1 and is_logarithm(own[0].node)):
        return np.full(len(values), np.nan), others, cell  # as in I(x / z), which is no product of two parts
    batch = Batch(len(values), numbers | {moved.name: values}, {}, "", 0, 0, lambda: values, str)
    part = math.prod((value_of(factor.node, batch) for factor in own), start=np.ones(len(values)))
    return np.where(np.isfinite(part), part, np.nan), others, cell
