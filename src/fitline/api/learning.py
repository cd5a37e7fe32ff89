"""The textbook's ways to a fit: `cost`, `descend` and `grid`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fitline.api.model import Model, model_of
from fitline.api.opening import opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.arguments import split
from fitline.display.plain import heading_of
from fitline.errors import Diverged
from fitline.inference.estimate import Estimate, Fitted
from fitline.inference.records import profile_of
from fitline.inference.textbook import cost_function, given_point
from fitline.methods import fit_by_method
from fitline.methods.least_squares import LeastSquares
from fitline.spec import WRITTEN, Spec, spec_of, with_options


@with_options
def cost(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> float:
    """J at `theta` (zeros by default): the sum of squared errors over twice the number of rows."""
    spec = spec_of("cost", options)
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, plot=spec.plot) as files:
        summary, bowl = cost_function(dataset)
        point = given_point(bowl, spec.theta, "--theta")
        if spec.plot:
            exact = Estimate(bowl.gram.encoding, bowl.exact, profile_of(summary, bowl.gram), LeastSquares())
            files.plot("cost", model_of(dataset, Fitted(exact, summary)), point, split(spec.pair))
    warn_of_losses(summary.dropped, summary.gaps, dataset.design)
    return bowl.gram.cost(point)


@with_options
def descend(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Model:
    """Gradient descent, whose run is the model's `.descent`. It raises `Diverged` if the cost runs away.

    With `learning_rate` and `steps` it is the textbook's iteration. With neither, it chooses its own and converges.
    With `batch`, each step sees that many rows, for `steps` steps or `epochs` passes over the data.
    """
    model = _searched(data, formula, spec_of("descend", options), y)
    warn_of_losses(model.profile.dropped, model.profile.gaps, model.design)
    return model


@with_options
def grid(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Model:
    """The lowest cost on a grid: `grid(data, ranges={"Size": (0, 1000, 1)}, fix={"Intercept": 0})`.

    Each parameter has a range (start, stop, step), without the stop, or is fixed.
    """
    from fitline.methods.grid import axes_of

    spec = spec_of("grid", options)
    ranges = tuple(axis.spelled() for axis in axes_of(spec) if axis.step)  # as a finding's command can repeat them
    model = _searched(data, formula, replace(spec, given={**spec.given, "ranges": ranges}), y)
    warn_of_losses(model.profile.dropped, model.profile.gaps, model.design)
    return model


def _searched(data: Any, formula: Any, spec: Spec, y: Any) -> Model:
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, **spec.some(*WRITTEN)) as files:
        model = model_of(dataset, fit_by_method(dataset, spec))
        if model.solution.outcome == "diverged":
            raise _diverged(model)
        files.model(model)
    return model


def _diverged(model: Model) -> Diverged:
    run, call = model.descent, model.call
    assert run is not None and call is not None
    error = Diverged(
        f"Descent diverged: at a learning rate of {run.learning_rate:g} each step overshoots the minimum by more than "
        f"the last.\nIt is stable below {run.stable_below:.3g}. Lower the rate, or let fitline choose one.\n"
        f"Try: {call.changed(learning_rate=None, steps=None, momentum=None)}"
    )
    error.descent = run
    error.result = heading_of(model) | {"terms": [], "cost": None, **model.method.facts(model), "findings": []}
    return error
