"""What messages and results are made of: numbers in words, small phrases, lines and tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

MOST_LISTED = 4
LONGEST_LABEL = 40
UNDEFINED = "-"


class Line(NamedTuple):
    text: str
    style: Literal["plain", "strong", "warning", "quiet"] = "plain"
    indent: int = 0
    wrap: bool = True  # a command is never wrapped, so that it can be copied


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str  # for each column, < or >; the last one repeats


Paragraph = Sequence[Line | Table]


def figure(value: float | None, digits: int = 5) -> str:
    """So many significant digits, written out in full from 0.0001 to a thousand million."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    text = f"{value + 0.0:.{digits}g}"
    # A rough figure is padded with zeros. In a precise one they would pass for digits, so the true ones are given.
    return f"{float(text) if digits <= 3 else value:.0f}" if "e+" in text and abs(value) < 1e9 else text


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<1e-300" if p < 1e-300 else f"{p:.2g}" if p < 0.01 else f"{p:.3f}"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def how_far(share: float) -> str:
    return f"{figure(100 * max(share, 0), 2)}%"


def listing(items: Iterable[str], most: int = MOST_LISTED, between: str = ", ") -> str:
    """`a, b and c`, or the first few and how many more there are."""
    names = list(items)
    *first, last = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{between.join(first)}{' ' if between == ', ' else between}and {last}" if first else last


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def agreeing(count: float, one: str, many: str) -> str:
    return one if count == 1 else many


def percentage(share: float) -> str:
    """Rounded, but never to none or all of what is only some."""
    return (
        f"{100 * share:.0f}%" if 0.01 <= share <= 0.99 or share in (0, 1) else "over 99%" if share > 0.5 else "under 1%"
    )


def rough(value: float, digits: int = 4) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.{max(digits, 9)}g}"


def exactly(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def in_quotes(label: str) -> str:
    return f'"{label}"' if len(label) <= LONGEST_LABEL else f'"{label[:LONGEST_LABEL]}..."'
