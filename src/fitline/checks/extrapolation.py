"""New rows unlike any that were fitted."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, timedelta

from fitline.checks.finding import Finding
from fitline.inference.estimate import Estimate
from fitline.questions.predict import Doubt
from fitline.words import counted, listing, rough


def check(fit: Estimate, outside: Mapping[str, Doubt], unrelated: Mapping[str, Doubt]) -> Finding | None:
    sentences = []
    if outside:
        places = listing((_beyond(fit, name, doubt) for name, doubt in outside.items()), between="; ")
        sentences.append(f"Some values are outside the range that was fitted: {places}.")
    if unrelated:
        broken = listing(f"{name} in {counted(doubt.rows, 'row')}" for name, doubt in unrelated.items())
        sentences.append(
            f"A term that only repeated others in the fitted rows, and so has no coefficient, departs from them here: "
            f"{broken}."
        )
    if not sentences:
        return None
    sentences.append("The data says nothing about such rows, so their predictions may be far off, intervals and all.")
    return Finding("extrapolation", " ".join(sentences))


def _beyond(fit: Estimate, name: str, doubt: Doubt) -> str:
    values = (float(doubt.example), *fit.profile.ranges[name])
    example, low, high = (_day(value) if name in fit.design.dates else rough(value, 12) for value in values)
    where = f"is {example}" if doubt.rows == 1 else f"in {doubt.rows:,} rows, such as {example}"
    return f"{name} {where} (fitted from {low} to {high})"


def _day(days: float) -> str:
    try:
        return str(date(1970, 1, 1) + timedelta(days))
    except OverflowError:
        return f"day {rough(days)}"
