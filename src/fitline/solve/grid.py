"""Grid search: the lowest cost among evenly spaced values of the parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.solve.bowl import Bowl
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


def search(bowl: Bowl, axes: Sequence[Axis]) -> tuple[Solution, Grid]:
    points = math.prod(axis.count for axis in axes)
    if points > MAX_POINTS:
        raise UsageError(f"The grid has more than {MAX_POINTS:,} points, which is the limit. Take larger steps.")
    starts, steps, counts = (np.array(column) for column in list(zip(*axes, strict=True))[1:])
    # Along one axis the cost is a parabola, whose lowest grid point is the one nearest its vertex. So the longest axis
    # is not walked, and the others are walked a chunk at a time.
    longest = int(counts.argmax())
    direction = bowl.slopes[:, longest] * steps[longest]
    lines, chunk = points // int(counts[longest]), max(CHUNK_CELLS // len(axes), 1)
    lowest, best = math.inf, np.zeros(len(axes))
    for first in range(0, lines, chunk):
        remaining = np.arange(first, min(first + chunk, lines))
        indices = np.zeros((len(remaining), len(axes)))
        for place in np.flatnonzero(counts > 1):
            if place != longest:
                remaining, indices[:, place] = np.divmod(remaining, counts[place])
        if direction.any():
            vertex = (bowl.goal - (starts + indices * steps) @ bowl.slopes.T) @ direction / (direction @ direction)
            indices[:, longest] = np.rint(vertex).clip(0, counts[longest] - 1)
        costs = bowl.cost(starts + indices * steps)
        if costs.min() < lowest:
            lowest, best = costs.min(), indices[costs.argmin()]

    coef = np.array([axis.value(int(index)) for axis, index in zip(axes, best, strict=True)])
    on_edge = [axis.name for axis, index in zip(axes, best, strict=True) if axis.step and index in (0, axis.count - 1)]
    exact = bowl.exact.coef if steps.all() else lowest_holding(bowl, np.where(steps == 0, starts, np.nan))
    return solution_at(bowl.gram, coef, "stopped"), Grid(list(axes), points, on_edge, exact, float(bowl.cost(exact)))


def lowest_holding(bowl: Bowl, held: Array) -> Array:
    """The minimum over the parameters that are NaN in `held`."""
    free, theta = np.isnan(held), np.nan_to_num(held)
    norms = np.linalg.norm(bowl.slopes[:, free], axis=0).clip(min=1e-300)
    theta[free] = np.linalg.lstsq(bowl.slopes[:, free] / norms, bowl.goal - bowl.slopes @ theta)[0] / norms
    return theta
