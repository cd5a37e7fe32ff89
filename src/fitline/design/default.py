"""The formula for a call that gives none."""

from __future__ import annotations

from collections.abc import Sequence

from fitline.errors import FitlineError
from fitline.formula.tree import quoted
from fitline.sources.base import Column


def default_formula(columns: Sequence[Column], roles: Sequence[str | None]) -> str:
    free = [column for column in columns if column.name not in roles]
    if len(free) < 2:
        found = f'only the column "{free[0].name}"' if free else "no column"
        raise FitlineError(
            f"The data has {found}, and a fit needs a feature and a target.\n"
            "If that is several columns read as one, give the separator with --sep."
        )
    *features, target = free
    if target.kind == "label":
        example = f" ({target.example})" if target.example else ""
        raise FitlineError(
            f"With no formula the last column is the target, but {target.name} holds text{example}.\n"
            'Give a formula that names a column of numbers, as in "price ~ .".'
        )
    if len(features) <= 6 and all(column.skip is None for column in features):
        return f"{quoted(target.name)} ~ " + " + ".join(quoted(column.name) for column in features)
    aside = [column.name for column in columns if column.name in roles and column.skip is None]
    return f"{quoted(target.name)} ~ ." + "".join(f" - {quoted(name)}" for name in aside)
