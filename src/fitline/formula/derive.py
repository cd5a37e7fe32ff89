"""Which parts of an expression become columns of their own, and what an expression reads.

Arithmetic on a row's numbers is done where it is needed. Anything else is *derived*: a source adds it as a column,
named as it is written, and the summary, the checks and the figures take it for one of the data's.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fitline.formula.functions import FUNCTIONS
from fitline.formula.tree import (
    Call,
    Derived,
    Line,
    Name,
    Node,
    Operation,
    as_labels,
    children,
    is_condition,
    nodes_in,
    shown,
    with_children,
)


def is_supplied(node: Node) -> bool:
    """Whether it cannot be worked out from the row alone: `lag`, `diff` and `line()`."""
    return isinstance(node, Line) or (isinstance(node, Call) and FUNCTIONS[node.function].earlier_rows)


def supplied_in(nodes: Iterable[Node]) -> dict[str, Node]:
    """Those, by the names under which a source must give them. One that is inside another comes before it."""
    found = [inner for node in nodes for inner in nodes_in(node, into_derived=True) if is_supplied(inner)]
    return {shown(node): node for node in reversed(found)}


def with_derived(node: Node) -> Node:
    if is_supplied(node) or (is_condition(node) and not _is_arithmetic(node)):
        return Derived(shown(node), node, at=node.at)
    return with_children(node, with_derived)


def _is_arithmetic(condition: Node) -> bool:
    """Whether it reads only numbers, and is unknown whenever one of them has a gap."""
    parts = list(nodes_in(condition))
    if any(isinstance(part, Call) and part.function in ("C", "missing") for part in parts):
        return False
    chooses = any(isinstance(part, Operation) and part.operators[0] in ("and", "or", "in", "not in") for part in parts)
    return not chooses or len(set(reads(condition))) == 1


def reads(node: Node) -> Iterator[tuple[str, bool]]:
    """The name of each column that it is worked out from, and whether that is read as labels."""
    inside = as_labels(node)
    if isinstance(node, Derived):
        yield from reads(node.node)
    elif isinstance(node, Name) or is_supplied(node):
        yield shown(node), False
    elif isinstance(inside, Name):
        yield inside.text, True
    else:
        for child in children(node):
            yield from reads(child)
