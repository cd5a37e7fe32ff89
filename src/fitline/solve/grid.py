"""Grid search: the lowest cost among evenly spaced values of the parameters."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.solve.cost import CostFunction
from fitline.solve.solution import Solution, solution_at

MAX_POINTS = 10**9
CHUNK_CELLS = 1 << 18


class Axis(NamedTuple):
    """The values that one parameter takes. A fixed parameter has one, and a step of 0."""

    name: str
    start: float
    step: float
    count: int  # type: ignore[assignment]

    def value(self, index: int) -> float:
        """Worked out in decimal, so that the third step of 0.1 is 0.3."""
        return float(Fraction(repr(self.start)) + index * Fraction(repr(self.step)))

    def spelled(self) -> str:
        """As `--range` takes it."""
        numbers = (self.start, self.value(self.count), self.step)
        return f"{self.name}=" + ":".join(repr(number).removesuffix(".0") for number in numbers)


def axis_over(name: str, start: float, stop: float, step: float) -> Axis:
    """The stop is left out, as in Python's range."""
    if not all(abs(number) < 1e50 for number in (start, stop, step)) or step == 0:
        raise UsageError(f"The range of {name} needs finite numbers and a step that is not 0, as in {name}=0:1000:1.")
    count = math.ceil((Fraction(repr(stop)) - Fraction(repr(start))) / Fraction(repr(step)))
    if count < 1:
        raise UsageError(
            f"The range {name}={start:g}:{stop:g}:{step:g} is empty. It is start:stop:step, without the stop."
        )
    return Axis(name, start, step, count)


@dataclass(frozen=True, eq=False)
class Grid:
    axes: list[Axis]
    points: int
    on_edge: list[str]  # the parameters whose best value is the first or last that was tried
    exact_coef: Array  # the exact minimum, with the fixed parameters held where they are
    exact_cost: float
    regularize: float = 0.0


def search(cost: CostFunction, axes: Sequence[Axis]) -> tuple[Solution, Grid]:
    points = math.prod(axis.count for axis in axes)
    if points > MAX_POINTS:
        raise UsageError(f"The grid has more than {MAX_POINTS:,} points, which is the limit. Take larger steps.")
    best = list(zip(axes, _best_indices(cost, axes), strict=True))
    coef = np.array([axis.value(index) for axis, index in best])
    on_edge = [axis.name for axis, index in best if axis.step and index in (0, axis.count - 1)]
    held = np.array([np.nan if axis.step else axis.start for axis in axes])
    exact = cost.exact.coef if np.isnan(held).all() else lowest_holding(cost, held)
    grid = Grid(list(axes), points, on_edge, exact, float(cost.at(exact)), cost.regularize)
    return solution_at(cost.gram, coef, "stopped"), grid


def _best_indices(cost: CostFunction, axes: Sequence[Axis]) -> list[int]:
    """The place on each axis of the point with the lowest cost.

    Along any one axis J is a parabola, whose lowest grid point is the one nearest its vertex. So the longest axis is
    not walked: each line of the grid that runs along it offers that one point.
    """
    starts = np.array([axis.start for axis in axes])
    steps = np.array([axis.step for axis in axes])
    counts = [axis.count for axis in axes]
    longest = int(np.argmax(counts))
    along = cost.root[:, longest] * steps[longest]  # what one step along it adds to the errors
    lowest, best = math.inf, np.zeros(len(axes))
    for indices in _starts_of_lines(counts, longest):
        if along.any():
            errors = (starts + indices * steps) @ cost.root.T - cost.root_best
            vertex = -(errors @ along) / (along @ along)
            indices[:, longest] = np.rint(vertex).clip(0, counts[longest] - 1)
        costs = cost.at(starts + indices * steps)
        if costs.min() < lowest:
            lowest, best = costs.min(), indices[costs.argmin()]
    return [int(index) for index in best]


def _starts_of_lines(counts: Sequence[int], skipped: int) -> Iterator[Array]:
    """Every combination of places on the axes, with 0 on the one that is skipped, a table at a time."""
    walked = [axis for axis, count in enumerate(counts) if count > 1 and axis != skipped]
    lines, chunk = math.prod(counts[axis] for axis in walked), math.ceil(CHUNK_CELLS / len(counts))
    for first in range(0, lines, chunk):
        # A line's number has one digit for each axis, in the base of that axis's count.
        numbers = np.arange(first, min(first + chunk, lines))
        indices = np.zeros((len(numbers), len(counts)))
        for axis in walked:
            numbers, indices[:, axis] = np.divmod(numbers, counts[axis])
        yield indices


def lowest_holding(cost: CostFunction, held: Array) -> Array:
    """The minimum over the parameters that are NaN in `held`, with the others as they are there."""
    free, theta = np.isnan(held), np.nan_to_num(held)
    columns, still_to_fit = cost.root[:, free], cost.root_best - cost.root @ theta
    norms = np.linalg.norm(columns, axis=0).clip(min=1e-300)  # so that no column's units make it look negligible
    theta[free] = np.linalg.lstsq(columns / norms, still_to_fit)[0] / norms
    return theta
