"""Checking what a caller passed. Each option may come as a Python value or as the command line's text."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fitline.errors import UsageError


def plain(value: Any) -> Any:
    """A NumPy or pandas value as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value.lower() == word


def number(
    option: str, value: Any, wanted: str = "a number", allowed: Callable[[float], bool] = math.isfinite
) -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(float(value)) and allowed(float(value)):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"{option} takes {wanted}, not {value}.")


def whole(option: str, value: Any, least: int, most: float = math.inf) -> int:
    wanted = f"a whole number, {least} or more" if most == math.inf else f"a whole number from {least} to {most:,}"
    checked = number(option, value, wanted, lambda x: x.is_integer() and least <= x <= most)
    return int(value) if isinstance(value, numbers.Integral) else int(checked)


def one_of(option: str, value: Any, choices: Sequence[str]) -> Any:
    if str(value).lower() not in choices:
        raise UsageError(f"{option} takes {', '.join(choices[:-1])} or {choices[-1]}, not {value}.")
    return str(value).lower()


def listed(value: Any) -> list[Any]:
    """An option that can be given many times."""
    value = plain(value)
    return [] if value is None else list(value) if isinstance(value, list | tuple | set | range) else [value]


def split(value: Any) -> Any:
    """`1,2` as its parts."""
    return value.split(",") if isinstance(value, str) else value


def assignments(option: str, given: Any, example: str) -> dict[str, Any]:
    """`a=1,b=2`, a list of such texts, or a dict."""
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    found: dict[str, Any] = {}
    for text in listed(given):
        # A comma separates only where a name follows it, so that values such as "Paris, Texas" stay whole.
        for part in re.finditer(r"(?s)(`[^`]*`\s*|[^=]*)=(.*?)(?:,\s*(?=`[^`]*`\s*=|[^,=]*=)|\Z)|(.+)", str(text)):
            if part[3] is not None:
                raise UsageError(f"{option} takes a name and a value, as in {example}, not {text}.")
            name = part[1].strip().strip("`")
            if name in found:
                raise UsageError(f"{option} gives {name} twice.")
            found[name] = part[2].strip()
    return found
