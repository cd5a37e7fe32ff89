"""A recursive-descent parser for formulas."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import PLAIN_NAME, Call, Dot, Name, Node, Number, Operation, pointing_at

MAX_DEPTH = 100
FUNCTIONS = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "I", "C", "poly")
LEVELS = (("+", "-"), ("*", "/"), (":",))

TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>{PLAIN_NAME})
      | (?P<backticks>`(?:[^`]|``)*+`)
      | (?P<text>"(?:[^"]|"")*+"|'(?:[^']|'')*+')
      | (?P<symbol>\*\*|[-+*/:^~(),=.])
      | (?P<stray>\S)""",
    re.VERBOSE,
)
BACKTICKS_HINT = "A column name with spaces or signs in it goes in backticks, as in `Wind speed`."


class Token(NamedTuple):
    kind: str  # a group of TOKEN, the symbol itself, or "end"
    text: str
    at: int


def parse_formula(formula: str) -> tuple[Node, Node]:
    """The trees on either side of the tilde."""
    if "~" not in formula:
        raise pointing_at(formula, 0, 'A formula needs a "~", as in "price ~ size + age".', UsageError)
    parser = _Parser(formula)
    target = parser.chain()
    parser.expect("~")
    features = parser.chain()
    parser.expect("end")
    return target, features


def parse_expression(text: str) -> Node:
    parser = _Parser(text)
    node = parser.chain()
    parser.expect("end")
    return node


def _tokens(formula: str) -> Iterator[Token]:
    for match in TOKEN.finditer(formula):
        kind, text = str(match.lastgroup), match.group()
        if kind in ("backticks", "text"):
            text = text[1:-1].replace(text[0] * 2, text[0])
        elif kind == "symbol":
            kind = "^" if text == "**" else text
        yield Token(kind, text, match.start())
    yield Token("end", "", len(formula))


class _Parser:
    def __init__(self, formula: str) -> None:
        self.formula = formula
        self.tokens = _tokens(formula)
        self.next = next(self.tokens)
        self.depth = 0

    def take(self) -> Token:
        token, self.next = self.next, next(self.tokens, self.next)
        return token

    def error(self, at: int, message: str) -> FitlineError:
        return pointing_at(self.formula, at, message, UsageError)

    def unexpected(self, token: Token, wanted: str) -> FitlineError:
        if token.kind == "end":
            return self.error(token.at, f"The formula ends where {wanted} should come.")
        if token.kind == "stray" and token.text in "`'\"":
            return self.error(token.at, f"This {token.text} is never closed.")
        hint = f" {BACKTICKS_HINT}" if token.kind in ("name", "number", "stray", "text") else ""
        return self.error(token.at, f'The formula has "{token.text}" where {wanted} should come.{hint}')

    def expect(self, kind: str) -> Token:
        if self.next.kind != kind:
            raise self.unexpected(self.next, 'a "+" or the end' if kind == "end" else f'a "{kind}"')
        return self.take()

    def chain(self, level: int = 0) -> Node:
        operators: list[str] = []
        operands = []
        while True:
            operands.append(self.chain(level + 1) if level + 1 < len(LEVELS) else self.signed())
            if self.next.kind not in LEVELS[level]:
                break
            operators.append(self.take().kind)
        return Operation(tuple(operators), tuple(operands), at=operands[0].at) if operators else operands[0]

    def signed(self) -> Node:
        at = self.next.at
        if self.depth > MAX_DEPTH:
            raise self.error(at, f"The formula is nested more than {MAX_DEPTH} deep. Write it more simply.")
        self.depth += 1
        node: Node
        if self.next.kind == "-":
            self.take()
            node = Operation(("negate",), (self.signed(),), at=at)
        else:
            node = self.atom()
            if self.next.kind == "^":
                self.take()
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
                return Number(float(token.text), at=token.at)
            case ".":
                return Dot(at=token.at)
            case "(":
                node = self.chain()
                self.expect(")")
                return node
        raise self.unexpected(token, "a column")

    def call(self, function: Token) -> Call:
        if function.text not in FUNCTIONS:
            known = ", ".join(FUNCTIONS)
            message = f'"{function.text}" is not a function that formulas know: {known}. {BACKTICKS_HINT}'
            raise self.error(function.at, message)
        self.expect("(")
        argument, option = self.chain(), None
        if function.text == "poly":
            option = self.option(
                "degree", "poly needs a whole degree of 1 or more, as in poly(x, 3).", r"0*[1-9][0-9]*"
            )
        elif function.text == "C" and self.next.kind == ",":
            option = self.option("ref", 'C takes a baseline, as in C(region, ref="west").', r"(?s).+")
        self.expect(")")
        return Call(function.text, argument, option, at=function.at)

    def option(self, keyword: str, usage: str, pattern: str) -> str:
        if self.next.kind != ",":
            raise self.error(self.next.at, usage)
        self.take()
        if self.next[:2] == ("name", keyword):
            self.take()
            self.expect("=")
        sign = self.take().text if self.next.kind == "-" else ""
        value = self.take()
        if value.kind not in ("number", "text", "name") or not re.fullmatch(pattern, sign + value.text):
            raise self.error(value.at, usage)
        return sign + value.text
