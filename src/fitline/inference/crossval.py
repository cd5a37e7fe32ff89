"""Error on unseen rows. With a summary for each fold, no fold's fit reads the data again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate
from operator import add

import numpy as np

from fitline.doubled import Array, Doubled
from fitline.errors import FitlineError, UsageError
from fitline.inference.estimate import Estimate
from fitline.inference.records import CrossValidation
from fitline.inference.rows import row_results
from fitline.scan.dataset import Dataset
from fitline.scan.dealing import choose_folds
from fitline.scan.forward import forward_folds
from fitline.solve.exact import solve_exact
from fitline.sources.base import Batch
from fitline.spec import Spec
from fitline.summary.folds import Folds
from fitline.summary.gram import TILE_NOISE, Gram
from fitline.summary.part import check_room
from fitline.summary.record import Summary

EASY = 1e-11
DEFAULT_FOLDS = 10
MOST_FOLDS = 10_000
MOST_AT_ONCE = 1 << 22  # sums, since a batched solve makes several copies of them


def dealt_folds(dataset: Dataset, spec: Spec) -> Folds:
    source = dataset.rows_for("--folds" if spec.folds else "Cross-validation")
    if spec.folds and spec.folds > max(2 * source.size, 10_000):
        raise FitlineError(f"--folds {spec.folds:,} is more folds than there are rows.\nUse fewer, or --folds loo.")
    count = spec.folds or DEFAULT_FOLDS
    if count > MOST_FOLDS:
        raise UsageError(f"{count:,} folds of this formula are too many to hold. Use fewer, or --folds loo.")
    check_room(count, len(dataset.design.products))
    if dataset.design.time is not None:
        return forward_folds(dataset.pool, source, dataset.design, count, asked=bool(spec.folds))
    return choose_folds(dataset.pool, source, dataset.design, count, spec.seed or 0)


def check_folds(summary: Summary, folds: Folds | None, spec: Spec) -> None:
    """As many folds as were asked for must each be able to have a row."""
    if folds and spec.folds and summary.rows and not folds.forward:
        most, of = np.count_nonzero(summary.fold_rows), "rows" if folds.cluster is None else "clusters"
        if folds.count > most:
            raise FitlineError(
                f"--folds {folds.count:,} is more folds than there are {of} ({most:,}).\nUse fewer folds."
            )


def splits(folds: Sequence[Gram], forward: bool = False) -> Iterator[tuple[Gram, Gram]]:
    """For each fold that has rows: all the other folds, or with `forward` the earlier ones; and it.

    The others are added up, never subtracted from the total, so that a label which they lack is exactly absent.
    """
    folds = [fold for fold in folds if fold.rows]
    if len(folds) < 2:
        raise FitlineError("The rows that can be used all fall in one fold. Cross-validation needs more of them.")
    if forward:
        yield from zip(accumulate(folds), folds[1:], strict=False)
        return
    yield from _with_the_others(folds, None)


def _with_the_others(folds: Sequence[Gram], outside: Gram | None) -> Iterator[tuple[Gram, Gram]]:
    """By halves, so that only a few sums are held at a time. `outside` is the total of the folds that are not given."""
    if len(folds) == 1:
        assert outside is not None
        yield replace(outside), folds[0]  # a copy, so that what a solver caches on it is soon let go
        return
    first, second = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    for own, others in ((first, second), (second, first)):
        yield from _with_the_others(own, reduce(add, others if outside is None else [outside, *others]))


def cross_validate(summary: Summary, whole: Gram, solve: Callable[[Gram], Array] | None = None) -> CrossValidation:
    """`solve` gives the coefficients for some training rows. By default they are the exact fit's."""
    stack = summary.stack_of(whole.encoding)
    if whole.exact is not None and whole.intercept:  # an offset changes no error, but would round the intercept
        stack = replace(stack, shift=whole.rounded_parts[0])
    filled, forward = summary.fold_rows > 0, goes_forward(summary)
    at_once = not solve and not forward and stack.sums.hi.size <= MOST_AT_ONCE
    errors = _errors_at_once(whole, stack.sums[filled]) if at_once else None
    if errors is None:
        solve = solve or (lambda training: solve_exact(training).coef)
        pairs = splits(stack.unstacked(summary.fold_rows), forward)
        errors = np.array([fold.squared_error(solve(training)) for training, fold in pairs])
    # The target's sums are about the shift, which all folds share.
    weights, totals, squares = (stack.sums.hi[filled, i, j] for i, j in ((0, 0), (0, -1), (-1, -1)))
    if forward:
        guesses = (totals.cumsum() / weights.cumsum())[:-1]
        weights, totals, squares = weights[1:], totals[1:], squares[1:]
        spread = max(squares.sum() - totals.sum() ** 2 / weights.sum(), 0)
    else:
        guesses, spread = (totals.sum() - totals) / (whole.weight - weights), whole.squares[-1]
    baseline = max((squares - guesses * (2 * totals - guesses * weights)).sum(), 0)
    return _result(len(errors), errors.sum(), spread, baseline, weights.sum(), errors / weights)


