"""The nodes of a parsed formula or condition, and how to write them out again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from fitline.errors import FitlineError

PLAIN_NAME = r"[^\W\d][\w.]*"
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in")
LOGIC = ("or", "and", "not")
PRECEDENCE = {"or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4)}
PRECEDENCE |= {"+": 5, "-": 5, "*": 6, "/": 6, ":": 7, "negate": 8, "^": 9}

Settings = tuple[tuple[str, tuple[float, ...]], ...]


@dataclass(frozen=True)
class Node:
    at: int = field(default=0, compare=False, kw_only=True)  # where it starts in the formula


@dataclass(frozen=True)
class Name(Node):
    text: str


@dataclass(frozen=True)
class Derived(Name):
    """A column that the data lacks, and a source adds under this name: `month(d)`, `lag(x)`."""

    node: Node


@dataclass(frozen=True)
class Number(Node):
    value: float
    whole: int | None = None  # every digit of one that is too long for a float, such as epoch nanoseconds


@dataclass(frozen=True)
class Text(Node):
    """A label or a date, in quotes."""

    value: str


@dataclass(frozen=True)
class Dot(Node):
    """Every other column."""


@dataclass(frozen=True)
class Line(Node):
    """`line()`, the number by which findings name a row."""


@dataclass(frozen=True)
class Operation(Node):
    """Operands joined by operators of one precedence.

    `negate` and `not` have a single operand. `in` and `not in` have the tested value, and then each choice.
    """

    operators: tuple[str, ...]
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Call(Node):
    function: str
    argument: Node
    option: str | None = None  # the degree of poly, the baseline of C, a spline's columns, a lag's steps
    settings: Settings = ()  # what is learned from the data unless it is given: knots, a mean
    part: int | None = None  # which of a spline's columns, from 1


def pointing_at(formula: str, at: int, message: str, kind: type[FitlineError] = FitlineError) -> FitlineError:
    """An error that shows the formula with a mark under the token at fault."""
    start = max(0, at - 60)
    excerpt = re.sub(r"\s", " ", formula[start : at + 40])
    return kind(f"{message}\n  {excerpt}\n  {' ' * (at - start)}^")


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if re.fullmatch(PLAIN_NAME, name) else "`" + name.replace("`", "``") + "`"


def shown(node: Node) -> str:
    """As results name it: without backticks, and without what was learned from the data."""
    return written(node, plain=True)


def written(node: Node, plain: bool = False, within: int = 0) -> str:
    """Text that parses to the same node. It is in brackets if it binds no tighter than the precedence `within`."""
    match node:
        case Derived(_, inner):
            return written(inner, plain, within)
        case Name(text):
            return text if plain else quoted(text)
        case Number(value, whole):
            return _numeral(value) if whole in (None, value) else str(whole)
        case Text(value):
            return "'" + value.replace("'", "''") + "'"
        case Line():
            return "line()"
        case Call("C", argument, None) if plain:
            return written(argument, plain, within)
        case Call(function, argument):
            inside = ", ".join([written(argument, plain), *_options(node, plain)])
            return f"{function}({inside})" + (f"[{node.part}]" if node.part else "")
        case Operation(operators, operands):
            rank = PRECEDENCE[operators[0]]
            text = _joined(operators, [written(operand, plain, rank) for operand in operands])
            return f"({text})" if rank <= within else text
    return "."


def _numeral(value: float) -> str:
    return repr(value).removesuffix(".0")


def _options(call: Call, plain: bool) -> Iterator[str]:
    if call.option is not None:
        yield 'ref="' + call.option.replace('"', '""') + '"' if call.function == "C" else call.option
    for keyword, values in call.settings:
        names_the_term = keyword == "knots" and call.option is None
        if names_the_term or not plain:
            listed = ", ".join(map(_numeral, values))
            yield f"{keyword}={listed}" if len(values) == 1 else f"{keyword}=({listed})"


def _joined(operators: tuple[str, ...], operands: list[str]) -> str:
    text, *rest = operands
    match operators[0]:
        case "negate":
            return f"-{text}"
        case "not":
            return f"not {text}"
        case "in" | "not in":
            return f"{text} {operators[0]} ({', '.join(rest)})"
    for operator, operand in zip(operators, rest, strict=True):
        text += operator + operand if operator in ("^", ":") else f" {operator} {operand}"
    return text


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Call):
        return (node.argument,)
    return node.operands if isinstance(node, Operation) else ()


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Call):
        return replace(node, argument=change(node.argument))
    if isinstance(node, Operation):
        return replace(node, operands=tuple(map(change, node.operands)))
    return node


def nodes_in(node: Node, into_derived: bool = False) -> Iterator[Node]:
    """The node and all that are under it, as they are written."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += [node.node] if into_derived and isinstance(node, Derived) else reversed(children(node))


def names_in(node: Node) -> Iterator[Name]:
    return (inner for inner in nodes_in(node) if isinstance(inner, Name))


def is_condition(node: Node) -> bool:
    if isinstance(node, Call):
        return node.function == "missing"
    return isinstance(node, Operation) and node.operators[0] in COMPARISONS + LOGIC


def as_labels(node: Node) -> Node | None:
    """What is inside `C()`, if that is what the node is."""
    return node.argument if isinstance(node, Call) and node.function == "C" else None
