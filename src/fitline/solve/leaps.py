"""The steps of `GradientDescent.walk`, hundreds at a time.

With few parameters, a step's arithmetic takes far less time than Python takes to ask for it. But a step is linear: any
k of them turn a difference d between two states into d + change @ d, for one matrix `change`. So if the first k steps
have moved the state by moved[1], ..., moved[k], the next k follow from one product,

    moved[k + j] = moved[k] + moved[j] + change @ moved[j]

and each round doubles k. Every stretch begins with a true step from where the last one ended, so that rounding is
corrected as it would be a step at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fitline.doubled import Array
from fitline.solve.descent import GradientDescent

DOUBLINGS = 10
STRETCH = 2**DOUBLINGS
FEWEST_STEPS, MOST_PARAMETERS = 32, 40  # beyond these, leaping is no quicker than walking


def stretches_of(descent: GradientDescent, theta: Array, steps: int) -> Iterator[Array]:
    """The parameters after each step, as tables of up to STRETCH rows."""
    lengths = [min(STRETCH, steps - done) for done in range(0, steps, STRETCH)]
    if steps < FEWEST_STEPS or len(theta) > MOST_PARAMETERS:
        walk = descent.walk(theta)
        return (np.array(list(islice(walk, length))) for length in lengths)
    return _leaps(descent, theta, lengths)


def _leaps(descent: GradientDescent, theta: Array, lengths: list[int]) -> Iterator[Array]:
    size, changes = len(theta), _changes(descent)
    last_move = np.zeros(size)
    for length in lengths:
        move = descent.step(theta, last_move)
        moved = np.empty((STRETCH, 2 * size))  # a state is the parameters, then the last move
        moved[0, :size], moved[0, size:] = move, move - last_move
        for doubling in range((length - 1).bit_length()):
            known = moved[: 2**doubling]
            moved[len(known) : 2 * len(known)] = known @ changes[doubling].T + known + known[-1]
        path = theta + moved[:length, :size]
        theta, last_move = path[-1], last_move + moved[length - 1, size:]
        yield path


def _changes(descent: GradientDescent) -> list[Array]:
    """For 1, 2, 4, ... steps. They leave out the identity, beside which a slow direction's change would vanish."""
    by_theta = -descent.learning_rate * descent.cost.hessian
    identity = np.eye(len(by_theta))
    new_move = np.hstack([by_theta, descent.momentum * identity])
    less_last_move = np.hstack([by_theta, (descent.momentum - 1) * identity])
    changes = [np.vstack([new_move, less_last_move])]
    for _ in range(DOUBLINGS - 1):
        changes.append(2 * changes[-1] + changes[-1] @ changes[-1])
    return changes
