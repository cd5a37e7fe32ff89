"""Gradient descent: step against the slope of the cost, again and again.

The textbook finds the gradient by a pass over the rows, X'(X theta - y) / m. That is (X'X / m) theta - X'y / m, and
both of those are in the summary, so the same step costs the same on a billion rows as on ten.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.bowl import Bowl
from fitline.solve.solution import Outcome, Solution, solution_at

PATIENCE = 100_000  # the most steps that are taken when the user names no number
CONVERGED = 1e-6  # a run has converged when every parameter is this close to the exact fit
FINISHED = 1e-9  # and a run with no set number of steps goes on until they are this close
BLOWN_UP = 1e6  # a run is abandoned once the cost is this many times what it began at
STRETCH = 512  # steps between looks at the cost

Scaling = Literal["none", "standardized", "whitened"]


def steps_from(bowl: Bowl, theta: Array, learning_rate: float, momentum: float, steps: int) -> Iterator[Array]:
    """The parameters after each step, a stretch of steps at a time."""
    # With a 1 after the parameters, the whole gradient is one product: gradient = sums @ (theta, 1).
    sums = np.zeros((len(theta) + 1, len(theta) + 1))
    sums[:-1, :-1], sums[:-1, -1] = bowl.hessian, -bowl.goal @ bowl.slopes  # X'X / m, and -X'y / m
    theta, downhill = np.append(theta, 1.0), -learning_rate * sums
    velocity = np.zeros_like(theta)
    for done in range(0, steps, STRETCH):
        path = []
        for _ in range(min(STRETCH, steps - done)):
            step = downhill.dot(theta)  # minus the learning rate times the gradient
            if momentum:  # keep a share of the last step, which carries the point along a narrow valley
                step = velocity = momentum * velocity + step
            theta = theta + step  # every parameter moves at once
            path.append(theta)
        yield np.array(path)[:, :-1]


def stable_below(bowl: Bowl, momentum: float) -> float:
    """Along the steepest direction a step multiplies the error by 1 - rate * curvature, which must stay above -1."""
    return 2 * (1 + momentum) / float(bowl.curvatures[0])


class Settings(NamedTuple):
    bowl: Bowl
    scaling: Scaling
    learning_rate: float
    momentum: float


def settle(bowl: Bowl, learning_rate: float | None, momentum: float | None, standardize: bool) -> Settings:
    """A given rate is used just as given. With none, choose a scaling, rate and momentum that will converge."""
    if learning_rate is not None and not standardize:
        return Settings(bowl, "none", learning_rate, momentum or 0.0)
    scaled = bowl.standardized()
    if learning_rate is not None:
        return Settings(scaled, "standardized", learning_rate, momentum or 0.0)
    steepest, flattest = scaled.curvatures[[0, -1]].tolist()
    if steepest > (1e6 if momentum is None else 1e3) * flattest and not standardize:
        return Settings(bowl.whitened(), "whitened", 0.5, momentum or 0.0)
    rate = 0.5 / steepest
    if momentum is None:  # in a narrow valley, the momentum at which the flattest direction just stops swinging
        momentum = (1 - math.sqrt(rate * flattest)) ** 2 if steepest > 100 * flattest else 0.0
    return Settings(scaled, "standardized", rate, momentum)


@dataclass(frozen=True, eq=False)
class Descent:
    """A run of gradient descent. Parameters are in the data's units; the rates are for the scaling that was used."""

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


def follow(
    settings: Settings, start: Array, stretches: Iterable[Array], limit: float, until_close: bool, batch: int | None
) -> tuple[Solution, Descent]:
    """Watch the steps as they are taken, and say how they ended."""
    bowl = settings.bowl
    theta, start_cost = start, float(bowl.cost(start))
    ceiling = BLOWN_UP * max(start_cost, float(bowl.cost(0 * start)))
    history, path, steps, blown_up = [np.zeros(0)], [start[None]], 0, False
    with np.errstate(all="ignore"):
        for stretch in stretches:
            costs = bowl.cost(stretch)
            blown_up = not costs.max() <= ceiling
            end = len(stretch)
            if blown_up:
                end = int(np.argmin(costs <= ceiling))
                end += bool(np.isfinite(costs[end]))
            elif until_close and bowl.distance(stretch[-1]) <= FINISHED:
                end = int(np.argmax(bowl.distance(stretch) <= FINISHED)) + 1
            history.append(costs[:end])
            path.append(stretch[:end][:: -1 - (steps + end) // 2048][::-1].copy())
            theta, steps = stretch[end - 1] if end else theta, steps + end
            if blown_up or end < len(stretch):
                break
    distance = float(bowl.distance(theta))
    outcome: Outcome = "converged" if distance <= CONVERGED else "stopped"
    if blown_up or (settings.learning_rate >= stable_below(bowl, settings.momentum) and outcome == "stopped"):
        outcome = "diverged"
    descent = Descent(
        outcome,
        steps,
        settings.learning_rate,
        limit,
        settings.momentum,
        settings.scaling,
        batch,
        start_cost,
        bowl.lowest,
        bowl.exact.coef,
        distance,
        np.concatenate(history),
        np.concatenate(path) @ bowl.to_data.T,
    )
    with np.errstate(all="ignore"):
        return solution_at(bowl.gram, bowl.to_data @ theta, outcome), descent


def descend(settings: Settings, start: Array, steps: int | None) -> tuple[Solution, Descent]:
    bowl, _, learning_rate, momentum = settings
    theta = bowl.from_data(start)
    stretches = steps_from(bowl, theta, learning_rate, momentum, PATIENCE if steps is None else steps)
    return follow(settings, theta, stretches, stable_below(bowl, momentum), steps is None, None)
