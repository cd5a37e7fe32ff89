"""The errors and warnings that users can cause."""

from __future__ import annotations

from typing import Any


class FitlineError(ValueError):
    """The data or the run is at fault. The message says what happened, where, and what to do."""


class UsageError(FitlineError):
    """The call is at fault, whatever the data: a bad option, or options that cannot go together."""


class CellError(FitlineError):
    """A cell of `column` is not what the others are."""

    column: str


class TooManyLabels(FitlineError):
    """The labels of `column` make more terms than a fit can have."""

    column: str


class Diverged(FitlineError):
    """Gradient descent moved away from the minimum. `descent` holds the run, `result` its JSON form."""

    descent: Any
    result: dict[str, object]


class FitlineWarning(UserWarning):
    """Rows were dropped, or terms left out."""
