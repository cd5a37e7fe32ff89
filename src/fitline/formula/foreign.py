"""How R, fixest, patsy and Stata spell things in a formula, with fitline's way. These only ever go into messages."""

from __future__ import annotations

from collections.abc import Container

_LABELS = 'To treat a column as labels, write C(x), or C(x, ref="west") to choose the baseline.'
_SPLINE = "A natural cubic spline is spline(x, 5)."
_LAG = "Write lag(x) or diff(x), and give --time."

FOREIGN_FUNCTIONS = {
    **dict.fromkeys(("factor", "as.factor", "relevel", "i", "Treatment"), _LABELS),
    **dict.fromkeys(("ns", "bs", "cr", "s", "rcs"), _SPLINE),
    **dict.fromkeys(("l", "L", "d", "D"), _LAG),
    "ln": "The natural logarithm is log(x).",
    "Q": "A column name with spaces or signs in it goes in backticks, as in `Wind speed`.",
    "standardize": "A column in standard deviations from its mean is scale(x).",
}
STATA_PREFIXES = {"i": _LABELS, "c": "A number needs no prefix.", "l": _LAG, "d": _LAG}
INTERACTION = "An interaction is a:b, and a * b is both columns with it."
RANDOM_EFFECT = 'fitline has no random effects. Absorb the column, as in "y ~ x | firm", or name it in --cluster.'


def advice_for_function(name: str, known: list[str]) -> str | None:
    plain = name.removeprefix("np.").removeprefix("numpy.")
    if plain in known or plain.lower() in known:
        return f"Write {plain if plain in known else plain.lower()}(x)."
    return FOREIGN_FUNCTIONS.get(name)


def advice_for_column(name: str, columns: Container[str]) -> str | None:
    """For a name that no column has, such as Stata's `i.region`."""
    prefix, _, column = name.partition(".")
    return STATA_PREFIXES.get(prefix.lower()) if column in columns else None
