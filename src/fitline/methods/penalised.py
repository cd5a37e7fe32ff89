"""The command's ridge, lasso and elastic net: on standardised columns, with the strength given or cross-validated."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fitline.doubled import Array, exact_sum
from fitline.errors import FitlineError
from fitline.inference.crossval import check_folds, cross_validate, dealt_folds, goes_forward, splits
from fitline.inference.estimate import Estimate, Fitted, Method
from fitline.inference.records import CrossValidation, profile_of
from fitline.scan.dataset import Dataset
from fitline.shapes import ARRAY, FLAG, NUMBER, maybe, one_of, record, such_that
from fitline.solve.lasso import MAX_STEPS, Net, lasso_path, solve_lasso, strongest
from fitline.solve.moments import Moments, moments_of, squared_errors
from fitline.solve.ridge import ridge_path, solve_ridge
from fitline.solve.solution import Solution, solution_at
from fitline.solve.tuning import one_target, trials
from fitline.spec import Spec
from fitline.summary.gram import Gram
from fitline.summary.record import Summary
from fitline.words import Line, Paragraph, counted, figure

MOST_STRENGTHS, FEWEST_STRENGTHS = 100, 20
PATH_CELLS = 20_000  # a wide model's path has fewer strengths, since each costs more and all are saved
# With very little noise, even the weakest strength causes most of the error. The path then goes further down.
STILL_FALLING, WIDENING, MOST_WIDENINGS = 0.995, 1e-4, 2


@dataclass(frozen=True, eq=False)
class Penalty:
    kind: Literal["ridge", "lasso", "elastic net"]
    alpha: float
    l1_ratio: float
    chosen: bool  # by cross-validation
    alphas: Array  # the path, strongest first
    path: Array  # for each of those, the coefficients of the standardised columns, without the intercept
    cv_rmse: Array | None  # for each of those; None without folds
    cv_stderr: Array | None


@dataclass(frozen=True, eq=False)
class Penalised(Method):
    penalty: Penalty

    @property
    def title(self) -> str:
        return self.penalty.kind

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        penalty = self.penalty
        chosen = " (chosen by cross-validation)" if penalty.chosen else ""
        mix = f", L1 ratio {penalty.l1_ratio:g}" if penalty.kind == "elastic net" else ""
        zeros = int((estimate.coef[estimate.design.intercept :] == 0).sum())
        at_zero = f", {counted(zeros, 'term')} at 0" if zeros else ""
        about = "" if estimate.design.intercept else " about zero"
        lines = [
            Line(f"Penalty {figure(penalty.alpha)}{chosen}{mix}, on standardised columns."),
            Line(f"R²{about} {figure(estimate.r2, 4)}, cost J {figure(estimate.cost, 7)}{at_zero}"),
            Line("The penalty pulls estimates towards 0, so they have no standard errors or p-values.", "quiet"),
        ]
        return [lines]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        return {"penalty": {name: getattr(self.penalty, name) for name in ("kind", "alpha", "l1_ratio", "chosen")}}

    def panels(self, has_sums: bool) -> list[str]:
        return ["path"] if self.penalty.cv_rmse is None else ["path", "cross_validation"]


def _is_whole(penalty: Penalty) -> bool:
    """Whether it has a point of the path, and any errors, for each strength."""
    curves = (curve for curve in (penalty.alphas, penalty.cv_rmse, penalty.cv_stderr) if curve is not None)
    return (
        penalty.path.ndim == 2
        and all(curve.shape == (len(penalty.path),) for curve in curves)
        and len(penalty.path) > 1
    )


PENALTY = record(
    Penalty,
    kind=one_of("ridge", "lasso", "elastic net"),
    alpha=NUMBER,
    l1_ratio=NUMBER,
    chosen=FLAG,
    alphas=ARRAY,
    path=ARRAY,
    cv_rmse=maybe(ARRAY),
    cv_stderr=maybe(ARRAY),
)
SAVED = record(Penalised, penalty=such_that(PENALTY, _is_whole))


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    given, l1_ratio = spec.ridge, None
    if spec.lasso is not None:
        given, l1_ratio = spec.lasso, 1.0 if spec.l1_ratio is None else spec.l1_ratio
    strength = None if given == "cv" else given
    folds = dealt_folds(dataset, spec) if strength is None or spec.folds else None

    def solve(summary: Summary) -> Fitted:
        check_folds(summary, folds, spec)
        gram = dataset.gram(summary)
        solution, penalty, cv = fit_penalised(gram, summary if folds else None, strength, l1_ratio)
        estimate = Estimate(gram.encoding, solution, profile_of(summary, gram), Penalised(penalty), cv=cv)
        return Fitted(estimate, summary)

    return dataset.solved(solve, folds)


def fit_penalised(
    gram: Gram, folded: Summary | None, strength: float | None, l1_ratio: float | None
) -> tuple[Solution, Penalty, CrossValidation | None]:
    """With no strength, the folds choose one. With no `l1_ratio`, it is ridge."""
    moments = moments_of(gram, standardised=True)
    strengths = _strengths(moments, strength, l1_ratio)
    path = _path(moments, strengths, l1_ratio)
    rmse = stderr = cv = None
    if folded is not None:
        rmse, stderr = _curve(folded, strengths, l1_ratio)
    if strength is None:
        assert folded is not None and rmse is not None
        with suppress(FitlineError):  # if so weak a lasso runs out of steps, the stronger ones stand
            for _ in range(MOST_WIDENINGS):
                if _is_wide(gram) or rmse[-1] >= STILL_FALLING * rmse[:-1].min():
                    break
                weaker = np.geomspace(strengths[0], strengths[-1] * WIDENING, len(strengths))
                path, (rmse, stderr) = _path(moments, weaker, l1_ratio), _curve(folded, weaker, l1_ratio)
                strengths = weaker
        alpha = float(strengths[rmse.argmin()])
    else:
        alpha = strength
    start = path[np.abs(strengths - alpha).argmin()]
    if folded is not None:
        cv = cross_validate(folded, gram, lambda rows: _solve(moments_of(rows, True), alpha, l1_ratio, start))

    coef = _solve(moments, alpha, l1_ratio, start)
    solution = _solution(gram, coef)
    kind: Any = "ridge" if l1_ratio is None else "lasso" if l1_ratio == 1 else "elastic net"
    return solution, Penalty(kind, alpha, l1_ratio or 0.0, strength is None, strengths, path, rmse, stderr), cv


def _solution(gram: Gram, coef: Array) -> Solution:
    """It goes through the means. Worked out from those, a large intercept's rounding does not count as error."""
    if not gram.intercept:
        return solution_at(gram, coef, "converged")
    totals, slopes = gram.sums.hi[0], coef[1:]
    level = exact_sum(gram.shift[-1], (totals[-1] - totals[1:-1] @ slopes) / gram.weight)
    squared_error = float(squared_errors(gram, gram, slopes[None])[0])
    local = np.append(level.hi, slopes)
    return Solution(coef, squared_error, "converged", gram.origin[:-1], local, remainder=float(level.lo))


