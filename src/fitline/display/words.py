"""Numbers and models in words, the same wherever they are shown."""

from __future__ import annotations

import math

import numpy as np

from fitline.checks.phrases import counted
from fitline.inference.fit import Fit

UNDEFINED = "-"
LONGEST_EQUATION = 13  # terms; past that the table says it better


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


def kept_terms(fit: Fit) -> list[int]:
    aliased = {alias.column for alias in fit.solution.aliased}
    return [j for j in range(len(fit.coef)) if j not in aliased]


def equation_digits(fit: Fit) -> int:
    """Enough digits that rounding moves no prediction by a millionth of the target's spread, however terms cancel."""
    profile = fit.profile
    spreads = np.sqrt(profile.squares / profile.weight)
    sizes = np.concatenate([[1.0] * fit.design.intercept, np.abs(profile.means[:-1]) + 3 * spreads[:-1]])
    cancelling = float(np.abs(fit.coef) @ sizes) / (spreads[-1] or abs(profile.means[-1]) or 1.0)
    return min(7 + math.ceil(math.log10(max(cancelling, 1.0))), 17)


def equation_parts(fit: Fit, digits: int | None = None, times: str = " * ") -> list[str]:
    """The target, then each term with its sign, for a line to be broken between."""
    parts, digits = [], digits or equation_digits(fit)
    for j in kept_terms(fit):
        size, column = figure(abs(fit.coef[j]), digits), fit.encoding.columns[j]
        parts.append(f"{'-' if fit.coef[j] < 0 else '+'} {size}{times + column.name if column.term else ''}")
    first = parts[0].removeprefix("+ ").replace("- ", "-", parts[0][0] == "-") if parts else "0"
    return [f"{fit.design.target.name} = {first}", *parts[1:]]


def equation_lines(parts: list[str], width: int) -> list[str]:
    lines = parts[:1]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) >= width:
            lines.append("   ")
        lines[-1] += f" {part}"
    return lines


def method(fit: Fit) -> str:
    """How the coefficients were found."""
    if fit.descent:
        return "gradient descent" if fit.descent.batch is None else f"descent in batches of {fit.descent.batch:,}"
    if fit.penalty:
        return fit.penalty.kind
    return "grid search" if fit.grid else "exact least squares"


def errors_kind(fit: Fit) -> str:
    if fit.sandwich is None:
        return "classical"
    if fit.sandwich.clusters:
        return f"clustered by {fit.design.cluster} ({counted(fit.sandwich.clusters, 'cluster')})"
    return f"robust ({fit.sandwich.kind.upper()})"
