"""The parser of formulas and conditions. It climbs by precedence, and evaluates nothing."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from fitline.errors import FitlineError, UsageError
from fitline.formula.foreign import INTERACTION, advice_for_function
from fitline.formula.functions import FUNCTIONS, WHOLE
from fitline.formula.kinds import number_for
from fitline.formula.tokens import Token, tokens_of
from fitline.formula.tree import (
    COMPARISONS,
    PRECEDENCE,
    Call,
    Dot,
    Line,
    Name,
    Node,
    Number,
    Operation,
    Text,
    children,
    nodes_in,
    pointing_at,
)

MAX_DEPTH = 100
MAX_HEIGHT = 2 * MAX_DEPTH + 5  # one pair of brackets can hold several levels of operators
ADDED_LEVELS = 4  # a term's code may be deeper than what was typed, by a C(), or the I() and power of a poly
TERMS = PRECEDENCE["+"]  # outside all brackets a formula has nothing looser, and "|" divides its parts
OPERAND_STARTS = ("name", "backticks", "number", "text", "(", "!", "-")
BACKTICKS_HINT = "A column name with spaces or signs in it goes in backticks, as in `Wind speed`."
T = TypeVar("T")


class Parts(NamedTuple):
    """`target ~ features | absorbed | endogenous ~ instruments`"""

    target: Node
    features: Node
    absorbed: Node | None = None
    endogenous: Node | None = None
    instruments: Node | None = None


def parse_parts(formula: str) -> Parts:
    if "~" not in formula:
        raise pointing_at(formula, 0, 'A formula needs a "~", as in "price ~ size + age".', UsageError)
    parser = _Parser(formula, "formula")
    target = parser.whole(TERMS)
    parser.expect("~")
    parts = Parts(target, parser.whole(TERMS))
    while parts.instruments is None and parser.accept("|"):
        part = parser.whole(TERMS)
        if parser.accept("~"):
            parts = parts._replace(endogenous=part, instruments=parser.whole(TERMS))
        elif parts.absorbed is None:
            for node in nodes_in(part):
                if isinstance(node, Operation) and node.operators == ("^",) and isinstance(node.operands[1], Name):
                    raise parser.error(node.at, 'Absorbed columns are crossed by ":", as in "y ~ x | industry:year".')
            parts = parts._replace(absorbed=part)
        else:
            raise parser.error(part.at, 'Absorbed columns are joined by "+", as in "y ~ x | firm + year".')
    if parser.next.kind == "|":
        raise parser.error(parser.next.at, 'The instruments come last, as in "y ~ x | firm | educ ~ z".')
    parser.expect("end")
    return parts


def split_at_bar(formula: str) -> tuple[str, str]:
    """The text up to the end of the features, and the rest: any absorbed columns and instruments."""
    parser = _Parser(formula, "formula")
    parser.whole(TERMS)
    parser.expect("~")
    parser.whole(TERMS)
    return formula[: parser.next.at].rstrip(), f" {formula[parser.next.at :]}".rstrip()


def parse_expression(text: str, noun: str | None = None) -> Node:
    """Arithmetic or a condition. Give the `noun` for messages if a user typed it, and none for a term's code."""
    parser = _Parser(text, noun or "term", 0 if noun else ADDED_LEVELS)
    node = parser.whole(0)
    parser.expect("end")
    return node


