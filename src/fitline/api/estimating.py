"""From the rows of one fit to its model."""

from __future__ import annotations

from dataclasses import replace

from fitline.api.model import Model, model_of
from fitline.covariance import sandwich_for
from fitline.errors import FitlineError, TooManyLabels
from fitline.inference.estimate import Estimate, Fitted
from fitline.methods import fit_by_method
from fitline.scan.dataset import Dataset
from fitline.series.glimpse import glimpse_of
from fitline.spec import QUESTIONS, Spec


def with_errors(dataset: Dataset, spec: Spec, estimate: Estimate) -> Estimate:
    """With those that were asked for, and its place in time, on which they may depend."""
    if spec.time is not None:
        from fitline.inference.over_time import timeline_of

        estimate = replace(estimate, timeline=timeline_of(dataset, estimate))
    sandwich = sandwich_for(dataset, estimate, spec)
    return estimate if sandwich is estimate.sandwich else replace(estimate, sandwich=sandwich)


def model_for(dataset: Dataset, spec: Spec) -> Model:
    try:
        fitted = fit_by_method(dataset, spec)
    except TooManyLabels as error:
        from fitline.checks.many_labels import absorbing

        if command := absorbing(dataset.call, dataset.design, [error.column]):
            advice = f"Absorb it, which gives the same fit with any number of labels.\nTry: {command}"
            raise FitlineError(f"{str(error).splitlines()[0]}\n{advice}") from None
        raise
    return completed(dataset, fitted, spec)


def completed(dataset: Dataset, fitted: Fitted, spec: Spec) -> Model:
    """With the errors, and whatever else was asked of it."""
    fitted = fitted._replace(estimate=with_errors(dataset, spec, fitted.estimate))
    model = model_of(dataset, fitted, **spec.some("level"))
    if not spec.by and (glimpse := glimpse_of(dataset, model.profile.rows)):
        model = replace(model, glimpse=glimpse)
    if spec.holdout is not None:
        from fitline.api.holdout import holdout_score

        model = replace(model, holdout=holdout_score(dataset, model, spec))
    if spec.some(*QUESTIONS):
        from fitline.api.asking import asked

        model = asked(model, spec)
    return model
