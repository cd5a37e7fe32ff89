"""A formula's expressions in another language, which supplies the words that SQL and spreadsheets do not share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.formula.functions import FUNCTIONS, Function
from fitline.formula.kinds import number_for
from fitline.formula.parse import parse_expression
from fitline.formula.spline import pieces
from fitline.formula.tree import (
    LOGIC,
    Call,
    Derived,
    Name,
    Node,
    Number,
    Operation,
    Text,
    as_labels,
    is_condition,
    shown,
)
from fitline.sources.base import clean_name

LONGEST = 10_000_000  # characters. A guard repeats its argument, so each level of nesting can double the length
SIGNS = {"==": "=", "!=": "<>"}

Key = str | tuple[str, Mapping[str, float]]  # a column of labels; or an expression, and the value that each label means
Lookup = Mapping[tuple[str, ...], float]  # a coefficient for each combination of labels


class Language(Protocol):
    """Values are floating-point numbers. A *truth* is whatever form suits a condition that may be unknown."""

    def literal(self, value: float) -> str: ...

    def column(self, name: str, guarded: bool) -> str:
        """If `guarded`, the cell may be a gap, which must give no value."""

    def called(self, function: Function, argument: str) -> str | None: ...

    def divisor(self, value: str) -> str: ...

    def power(self, base: str, exponent: str | float) -> str: ...

    def piecewise(self, value: str, edges: Sequence[str], bodies: Sequence[str]) -> str:
        """The body before the first edge that the value is below, or else the last."""

    def lookup(self, keys: Sequence[Key], coefficients: Lookup) -> str: ...

    def compared(self, left: str, sign: str, right: str) -> str: ...

    def among(self, name: str, labels: Sequence[str]) -> str: ...

    def same_label(self, name: str, other: str) -> str: ...

    def lacks_label(self, name: str) -> str: ...

    def lacks(self, value: str) -> str: ...

    def joined(self, operator: str, truths: Sequence[str]) -> str:
        """By `and`, `or` or `not`."""

    def as_number(self, truth: str) -> str: ...


def refusal(node: Node, why: str) -> FitlineError:
    return FitlineError(f"{shown(node)} cannot be exported: {why}.\nUse fitline predict, or export the table of terms.")


@dataclass(frozen=True)
class Translator:
    language: Language
    guarded: bool = False  # inside a derived column, where a gap need not leave the prediction empty
    bound: Mapping[str, str] = field(default_factory=dict)  # names that stand for text that is already translated

    def formula(self, text: str, **bound: str) -> str:
        """One of the formulas in the table of functions."""
        return replace(self, bound=bound).value(parse_expression(text))

    def value(self, node: Node) -> str:
        """In brackets wherever an operator shows, since the languages rank them differently."""
        language = self.language
        match node:
            case Derived(_, inner):
                return replace(self, guarded=True).value(inner)
            case Name(name):
                return self.bound.get(name) or language.column(name, self.guarded)
            case Number(number):
                return language.literal(number)
            case _ if is_condition(node):
                text = language.as_number(self.truth(node))
            case Call("spline", part=int(part)):
                text = self.spline(node, {part: 1.0})
            case Call():
                text = self.call(node)
            case Operation(("negate",), (operand,)):
                text = f"(- {self.value(operand)})"
            case Operation(("^",), (base, Number(power))):
                text = language.power(self.value(base), power)
            case Operation(("^",), (base, Operation(("negate",), (Number(power),)))):
                text = language.power(self.value(base), -power)
            case Operation(("^",), (base, exponent)):
                text = language.power(self.value(base), self.value(exponent))
            case Operation(operators, (first, *rest)):
                text = self.value(first)
                for operator, next_text in zip(operators, map(self.value, rest), strict=True):
                    text += f" {operator} {language.divisor(next_text) if operator == '/' else next_text}"
                text = f"({text})"
            case _:
                raise AssertionError(node)
        if len(text) > LONGEST:
            raise refusal(node, f"it would take more than {LONGEST:,} characters")
        return text

    def call(self, call: Call) -> str:
        function, argument = FUNCTIONS[call.function], self.value(call.argument)
        if function.same_as:
            settings = {keyword: self.language.literal(values[0]) for keyword, values in call.settings}
            return self.formula(function.same_as, x=argument, **settings)
        if text := self.language.called(function, argument):
            return text
        raise refusal(call, "the language has no such function")

    def spline(self, call: Call, coefficients: Mapping[int, float]) -> str:
        """The sum of a spline's columns, each times its coefficient, is one cubic between each pair of knots."""
        edges, starts, cubics = pieces(**dict(call.settings))
        summed = cubics[:, :, [part - 1 for part in coefficients]] @ list(coefficients.values())
        x, literal = self.value(call.argument), self.language.literal

        def horner(start: float, cubic: Array) -> str:
            *lower, highest = cubic.tolist() if cubic[2:].any() else cubic[:2].tolist()
            text = literal(highest)
            for coefficient in reversed(lower):
                text = f"({literal(coefficient)} + ({x} - {literal(start)}) * {text})"
            return text

        bodies = list(map(horner, starts.tolist(), summed))
        return self.language.piecewise(x, list(map(literal, edges.tolist())), bodies)

    def truth(self, node: Node) -> str:
        language = self.language
        match node:
            case Derived(_, inner):
                return replace(self, guarded=True).truth(inner)
            case Operation((operator, *_), operands) if operator in LOGIC:
                return language.joined(operator, list(map(self.truth, operands)))
            case Call("missing", argument):
                inside = as_labels(argument) or argument
                is_column = inside is not argument and isinstance(inside, Name)
                return language.lacks_label(shown(inside)) if is_column else language.lacks(self.value(inside))
            case Operation((sign,), operands) if is_condition(node) and any(map(as_labels, operands)):
                return self.compared_labels(node)
            case Operation((sign,), operands) if is_condition(node):
                subject = next(operand for operand in operands if not isinstance(operand, Text))
                left, *others = (self.comparable(operand, subject) for operand in operands)
                if sign not in ("in", "not in"):
                    return language.compared(left, SIGNS.get(sign, sign), others[0])
                found = language.joined("or", [language.compared(left, "=", other) for other in others])
                return found if sign == "in" else language.joined("not", [found])
        return language.compared(self.value(node), "<>", language.literal(0.0))

    def comparable(self, node: Node, subject: Node) -> str:
        return self.value(Number(number_for(node.value, subject) or 0.0) if isinstance(node, Text) else node)

    def compared_labels(self, node: Operation) -> str:
        (sign,), language = node.operators, self.language
        columns = [inside for inside in map(as_labels, node.operands) if inside]
        texts = [clean_name(operand.value) for operand in node.operands if isinstance(operand, Text)]
        if sign not in ("==", "!=", "in", "not in"):
            raise refusal(node, "programs differ in how they put text in order")
        if not all(isinstance(column, Name) for column in columns) or len(columns) + bool(texts) > 2:
            raise refusal(node, "a column of labels can only be matched with text, or with one other column")
        names = list(map(shown, columns))
        found = language.among(names[0], texts) if texts else language.same_label(*names)
        return found if sign in ("==", "in") else language.joined("not", [found])