def _is_wide(gram: Gram) -> bool:
    return gram.rows <= len(gram.shift) - 1


def _strengths(moments: Moments, given: float | None, l1_ratio: float | None) -> Array:
    """From a strength that leaves next to nothing, down to one that changes next to nothing."""
    gram, width = moments.gram, len(moments.with_target)
    wide = _is_wide(gram)
    if l1_ratio:
        top = strongest(moments, Net(l1_ratio)) or 1.0
        bottom = top * l1_ratio * (1e-2 if wide else 1e-4)
    else:
        unit = gram.weight if l1_ratio is None else 1.0  # the strength that halves a lone column's slope
        top, bottom = 1e3 * unit, (1e-3 if wide else 1e-6) * unit
    count = int(np.clip(PATH_CELLS // max(width, 1), FEWEST_STRENGTHS, MOST_STRENGTHS))
    if not given:
        return np.geomspace(top, bottom, count)
    if l1_ratio and count < MOST_STRENGTHS:
        bottom = min(given, top / 10)  # the weak end of a wide path would cost far more than the fit
    strengths = np.geomspace(max(top, given), min(bottom, given), count)
    strengths[np.abs(np.log(strengths) - np.log(given)).argmin()] = given
    return strengths


def _path(moments: Moments, strengths: Array, l1_ratio: float | None) -> Array:
    if not l1_ratio:
        return ridge_path(moments, strengths * (1 if l1_ratio is None else moments.gram.weight))
    path = lasso_path(moments, strengths, Net(l1_ratio, max_steps=MAX_STEPS))
    if path.unfinished:
        raise _out_of_steps(path.unfinished[0])
    return path.slopes


def _solve(moments: Moments, strength: float, l1_ratio: float | None, start: Array) -> Array:
    if l1_ratio is None:
        return solve_ridge(moments, strength)
    found = solve_lasso(moments, strength, Net(l1_ratio, max_steps=MAX_STEPS), start)
    if not found.converged:
        raise _out_of_steps(strength)
    return found.coef


def _out_of_steps(strength: float) -> FitlineError:
    return FitlineError(
        f"The lasso ran out of steps: {MAX_STEPS:,} were not enough at a penalty of {strength:.3g}.\n"
        "Leave out columns that nearly repeat others, or use --ridge."
    )


def _curve(folded: Summary, strengths: Array, l1_ratio: float | None) -> tuple[Array, Array]:
    """For each strength, the RMSE on unseen rows and its standard error among the folds."""
    weights, errors = [], []
    pairs = one_target(splits(folded.fold_grams, goes_forward(folded)))
    for trial in trials(pairs, lambda training: [_path(training[0], strengths, l1_ratio)], standardised=True):
        weights.append(trial.unseen[0].weight)
        errors.append(trial.squared_errors()[0])
    by_fold = np.array(errors) / np.array(weights)[:, None]
    mean = np.average(by_fold, axis=0, weights=weights)
    relative = by_fold / np.where(mean > 0, mean, 1.0) - 1
    spread = np.sqrt(np.average(relative**2, axis=0, weights=weights) / (len(weights) - 1))
    return np.sqrt(mean), np.sqrt(mean) * spread / 2  # a root's relative error is half its square's
