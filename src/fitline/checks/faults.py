"""A curve, unequal spread and wild rows each look like the others, so they are judged together.

The rule is that a pattern must also show in the rows that are not wild, unless it explains why those looked wild. Each
step hands on the errors that it leaves unexplained, so that one fault gets one finding.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.checks.curves import Curve, curve_in, growth_in
from fitline.checks.sampled import Sampled
from fitline.checks.spreads import Spread, spread_in
from fitline.checks.wild_rows import Wild, target_of, wild_among
from fitline.doubled import Array
from fitline.inference.distributions import t_tail

SMALLEST_COOKS = 0.5
SURPRISING = 0.1  # of the chance of a false alarm: a sound far row moves the fit too, as its error allows
OFF = 2.5  # spreads: a sound row can seem to move a fit that wild rows have dragged away from it
EXPLAINED = 0.8  # of what wild rows add to the squared error
AS_CLOSE = 1.5  # rows lie on a curve if, with them, its mean squared error is at most so many times as large
CLUMP = 2.5  # far rows whose errors differ by less than so many spreads are one piece of evidence, not several


class Faults(NamedTuple):
    curve: Curve | None
    spread: Spread | None
    wild: Wild


def faults_of(rows: Sampled) -> Faults:
    """Call it as `rows.once(faults_of)`."""
    target, residual = rows.once(target_of), rows.results.residual
    wild = wild_among(rows, target, residual)
    moving = _moving(rows) & (np.abs(wild.errors) > OFF * wild.spread)
    if curve := _curve(rows, wild._replace(chosen=wild.chosen | moving)):
        target = residual = curve.left
        wild = wild_among(rows, target, residual)
        moving &= np.abs(wild.errors) > OFF * wild.spread
    if spread := spread_in(rows, wild):
        wild = wild_among(rows, target, residual, spread.of_rows)
        moving &= np.abs(wild.errors) > OFF * wild.spread
    return Faults(curve, spread, wild._replace(chosen=wild.chosen | moving))


def _moving(rows: Sampled) -> Array:
    """A row that moves the fit a long way needs less of an error to be told of."""
    chosen = rows.results.cooks_distance >= SMALLEST_COOKS
    if chosen.any():
        surprising = SURPRISING * rows.false_alarms
        chosen[chosen] = t_tail(rows.results.studentized[chosen], rows.fit.df_resid - 1) < surprising
    return chosen


def _curve(rows: Sampled, wild: Wild) -> Curve | None:
    nobody, far = np.zeros_like(wild.chosen), wild.chosen & wild.far
    of_all = curve_in(rows, nobody)
    if not wild.chosen.any() or (of_all and _explains(rows, of_all, wild)):
        return of_all
    of_near = curve_in(rows, far) if far.any() else of_all
    of_usual = curve_in(rows, wild.chosen) if (wild.chosen != far).any() else of_near
    # Wild rows that gather where two features meet are an interaction.
    shown = of_near and (of_usual or any(len(bend.features) == 2 for bend in of_near.bends))
    curve = of_near if shown else of_usual
    if curve and of_all and _mean_square(rows, of_all.left) < AS_CLOSE * _mean_square(rows, curve.left, wild.chosen):
        return of_all  # they lie on the curve that the others show
    return curve or _steep(rows, wild)


def _steep(rows: Sampled, wild: Wild) -> Curve | None:
    """The top rows of a target that grows by multiples are wild from any line, and none is wild in its log."""
    if np.count_nonzero(wild.chosen) < 3 or not _lie_apart(rows, wild) or not (found := growth_in(rows)):
        return None
    curve, logs, residual = found
    return None if wild_among(rows, logs, residual).chosen.any() else curve


def _lie_apart(rows: Sampled, wild: Wild) -> bool:
    return bool(np.std((wild.residual * np.sqrt(rows.weights / rows.counts))[wild.chosen]) > CLUMP * wild.spread)


def _mean_square(rows: Sampled, residual: Array, aside: Array | None = None) -> float:
    return float(np.mean(rows.levelled(residual)[rows.random if aside is None else rows.random & ~aside] ** 2))


def _explains(rows: Sampled, curve: Curve, wild: Wild) -> bool:
    """Whether the rows that are wild from a straight line lie on this curve."""
    with_curve, without, usual = (
        _mean_square(rows, curve.left),
        _mean_square(rows, rows.results.residual),
        wild.spread**2,
    )
    if not wild.chiefly_far:
        return bool(with_curve - usual < (1 - EXPLAINED) * (without - usual))
    # A curve can always be bent through one clump of far rows, unless they are far only as a mix of usual values.
    usual_rows = ~wild.chosen
    columns = (rows.batch.numbers[name] for name in rows.fit.design.features.numbers)
    mixed = all(c[usual_rows].min() <= np.median(c[wild.chosen]) <= c[usual_rows].max() for c in columns)
    several = np.count_nonzero(wild.chosen) > 2 and (mixed or _lie_apart(rows, wild))
    return bool(several and with_curve < AS_CLOSE * usual)