def goes_forward(summary: Summary) -> bool:
    return summary.folds is not None and summary.folds.forward


def _errors_at_once(whole: Gram, unseen: Doubled) -> Array | None:
    training = (whole.sums.hi - unseen.hi) + (whole.sums.lo - unseen.lo)
    errors = fits_at_once(whole, training, [unseen.hi], EASY) if len(training) > 1 else None
    return None if errors is None else errors[0]


def fits_at_once(whole: Gram, training: Array, scored: Sequence[Array], tolerance: float) -> Array | None:
    """Many fits in one batched solve, if the data is so easy that float64 is plainly enough.

    `training` is a stack of sums over parts of `whole`, and so is each of `scored`. For each of those, the result has a
    row of every fit's squared error on its own part.
    """
    if not whole.intercept:
        return None
    uncertainty = max(whole.noise[-1], TILE_NOISE) * (whole.sums.hi.diagonal() + 1e-12 * whole.sizes**2)
    with np.errstate(all="ignore"):
        try:
            inverses = np.linalg.inv(training[:, :-1, :-1])
        except np.linalg.LinAlgError:
            return None
        combinations = np.full(training.shape[:2], -1.0)
        combinations[:, :-1] = (inverses @ training[:, :-1, -1:])[..., 0]
        errors = np.array([np.einsum("ki,kij,kj->k", combinations, sums, combinations) for sums in scored])
        inflation = np.abs(inverses.diagonal(axis1=1, axis2=2)) @ uncertainty[:-1]
        easy = (
            inflation.max() < tolerance and (combinations**2 @ uncertainty).max() < tolerance * errors.sum(axis=1).min()
        )
    return errors.clip(min=0) if easy else None


def leave_one_out(dataset: Dataset, fit: Estimate) -> CrossValidation:
    """Left out of the fit, a row's residual would grow by exactly 1 / (1 - leverage)."""
    error, baseline = dataset.reduce("--folds", partial(_left_out_errors, fit))
    return _result(None, error, fit.profile.squares[-1], baseline, fit.profile.weight, np.zeros(0))


def _left_out_errors(fit: Estimate, batch: Batch) -> Array:
    rows = row_results(fit, batch)
    alone = rows.used & (rows.leverage == 1)
    if alone.any():
        raise FitlineError(
            f"{batch.where(int(alone.argmax()))}: this row sets a coefficient by itself (it may be the only one with "
            "its label), so the others cannot predict it.\nUse a number of folds, such as --folds 10."
        )
    fitted, residual, leverage = rows.fitted[rows.used], rows.residual[rows.used], rows.leverage[rows.used]
    weights = batch.numbers[fit.design.weighting][rows.used] if fit.design.weighting else np.ones(len(fitted))
    share = (weights if fit.design.weights else 1) / fit.profile.weight  # a row's leverage on the mean
    from_mean = (fitted - fit.profile.means[-1]) + residual
    return np.array([weights @ (residual / (1 - leverage)) ** 2, weights @ (from_mean / (1 - share)) ** 2])


def _result(
    folds: int | None, error: float, total: float, baseline: float, weight: float, by_fold: Array
) -> CrossValidation:
    r2 = float(1 - error / total) if total else None
    return CrossValidation(folds, math.sqrt(error / weight), r2, math.sqrt(baseline / weight), by_fold)
