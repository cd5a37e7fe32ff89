"""The functions that formulas know. All that any part of fitline needs of one is its entry here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from fitline.doubled import Array
from fitline.formula import calendar, spline
from fitline.formula.spread import Spread
from fitline.formula.tree import Call, Settings

WHOLE = r"0*[1-9][0-9]{0,99}"


@dataclass(frozen=True)
class Function:
    """`value` and `slope` take the argument's values, and the call's settings as keywords.

    `sql` and `cell` are templates of the argument `{x}`; the SQL is NULL where there is no value. Where other functions
    can say the same, `same_as` does so for both, as a formula in `x` and the settings.
    """

    value: Callable[..., Array] | None = None  # None for those that the formula's own rules deal with
    slope: Callable[..., Array] | None = None  # None where the value only moves in steps
    sql: str | None = None
    cell: str | None = None
    same_as: str | None = None
    inverse: Callable[[Array], Array] | None = None
    undo: str | None = None  # the inverse as a formula in `x`, for exports
    usage: str = ""  # what to say when its options are wrong
    option: str | None = None  # the keyword of its second argument
    settings: Mapping[str, int | None] = field(default_factory=dict)  # each keyword, and how many numbers it takes
    learn: Callable[[Call, Spread], Settings] | None = None  # all its settings, from the argument's values
    fault: Callable[[Call], str | None] = lambda _: None  # what is wrong with its options, if anything
    parts: Callable[[Call], int] | None = None  # how many columns it gives, if not one
    takes: Literal["number", "date"] = "number"
    labels: Mapping[int, str] | None = None  # as a term it is a label: each value's, in order
    earlier_rows: bool = False  # it needs other rows than its own, so a source in time order supplies it


def _logarithm(value: Callable[[Array], Array], base: float) -> Function:
    return Function(
        value,
        lambda x: 1 / (x * np.log(base)),
        same_as=f"log(x) / log({base})",  # LOG has a different base in every language
        inverse=np.exp2 if base == 2 else partial(np.power, base),
        undo=f"{base}^x",
    )


def _date_part(part: calendar.Part) -> Function:
    return Function(part.value, sql=part.sql, cell=part.cell, takes="date", labels=part.labels)


def _mean_and_sd(call: Call, spread: Spread) -> Settings:
    return (("mean", (spread.mean,)), ("sd", (spread.sd,)))


def _scale_fault(call: Call) -> str | None:
    return None if dict(call.settings).get("sd", (1,))[0] > 0 else "scale needs values that vary, and an sd above 0."


FUNCTIONS: dict[str, Function] = {
    "log": Function(
        np.log, np.reciprocal, "CASE WHEN {x} > 0 THEN LN({x}) END", "LN({x})", inverse=np.exp, undo="exp(x)"
    ),
    "log2": _logarithm(np.log2, 2.0),
    "log10": _logarithm(np.log10, 10.0),
    "log1p": Function(np.log1p, lambda x: 1 / (1 + x), same_as="log(1 + x)", inverse=np.expm1, undo="exp(x) - 1"),
    "sqrt": Function(
        np.sqrt,
        lambda x: 0.5 / np.sqrt(x),
        "CASE WHEN {x} >= 0 THEN SQRT({x}) END",
        "SQRT({x})",
        inverse=lambda x: np.square(np.maximum(x, 0)),  # a root below 0 counts as 0
        undo="((x + abs(x)) / 2)^2",
    ),
    "exp": Function(
        np.exp,
        np.exp,
        "CASE WHEN {x} < -460 THEN 0 WHEN {x} < 709.78 THEN EXP({x}) END",  # PostgreSQL refuses to round to 0
        "EXP({x})",
        inverse=np.log,
        undo="log(x)",
    ),
    "abs": Function(np.abs, np.sign, "ABS({x})", "ABS({x})"),
    "sin": Function(np.sin, np.cos, "SIN({x})", "SIN({x})"),
    "cos": Function(np.cos, lambda x: -np.sin(x), "COS({x})", "COS({x})"),
    "scale": Function(
        lambda x, mean, sd: (x - mean[0]) / sd[0],
        lambda x, mean, sd: np.full_like(x, 1 / sd[0]),
        same_as="(x - mean) / sd",
        usage="scale takes a column, and may be given its mean and sd, as in scale(x, mean=10, sd=2).",
        settings={"mean": 1, "sd": 1},
        learn=_mean_and_sd,
        fault=_scale_fault,
    ),
    "spline": Function(
        spline.columns,
        partial(spline.columns, derivative=1),
        usage=spline.USAGE,
        option="df",
        settings={"knots": None, "bounds": 2},
        learn=spline.knots_and_bounds,
        fault=spline.fault,
        parts=spline.width,
    ),
    "year": _date_part(calendar.YEAR),
    "quarter": _date_part(calendar.QUARTER),
    "month": _date_part(calendar.MONTH),
    "weekday": _date_part(calendar.WEEKDAY),
    "hour": _date_part(calendar.HOUR),
    "lag": Function(usage="lag takes a whole number of steps, as in lag(x, 3).", option="steps", earlier_rows=True),
    "diff": Function(usage="diff takes a whole number of steps, as in diff(x, 12).", option="steps", earlier_rows=True),
    "I": Function(same_as="x"),
    "offset": Function(same_as="x"),
    "missing": Function(),
    "C": Function(usage='C takes a baseline, as in C(region, ref="west").', option="ref"),
    "poly": Function(usage="poly needs a whole degree of 1 or more, as in poly(x, 3).", option="degree"),
}
INVERSES = {name: function.inverse for name, function in FUNCTIONS.items() if function.inverse}


def is_unlearned(node: object) -> bool:
    """Whether this is a call that still lacks a setting that the data must give."""
    return isinstance(node, Call) and len(node.settings) < len(FUNCTIONS[node.function].settings)
