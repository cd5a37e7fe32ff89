"""A number such as -200 or 9999 that stands for a gap."""

from __future__ import annotations

import re

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.words import agreeing, exactly, listing, rough

CUSTOMARY = re.compile(r"-9(\.9+)?|-0\.99+|-?(9+[789]|7{3,}|8{3,})(\.9+)?")
FEWEST_TIES = 3
FEWEST_VALUES = 10  # among fewer, such as a handful of doses, a wide step is nothing odd


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    design = rows.fit.design
    columns: dict[float, list[str]] = {}
    for name in design.inputs:
        ends = rows.fit.profile.ranges[name]
        for end in ends if name not in design.dates else ():
            if _stands_apart(rows.batch.numbers[name], end, ends):
                columns.setdefault(end, []).append(name)
    if not columns:
        return None
    numbers, count = rows.batch.numbers, len(columns)
    affected = np.any([numbers[name] == code for code, names in columns.items() for name in names], axis=0)
    first = next(iter(columns.values()))[0]
    rest = numbers[first][~np.isin(numbers[first], list(columns))]
    places = listing((f"{exactly(code)} in {listing(names)}" for code, names in columns.items()), between="; ")
    message = (
        f"{places} {agreeing(count, 'looks like a code', 'look like codes')} for a missing value: the rest of {first} "
        f"runs from {rough(rest.min(), 6)} to {rough(rest.max(), 6)}. Fitted as a real number in "
        f"{rows.how_many(affected)}, it distorts the coefficients, and hides whatever else may be wrong."
    )
    also = [n for n in numbers if any(n not in names and (numbers[n] == code).any() for code, names in columns.items())]
    if also:
        message += f" --missing will also take it from {listing(also)}, where it may be real."
    fittable = np.count_nonzero(~affected) > min(rows.fit.rank, rows.batch.rows // 2) + 1
    return rows.finding("sentinel-value", message, evidence.as_missing(*map(exactly, columns)) if fittable else None)


def _stands_apart(values: Array, end: float, ends: tuple[float, float]) -> bool:
    """Whether one end of a column's range is a code. The more it looks like one, the nearer to the rest it may be."""
    customary = bool(CUSTOMARY.fullmatch(exactly(end)))
    if end == 0 or not (customary or end.is_integer()):
        return False
    ties = np.count_nonzero(values == end)
    if ties < (1 if customary else FEWEST_TIES):
        return False
    rest = np.sort(values[values != end])
    rest = rest[np.append(True, rest[1:] != rest[:-1])[: len(rest)]]  # its distinct values
    if len(rest) < 2:
        return False
    rest = rest if end == ends[0] else rest[::-1]
    # The far end may be another code, which would make the rest seem wide.
    gap, width = abs(rest[0] - end), abs(rest[-1 - (len(rest) >= FEWEST_VALUES)] - rest[0])
    if len(rest) < FEWEST_VALUES or ties < FEWEST_TIES:
        return customary and gap > 3 * width
    if gap > (width / 2 if customary else width):
        return True
    # A lone negative value, clear of the steps between its neighbours, in a column that is otherwise never negative.
    return bool(end < 0 <= rest[0] and gap > max(abs(rest[5] - rest[0]), 0.01 * width))
