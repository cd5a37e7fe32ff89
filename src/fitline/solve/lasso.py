"""Lasso and elastic net: `squares / 2n + strength * (l1_ratio * |b|_1 + (1 - l1_ratio) * |b|^2 / 2)`.

Once it is known which slopes are not 0, and their signs, the penalty is smooth and the answer is one linear solve. So
the search is for that set: let in the slopes that want to move, go to the bottom with those signs, and drop any that
reaches 0 on the way. It ends at the exact minimum, and unlike coordinate descent is not slowed by correlated columns.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.moments import Moments
from fitline.solve.ridge import solve_ridge
from fitline.solve.signed import Signed

MAX_STEPS = 1000  # for each strength
ROUNDING = 1e-15  # in a gradient, for each slope that goes into it
FLATTEST = 1e-2
FEWEST_ENTERING = 16  # a step lets in this many slopes, or as many as are in already
SHARES = np.array([0, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1])[:, None]  # how far past the first 0 a step tries going


class Net(NamedTuple):
    """The penalty's shape, and the limits on the search."""

    l1_ratio: float
    positive: bool = False  # no slope may be negative
    max_steps: int = MAX_STEPS


class Path(NamedTuple):
    slopes: Array  # for each strength, a row of the coefficients of the scaled columns
    steps: list[int]
    unfinished: list[float]  # the strengths at which the steps ran out

    @property
    def converged(self) -> bool:
        return not self.unfinished


class Found(NamedTuple):
    coef: Array  # the parameters, in the data's units
    steps: int
    converged: bool


def strongest(moments: Moments, net: Net) -> float:
    """The least strength at which every slope is 0."""
    with_target = moments.with_target if net.positive else np.abs(moments.with_target)
    return float(with_target.max(initial=0.0)) / (moments.gram.weight * net.l1_ratio)


def lasso_path(moments: Moments, strengths: Array, net: Net, start: Array | None = None) -> Path:
    """Each strength starts from the answer to the one before, so strongest first is quickest."""
    norms = np.sqrt(moments.products.diagonal())
    units = 1 / np.where(norms > 0, norms, np.inf)  # the search is on columns of length 1
    products, with_target = moments.products * units * units[:, None], moments.with_target * units
    absolute = moments.gram.weight * net.l1_ratio * units
    square = moments.gram.weight * (1 - net.l1_ratio) * units**2
    slopes = np.zeros(len(with_target)) if start is None else (start.clip(min=0) if net.positive else start) * norms
    path = Path(np.empty((len(strengths), len(with_target))), [], [])
    with np.errstate(all="ignore"):
        for row, strength in enumerate(strengths.tolist()):
            penalties = (strength * absolute, np.minimum(strength * square, 1e290))
            steps, converged = _search(products, with_target, moments.total**0.5, *penalties, net, slopes)
            path.slopes[row] = slopes * units
            path.steps.append(steps)
            if not converged:
                path.unfinished.append(strength)
    return path


def _search(
    products: Array, with_target: Array, size: float, absolute: Array, square: Array, net: Net, slopes: Array
) -> tuple[int, bool]:
    """Move `slopes` to the minimum. Gives the steps taken, and whether they were enough."""
    signs = np.sign(slopes)
    downhill = with_target - products @ slopes - square * slopes
    if len(slopes) <= FEWEST_ENTERING and not signs.any():  # there is room for all that want to move
        signs = (downhill > absolute) - (downhill < -absolute) * float(not net.positive)
    for step in range(1, net.max_steps + 1):
        active = signs.nonzero()[0]
        if len(active):
            hessian = products.take(active, 0).take(active, 1)
            # A trace of damping turns a direction in which the squares are flat into a long step towards a 0.
            hessian.flat[:: len(active) + 1] += square[active] + ROUNDING * len(active)
            slopes[active] = _bottom(hessian, (downhill - absolute * signs)[active], slopes[active], signs[active])
            signs = np.sign(slopes)
            downhill = with_target - products @ slopes - square * slopes
        held = signs == 0
        force = downhill - absolute * signs
        excess = (np.where(held, force, np.abs(force)) if net.positive else np.abs(force)) - absolute * held
        rounding = 4 * ROUNDING * (len(active) + 4) * (size + math.sqrt(slopes @ slopes / (len(active) or 1)))
        unsettled = excess > rounding
        if not unsettled.any():
            return step, True
        entering, room = (unsettled & held).nonzero()[0], max(FEWEST_ENTERING, len(active))
        if len(entering) > room:
            entering = entering[np.argsort(-excess[entering], kind="stable")[:room]]
        signs[entering] = np.sign(downhill[entering])
    return net.max_steps, False


