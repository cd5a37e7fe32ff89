"""The textbook's ways to a fit: `cost`, `descend` and `grid`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from fitline.api.arguments import FitOptions, assignments, number, split, whole
from fitline.api.job import Job, opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.design.bind import name_matcher
from fitline.doubled import Array
from fitline.errors import Diverged, FitlineError, UsageError
from fitline.files import PathLike
from fitline.model import Model
from fitline.scan.run import scan_each
from fitline.solve import descent as batch_descent
from fitline.solve.bowl import Bowl, bowl_of
from fitline.solve.descent import MAX_STEPS, PATIENCE, settle
from fitline.solve.grid import Axis, axis_over, search
from fitline.summary.record import Summary

MOST_EPOCHS_BY_DEFAULT = 500


def _bowl(job: Job) -> tuple[Summary, Bowl]:
    summary, bowl = job.solved(lambda summary: (summary, bowl_of(job.gram(summary))))
    if not len(bowl.factor):
        raise FitlineError("Every feature is 0 in every row, so the cost is flat.\nChoose another formula.")
    return summary, bowl


def _point(bowl: Bowl, given: ArrayLike | None, option: str) -> Array:
    return np.zeros(len(bowl.exact.coef)) if given is None else bowl.gram.parameters(split(given), option)


def cost(
    data: Any,
    formula: Any = None,
    *,
    theta: ArrayLike | None = None,
    pair: Sequence[str] | str | None = None,
    plot: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> float:
    """J at `theta` (zeros by default): the sum of squared errors over twice the number of rows.

    `plot` draws J over two parameters, which `pair` names when there are more.
    """
    if pair is not None and plot is None:
        raise UsageError("--pair chooses what --plot draws, so it needs --plot.")
    with opened("cost", data, formula, options) as job, outputs(job.inputs, plot=plot) as files:
        summary, bowl = _bowl(job)
        point = _point(bowl, theta, "--theta")
        files.plot("cost", job.model(summary, bowl.gram, bowl.exact), point, split(pair))
    warn_of_losses(summary.dropped, summary.gaps, job.design)
    return bowl.gram.cost(point)


def descend(
    data: Any,
    formula: Any = None,
    *,
    learning_rate: float | None = None,
    steps: int | None = None,
    start: ArrayLike | None = None,
    standardize: bool = False,
    momentum: float | None = None,
    batch: int | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    save: PathLike | None = None,
    plot: PathLike | None = None,
    report: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Gradient descent, whose run is the model's `.descent`. It raises `Diverged` if the cost runs away.

    With `learning_rate` and `steps` it is the textbook's iteration. With neither, it chooses its own and converges.
    With `batch`, each step sees that many rows, for `steps` steps or `epochs` passes over the data.
    """
    given = {"learning_rate": learning_rate, "steps": steps, "start": start, "standardize": standardize or None}
    given |= {"momentum": momentum, "batch": batch, "epochs": epochs, "seed": seed}
    if learning_rate is not None:
        learning_rate = number("--learning-rate", learning_rate, "a number above 0", lambda x: x > 0)
    if momentum is not None:
        momentum = number("--momentum", momentum, "a number from 0 up to 1, such as 0.9", lambda x: 0 <= x < 1)
    if epochs is not None and (batch is None or steps is not None):
        raise UsageError("--epochs counts passes over the rows with --batch, in place of --steps.")
    steps = None if steps is None else whole("--steps", steps, 0, MAX_STEPS)
    with (
        opened("descend", data, formula, options, **given) as job,
        outputs(job.inputs, save=save, plot=plot, report=report) as files,
    ):
        summary, bowl = _bowl(job)
        first = _point(bowl, start, "--start")
        if batch is None:
            solution, run = batch_descent.descend(settle(bowl, learning_rate, momentum, standardize), first, steps)
        else:
            from fitline.solve.minibatch import descend_in_batches, longest_row

            read = partial(scan_each, job.pool, job.rows_for("--batch"), job.design.request._replace(cells=1 << 19))
            size = min(whole("--batch", batch, 1), summary.rows)
            settings = settle(bowl, learning_rate, momentum or 0.0, standardize)
            assert summary.sample is not None
            longest = longest_row(settings.bowl, summary.sample.batch)
            count = _updates(math.ceil(summary.rows / size), epochs) if steps is None else steps
            schedule = (count, size, whole("--seed", seed or 0, 0), learning_rate is None)
            solution, run = descend_in_batches(settings, first, *schedule, longest, read)
        model = job.model(summary, bowl.gram, solution, descent=run)
        if run.outcome == "diverged":
            raise _diverged(model)
        files.model(model)
    warn_of_losses(summary.dropped, summary.gaps, job.design)
    return model


