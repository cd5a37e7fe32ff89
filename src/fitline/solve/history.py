"""Watching a descent: the cost after each step, when to stop, and how it ended."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.solve.cost import CostFunction, Scaling
from fitline.solve.descent import GradientDescent
from fitline.solve.leaps import stretches_of
from fitline.solve.solution import Outcome

PATIENCE = 100_000  # the most steps that are taken when the user names no number
CONVERGED = 1e-6  # a run has converged when every parameter is this close to the exact fit
FINISHED = 1e-9  # and a run with no set number of steps goes on until they are this close
BLOWN_UP = 1e6  # a run is abandoned once the cost is this many times what it began at
WHOLE_PATH = 2048  # steps; after so many, the path keeps ever fewer of them


@dataclass(frozen=True, eq=False)
class Descent:
    """A run of gradient descent. `theta` and the rates are for its scaling, and the rest in the data's units."""

    outcome: Outcome
    steps: int
    learning_rate: float
    stable_below: float
    momentum: float
    scaling: Scaling
    batch: int | None
    start_cost: float
    exact_cost: float
    exact_coef: Array
    distance: float  # the largest relative error among the parameters
    history: Array  # J after each step
    path: Array  # the start, then the parameters after each step; thinned as a long run goes on
    theta: Array | None = None  # where it ended; None in a file that does not hold it
    regularize: float = 0.0


def run_of(descent: GradientDescent, start: Array, steps: int | None) -> Descent:
    """`start` is in the data's units. With no number of steps, it goes on until it has converged."""
    theta = descent.cost.from_data(start)
    stretches = stretches_of(descent, theta, PATIENCE if steps is None else steps)
    return watched(descent, theta, stretches, until_close=steps is None)


@np.errstate(all="ignore")  # a run that diverges may overflow
def watched(descent: GradientDescent, theta: Array, stretches: Iterable[Array], until_close: bool) -> Descent:
    """Each stretch is a table of the parameters after some more steps from `theta`."""
    cost = descent.cost
    start_cost, zero_cost = cost.at(np.array([theta, 0 * theta])).tolist()
    ceiling = BLOWN_UP * max(start_cost, zero_cost)
    history, path, steps, blown_up = [np.zeros(0)], [theta[None]], 0, False
    for stretch in stretches:
        costs = cost.at(stretch)
        blown_up = not costs.max() <= ceiling
        if blown_up:
            kept = _steps_until_blown_up(costs, ceiling)
        else:
            kept = _steps_until_close(cost, stretch) if until_close else len(stretch)
        if kept:
            theta, steps = stretch[kept - 1], steps + kept
            history.append(costs[:kept])
            path.append(_thinned(stretch[:kept], stride=1 + steps // WHOLE_PATH))
        if blown_up or kept < len(stretch):
            break

    distance = float(cost.distance(theta))
    outcome: Outcome = "converged" if distance <= CONVERGED else "stopped"
    if blown_up or (outcome == "stopped" and descent.learning_rate >= descent.stable_below):
        outcome = "diverged"
    return Descent(
        outcome=outcome,
        steps=steps,
        learning_rate=descent.learning_rate,
        stable_below=descent.stable_below,
        momentum=descent.momentum,
        scaling=cost.scaling,
        batch=None,
        start_cost=start_cost,
        exact_cost=cost.lowest,
        exact_coef=cost.exact.coef,
        distance=distance,
        history=np.concatenate(history),
        path=np.concatenate(path) @ cost.to_data.T,
        theta=theta.copy(),
        regularize=cost.regularize,
    )


def _steps_until_blown_up(costs: Array, ceiling: float) -> int:
    """With the first step that passes the ceiling, unless that one has overflowed."""
    first = int(np.argmin(costs <= ceiling))
    return first + 1 if np.isfinite(costs[first]) else first


def _steps_until_close(cost: CostFunction, stretch: Array) -> int:
    if cost.distance(stretch[-1]) > FINISHED:
        return len(stretch)
    return int(np.argmax(cost.distance(stretch) <= FINISHED)) + 1


def _thinned(stretch: Array, stride: int) -> Array:
    """One row in every `stride`, ending with the last."""
    return stretch[(len(stretch) - 1) % stride :: stride].copy()