def _bottom(hessian: Array, downhill: Array, slopes: Array, signs: Array) -> Array:
    """The lowest point with these signs, after dropping each slope that would have to change its own."""
    move = np.linalg.solve(hessian, downhill)
    if ((slopes + move) * signs > 0).all():
        return slopes + move
    result, places = np.zeros(len(slopes)), np.arange(len(slopes))
    while True:
        if move @ downhill < 0:  # rounding has made a flat direction curve the wrong way
            move = -move
        reach = np.where(move * signs < 0, -slopes / move, np.inf)  # the share of the move at which each is 0
        first = reach.min()
        if not first <= 1:
            result[places] = slopes + move
            return result
        # Stopping at the first 0 is always downhill. Going on, with each slope held at 0 once there, is often better.
        shares = first + (1 - first) * SHARES
        moves = np.where(reach <= shares, -slopes, shares * move)
        changes = moves @ hessian
        best = np.einsum("ij,ij->i", changes / 2 - downhill, moves).argmin()
        kept = (reach > shares[best]).nonzero()[0]
        if not len(kept):
            return result
        slopes, downhill = (slopes + moves[best])[kept], (downhill - changes[best])[kept]
        hessian, signs, places = hessian.take(kept, 0).take(kept, 1), signs[kept], places[kept]
        move = np.linalg.solve(hessian, downhill)


def solve_lasso(moments: Moments, strength: float, net: Net, start: Array | None = None) -> Found:
    """`start` is a guess at the coefficients of the scaled columns."""
    gram = moments.gram
    absolute, square = gram.weight * strength * net.l1_ratio, gram.weight * strength * (1 - net.l1_ratio)
    if not absolute and not net.positive:
        return Found(solve_ridge(moments, square), 1, True)
    if start is None and absolute and gram.rows < len(moments.with_target):
        # With more columns than rows, a leap to a weak penalty lets in far more slopes than can stay.
        start = lasso_path(moments, _approach(strongest(moments, net), strength), net).slopes[-1]
    path = lasso_path(moments, np.array([strength]), net, start)
    slopes, steps, converged = path.slopes[0], path.steps[0], path.converged
    active = slopes.nonzero()[0]
    if not converged or _well_conditioned(moments.products.take(active, 0).take(active, 1), square):
        return Found(moments.coef(slopes / moments.scales), steps, converged)
    coef, converged = Signed(moments, absolute, square, net.positive).finished(slopes, net.max_steps)
    return Found(coef, steps, converged)


def _approach(top: float, strength: float) -> Array:
    stages = top * 0.5 ** np.arange(1, 40)
    return np.append(top, stages[stages > strength])


def _well_conditioned(products: Array, square: float) -> bool:
    """Whether, on columns of length 1, every eigenvalue is above FLATTEST. Then the search's own digits are enough."""
    products.flat[:: len(products) + 1] = (products.diagonal() + min(square, 1e290)) * (1 - FLATTEST)
    try:
        np.linalg.cholesky(products)
    except np.linalg.LinAlgError:
        return False
    return True


def duality_gap(moments: Moments, strength: float, net: Net, slopes: Array) -> float:
    """A bound on how far the objective at these scaled coefficients is above its minimum.

    With no penalty there is no such bound, and this is the squared length of the gradient.
    """
    weight = moments.gram.weight
    absolute, square = weight * strength * net.l1_ratio, weight * strength * (1 - net.l1_ratio)
    explained = moments.products @ slopes
    downhill = moments.with_target - explained - square * slopes
    steepness = downhill if net.positive else np.abs(downhill)
    if not absolute:
        free = np.where(slopes != 0, downhill, steepness.clip(min=0))
        return float(free @ free) / (2 * square or 1.0) / weight
    shrink = absolute / max(absolute, float(steepness.max(initial=0.0)))
    squares = moments.total - slopes @ (moments.with_target + downhill)
    gap = (1 - shrink) ** 2 * squares / 2 + absolute * np.abs(slopes).sum() - shrink * slopes @ downhill
    return max(float(gap), 0.0) / weight
