"""The small tables on which a student's functions are tried, simplest first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitline.doubled import Array

Exercise = Literal["cost", "gradient", "descend"]

# Each has its features, its targets and theta. No table has as many rows as parameters, so the shape of a result
# shows which of the two it follows.
TABLES = (
    ([[1], [2], [4]], [2, 3, 9], [2, 1]),
    ([[-1.5], [0.5], [2.25], [3], [1]], [4, -1.25, 0.5, 7, 2], [-0.75, 1.4]),
    ([[1, 2], [2, 0], [3, 1], [0, 3]], [5, 1, 6, 2], [1, -1, 2]),
    (
        [[0.3, -1, 2], [1.7, 0.4, -0.6], [-2, 1.1, 0.9], [0.8, 2.5, 1], [1, -0.7, -1.8], [2.2, 0, 0.5], [-0.4, 1, 3]],
        [1.5, -2, 3.25, 8, -4.1, 0.6, 5],
        [0.6, -1.3, 0.45, 2.1],
    ),
)
RUNS = ((0.1, 1), (0.1, 2), (0.03, 12))  # the learning rate and the steps: too few to converge, which would hide slips


@dataclass(frozen=True, eq=False)
class Case:
    X: Array  # its first column is the ones
    y: Array
    theta: Array
    penalty: float | None
    alpha: float = 0.0
    steps: int = 0

    @property
    def features(self) -> int:
        return len(self.theta) - 1

    def __str__(self) -> str:
        given = [f"X = {spelled(self.X)}", f"y = {spelled(self.y)}", f"theta = {spelled(self.theta)}"]
        if self.steps:
            given += [f"alpha = {self.alpha:g}", f"steps = {self.steps}"]
        if self.penalty is not None:
            given.append(f"lambda = {self.penalty:g}")
        return ", ".join(given)


def spelled(values: Array) -> str:
    if np.ndim(values) == 0:
        return f"{values:.7g}"
    return f"[{', '.join(map(spelled, values))}]"


def cases_for(exercise: Exercise, penalty: float | None) -> list[Case]:
    runs = RUNS if exercise == "descend" else ((0.0, 0),)
    cases = []
    for features, targets, theta in TABLES:
        with_ones = np.column_stack([np.ones(len(targets)), np.array(features)])
        cases += [Case(with_ones, np.array(targets, float), np.array(theta, float), penalty, *run) for run in runs]
    return cases