class _Parser:
    def __init__(self, formula: str, noun: str, spare: int = 0) -> None:
        self.formula, self.noun = formula, noun
        self.deepest, self.tallest = MAX_DEPTH + spare, MAX_HEIGHT + spare
        self.tokens = tokens_of(formula)
        self.next = next(self.tokens)
        self.after = next(self.tokens, self.next)
        self.depth = 0  # of brackets and signs
        self.open = 0  # expressions that are not finished

    def take(self) -> Token:
        token, self.next, self.after = self.next, self.after, next(self.tokens, self.after)
        return token

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        if found:
            self.take()
        return found

    def expect(self, kind: str) -> None:
        if not self.accept(kind):
            joint = 'a "+"' if self.noun == "formula" else "an operator"
            raise self.unexpected(self.next, f"{joint} or the end" if kind == "end" else f'a "{kind}"')

    def error(self, at: int, message: str) -> FitlineError:
        return pointing_at(self.formula, at, message, UsageError)

    def too_deep(self, at: int) -> FitlineError:
        return self.error(at, f"The {self.noun} is nested more than {MAX_DEPTH} deep. Write it more simply.")

    def unexpected(self, token: Token, wanted: str) -> FitlineError:
        if token.kind == "end":
            return self.error(token.at, f"The {self.noun} ends where {wanted} should come.")
        if token.kind == "stray" and token.text in "`'\"":
            return self.error(token.at, f"This {token.text} is never closed.")
        hint = f" {BACKTICKS_HINT}" if token.kind in ("name", "number", "stray", "text", "[") else ""
        if token.text.lower() == "is":
            hint = " Compare with ==, and ask for a gap with missing(x)."
        elif token.text == "#":
            hint = f" {INTERACTION} {BACKTICKS_HINT}"
        elif token.operator in COMPARISONS and self.noun == "formula":
            hint = f" A condition goes inside I(), as in I(age >= 18). {BACKTICKS_HINT}"
        return self.error(token.at, f'The {self.noun} has "{token.text}" where {wanted} should come.{hint}')

    def whole(self, loosest: int) -> Node:
        """An expression that is not too tall for the functions that walk it."""
        node = self.expression(loosest)
        level = [node]
        for _ in range(self.tallest):
            if not (level := [child for parent in level for child in children(parent)]):
                return node
        raise self.too_deep(level[0].at)

    def operator(self) -> tuple[str, int]:
        """The operator that follows an operand, and its precedence: -1 if there is none."""
        name = self.next.operator
        if name == "not":
            name = "not in" if self.after.operator == "in" else ""
        return name, PRECEDENCE.get(name, -1)

    def expression(self, loosest: int) -> Node:
        """Operands joined by operators of this precedence or a tighter one."""
        self.open += 1
        if self.open > self.tallest:
            raise self.too_deep(self.next.at)
        node = self.signed(loosest)
        while (rank := self.operator()[1]) >= loosest:
            operators: list[str] = []
            operands = [node]
            while self.operator()[1] == rank:
                if operators and operators[0] in COMPARISONS:
                    raise self.error(self.next.at, 'Join two comparisons with "and", as in 18 <= age and age < 65.')
                operators.append(self.operator()[0])
                for _ in operators[-1].split():
                    self.take()
                if operators[-1] in ("in", "not in"):
                    operands += self.listed(lambda: self.expression(TERMS))
                else:
                    operands.append(self.expression(rank + 1))
            node = Operation(tuple(operators), tuple(operands), at=node.at)
        self.open -= 1
        return node

    def listed(self, item: Callable[[], T]) -> list[T]:
        closing = "]" if self.next.kind == "[" else ")"
        self.expect("[" if closing == "]" else "(")
        items = []
        while not self.accept(closing):
            items.append(item())
            if self.next.kind != closing:
                self.expect("," if self.next.kind != "end" else closing)
        return items

    def signed(self, loosest: int = TERMS) -> Node:
        at = self.next.at
        if self.depth > self.deepest:
            raise self.too_deep(at)
        self.depth += 1
        node: Node
        denies = self.next.kind == "!" or (self.next.operator == "not" and self.after.kind in OPERAND_STARTS)
        if denies and loosest < TERMS:
            self.take()
            node = Operation(("not",), (self.expression(PRECEDENCE["not"]),), at=at)
        elif self.accept("-"):
            node = Operation(("negate",), (self.signed(),), at=at)
        else:
            node = self.atom()
            if self.accept("^") or self.accept("**"):
                node = Operation(("^",), (node, self.signed()), at=at)
        self.depth -= 1
        return node

    def atom(self) -> Node:
        token = self.take()
        match token.kind:
            case "name" if self.next.kind == "(":
                return self.call(token)
            case "name" | "backticks":
                return Name(token.text, at=token.at)
            case "number" if math.isfinite(float(token.text)):
                value = float(token.text)
                is_long = 2**53 <= value < 2**64 and token.text.isdecimal()
                return Number(value, int(token.text.lstrip("0")) if is_long else None, at=token.at)
            case "text":
                return Text(token.text, at=token.at)
            case ".":
                return Dot(at=token.at)
            case "(":
                node = self.expression(0)
                self.expect(")")
                return node
        raise self.unexpected(token, "a column")

    def call(self, name: Token) -> Node:
        self.expect("(")
        if name.text == "line":
            self.expect(")")
            return Line(at=name.at)
        if name.text not in FUNCTIONS:
            if advice := advice_for_function(name.text, list(FUNCTIONS)):
                raise self.error(name.at, f'"{name.text}" is not a function that formulas know. {advice}')
            known = ", ".join(FUNCTIONS)
            raise self.error(name.at, f'"{name.text}" is not a function that formulas know: {known}. {BACKTICKS_HINT}')
        function, argument = FUNCTIONS[name.text], self.expression(0)
        option, settings = self.options(name.text)
        if name.text == "poly" and option is None:
            raise self.error(self.next.at, function.usage)
        self.expect(")")
        part = None
        if function.parts and self.accept("["):
            part = int(self.word(WHOLE, "A spline's columns are numbered from 1."))
            self.expect("]")
        in_order = tuple((keyword, settings[keyword]) for keyword in function.settings if keyword in settings)
        call = Call(name.text, argument, option, in_order, part, at=name.at)
        if fault := function.fault(call):
            raise self.error(name.at, fault)
        return call

    def options(self, name: str) -> tuple[str | None, dict[str, tuple[float, ...]]]:
        """What follows a function's argument: its option, by place or by keyword, and its settings."""
        function, option = FUNCTIONS[name], None
        settings: dict[str, tuple[float, ...]] = {}
        while function.usage and self.accept(","):
            at, keyword = self.next.at, function.option or ""
            if self.next.kind == "name" and self.after.kind == "=":
                keyword = self.take().text
                self.take()
            if keyword in function.settings and keyword not in settings:
                settings[keyword] = tuple(self.listed(self.number) if self.next.kind in ("(", "[") else [self.number()])
                if function.settings[keyword] not in (None, len(settings[keyword])):
                    raise self.error(at, function.usage)
            elif keyword == function.option and option is None:
                option = self.word(r"(?s).+" if name == "C" else WHOLE, function.usage)
            else:
                raise self.error(at, function.usage)
        return option, settings

    def word(self, pattern: str, usage: str) -> str:
        sign = "-" if self.accept("-") else ""
        token = self.take()
        if token.kind not in ("number", "text", "name") or not re.fullmatch(pattern, sign + token.text):
            raise self.error(token.at, usage)
        return sign + token.text

    def number(self) -> float:
        sign = -1 if self.accept("-") else 1
        token = self.take()
        if token.kind == "text" and sign > 0 and (days := number_for(token.text, Dot())) is not None:
            return days
        if token.kind != "number" or not math.isfinite(float(token.text)):
            raise self.error(token.at, "A number should come here, or a date in quotes.")
        return sign * float(token.text)