def _updates(each_epoch: int, epochs: int | None) -> int:
    if epochs is None:
        return min(min(math.ceil(PATIENCE / each_epoch), MOST_EPOCHS_BY_DEFAULT) * each_epoch, MAX_STEPS)
    if (count := whole("--epochs", epochs, 1) * each_epoch) > MAX_STEPS:
        raise UsageError(
            f"That is {count:,} steps, and the limit is {MAX_STEPS:,}. Take a larger --batch, or fewer epochs."
        )
    return count


def _diverged(model: Model) -> Diverged:
    from fitline.display.plain import diverged_dict

    run, call = model.descent, model.call
    assert run is not None and call is not None
    error = Diverged(
        f"Descent diverged: at a learning rate of {run.learning_rate:g} each step overshoots the minimum by more than "
        f"the last.\nIt is stable below {run.stable_below:.3g}. Lower the rate, or let fitline choose one.\n"
        f"Try: {call.changed(learning_rate=None, steps=None, momentum=None)}"
    )
    error.descent, error.result = run, diverged_dict(model)
    return error


def grid(
    data: Any,
    formula: Any = None,
    *,
    ranges: Mapping[str, Sequence[float]] | Sequence[str] | str | None = None,
    fix: Mapping[str, float] | Sequence[str] | str | None = None,
    save: PathLike | None = None,
    plot: PathLike | None = None,
    report: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """The lowest cost on a grid: `grid(data, ranges={"Size": (0, 1000, 1)}, fix={"Intercept": 0})`.

    Each parameter has a range (start, stop, step), without the stop, or is fixed.
    """
    axes = [_axis(name, span) for name, span in assignments("--range", ranges, "Size=0:1000:1").items()]
    held = assignments("--fix", fix, "Intercept=0")
    axes += [
        Axis(name, number("--fix", value, allowed=lambda x: abs(x) < 1e50), 0.0, 1) for name, value in held.items()
    ]
    spelled = {
        "ranges": tuple(axis.spelled() for axis in axes if axis.step) or None,
        "fix": tuple(f"{name}={value}" for name, value in held.items()) or None,
    }
    with (
        opened("grid", data, formula, options, **spelled) as job,
        outputs(job.inputs, save=save, plot=plot, report=report) as files,
    ):
        summary, bowl = _bowl(job)
        solution, searched = search(bowl, _in_term_order(axes, bowl))
        model = job.model(summary, bowl.gram, solution, grid=searched)
        files.model(model)
    warn_of_losses(summary.dropped, summary.gaps, job.design)
    return model


def _axis(name: str, span: Any) -> Axis:
    parts = span.split(":") if isinstance(span, str) else span
    if isinstance(span, range):
        parts = (span.start, span.stop, span.step)
    if not hasattr(parts, "__len__") or len(parts) != 3:
        raise UsageError(f"The range of {name} needs a start, a stop and a step, as in {name}=0:1000:1.")
    return axis_over(name, *(number("--range", part, "numbers") for part in parts))


def _in_term_order(axes: Sequence[Axis], bowl: Bowl) -> list[Axis]:
    names = bowl.gram.encoding.names
    match = name_matcher(names, "parameter")
    by_name: dict[str, Axis] = {}
    for axis in axes:
        if (name := match(axis.name)) in by_name:
            raise UsageError(f"{name} is given twice. Give each parameter one --range or one --fix.")
        by_name[name] = axis._replace(name=name)
    for name, best in zip(names, bowl.exact.coef.tolist(), strict=True):
        if name not in by_name:
            reach = 10.0 ** math.ceil(math.log10(1.2 * abs(best) or 1))
            raise UsageError(
                f"The grid has no values for {name}.\n"
                f'Add --range "{name}={-reach:g}:{reach:g}:{reach / 100:g}", or hold it with --fix "{name}=0".'
            )
    return [by_name[name] for name in names]
