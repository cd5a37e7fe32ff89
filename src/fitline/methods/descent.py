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
from fitline.inference.records import profile_of
from fitline.inference.textbook import cost_function, given_point
from fitline.options import MAX_STEPS
from fitline.scan.dataset import Dataset
from fitline.shapes import ARRAY, NUMBER, WHOLE, maybe, one_of, record, through
from fitline.solve.descent import PATIENCE, Descent, descend, settle
from fitline.spec import Spec
from fitline.words import Line, Paragraph, counted, defined, figure, how_far

MOST_EPOCHS_BY_DEFAULT = 500
LONGEST_HISTORY = 10_000  # a longer one can grow with the rows, and is not saved
SCALINGS = {"none": "", "standardized": " on standardised columns", "whitened": " on decorrelated columns"}


@dataclass(frozen=True, eq=False)
class Descended(Method):
    descent: Descent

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
        return [lines]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        run = self.descent
        told = {name: value for name, value in vars(run).items() if name not in ("exact_coef", "path")}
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
    history=ARRAY,
    path=ARRAY,
)
SAVED = record(Descended, descent=through(RUN, _shortened, lambda run: run))


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    summary, bowl = cost_function(dataset)
    first, rate, standardize = given_point(bowl, spec.start, "--start"), spec.learning_rate, bool(spec.standardize)
    if spec.batch is None:
        solution, run = descend(settle(bowl, rate, spec.momentum, standardize), first, spec.steps)
    else:
        from fitline.solve.minibatch import descend_in_batches, longest_row

        dataset.rows_for("--batch")
        read = partial(dataset.map, "--batch", request=dataset.design.request._replace(cells=1 << 19))
        size = min(spec.batch, summary.rows)
        settings = settle(bowl, rate, spec.momentum or 0.0, standardize)
        assert summary.sample is not None
        longest = longest_row(settings.bowl, summary.sample.batch)
        count = _updates(math.ceil(summary.rows / size), spec.epochs) if spec.steps is None else spec.steps
        solution, run = descend_in_batches(settings, first, count, size, spec.seed or 0, rate is None, longest, read)
    return Fitted(Estimate(bowl.gram.encoding, solution, profile_of(summary, bowl.gram), Descended(run)), summary)


def _updates(each_epoch: int, epochs: int | None) -> int:
    if epochs is None:
        return min(min(math.ceil(PATIENCE / each_epoch), MOST_EPOCHS_BY_DEFAULT) * each_epoch, MAX_STEPS)
    if (count := epochs * each_epoch) > MAX_STEPS:
        raise UsageError(
            f"That is {count:,} steps, and the limit is {MAX_STEPS:,}. Take a larger --batch, or fewer epochs."
        )
    return count
