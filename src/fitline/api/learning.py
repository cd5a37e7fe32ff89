"""The textbook's ways to a fit: `cost`, `descend` and `grid`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fitline.api.model import Model, model_of
from fitline.api.opening import opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.arguments import split
from fitline.display.runs import Runs, run_dict
from fitline.errors import Diverged, UsageError
from fitline.inference.textbook import problem_of
from fitline.methods import fit_by_method
from fitline.methods.descent import fit_each_rate
from fitline.methods.least_squares import LeastSquares
from fitline.spec import WRITTEN, spec_of, with_options


@with_options
def cost(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Any:
    """J at `theta` (zeros by default): the sum of squared errors over twice the number of rows.

    With `gradient=True` it gives the pair (J, gradient).
    """
    spec = spec_of("cost", options)
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, plot=spec.plot) as files:
        problem = problem_of(dataset, spec)
        function, theta = problem.cost, problem.point(spec.theta, "--theta")
        if spec.plot:
            lowest = model_of(dataset, problem.fitted(function.exact, LeastSquares()))
            files.plot("cost", lowest, theta, split(spec.pair), regularize=function.regularize)
    warn_of_losses(problem.summary.dropped, problem.summary.gaps, dataset.design)
    # From the sums themselves, which hold more digits than the function that descent uses.
    gram = function.gram
    value = gram.cost(theta) + function.penalty_at(theta)
    return (value, gram.gradient(theta) + function.penalties * theta / gram.observations) if spec.gradient else value


@with_options
def descend(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Any:
    """Gradient descent, as a model whose `.descent` is the run. It raises `Diverged` if the cost runs away.

    With `learning_rate` and `steps` it is the textbook's iteration. With neither, it chooses its own and converges.
    With `batch`, each step sees that many rows, for `steps` steps or `epochs` passes over the data.
    Several rates give a table of runs, in which one that diverges is no error.
    """
    spec = spec_of("descend", options)
    several = len(spec.learning_rate or ()) > 1
    if several and (spec.save or spec.report):
        flag = "--save" if spec.save else "--report"
        raise UsageError(f"{flag} and several values of --learning-rate cannot go together: it is for one model.")
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, **spec.some(*WRITTEN)) as files:
        models = [model_of(dataset, fitted) for fitted in fit_each_rate(dataset, spec)]
        model = models[0]
        diverged = not several and model.solution.outcome == "diverged"
        if several or diverged:
            files.plot("descents", models)
        else:
            files.model(model)
    if diverged:
        raise _diverged(model, spec.plot)
    warn_of_losses(model.profile.dropped, model.profile.gaps, model.design)
    return Runs(models) if several else model


@with_options
def grid(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Model:
    """The lowest cost on a grid: `grid(data, ranges={"Size": (0, 1000, 1)}, fix={"Intercept": 0})`.

    Each parameter has a range (start, stop, step), without the stop, or is fixed.
    """
    from fitline.methods.grid import axes_of

    spec = spec_of("grid", options)
    ranges = tuple(axis.spelled() for axis in axes_of(spec) if axis.step)  # as a finding's command can repeat them
    spec = replace(spec, given={**spec.given, "ranges": ranges})
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, **spec.some(*WRITTEN)) as files:
        model = model_of(dataset, fit_by_method(dataset, spec))
        files.model(model)
    warn_of_losses(model.profile.dropped, model.profile.gaps, model.design)
    return model


def _diverged(model: Model, plot: Any) -> Diverged:
    run, call = model.descent, model.call
    assert run is not None and call is not None
    drawn = f" The run is drawn in {plot}." if plot else ""
    error = Diverged(
        f"Descent diverged: at a learning rate of {run.learning_rate:g} each step overshoots the minimum by more than "
        f"the last.\nIt is stable below {run.stable_below:.3g}. Lower the rate, or let fitline choose one.{drawn}\n"
        f"Try: {call.changed(learning_rate=None, steps=None, momentum=None)}"
    )
    error.descent, error.result = run, run_dict(model)
    return error
