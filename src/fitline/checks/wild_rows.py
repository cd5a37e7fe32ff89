"""Which rows are wild: far from the fit that the others make without them.

Least squares bends to meet wild rows, so they hide each other in its residuals. Here a resistant fit names the
suspects, least squares is fitted to the rest, and each suspect that this fit could have predicted is let back in.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.checks.sampled import Sampled
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.inference.distributions import t_multiplier
from fitline.solve.resistant.frame import less_level, whitening
from fitline.solve.resistant.rows import Rows, typical_size
from fitline.solve.resistant.starts import best_starts
from fitline.summary.folds import scrambled
from fitline.summary.whole import LARGE

NEAREST = 4.0  # no row is wild within so many standard deviations
SUSPECT = 2.5  # scales from the resistant fit
PLAUSIBLE = 0.998  # a suspect within this prediction interval joins the rest
FAR = 3  # times the mean leverage
MOST_WILD = 0.4  # of the rows: beyond that it is not clear which are the odd ones
MOST_TERMS = 50  # beyond so many, and with few rows for them, the suspects come from least squares' own residuals
SEARCHED_ROWS, TRIES = 1000, 60
COMMONEST = 0.3  # where one value of the target has this share of the rows, a resistant fit would be just that value


class Wild(NamedTuple):
    chosen: Array
    far: Array  # the rows whose features are unusual, wild or not
    residual: Array  # from the fit without the suspects, on the target's own scale
    errors: Array  # the same, scaled so that they have one spread if the model is right
    spread: float  # that spread

    @property
    def chiefly_far(self) -> bool:
        squares = self.residual**2 * self.chosen
        return bool(squares @ self.far > squares.sum() / 2)


def target_of(rows: Sampled) -> Array:
    """What the columns are fitted to. It is not worked back from the residuals, which a wild row robs of digits."""
    target = less_level(evaluate([(rows.fit.design.target,)], rows.batch)[0], level_of(rows))
    offset = rows.fit.method.offset(rows.fit, rows.batch)
    return target if offset is None else np.nan_to_num(target - offset)


def level_of(rows: Sampled) -> float:
    """What `target_of` has taken off: nothing, unless the target is so large that it would be rounded."""
    lowest, _ = rows.fit.profile.ranges.get(rows.fit.design.target.name, (0.0, 0.0))
    return lowest if rows.fit.design.intercept and lowest >= LARGE else 0.0


def middle_of(rows: Sampled, target: Array) -> float:
    """What can be taken off a target, so that an offset costs no digits."""
    return float(np.median(target)) if rows.fit.design.intercept else 0.0


def columns_of(rows: Sampled) -> tuple[Array, Array]:
    """The model's columns, combined to be uncorrelated among the usual rows; and the matrix that combines them."""
    count, aliased = rows.batch.rows, [alias.column for alias in rows.fit.solution.aliased]
    columns = rows.matrix.dense(slice(0, count))
    kept = np.setdiff1d(np.flatnonzero(columns.any(axis=1)), aliased)
    basis = np.eye(len(columns))[:, kept] @ whitening(columns[kept], np.ones(count), resistant=True)
    return basis.T @ columns, basis


def has_common_value(rows: Sampled) -> bool:
    return bool(np.unique(rows.once(target_of), return_counts=True)[1].max() > max(COMMONEST * rows.batch.rows, 3))


def wild_among(rows: Sampled, target: Array, residual: Array, spread: Array | float = 1.0) -> Wild:
    """`residual` is least squares' for this `target`. `spread` is how the errors' size is known to vary."""
    fit, count = rows.fit, rows.batch.rows
    factor = np.sqrt(rows.weights / rows.counts) / spread
    resistant = fit.rank <= MOST_TERMS and count >= 2 * fit.rank + 5 and not rows.once(has_common_value)
    if resistant:
        x, y, spent = rows.once(columns_of)[0] * factor, (target - middle_of(rows, target)) * factor, 0
    else:
        x, y, spent = np.ones((1, count)), rows.levelled(residual) / spread, (fit.rank - 1) * rows.complete
    table = Rows(x, y, np.ones(count), scrambled(np.arange(count)))
    least = max(1e-12 * typical_size(y), _rounding(rows) * float(np.median(factor)))
    searched = table.take(np.flatnonzero(rows.random)[:: count // SEARCHED_ROWS + 1])
    coef, scale = min(best_starts(searched, least, TRIES, kept=1), key=lambda start: start[1])
    sizes = np.abs(table.residuals(coef))
    fewest = (count + len(x) + spent) // 2 + 1
    usual = sizes <= max(SUSPECT * scale, np.partition(sizes, min(fewest, count - 1))[min(fewest, count - 1)])

    for _ in range(20):
        left, leverage = fitted_to(table, usual)
        df = int(usual.sum()) - len(x) - spent
        deviation = max(float(np.sqrt(left[usual] @ left[usual] / max(df, 1))), least)
        errors = left / np.sqrt(np.where(usual, np.maximum(1 - leverage, 1e-3), 1 + leverage))
        returning = ~usual & (np.abs(errors) < deviation * t_multiplier(PLAUSIBLE, max(df, 1)))
        if not returning.any():
            break
        usual |= returning

    chosen = ~usual & (np.abs(errors) > deviation * _limit(rows, df, count - int(usual.sum())))
    if np.count_nonzero(chosen) > MOST_WILD * count or df < 2 or _is_yes_or_no(rows):
        chosen[:] = False
    if not resistant:
        far = rows.results.leverage > min(FAR * fit.rank / fit.profile.observations, 0.5)
        return Wild(chosen, far, residual, errors, deviation)
    return Wild(chosen, leverage > FAR * len(x) / np.count_nonzero(usual), left / factor, errors, deviation)


def fitted_to(table: Rows, usual: Array) -> tuple[Array, Array]:
    """Every row's residual and leverage, in least squares on the `usual` rows."""
    sizes, axes = np.linalg.eigh(table.products(usual))
    units = (axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1]))).T @ table.x
    return table.y - (units @ (table.y * usual)) @ units, np.einsum("ij,ij->j", units, units)


def _limit(rows: Sampled, df: int, suspects: int) -> float:
    """Among few rows, some part will lie close to a line by chance. So the more suspects, the higher the limit."""
    ways = 1 + (suspects - 1) * 60 * suspects / max(df, 1) ** 2 if suspects > 1 and df < 100 else 1
    return max(NEAREST, t_multiplier(1 - rows.false_alarms / rows.fit.profile.rows / ways, max(df, 1)))


def _rounding(rows: Sampled) -> float:
    """The error that the target's last digit leaves, below which an exact fit of some rows is luck."""
    some = np.asarray(evaluate([(rows.fit.design.target,)], rows.batch)[0][:200], float)
    for step in (1, 0.1, 0.01, 0.001):
        if np.abs(some / step - np.round(some / step)).max() < 1e-6:
            return step / 12**0.5
    return 0.0


def _is_yes_or_no(rows: Sampled) -> bool:
    """The rarer answer of such a target is always far from the fit."""
    target = rows.once(target_of)[rows.random]
    return bool(((target == target.min()) | (target == target.max())).all())
