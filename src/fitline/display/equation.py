"""A model as an equation, the same wherever it is shown."""

from __future__ import annotations

import math

import numpy as np

from fitline.inference.estimate import Estimate
from fitline.questions.tables import kept_terms
from fitline.words import figure

LONGEST_EQUATION = 13  # terms; past that the table says it better


def equation_digits(fit: Estimate) -> int:
    """Enough digits that rounding moves no prediction by a millionth of the target's spread, however terms cancel."""
    profile = fit.profile
    spreads = np.sqrt(profile.squares / profile.weight)
    sizes = np.concatenate([[1.0] * fit.design.intercept, np.abs(profile.means[:-1]) + 3 * spreads[:-1]])
    cancelling = float(np.abs(fit.coef) @ sizes) / (spreads[-1] or abs(profile.means[-1]) or 1.0)
    return min(7 + math.ceil(math.log10(max(cancelling, 1.0))), 17)


def equation_parts(fit: Estimate, digits: int | None = None, times: str = " * ") -> list[str]:
    """The target, then each term with its sign, for a line to be broken between."""
    parts, digits = [], digits or equation_digits(fit)
    for j in kept_terms(fit):
        size, column = figure(abs(fit.coef[j]), digits), fit.encoding.columns[j]
        parts.append(f"{'-' if fit.coef[j] < 0 else '+'} {size}{times + column.name if column.term else ''}")
    parts += [f"+ {offset.name}" for offset in fit.design.offsets]
    parts += [f"+ effect of {term.group}" for term in fit.design.absorbed]
    first = parts[0].removeprefix("+ ").replace("- ", "-", parts[0][0] == "-") if parts else "0"
    return [f"{fit.design.outcome.name} = {first}", *parts[1:]]


def equation_lines(parts: list[str], width: int) -> list[str]:
    lines = parts[:1]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) >= width:
            lines.append("   ")
        lines[-1] += f" {part}"
    return lines
