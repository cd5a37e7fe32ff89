"""The things that can be changed in a row, and which of a model's columns each one reaches.

They are the data's columns. What moves only in steps, as `I(age >= 18)` does, has no slope, so it counts as an input of
its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Product
from fitline.design.encoding import Encoding
from fitline.formula.functions import FUNCTIONS
from fitline.formula.terms import Factor
from fitline.formula.tree import Call, Name, Node, Operation, children, is_condition, names_in, nodes_in
from fitline.sources.base import Batch


class Input(NamedTuple):
    name: str
    is_label: bool
    step: Factor | None = None

    def is_in(self, factor: Factor) -> bool:
        return self in inputs_of(factor)

    def is_steady_in(self, factor: Factor) -> bool:
        """Whether it moves this factor by the same amount in every row."""
        return self.is_in(factor) and (self.is_label or self.step is not None or is_straight(factor.node))

    def split(self, product: Product) -> tuple[Product, Product]:
        """The factors that it moves, and the others."""
        own = tuple(filter(self.is_in, product))
        return own, tuple(factor for factor in product if factor not in own)


def inputs_of(factor: Factor) -> list[Input]:
    if factor.is_label:
        return [Input(factor.name, True)]
    smooth = dict.fromkeys(_smooth_names(factor.node))
    return [Input(name, False) for name in smooth] or [Input(factor.name, False, factor)]


def _smooth_names(node: Node) -> Iterator[str]:
    function = FUNCTIONS[node.function] if isinstance(node, Call) else None
    moves_in_steps = is_condition(node) or (function is not None and function.value and not function.slope)
    if isinstance(node, Name):
        yield node.text
    elif not moves_in_steps:
        for child in children(node):
            yield from _smooth_names(child)


def is_straight(node: Node) -> bool:
    """Whether its slopes are the same in every row, as those of `I((x - 32) / 1.8)` are."""
    return all(map(_keeps_straight, nodes_in(node)))


def _keeps_straight(node: Node) -> bool:
    match node:
        case Call(function):
            return function in ("I", "offset", "scale")
        case Operation(("*" | "/", *_) as operators, operands):
            signs = zip(("*", *operators), operands, strict=True)
            return [sign for sign, operand in signs if any(names_in(operand))] in ([], ["*"])
        case Operation(operators):
            return operators[0] in ("+", "-", "negate")
    return True


def places_by_input(encoding: Encoding) -> dict[Input, list[int]]:
    """In the formula's order. One that is only in an offset has no place."""
    places: dict[Input, list[int]] = {}
    for place, column in enumerate(encoding.columns):
        factors = column.term.factors if column.term else ()
        for each in dict.fromkeys(each for factor in factors for each in inputs_of(factor)):
            places.setdefault(each, []).append(place)
    for offset in encoding.design.offsets:
        for each in inputs_of(offset):
            places.setdefault(each, [])
    return places


def one_row(numbers: Mapping[str, float]) -> Batch:
    """A made-up row, in which to work out an expression."""
    return Batch(1, {name: np.array([value]) for name, value in numbers.items()}, {}, "", 0, 0, lambda: np.ones(1), str)


def baseline_of(encoding: Encoding, name: str) -> str:
    """The label that the others are set against."""
    terms = (term for term in encoding.design.terms for f in term.factors if f.name == name and f.baseline is not None)
    labels, chosen = encoding.levels[name], next(terms, None)
    if chosen is None:
        return labels[0]
    coded = [dict(column.cell)[name] for column in encoding.columns if column.term == chosen]
    return next((label for label in labels if label not in coded), coded[0])
