"""The small phrases that findings are made of."""

from __future__ import annotations

from collections.abc import Iterable

MOST_LISTED = 4
LONGEST_LABEL = 40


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
