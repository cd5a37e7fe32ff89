"""The nodes of a parsed formula, and how to write them out again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from fitline.errors import FitlineError

PLAIN_NAME = r"[^\W\d][\w.]*"
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, ":": 3, "negate": 4, "^": 5}


@dataclass(frozen=True)
class Node:
    at: int = field(default=0, compare=False, kw_only=True)  # where it starts in the formula


@dataclass(frozen=True)
class Name(Node):
    text: str


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Dot(Node):
    """Every other column."""


@dataclass(frozen=True)
class Operation(Node):
    """Operands joined by operators of one precedence, or a single operand under `negate`."""

    operators: tuple[str, ...]
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Call(Node):
    function: str
    argument: Node
    option: str | None = None  # the degree of poly, or the baseline of C


def pointing_at(formula: str, at: int, message: str, kind: type[FitlineError] = FitlineError) -> FitlineError:
    """An error that shows the formula with a mark under the token at fault."""
    start = max(0, at - 60)
    shown = re.sub(r"\s", " ", formula[start : at + 40])
    return kind(f"{message}\n  {shown}\n  {' ' * (at - start)}^")


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if re.fullmatch(PLAIN_NAME, name) else "`" + name.replace("`", "``") + "`"


def written(node: Node, spell: Callable[[str], str] = quoted, within: int = 0) -> str:
    match node:
        case Name(text):
            return spell(text)
        case Number(value):
            return repr(value).removesuffix(".0")
        case Call("C", argument, str(baseline)):
            return f'C({written(argument, spell)}, ref="' + baseline.replace('"', '""') + '")'
        case Call(function, argument, option):
            return f"{function}({written(argument, spell)}{f', {option}' if option else ''})"
        case Operation(operators, operands):
            rank = PRECEDENCE[operators[0]]
            text = written(operands[0], spell, rank)
            for operator, operand in zip(operators, operands[1:], strict=False):
                gap = "" if operator in "^:" else " "
                text += gap + operator + gap + written(operand, spell, rank)
            text = "-" + text if operators == ("negate",) else text
            return f"({text})" if rank <= within else text
    return "."


def names_in(node: Node) -> Iterator[Name]:
    match node:
        case Name():
            yield node
        case Call(_, argument):
            yield from names_in(argument)
        case Operation(_, operands):
            for operand in operands:
                yield from names_in(operand)


def renamed(node: Node, rename: Callable[[Name], str]) -> Node:
    match node:
        case Name():
            return replace(node, text=rename(node))
        case Call(_, argument):
            return replace(node, argument=renamed(argument, rename))
        case Operation(_, operands):
            return replace(node, operands=tuple(renamed(operand, rename) for operand in operands))
    return node
