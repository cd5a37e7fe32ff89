"""A condition on rows, tied to the columns of a source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fitline.design.bind import Design, bind_expression
from fitline.design.derived import request_of
from fitline.design.evaluator import Evaluator, Truth
from fitline.formula.derive import supplied_in
from fitline.formula.tree import Name, Node, Operation, Text, as_labels, nodes_in
from fitline.sources.base import Batch, Column, Request


@dataclass(frozen=True)
class Condition:
    text: str  # as it was typed, which is what the nodes' places refer to
    node: Node

    @property
    def request(self) -> Request:
        """What `truth` reads. The names of `supplied` are among its numbers."""
        return request_of([self.node])

    @property
    def supplied(self) -> dict[str, Node]:
        """Each `lag`, `diff` and `line()` in it, the innermost first."""
        return supplied_in([self.node])

    def truth(self, batch: Batch) -> Truth:
        with np.errstate(all="ignore"):
            return Truth(*(np.broadcast_to(mask, batch.rows) for mask in Evaluator(batch).truth(self.node)))

    def named_labels(self) -> Iterator[Condition]:
        """Each match of a column against a label, as `column == label` or `column != label`."""
        for node in nodes_in(self.node):
            if isinstance(node, Operation) and node.operators[0] in ("==", "!=", "in", "not in"):
                sign = "==" if node.operators[0] in ("==", "in") else "!="
                columns = [operand for operand in node.operands if isinstance(as_labels(operand), Name)]
                labels = [operand for operand in node.operands if isinstance(operand, Text)]
                yield from (Condition(self.text, Operation((sign,), pair)) for pair in product(columns, labels))


def bind_condition(text: str, columns: Sequence[Column]) -> Condition:
    return Condition(text, bind_expression(text, columns, "condition"))


def supplied_by(designs: Sequence[Design], conditions: Sequence[Condition]) -> dict[str, Node]:
    """Each `lag`, `diff` and `line()` in any of them."""
    each = [*(design.supplied for design in designs), *(condition.supplied for condition in conditions)]
    return {name: node for supplied in each for name, node in supplied.items()}
