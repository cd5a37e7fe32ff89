"""The value of a checked expression in each row of a batch.

A condition has three values, as in SQL: it holds, it fails, or a gap leaves it unknown. As a number it is 1, 0 or NaN.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array, is_wide, rounded, widened
from fitline.formula.derive import is_supplied
from fitline.formula.functions import FUNCTIONS
from fitline.formula.kinds import number_for
from fitline.formula.terms import MAX_TERMS
from fitline.formula.tree import Call, Name, Node, Number, Operation, Text, as_labels, is_condition, shown
from fitline.sources.base import Batch, Labels, clean_name
from fitline.sources.cells.grammar import spell
from fitline.sources.cells.variants import case_matters, plain_word, without_decimals

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# Each with its opposite. Beside a gap neither is true.
ORDERINGS = {
    "<": (np.less, np.greater_equal),
    "<=": (np.less_equal, np.greater),
    ">": (np.greater, np.less_equal),
    ">=": (np.greater_equal, np.less),
}


class Truth(NamedTuple):
    """For each row, whether a condition holds and whether it fails. Where it is unknown, it does neither."""

    holds: Array
    fails: Array

    def denied(self) -> Truth:
        return Truth(self.fails, self.holds)

    def both(self, other: Truth) -> Truth:
        return Truth(self.holds & other.holds, self.fails | other.fails)

    def either(self, other: Truth) -> Truth:
        return Truth(self.holds | other.holds, self.fails & other.fails)


@dataclass
class Evaluator:
    """It keeps what it works out, since terms share their parts. The caller silences NumPy's warnings."""

    batch: Batch
    extended: bool = False
    known: dict[Node, Any] = field(default_factory=dict)

    def value(self, node: Node) -> Any:
        if node in self.known:
            return self.known[node]
        result: Any
        match node:
            case _ if isinstance(node, Name) or is_supplied(node):
                column = self.batch.numbers[node.text if isinstance(node, Name) else shown(node)]
                result = widened(column) if self.extended or is_wide(column) else np.asarray(column, float)
            case Number(number, whole):
                result = np.float64(number) if whole in (None, number) else widened(np.array([whole], np.uint64))[0]
            case _ if is_condition(node):
                holds, fails = self.truth(node)
                result = np.where(holds | fails, holds, np.nan)
            case Call(part=int(part)):
                result = self.value(replace(node, part=None))[part - 1]
            case Call(function, argument, settings=settings):
                result = self.value(argument)
                if compute := FUNCTIONS[function].value:
                    result = compute(rounded(result), **dict(settings))
            case Operation(("negate",), (operand,)):
                result = -self.value(operand)
            case Operation(("^",), (base, exponent)):
                result = self.power(base, exponent)
            case Operation(operators, (first, *rest)):
                result = self.value(first)
                for sign, operand in zip(operators, rest, strict=True):
                    result = ARITHMETIC[sign](result, self.value(operand))
        self.known[node] = result
        return result

    def power(self, base: Node, exponent: Node) -> Any:
        """A whole power is the product of two halves, which keeps extended precision."""
        if not (isinstance(exponent, Number) and exponent.value.is_integer() and 1 <= exponent.value <= MAX_TERMS):
            return rounded(self.value(base)) ** rounded(self.value(exponent))
        if exponent.value == 1:
            return self.value(base)
        half = exponent.value // 2
        low, high = (Operation(("^",), (base, Number(power))) for power in (half, exponent.value - half))
        return self.value(low) * self.value(high)

    def labels(self, node: Node) -> Labels:
        """A column's own, a date part's names, or the spelling of any other numbers."""
        if isinstance(node, Name):
            return self.batch.labels[node.text]
        values = rounded(self.value(node))
        known = np.isfinite(values)
        if isinstance(node, Call) and (names := FUNCTIONS[node.function].labels):
            return Labels(np.where(known, values - min(names), -1).astype(np.int32), list(names.values()))
        distinct = np.unique(values[known])
        return Labels(np.where(known, np.searchsorted(distinct, values), -1), [spell(value) for value in distinct])

    def truth(self, node: Node) -> Truth:
        match node:
            case Operation(("not",), (operand,)):
                return self.truth(operand).denied()
            case Operation(("and", *_), operands):
                return reduce(Truth.both, map(self.truth, operands))
            case Operation(("or", *_), operands):
                return reduce(Truth.either, map(self.truth, operands))
            case Call("missing", argument):
                inside = as_labels(argument)
                gaps = self.labels(inside).codes < 0 if inside else np.isnan(rounded(self.value(argument)))
                return Truth(gaps, ~gaps)
            case Operation((sign,), operands) if is_condition(node):
                if any(map(as_labels, operands)):
                    return self.compared_labels(sign, operands)
                subject = next(operand for operand in operands if not isinstance(operand, Text))
                return _compared(sign, [self.comparable(operand, subject) for operand in operands])
        return _compared("!=", [rounded(self.value(node)), 0.0])

    def comparable(self, node: Node, subject: Node) -> Any:
        """A column keeps its own type, so that a float32 0.1 equals the 0.1 that was typed."""
        match node:
            case Name(text):
                return self.batch.numbers[text]
            case Text(text):
                return number_for(text, subject)
            case Number(whole=int(whole)):
                return whole
        value = rounded(self.value(node))
        return value if np.ndim(value) else float(value)

    def compared_labels(self, sign: str, operands: Sequence[Node]) -> Truth:
        """Each distinct label is judged once, unless two columns meet."""
        columns = {node: self.labels(inside) for node in operands if (inside := as_labels(node))}
        texts = {node: clean_name(node.value) for node in operands if isinstance(node, Text)}
        described = (self.batch.column(shown(node)) for node in columns)
        exact = sign in ORDERINGS or any(column.spelling == "exact" for column in described)
        key: Callable[[str], str] = str if exact else label_key
        if len(columns) == 1 and sign not in ORDERINGS and (operands[0] in columns or sign in ("==", "!=")):
            ((codes, names),) = columns.values()
            found = _among(names, set(map(key, texts.values())), key)
            if not exact:
                found[_other_codes(names, found, set(texts.values()))] = False
            equal = Truth(np.append(found, False).take(codes), np.append(~found, False).take(codes))  # a gap is -1
            return equal if sign in ("==", "in") else equal.denied()
        keys = {node: list(map(key, column.names)) for node, column in columns.items()}
        every = sorted({*map(key, texts.values()), *chain.from_iterable(keys.values())})
        place = {name: float(place) for place, name in enumerate(every)}
        sides: dict[Node, Any] = {node: place[key(text)] for node, text in texts.items()}
        for node, column in columns.items():
            sides[node] = np.array([*(place[name] for name in keys[node]), np.nan])[column.codes]
        return _compared(sign, [sides[node] for node in operands])


