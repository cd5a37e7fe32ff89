"""The three exercises, worked out rightly or with any of the slips that students make.

A wrong function is recognised by what it returns, never by its text: its slips are those with which the code here gives
the same numbers on every table. Each message says what is wrong, and leaves the mending to the student.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.grading.cases import Case, Exercise


class Slip(NamedTuple):
    code: str
    message: str
    form: str = ""  # tells apart the ways of making one slip


Slips = Collection[Slip]

NO_HALF = Slip("no-half", "The ½ in the definition of J is missing, which doubles it.")
DOUBLED = Slip("no-half", "The gradient is twice too large, as it would be if J had no ½ to cancel the square's 2.")
HALVED = Slip("extra-half", "The gradient is half its size. What becomes of J's ½ when the square is differentiated?")
SUMMED = Slip("sum-for-mean", "It takes a sum over the rows where their mean is needed, so it grows with the table.")
TIMES_ROWS = Slip("times-rows", "It multiplies by the number of rows. Python reads 1 / 2 * m from left to right.")
WRONG_COUNT = Slip("wrong-count", "It divides by the number of parameters, not by the number of rows.")
UNSQUARED = Slip("not-squared", "The errors are not squared, so those above the line cancel those below it.")
UNSQUARED_REVERSED = UNSQUARED._replace(form="actual less predicted")
ABSOLUTE = Slip("not-squared", "The errors are not squared: it adds up their sizes.")
SUM_SQUARED = Slip("not-squared", "The errors are not squared one by one: it squares their total.")
BROADCAST = Slip(
    "broadcast",
    "A column of shape (m, 1) is broadcast against a flat vector of shape (m,), so every prediction is compared with "
    "every target. Print the shape of your errors.",
)
BROADCAST_MEAN = BROADCAST._replace(form="the mean of all m × m")
WRONG_SIGN = Slip("wrong-sign", "The gradient has the wrong sign. It should point the way in which J rises.")
UPHILL = Slip("wrong-sign", "The steps have the wrong sign, so they go uphill and J rises.")
NO_FEATURE = Slip("no-feature", "Every parameter gets the intercept's derivative. A slope's depends on its own column.")
ONE_AT_A_TIME = Slip(
    "one-at-a-time",
    "The parameters are updated one at a time, so the later ones see the earlier ones' new values. "
    "They must all move together.",
)
STALE = Slip("stale-gradient", "The gradient is not recomputed: every step uses the one from the starting point.")
TOO_FEW = Slip("step-too-few", "It takes one step too few. Count the turns of your loop.")
TOO_MANY = Slip("step-too-many", "It takes one step too many. Count the turns of your loop.")
ONE_STEP = Slip("one-step", "It takes one step, however many are asked for. Does it return from inside the loop?")
NO_STEP = Slip("no-step", "It returns theta as it was given. Is the result of each step kept?")
NO_RATE = Slip("no-rate", "The size of its steps does not depend on the learning rate.")
TRUNCATED = Slip(
    "truncation", "Values are truncated to whole numbers. Look for an array of integers, for int() and for //."
)
PENALISED_INTERCEPT = Slip("penalised-intercept", "The intercept is penalised. Only the slopes should be.")
NO_PENALTY = Slip("no-penalty", "The penalty is left out.")
PENALTY_SUMMED = Slip("penalty-scale", "The penalty is not divided by the number of rows, as the errors are.")
PENALTY_DOUBLED = Slip("penalty-scale", "The penalty counts twice as much as it should.")
PENALTY_SIGN = Slip("wrong-sign", "The penalty has the wrong sign, so it rewards large slopes.")


def cost(case: Case, slips: Slips = ()) -> Array:
    predictions = case.X @ case.theta
    if BROADCAST in slips or BROADCAST_MEAN in slips:
        predictions = predictions[:, None]
    errors = predictions - case.y
    totals = {
        UNSQUARED: errors.sum(),
        UNSQUARED_REVERSED: -errors.sum(),
        ABSOLUTE: np.abs(errors).sum(),
        SUM_SQUARED: errors.sum() ** 2,
    }
    total = next((totals[slip] for slip in slips if slip in totals), (errors**2).sum())
    if BROADCAST_MEAN in slips:
        total /= len(case.y)
    total += _penalties(case, slips) @ case.theta**2
    return total / _divisor(case, slips) / (1 if NO_HALF in slips else 2)


def gradient(case: Case, slips: Slips = ()) -> Array:
    return _gradient_at(case.theta, case, slips)


def descend(case: Case, slips: Slips = ()) -> Array:
    counts = {TOO_FEW: case.steps - 1, TOO_MANY: case.steps + 1, ONE_STEP: 1, NO_STEP: 0}
    steps = next((counts[slip] for slip in slips if slip in counts), case.steps)
    rate = 1.0 if NO_RATE in slips else case.alpha
    if UPHILL in slips:
        rate = -rate
    together = range(len(case.theta)) if ONE_AT_A_TIME in slips else [slice(None)]
    theta = case.theta.copy()
    for _ in range(steps):
        for moved in together:
            theta[moved] -= rate * _gradient_at(case.theta if STALE in slips else theta, case, slips)[moved]
    return theta


def _gradient_at(theta: Array, case: Case, slips: Slips) -> Array:
    errors = case.X @ theta - case.y
    if WRONG_SIGN in slips:
        errors = -errors
    columns = np.ones_like(case.X) if NO_FEATURE in slips else case.X
    totals = errors @ columns
    if BROADCAST in slips:  # all m × m differences, each times the column's value in its prediction's row
        totals = ((case.X @ theta)[:, None] - case.y).sum(axis=1) @ columns
    uphill = (totals + _penalties(case, slips) * theta) / _divisor(case, slips)
    if DOUBLED in slips:
        uphill *= 2
    if HALVED in slips:
        uphill /= 2
    return np.trunc(uphill) if TRUNCATED in slips else uphill


def _divisor(case: Case, slips: Slips) -> float:
    divisors = {SUMMED: 1.0, TIMES_ROWS: 1 / len(case.y), WRONG_COUNT: len(case.theta)}
    return next((divisors[slip] for slip in slips if slip in divisors), len(case.y))


def _penalties(case: Case, slips: Slips) -> Array:
    """Lambda, for each parameter."""
    penalties = np.full(len(case.theta), case.penalty or 0.0)
    if PENALISED_INTERCEPT not in slips:
        penalties[0] = 0.0
    for slip, factor in {NO_PENALTY: 0, PENALTY_SUMMED: len(case.y), PENALTY_DOUBLED: 2, PENALTY_SIGN: -1}.items():
        if slip in slips:
            penalties *= factor
    return penalties


SOLUTIONS: dict[Exercise, Callable[[Case, Slips], Array]] = {"cost": cost, "gradient": gradient, "descend": descend}

_OF_COST = (NO_HALF, TIMES_ROWS, UNSQUARED, UNSQUARED_REVERSED, ABSOLUTE, SUM_SQUARED, BROADCAST_MEAN)
_OF_GRADIENT = (WRONG_SIGN, DOUBLED, HALVED, NO_FEATURE, TRUNCATED)
_OF_STEPS = (UPHILL, ONE_AT_A_TIME, TOO_FEW, TOO_MANY, NO_STEP, ONE_STEP, STALE, NO_RATE)
_OF_ALL = (SUMMED, WRONG_COUNT, BROADCAST)

# Where two slips give the same numbers, the earlier is named.
KNOWN_SLIPS: dict[Exercise, tuple[Slip, ...]] = {
    "cost": _OF_COST + _OF_ALL,
    "gradient": _OF_GRADIENT + _OF_ALL,
    "descend": _OF_STEPS + _OF_GRADIENT + _OF_ALL,
}
PENALTY_SLIPS = (PENALISED_INTERCEPT, NO_PENALTY, PENALTY_SUMMED, PENALTY_DOUBLED, PENALTY_SIGN)
