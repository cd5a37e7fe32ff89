"""What every solver returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.summary.gram import Gram

Outcome = Literal["exact", "converged", "stopped", "diverged"]


class Alias(NamedTuple):
    """A column that earlier ones explain: `relation` times a row's shifted columns is 0, to within `slack`."""

    column: int
    repeats: list[int]
    relation: Array
    slack: float


@dataclass(frozen=True, eq=False)
class Solution:
    coef: Array
    squared_error: float
    outcome: Outcome
    # The same model about a point inside the data, where a prediction cancels no digits: (x - origin) @ local.
    origin: Array
    local: Array
    # From the exact solver alone. With X = x - origin and no aliased columns, X @ root is orthonormal.
    root: Array | None = None
    aliased: list[Alias] = field(default_factory=list)
    digits: int = 15  # how many digits of each coefficient the arithmetic can vouch for
    # The first row of `unshifted(root, origin)`, where that cancels too much to be worked out from the rounded root.
    intercept_root: Array | None = None
    remainder: float = 0.0  # what `local[0]` lost to rounding, which shows in the residuals of a target such as 1.7e18


def solution_at(gram: Gram, coef: Array, outcome: Outcome) -> Solution:
    """The record for coefficients that were found some other way than by solving exactly."""
    return Solution(coef, gram.squared_error(coef), outcome, np.zeros(len(coef)), coef)


def unshifted(rows: Array, origin: Array) -> Array:
    """Coefficients of shifted columns, as coefficients of the columns themselves. Only the intercept's differs."""
    rows = rows.copy()
    rows[:1] -= origin @ rows
    return rows
