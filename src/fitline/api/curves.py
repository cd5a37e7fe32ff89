"""`curves`: how the error on unseen rows changes with the rows, the degree or the penalty."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from fitline.api.holdout import unseen_rows
from fitline.api.model import model_of
from fitline.api.opening import opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.checks.degrees import degrees_of
from fitline.checks.generalising import Trial
from fitline.display.curves import Curves
from fitline.errors import FitlineError, UsageError
from fitline.inference.crossval import check_folds, dealt_folds
from fitline.inference.estimate import Fitted
from fitline.inference.splits import Splits, by_folds, by_holdout, readable
from fitline.methods.least_squares import exact_estimate
from fitline.questions.compare import covering
from fitline.questions.curves import over_degree, over_ridge, over_rows
from fitline.scan.dataset import Dataset
from fitline.spec import Spec, spec_of, with_options
from fitline.summary.gram import EXTENDED_NOISE
from fitline.summary.record import Summary

MOST_FOLDS = 100


@with_options
def curves(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Curves:
    """The error on fitted and on unseen rows, as the rows, the degree or a ridge penalty grows.

    Unseen rows are those of each fold in turn, or of `holdout`. The findings say what would lower their error.
    """
    spec = spec_of("curves", options)
    over = spec.over or "rows"
    if spec.folds and spec.holdout is not None:
        raise UsageError("On curves, --folds and --holdout cannot go together: each says which rows are unseen.")
    if spec.folds == "loo" or (spec.folds or 0) > MOST_FOLDS:
        raise UsageError(f"curves takes a whole number of --folds up to {MOST_FOLDS}, not {spec.folds}.")
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, plot=spec.plot) as files:
        design, source = dataset.design, dataset.rows_for("curves")
        if design.absorbed or design.instruments:
            raise UsageError(
                "curves takes no part after a | in the formula. Give a column of labels as an ordinary term."
            )
        degrees, designs = degrees_of(design, source.columns, source.preview(design.request)), {}
        if over == "degree":
            if degrees is None:
                raise FitlineError('--over degree needs a numeric feature to raise to powers, as in "price ~ size".')
            designs = {degree: degrees.at(degree) for degree in range(1, degrees.highest + 1)}
            dataset = replace(dataset, design=covering([design, *designs.values()]))
        folds = dealt_folds(dataset, spec)

        def solve(summary: Summary) -> Curves:
            check_folds(summary, folds, spec)
            summary.encoding_of(design)  # refuses data with no complete row
            splits = by_folds(summary) if spec.holdout is None else _against_holdout(dataset, summary, spec)
            if over == "rows":
                points = over_rows(splits, design, spec.seed or 0)
            else:
                points = over_degree(splits, designs) if over == "degree" else over_ridge(splits, design)
            unseen = (folds.tested, None) if spec.holdout is None else (None, splits.unseen_rows)
            trial = Trial(splits, design, degrees, dataset.call)
            return Curves(
                over, points, design.formula, design.outcome.name, summary.rows, summary.dropped, *unseen, trial
            )

        result = dataset.solved(solve, folds)
        files.plot("curves", result)
    everything = result._trial.splits.summary
    warn_of_losses(everything.dropped, everything.gaps, design)
    return result


def _against_holdout(dataset: Dataset, training: Summary, spec: Spec) -> Splits:
    # A model knows how to read another file as this one was read.
    source, request = unseen_rows(
        dataset, model_of(dataset, Fitted(exact_estimate(training, training.gram), training)), spec
    )
    aside = replace(dataset, data=source, design=readable(dataset.design, request.numbers))
    unseen = aside.summary(extended=training.noise <= EXTENDED_NOISE)
    if not unseen.rows:
        raise FitlineError(f"There is no row to score in {source.name}: it is empty, or each row has a gap.")
    return by_holdout(training, unseen)
