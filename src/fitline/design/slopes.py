"""How fast a formula's numbers change with one column, by the chain rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.bind import Product
from fitline.design.evaluator import ARITHMETIC, Evaluator
from fitline.doubled import Array
from fitline.formula.functions import FUNCTIONS
from fitline.formula.tree import Call, Name, Node, Operation, is_condition, names_in
from fitline.sources.base import Batch


def slopes(products: Sequence[Product], column: str, batch: Batch) -> list[Array]:
    """Each product's derivative in each row. What moves only in steps, as a condition does, has a slope of 0."""
    rule = _ChainRule(Evaluator(batch), column)

    def of_product(product: Product) -> Any:
        nodes = tuple(factor.node for factor in product)
        return rule.slope(Operation(("*",) * (len(nodes) - 1), nodes)) if nodes else 0.0

    with np.errstate(all="ignore"):
        return [np.broadcast_to(of_product(product), batch.rows) for product in products]


@dataclass(frozen=True)
class _ChainRule:
    values: Evaluator
    column: str

    def moves(self, node: Node) -> bool:
        return any(name.text == self.column for name in names_in(node))

    def slope(self, node: Node) -> Any:
        if not self.moves(node):
            return 0.0
        value = self.values.value
        match node:
            case Name():
                return 1.0
            case Call():
                return self.of_call(node)
            case Operation((), (only,)):
                return self.slope(only)
            case Operation(("negate",), (operand,)):
                return -self.slope(operand)
            case Operation(("^",), (base, exponent)):
                slope = value(exponent) * value(base) ** (value(exponent) - 1) * self.slope(base)
                return (
                    slope + value(node) * np.log(value(base)) * self.slope(exponent) if self.moves(exponent) else slope
                )
            case Operation(operators, operands) if not is_condition(node):
                return self.of_chain(operators, operands)
        return 0.0

    def of_call(self, call: Call) -> Any:
        function = FUNCTIONS[call.function]
        if function.slope is None:
            return self.slope(call.argument) if function.value is None else 0.0  # I() passes its argument on
        outer = function.slope(self.values.value(call.argument), **dict(call.settings))
        return (outer if call.part is None else outer[call.part - 1]) * self.slope(call.argument)

    def of_chain(self, operators: Sequence[str], operands: Sequence[Node]) -> Any:
        total, slope = self.values.value(operands[0]), self.slope(operands[0])
        for operator, operand in zip(operators, operands[1:], strict=True):
            value, own = self.values.value(operand), self.slope(operand)
            if operator == "*":
                slope = slope * value + total * own
            elif operator == "/":
                slope = (slope - total / value * own) / value
            else:
                slope = ARITHMETIC[operator](slope, own)
            total = ARITHMETIC[operator](total, value)
        return slope
