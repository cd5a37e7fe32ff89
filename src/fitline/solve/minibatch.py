"""Mini-batch and stochastic descent, where each step sees only a few rows. So this alone needs the rows again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.compiled import compiled
from fitline.design.encoding import Encoding
from fitline.design.matrix import design_matrix
from fitline.design.values import evaluate
from fitline.doubled import Array, rounded
from fitline.solve.bowl import Bowl
from fitline.solve.descent import Descent, Settings, follow, stable_below
from fitline.solve.solution import Solution
from fitline.sources.base import Batch

Pass = Callable[[Callable[[Batch], "Shuffled"]], Iterable["Shuffled"]]
STRETCH_CELLS = 1 << 16


@dataclass(frozen=True)
class Shuffled:
    features: Array  # rows by scaled columns
    target: Array
    order: Array  # of the complete rows


def shuffled(encoding: Encoding, origin: Array, to_local: Array, seed: tuple[int, int], batch: Batch) -> Shuffled:
    matrix = design_matrix(encoding, batch, origin)
    features = np.empty((batch.rows, to_local.shape[1]))
    for chunk in matrix.chunks():
        np.matmul(matrix.dense(chunk).T, to_local, out=features[chunk])
    target = np.array(rounded(evaluate([(encoding.design.target,)], batch)[0]), dtype=float)
    order = np.flatnonzero(np.isfinite(features @ np.ones(features.shape[1]) + target))
    np.random.default_rng([*seed, batch.position]).shuffle(order)
    return Shuffled(features, target, order)


def longest_row(bowl: Bowl, sample: Batch) -> float:
    """The largest squared length of a scaled row, in a sample that holds each column's extremes."""
    features = shuffled(bowl.gram.encoding, bowl.exact.origin, bowl.to_local, (0, 0), sample).features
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

    def stretches() -> Iterator[Array]:
        state = np.array([theta, 0 * theta, 0 * theta])  # parameters, velocity, and the batch's gradient so far
        done, stride = 0, max(STRETCH_CELLS // len(theta), 1) * size
        for epoch in range(math.ceil(steps / math.ceil(rows / size))):
            seen = 0
            for part in read(partial(shuffled, bowl.gram.encoding, bowl.exact.origin, bowl.to_local, (seed, epoch))):
                for first in range(0, len(part.order), stride):
                    order = part.order[first : first + stride]
                    path = np.empty((min(len(order) // size + 2, steps - done), len(theta)))
                    schedule = (settings.learning_rate, decay, done, momentum)
                    taken = _steps(part.features, part.target, order, seen, rows, size, *schedule, state, path)
                    done, seen = done + taken, seen + len(order)
                    if taken:
                        yield path[:taken]
                    if done == steps:
                        return

    return follow(settings, theta, stretches(), limit, False, size)


@compiled(
    "i8(f8[:,::1], f8[::1], i8[::1], i8, i8, i8, f8, f8, i8, f8, f8[:,::1], f8[:,::1])",
    fastmath={"reassoc", "contract"},
)
def _steps(
    features: Array,
    target: Array,
    order: Array,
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
    for row in order:
        residual = -target[row]
        for j in range(len(theta)):
            residual += features[row, j] * theta[j]
        for j in range(len(theta)):
            gradient[j] += residual * features[row, j]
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
