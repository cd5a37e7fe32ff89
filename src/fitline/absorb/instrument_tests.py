"""Whether instruments are strong, whether they agree, and whether they were needed.

Each test is of one more regression on the same columns, so it can be given any kind of error.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fitline.absorb.method import PanelMethod
from fitline.absorb.stages import Stages
from fitline.doubled import Array
from fitline.inference.distributions import chi2_tail, f_tail
from fitline.inference.estimate import Estimate
from fitline.inference.records import Sandwich
from fitline.solve.combined import picked
from fitline.solve.exact import solve_exact
from fitline.solve.solution import Solution
from fitline.words import Line, Paragraph, defined, figure, listing, p_value


class Trial(NamedTuple):
    """A regression, and the claim that its scores have a mean of 0 along some directions of its bread's root."""

    estimate: Estimate
    directions: Array  # orthonormal columns
    values: Array  # the coefficients, or the scores' sums, along those


class Trials(NamedTuple):
    first_stages: dict[str, Trial]
    conditional: list[float]  # each first stage's F, given the others
    overid: Trial | None
    endogeneity: Trial


def trials_of(stages: Stages, fit: Estimate) -> Trials:
    method, known, system = fit.method, stages.exogenous + stages.instruments, stages.gram.system.hi
    assert isinstance(method, PanelMethod)

    def estimate(solution: Solution, places: list[int], residual: Array) -> Estimate:
        regression = stages.regression(stages.columns[places], residual)
        return replace(fit, solution=solution, method=PanelMethod(method.effects, regression))

    def of_last(count: int, solution: Solution, places: list[int], target: int) -> Trial:
        """That the last coefficients are 0. The root is triangular, so they are its last directions."""
        assert solution.root is not None
        count -= sum(alias.column >= len(places) - count for alias in solution.aliased)
        rank = solution.root.shape[1]
        directions = np.eye(rank)[:, rank - count :]
        values = system[target, places] @ solution.root @ directions
        return Trial(estimate(solution, places, stages.residual_of(solution, places, target)), directions, values)

    pairs = zip(stages.endogenous, stages.first, strict=True)
    first = {fit.names[j]: of_last(len(stages.instruments), solution, known, j) for j, solution in pairs}
    both = stages.exogenous + stages.endogenous + stages.predicted
    control = solve_exact(picked(stages.gram, [*both, stages.target]))
    overid = None
    if spare := len(stages.instruments) - len(stages.endogenous):
        root, columns = stages.first[0].root, slice(stages.target + 1)
        assert root is not None and stages.second.root is not None
        # What the second stage leaves of the instruments' space is where the residuals could still show.
        used = root.T @ system[np.ix_(known, stages.exogenous + stages.predicted)] @ stages.second.root
        directions = np.linalg.qr(used, mode="complete")[0][:, -spare:]
        values = (stages.gram.system[known, columns] * stages.residual).sum().hi @ root @ directions
        solution = replace(stages.first[0], squared_error=stages.second.squared_error)
        overid = Trial(estimate(solution, known, stages.residual), directions, values)
    df = next(iter(first.values())).estimate.df_resid
    endogeneity = of_last(len(stages.endogenous), control, both, stages.target)
    return Trials(first, _conditional(stages, df), overid, endogeneity)


def _conditional(stages: Stages, df: float) -> list[float]:
    """Sanderson and Windmeijer's F: how well the instruments predict what the other predictions leave of each."""
    assert stages.second.root is not None
    rows, system = stages.second.root[len(stages.exogenous) :], stages.gram.system.hi
    left = system[np.ix_(stages.endogenous, stages.endogenous)] - system[np.ix_(stages.predicted, stages.predicted)]
    spare = len(stages.instruments) - len(stages.endogenous) + 1
    with np.errstate(all="ignore"):
        return [bread[j] / spare / (bread @ left @ bread / df) for j, bread in enumerate(rows @ rows.T)]


def tests_of(trials: Trials, errors_of: Callable[[Estimate], Sandwich | None]) -> dict[str, Any]:
    """As the JSON has them."""

    def with_errors(trial: Trial) -> Trial:
        return trial._replace(estimate=replace(trial.estimate, sandwich=errors_of(trial.estimate)))

    first = [{"name": name, **_f_test(with_errors(trial))} for name, trial in trials.first_stages.items()]
    if len(first) > 1:
        first = [each | {"conditional_f": defined(f)} for each, f in zip(first, trials.conditional, strict=True)]
    overid = None
    if trials.overid:
        trial = with_errors(trials.overid)
        fit, df = trial.estimate, len(trial.values)
        # Sargan's divides by the rows, not the degrees of freedom. Those that absorbed levels take are not rows' worth.
        scale = 1 if fit.sandwich else (fit.df_resid + fit.rank) / fit.df_resid if fit.df_resid > 0 else math.nan
        chi2 = _wald(trial) * scale
        overid = {"test": "Hansen" if fit.sandwich else "Sargan", "chi2": defined(chi2), "df": df}
        overid["p"] = defined(chi2_tail(chi2, df))
    return {"first_stage": first, "overid": overid, "endogeneity": _f_test(with_errors(trials.endogeneity))}


def _wald(trial: Trial) -> float:
    spread = trial.estimate.spread(trial.directions.T) @ trial.directions
    if not len(spread) or not np.isfinite(spread).all():
        return math.nan
    variances, axes = np.linalg.eigh(spread)
    return float(np.sum((trial.values @ axes) ** 2 / variances)) if variances[0] > 1e-12 * variances[-1] else math.nan


def _f_test(trial: Trial) -> dict[str, Any]:
    df = len(trial.values)
    f = _wald(trial) / max(df, 1)
    return {"f": defined(f), "df": df, "p": defined(f_tail(f, df, trial.estimate.df_tests)) if f >= 0 else None}


def notes_on(fit: Estimate, tests: Mapping[str, Any]) -> Paragraph:
    lines = [Line(f"Instruments: {listing(dict.fromkeys(term.group for term in fit.design.instruments), 12)}.")]
    for stage in tests["first_stage"]:
        given = f", and {figure(stage['conditional_f'], 4)} given the others" if "conditional_f" in stage else ""
        lines.append(
            Line(f"First stage of {stage['name']}: F {figure(stage['f'], 4)} (p {p_value(stage['p'])}){given}.")
        )
    if overid := tests["overid"]:
        result = f"χ² {figure(overid['chi2'], 4)} (p {p_value(overid['p'])})"
        lines.append(
            Line(f"Over-identification ({overid['test']}): {result}. A small p means that the instruments disagree.")
        )
    result = f"F {figure(tests['endogeneity']['f'], 4)} (p {p_value(tests['endogeneity']['p'])})"
    return [*lines, Line(f"Endogeneity (Wu-Hausman): {result}. A small p means that least squares would differ.")]
