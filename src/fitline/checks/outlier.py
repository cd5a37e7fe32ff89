"""Rows whose errors are far larger than chance gives, and large enough to matter."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import FALSE_ALARMS, Sampled
from fitline.doubled import Array
from fitline.inference.distributions import t_multiplier
from fitline.words import agreeing, listing, percentage, rough

SMALLEST_SHARE = 0.05  # of the squared error
NEAREST = 4.0  # typical errors from the fit
# Four in five normal errors are within 1.28 standard deviations. A scale that is taken from there ignores the other
# fifth, and is as steady as a standard deviation from a little over half as many rows.
BULK, BULK_REACH, BULK_EFFICIENCY = 0.8, 1.2816, 0.55


def check(evidence: Evidence, rows: Sampled, errors: Array, told: Array) -> tuple[Finding | None, Array]:
    """Also gives the rows that it tells of. `told` are those that are better told of as influential."""
    distances = _distances(rows, errors)
    chosen = (distances > 0) & ~told
    squares = rows.stands_for * rows.levelled(rows.results.residual) ** 2
    share = float(squares[chosen].sum() / squares.sum())
    if not share >= SMALLEST_SHARE:
        return None, np.zeros_like(chosen)
    count = int(np.count_nonzero(chosen))
    worst = np.argsort(-distances * chosen)[: min(count, 3)].tolist()
    places = listing((rows.batch.where(row) for row in worst), between=", " if len(rows.sample.spans) == 1 else "; ")
    how_many = rows.how_many(chosen).capitalize()
    side = "above" if (errors[chosen] > 0).all() else "below" if (errors[chosen] < 0).all() else "from"
    message = (
        f"{how_many} {agreeing(count, 'lies', 'lie')} far {side} the fit, {agreeing(count, 'at', 'at up to')} "
        f"{rough(distances[worst[0]], 2)} times the typical error: {'chiefly ' * (count > len(worst))}{places}. "
        f"{agreeing(count, 'It makes', 'They make')} {percentage(share)} of the squared error, which widens every "
        f"interval. Look for a mistake in the data, or for something that the formula lacks."
    )
    return rows.finding("outlier", message, evidence.by_row()), chosen


def _distances(rows: Sampled, errors: Array) -> Array:
    """How many typical errors out each outlier is, and 0 for the other rows."""
    fit, fair = rows.fit, errors[rows.random & rows.free]
    df = min(len(fair), fit.profile.rows - fit.rank) - 1
    distances = np.zeros(len(errors))
    target = (rows.results.fitted + rows.results.residual)[rows.random]
    if df < 2 or (np.isclose(target, target.min()) | np.isclose(target, target.max())).all():
        return distances  # in a yes-or-no target, the rarer answer is always far from the fit
    confidence = 1 - FALSE_ALARMS / fit.profile.rows
    middle = np.partition(fair, len(fair) // 2)[len(fair) // 2]
    place = min(int(BULK * len(fair)), len(fair) - 1)
    robust = np.partition(np.abs(fair - middle), place)[place] / BULK_REACH
    # One outlier among few rows drags the fit along, and shows only against the spread of the others. Many outliers
    # hide each other in that spread, and show only against the robust one.
    others = np.sqrt(np.maximum(fair @ fair - errors**2 * rows.random, 1e-12 * (fair @ fair)) / (len(fair) - 1))
    for distance, steadiness in ((errors / others, df), ((errors - middle) / robust, BULK_EFFICIENCY * df)):
        distance = np.nan_to_num(np.abs(distance), posinf=0) * rows.free
        if distance.max() > NEAREST:
            far = (distance > max(NEAREST, t_multiplier(confidence, steadiness))) & (distance < 1e9)
            distances = np.maximum(distances, distance * far)
    return distances
