"""Whether a condition can be seen to fail for a whole stretch of rows, from what a file says of their columns.

This is the condition's own three-valued logic, on ranges in place of values. Where it cannot tell, it says neither.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from fitline.design.evaluator import Evaluator, Truth
from fitline.formula.derive import reads
from fitline.formula.kinds import number_for
from fitline.formula.tree import Call, Name, Node, Number, Operation, Text, as_labels, nodes_in
from fitline.sources.base import Batch

UNSURE = Truth(False, False)  # type: ignore[arg-type]
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def fails_throughout(node: Node, ends: Batch) -> bool:
    """`ends` has two rows: the lowest and the highest value of some columns, which have no gaps."""
    with np.errstate(all="ignore"):
        return bool(_truth(node, ends).fails)


def _is_constant(name: str, is_label: bool, ends: Batch) -> bool:
    if name not in (ends.labels if is_label else ends.numbers):
        return False
    low, high = ends.labels[name].codes if is_label else ends.numbers[name]
    return low == high


def _truth(node: Node, ends: Batch) -> Truth:
    # A NaN lies outside every range, and is not counted among a Parquet file's nulls.
    seeks_gaps = any(isinstance(inner, Call) and inner.function == "missing" for inner in nodes_in(node))
    if not seeks_gaps and all(_is_constant(name, is_label, ends) for name, is_label in reads(node)):
        holds, fails = Evaluator(ends).truth(node)
        return Truth(np.asarray(holds).all(), np.asarray(fails).all())  # type: ignore[arg-type]
    match node:
        case Operation(("not",), (operand,)):
            return _truth(operand, ends).denied()
        case Operation(("and" | "or" as joint, *_), operands):
            each = (_truth(operand, ends) for operand in operands)
            return reduce(Truth.both if joint == "and" else Truth.either, each)
        case Operation(("in" | "not in" as sign,), (subject, *choices)):
            among = reduce(Truth.either, (_compared("==", subject, choice, ends) for choice in choices))
            return among if sign == "in" else among.denied()
        case Operation((sign,), (left, right)) if sign in MIRRORED:
            if isinstance(left, Name):
                return _compared(sign, left, right, ends)
            return _compared(MIRRORED[sign], right, left, ends)
    return UNSURE


def _compared(sign: str, column: Node, typed: Node, ends: Batch) -> Truth:
    """A column of numbers or dates against a value. The ends of its range have the column's own type."""
    if not isinstance(column, Name) or as_labels(column) or column.text not in ends.numbers:
        return UNSURE
    value: Any
    match typed:
        case Number(value, whole):
            value = whole or value
        case Operation(("negate",), (Number(size),)):
            value = -size
        case Text(text):
            value = number_for(text, column)
        case _:
            return UNSURE
    low, high = ends.numbers[column.text]
    below, above = Truth(high < value, low >= value), Truth(low > value, high <= value)
    unequal = below.either(above)
    truths = {"<": below, ">": above, "!=": unequal}
    return (truths | {">=": below.denied(), "<=": above.denied(), "==": unequal.denied()})[sign]
