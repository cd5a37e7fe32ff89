"""Mini-batch and stochastic descent, where each step sees only a few rows. So this alone needs the rows again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.matrix import design_matrix
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.native.loop import Loop
from fitline.solve.bowl import Bowl
from fitline.solve.descent import Descent, Settings, follow, stable_below
from fitline.solve.solution import Solution
from fitline.sources.base import Batch

Pass = Callable[[Callable[[Batch], Array]], Iterable[Array]]
STRETCH_CELLS = 1 << 16


def scaled_rows(encoding: Encoding, origin: Array, to_local: Array, batch: Batch) -> Array:
    """Each row's scaled columns, then its target. A gap gives NaN."""
    matrix = design_matrix(encoding, batch, origin)
    rows = np.empty((batch.rows, to_local.shape[1] + 1))
    for chunk in matrix.chunks():
        np.matmul(matrix.dense(chunk).T, to_local, out=rows[chunk, :-1])
    rows[:, -1] = evaluate([(encoding.design.target,)], batch)[0]
    return rows


def _shuffled(scale: Callable[[Batch], Array], seed: tuple[int, int], batch: Batch) -> Array:
    """The complete rows, laid out in their new order, so that the steps read memory in sequence."""
    rows = scale(batch)
    order = np.flatnonzero(np.isfinite(rows @ np.ones(rows.shape[1])))
    np.random.default_rng([*seed, batch.position]).shuffle(order)
    return rows.take(order, axis=0)


def longest_row(bowl: Bowl, sample: Batch) -> float:
    """The largest squared length of a scaled row, in a sample that holds each column's extremes."""
    features = scaled_rows(bowl.gram.encoding, bowl.exact.origin, bowl.to_local, sample)[:, :-1]
    return float(np.einsum("ij,ij->i", features, features).max())


def descend_in_batches(
    settings: Settings, start: Array, steps: int, size: int, seed: int, chosen_rate: bool, longest: float, read: Pass
) -> tuple[Solution, Descent]:
    """`longest` is the largest squared length that a scaled row can have. A rate that we choose also decays."""
    bowl, momentum = settings.bowl, settings.momentum
    rows = bowl.gram.rows
    # A few rows can curve more steeply than all of them do together.
    extra = longest / size * max(rows - size, 0) / max(rows - 1, 1)
    limit = 1 / (1 / stable_below(bowl, momentum) + extra / (2 * (1 - momentum)))
    decay = 0.0
    if chosen_rate:
        settings = settings._replace(learning_rate=min(settings.learning_rate, limit / 4))
        decay = settings.learning_rate * float(bowl.curvatures[-1]) / (2 * (1 - momentum)) if size < rows else 0.0
    theta = bowl.from_data(start)
    scale = partial(scaled_rows, bowl.gram.encoding, bowl.exact.origin, bowl.to_local)

    def stretches() -> Iterator[Array]:
        state = np.array([theta, 0 * theta, 0 * theta])  # parameters, velocity, and the batch's gradient so far
        done, stride = 0, max(STRETCH_CELLS // len(theta), 1) * size
        for epoch in range(math.ceil(steps / math.ceil(rows / size))):
            seen = 0
            for part in read(partial(_shuffled, scale, (seed, epoch))):
                for first in range(0, len(part), stride):
                    some = part[first : first + stride]
                    path = np.empty((min(len(some) // size + 2, steps - done), len(theta)))
                    given = (some, seen, rows, size, settings.learning_rate, decay, done, momentum, state, path)
                    taken = take_steps(*given)
                    done, seen = done + taken, seen + len(some)
                    if taken:
                        yield path[:taken]
                    if done == steps:
                        return

    return follow(settings, theta, stretches(), limit, False, size)


def _steps(
    table: Array,  # the features, then the target
    seen: int,  # rows of this epoch before these, so that a batch can span partitions
    rows: int,
    size: int,
    learning_rate: float,
    decay: float,
    done: int,
    momentum: float,
    state: Array,
    path: Array,
) -> int:
    theta, velocity, gradient = state[0], state[1], state[2]
    taken, held = 0, seen % size
    for row in range(len(table)):
        residual = -table[row, -1]
        for j in range(len(theta)):
            residual += table[row, j] * theta[j]
        for j in range(len(theta)):
            gradient[j] += residual * table[row, j]
        seen, held = seen + 1, held + 1
        if held == size or seen == rows:
            rate = learning_rate / ((1 + decay * (done + taken)) * held)
            for j in range(len(theta)):
                velocity[j] = momentum * velocity[j] - rate * gradient[j]
                theta[j] += velocity[j]
                path[taken, j], gradient[j] = theta[j], 0.0
            taken, held = taken + 1, 0
            if taken == len(path):
                break
    return taken


def _example() -> tuple[object, ...]:
    return np.sin(np.arange(21.0)).reshape(7, 3), 0, 7, 2, 0.1, 0.01, 0, 0.5, np.zeros((3, 2)), np.zeros((4, 2))


# Each step needs the one before, so the plain path is the same loop, run as Python.
take_steps = Loop(_steps, plain=_steps, example=_example, fastmath=("reassoc", "contract"))