def label_key(label: str) -> str:
    """The same for the spellings that a fit takes as one label: `south` and `South`, `1` and `1.0`."""
    return without_decimals(label if case_matters([[label, label.lower()]]) else plain_word(label))


def _other_codes(names: Sequence[str], found: Array, typed: Collection[str]) -> list[int]:
    """Those `found` that differ from what was typed where capitals are a code: beside `AaBb`, `AABB` is not `aabb`."""
    loose = [place for place in np.flatnonzero(found).tolist() if names[place] not in typed]
    if not loose:
        return []
    words = {names[place].lower() for place in loose}
    codes = {name.lower() for name in names if name.lower() in words and case_matters([[name]])}
    return [place for place in loose if names[place].lower() in codes]


def _among(names: Sequence[str], wanted: Collection[str], key: Callable[[str], str]) -> Array:
    """Of a million identifiers, only those that start like a wanted label are worth a closer look."""
    starts = tuple(label.lower() for label in wanted) if len(wanted) <= 100 else ""
    near = (name.lower().startswith(starts) or not name.isascii() for name in names)
    return np.array([close and key(name) in wanted for name, close in zip(names, near, strict=True)], bool)


def _compared(sign: str, sides: Sequence[Any]) -> Truth:
    left, *others = sides
    if sign in ORDERINGS:
        return Truth(*(compare(left, others[0]) for compare in ORDERINGS[sign]))
    if len(others) > 16 and not any(map(np.ndim, others)):
        found = np.isin(left, np.array(others, np.result_type(left, 1.0)))
        equal = Truth(found, ~found & ~np.isnan(left))
    else:
        equal = reduce(Truth.either, (_equal(left, other) for other in others))
    return equal if sign in ("==", "in") else equal.denied()


def _equal(left: Any, right: Any) -> Truth:
    if np.asarray(left).dtype.kind == "i" and isinstance(right, float) and right.is_integer() and abs(right) < 2**53:
        same = left == int(right)  # whole numbers have no gaps, and need not be made floats
        return Truth(same, ~same)
    return Truth(np.equal(left, right), np.less(left, right) | np.greater(left, right))
