"""Mini-batch and stochastic descent: each step follows the gradient of only a few rows.

Such a step is a noisy guess at the true one. An epoch is one pass over the rows, in a fresh random order. This alone
of the descents needs the rows again.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.matrix import design_matrix
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.native.loop import Loop
from fitline.solve.cost import CostFunction
from fitline.solve.descent import GradientDescent
from fitline.solve.history import Descent, watched
from fitline.sources.base import Batch

STRETCH_CELLS = 1 << 16


@dataclass(frozen=True)
class Batches:
    size: int
    seed: int
    read: Callable[[Callable[[Batch], Array]], Iterable[Array]]  # one pass: a function's result for each partition
    sample: Batch  # some rows, with each column's extremes among them


def run_in_batches(descent: GradientDescent, batches: Batches, start: Array, steps: int, tune: bool) -> Descent:
    """With `tune`, the rate is lowered to a safe one, and decays as the run goes on so that the noise dies away."""
    cost, limit, decay = descent.cost, _stable_below(descent, batches), 0.0
    if tune:
        descent = replace(descent, learning_rate=min(descent.learning_rate, limit / 4))
        if batches.size < cost.gram.rows:
            flattest = float(cost.curvatures[-1])
            decay = descent.learning_rate * flattest / (2 * (1 - descent.momentum))
    theta = cost.from_data(start)
    run = watched(descent, theta, _stretches(descent, batches, theta, steps, decay), until_close=False)
    return replace(run, batch=batches.size, stable_below=limit)


def _stable_below(descent: GradientDescent, batches: Batches) -> float:
    """A few rows' cost can curve more steeply than that of them all, by up to the longest row's squared length."""
    rows = descent.cost.gram.rows
    features = _scaler(descent.cost)(batches.sample)[:, :-1]
    longest = float(np.einsum("ij,ij->i", features, features).max())
    share_unseen = (rows - batches.size) / max(rows - 1, 1)
    extra_curvature = longest / batches.size * share_unseen
    return 1 / (1 / descent.stable_below + extra_curvature / (2 * (1 - descent.momentum)))


def _stretches(descent: GradientDescent, batches: Batches, theta: Array, steps: int, decay: float) -> Iterator[Array]:
    """The parameters after each step, a table at a time."""
    cost, size = descent.cost, batches.size
    rows = cost.gram.rows
    penalty = np.zeros((0, 0))  # times theta, the penalty's own gradient
    if cost.regularize:
        penalty = np.ascontiguousarray((cost.to_data.T * cost.penalties / rows) @ cost.to_data)
    state = np.array([theta, 0 * theta, 0 * theta])
    rule = (descent.learning_rate, decay, descent.momentum, penalty)
    tables, done = _epochs(cost, batches, rows_at_once=math.ceil(STRETCH_CELLS / len(theta)) * size), 0
    while done < steps:
        table, seen = next(tables)
        path = np.empty((min(len(table) // size + 2, steps - done), len(theta)))
        taken = take_steps(table, seen, rows, size, done, *rule, state, path)
        done += taken
        if taken:
            yield path[:taken]


def _epochs(cost: CostFunction, batches: Batches, rows_at_once: int) -> Iterator[tuple[Array, int]]:
    """Tables of shuffled rows without end, each with the number of its epoch's rows that came before it."""
    for epoch in count():
        seen = 0
        for partition in batches.read(partial(_shuffled, _scaler(cost), (batches.seed, epoch))):
            for first in range(0, len(partition), rows_at_once):
                yield partition[first : first + rows_at_once], seen + first
            seen += len(partition)
        if not seen:
            raise FitlineError("The data lost its rows during the descent.\nRun it again on data that stays as it is.")


def _scaler(cost: CostFunction) -> Callable[[Batch], Array]:
    return partial(_scaled_rows, cost.gram.encoding, cost.exact.origin, cost.to_shifted)


def _scaled_rows(encoding: Encoding, origin: Array, to_shifted: Array, batch: Batch) -> Array:
    """Each row's scaled columns, then its target. A gap gives NaN."""
    matrix = design_matrix(encoding, batch, origin)
    rows = np.empty((batch.rows, to_shifted.shape[1] + 1))
    for chunk in matrix.chunks():
        np.matmul(matrix.dense(chunk).T, to_shifted, out=rows[chunk, :-1])
    rows[:, -1] = evaluate([(encoding.design.target,)], batch)[0]
    return rows


def _shuffled(scale: Callable[[Batch], Array], seed: tuple[int, int], batch: Batch) -> Array:
    """The complete rows, laid out in their new order, so that the steps read memory in sequence."""
    rows = scale(batch)
    row_totals = rows @ np.ones(rows.shape[1])
    order = np.flatnonzero(np.isfinite(row_totals))
    np.random.default_rng([*seed, batch.position]).shuffle(order)
    return rows.take(order, axis=0)


def _steps(
    table: Array,  # the features, then the target
    seen: int,  # rows of this epoch before these, so that a batch can span tables
    rows: int,
    size: int,
    done: int,  # steps before these
    learning_rate: float,
    decay: float,
    momentum: float,
    penalty: Array,
    state: Array,  # the parameters, the last move, and the sum of error × row over the batch so far
    path: Array,  # to be filled with the parameters after each step
) -> int:
    """The number of steps that these rows completed."""
    theta, move, total = state[0], state[1], state[2]
    taken, in_batch = 0, seen % size
    for row in range(len(table)):
        error = -table[row, -1]
        for j in range(len(theta)):
            error += table[row, j] * theta[j]
        for j in range(len(theta)):
            total[j] += error * table[row, j]
        seen, in_batch = seen + 1, in_batch + 1
        if in_batch < size and seen < rows:
            continue
        for j in range(len(penalty)):
            for k in range(len(penalty)):
                total[j] += in_batch * penalty[j, k] * theta[k]
        rate_per_row = learning_rate / ((1 + decay * (done + taken)) * in_batch)
        for j in range(len(theta)):
            move[j] = momentum * move[j] - rate_per_row * total[j]
            theta[j] += move[j]
            path[taken, j], total[j] = theta[j], 0.0
        taken, in_batch = taken + 1, 0
        if taken == len(path):
            break
    return taken


def _example() -> tuple[object, ...]:
    table = np.sin(np.arange(21.0)).reshape(7, 3)
    return table, 0, 7, 2, 0, 0.1, 0.01, 0.5, np.eye(2), np.zeros((3, 2)), np.zeros((4, 2))


# Each step needs the one before, so the plain path is the same loop, run as Python.
take_steps = Loop(_steps, plain=_steps, example=_example, fastmath=("reassoc", "contract"))
