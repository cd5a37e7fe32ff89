"""The two stages, solved from the Gram matrix of [exogenous terms, endogenous terms, instruments, target]."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fitline.absorb.regression import Regression
from fitline.absorb.sums import Columns
from fitline.absorb.within import Within
from fitline.design.encoding import Encoding
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.solve.combined import picked, with_combinations
from fitline.solve.eliminate import PERFECT, Imprecise
from fitline.solve.exact import BOUND, solve_exact
from fitline.solve.solution import Solution
from fitline.summary.gram import Gram
from fitline.words import agreeing, counted, listing


@dataclass(frozen=True, eq=False)
class Stages:
    """Places are those in `gram`, which has the first stages' predictions after the target."""

    gram: Gram
    wide: Encoding
    within: Within | None
    exogenous: list[int]
    endogenous: list[int]
    instruments: list[int]
    first: list[Solution]
    second: Solution
    columns: Array  # each column of `gram` as a combination of those up to the target

    @property
    def target(self) -> int:
        return self.columns.shape[1] - 1

    @property
    def predicted(self) -> list[int]:
        return list(range(self.target + 1, len(self.columns)))

    @property
    def regressors(self) -> Array:
        return self.columns[self.exogenous + self.predicted]

    @property
    def residual(self) -> Array:
        """Of the terms themselves, not of their predictions."""
        return self.residual_of(self.second, self.exogenous + self.endogenous, self.target)

    def residual_of(self, solution: Solution, places: list[int], target: int) -> Array:
        return self.columns[target] - _about_origin(self.gram, solution, target) @ self.columns[places]

    def regression(self, regressors: Array, residual: Array) -> Regression:
        if self.within:
            parts, columns = (np.pad(regressors, [(0, 0), (1, 0)]), np.pad(residual, (1, 0))), self.within.columns
            return Regression(columns, *parts, self.within.panel.levels, self.within.effects)
        return Regression(Columns(self.wide, self.gram.origin[: self.target + 1]), regressors, residual)


def two_stages(gram: Gram, encoding: Encoding, wide: Encoding, within: Within | None) -> Stages:
    target, size = len(gram.origin) - 1, len(encoding.columns)
    names = wide.names[-target:]
    endogenous = [j for j, column in enumerate(encoding.columns) if column.term in encoding.design.endogenous]
    exogenous, instruments = list(range(size - len(endogenous))), list(range(size, target))
    if len(instruments) < len(endogenous):
        raise FitlineError(
            f"{listing(names[j] for j in endogenous)} {agreeing(len(endogenous), 'needs', 'need')} at least "
            f"{counted(len(endogenous), 'instrument')}, and the formula has {len(instruments)}.\n"
            "Add instruments after the last ~, or move a term to the features before the bar."
        )
    known = exogenous + instruments
    first = [solve_exact(picked(gram, [*known, j])) for j in endogenous]
    _check_instruments(first[0], [names[j] for j in known], len(exogenous), encoding)

    columns = np.eye(target + 1 + len(endogenous), target + 1)
    columns[target + 1 :, known] = [_about_origin(gram, each, j) for each, j in zip(first, endogenous, strict=True)]
    gram = with_combinations(gram, columns[target + 1 :], endogenous)
    second = solve_exact(picked(gram, [*exogenous, *range(target + 1, len(columns)), target]))
    if lost := [names[alias.column] for alias in second.aliased if alias.column >= len(exogenous)]:
        absorbed = " and the absorbed effects" * bool(within)
        raise FitlineError(
            f"The instruments predict nothing of {listing(lost)} beyond what the other terms{absorbed} do, so its "
            "effect cannot be estimated.\nChoose other instruments, or leave out the terms that explain it."
        )
    stages = Stages(gram, wide, within, exogenous, endogenous, instruments, first, second, columns)
    return replace(stages, second=replace(second, squared_error=_squared_error(stages)))


def _about_origin(gram: Gram, solution: Solution, target: int) -> Array:
    """The coefficients with the target less its origin too, as the Gram matrix has it."""
    local = solution.local.copy()
    local[0] = (local[0] - gram.origin[target]) + solution.remainder
    return local


def _squared_error(stages: Stages) -> float:
    gram, residual = picked(stages.gram, range(stages.target + 1)), stages.residual
    squares = float(((gram.system * residual).sum() * residual).sum().hi)
    lost = float(np.sum((gram.uncertainty * residual) ** 2))
    if not gram.extended and lost > BOUND * squares:
        raise Imprecise
    _, sizes = gram.rounded_parts
    return squares if squares > max(lost, float(PERFECT * np.abs(residual) @ sizes) ** 2) else 0.0


def _check_instruments(first: Solution, names: list[str], exogenous: int, encoding: Encoding) -> None:
    for alias in first.aliased:
        if alias.column >= exogenous:
            repeated = [names[j] for j in alias.repeats if j >= encoding.design.intercept]
            absorbed = bool(encoding.design.absorbed)
            fault = "is explained by the absorbed effects" if absorbed else "is constant"
            if repeated:
                fault = f"repeats {listing(repeated)}{', once the effects are absorbed' * absorbed}"
            raise FitlineError(
                f"The instrument {names[alias.column]} {fault}, so it has nothing to add.\n"
                "Leave it out, or choose an instrument that varies apart from the other terms."
            )
