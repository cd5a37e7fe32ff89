"""Gradient descent as a method. The iteration itself is in `solve/descent.py`."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.inference.estimate import Estimate, Fitted, Method
from fitline.inference.textbook import Problem, penalty_note, problem_of
from fitline.options import MAX_STEPS
from fitline.scan.dataset import Dataset
from fitline.scan.numbered import numbered
from fitline.shapes import ARRAY, NUMBER, VECTOR, WHOLE, maybe, one_of, optional, record, such_that, through
from fitline.solve.history import PATIENCE, Descent, run_of
from fitline.solve.settings import settled
from fitline.solve.solution import solution_at
from fitline.spec import Spec
from fitline.words import Line, Paragraph, counted, defined, figure, how_far

MOST_EPOCHS_BY_DEFAULT = 500
LONGEST_HISTORY = 10_000  # a longer one can grow with the rows, and is not saved
SCALINGS = {"none": "", "standardized": " on standardised columns", "whitened": " on decorrelated columns"}


@dataclass(frozen=True, eq=False)
class Descended(Method):
    descent: Descent
    penalty_cost: float = 0.0

    @property
    def title(self) -> str:
        batch = self.descent.batch
        return "gradient descent" if batch is None else f"descent in batches of {batch:,}"

    def beside(self) -> dict[str, Array]:
        return {"exact": self.descent.exact_coef}

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        run = self.descent
        momentum = f", momentum {figure(run.momentum, 4)}" if run.momentum else ""
        short = f", {how_far(run.distance)} from the exact fit" if run.outcome == "stopped" else ""
        start, end, least = (figure(cost, 9) for cost in (run.start_cost, estimate.cost, run.exact_cost))
        rate = f"{figure(run.learning_rate, 4)}{SCALINGS[run.scaling]}{momentum}"
        lines = [
            Line(f"{run.outcome} after {counted(run.steps, 'step')}{short}", "strong"),
            Line(f"Learning rate {rate}; stable below {run.stable_below:.3g}."),
            Line(f"Cost J went from {start} to {end}; the least is {least}."),
        ]
        slopes = "standardised slopes" if run.scaling == "standardized" else "slopes"
        return [lines + penalty_note(run.regularize, self.penalty_cost, slopes)]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        run = self.descent
        told = {name: value for name, value in vars(run).items() if name not in ("exact_coef", "path")}
        told["theta"] = None if run.theta is None else run.theta.tolist()
        return {"descent": told | {"distance": defined(run.distance), "history": run.history.tolist()}}

    def panels(self, has_sums: bool) -> list[str]:
        possible = {"learning_curve": len(self.descent.history) == self.descent.steps, "contours": has_sums}
        return [name for name, can in possible.items() if can]


def _shortened(run: Descent) -> Descent:
    return run if run.steps <= LONGEST_HISTORY else replace(run, history=np.zeros(0), path=run.path[[0, -1]])


RUN = record(
    Descent,
    outcome=one_of("converged", "stopped", "diverged"),
    steps=WHOLE,
    learning_rate=NUMBER,
    stable_below=NUMBER,
    momentum=NUMBER,
    scaling=one_of(*SCALINGS),
    batch=maybe(WHOLE),
    start_cost=NUMBER,
    exact_cost=NUMBER,
    exact_coef=ARRAY,
    distance=NUMBER,
    history=VECTOR,
    path=ARRAY,
    theta=optional(maybe(ARRAY)),
    regularize=optional(NUMBER),
)
SAVED = record(
    Descended,
    descent=through(
        such_that(RUN, lambda run: run.path.shape[1:] == run.exact_coef.shape), _shortened, lambda run: run
    ),
    penalty_cost=optional(NUMBER),
)


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    return fit_each_rate(dataset, spec)[0]


def fit_each_rate(dataset: Dataset, spec: Spec) -> list[Fitted]:
    """One run for each learning rate, all from one summary."""
    problem = problem_of(dataset, spec)
    return [_fitted(problem, _run(dataset, spec, problem, rate)) for rate in spec.learning_rate or [None]]


def _run(dataset: Dataset, spec: Spec, problem: Problem, rate: float | None) -> Descent:
    start, standardize = problem.point(spec.start, "--start"), bool(spec.standardize)
    if spec.batch is None:
        descent = settled(problem.cost, rate, spec.momentum, standardize)
        return run_of(descent, start, spec.steps)
    from fitline.solve.minibatch import Batches, run_in_batches

    # Each partition's shuffle is seeded by the number of its first row.
    dataset = replace(dataset, data=numbered(dataset.rows_for("--batch"), dataset.pool))
    summary = problem.summary
    assert summary.sample is not None
    read = partial(dataset.map, "--batch", request=dataset.design.request._replace(cells=1 << 19))
    batches = Batches(min(spec.batch, summary.rows), spec.seed or 0, read, summary.sample.batch)
    steps = _updates(math.ceil(summary.rows / batches.size), spec.epochs) if spec.steps is None else spec.steps
    descent = settled(problem.cost, rate, spec.momentum or 0.0, standardize)
    return run_in_batches(descent, batches, start, steps, tune=rate is None)


@np.errstate(all="ignore")  # a run that diverged may have overflowed
def _fitted(problem: Problem, run: Descent) -> Fitted:
    cost, coef = problem.cost, run.path[-1].copy()
    return problem.fitted(solution_at(cost.gram, coef, run.outcome), Descended(run, cost.penalty_at(coef)))


def _updates(each_epoch: int, epochs: int | None) -> int:
    if epochs is None:
        return min(min(math.ceil(PATIENCE / each_epoch), MOST_EPOCHS_BY_DEFAULT) * each_epoch, MAX_STEPS)
    if (count := epochs * each_epoch) > MAX_STEPS:
        raise UsageError(
            f"That is {count:,} steps, and the limit is {MAX_STEPS:,}. Take a larger --batch, or fewer epochs."
        )
    return count
