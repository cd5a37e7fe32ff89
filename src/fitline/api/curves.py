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
from fitline.design.derived import with_derived_columns
from fitline.display.curves import Curves
from fitline.errors import FitlineError, UsageError
from fitline.inference.crossval import check_folds, dealt_folds
from fitline.inference.estimate import Fitted
from fitline.inference.splits import Splits, by_folds, by_folds_aside, by_holdout, readable
from fitline.methods.least_squares import exact_estimate
from fitline.questions.compare import covering
from fitline.questions.curves import over_degree, over_ridge, over_rows
from fitline.scan.dataset import Dataset
from fitline.solve.eliminate import precisely
from fitline.spec import Spec, spec_of, with_options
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
        degrees, designs = degrees_of(design, source.columns, source.preview(design.request)), {}
        if over == "degree":
            if degrees is None:
                raise FitlineError('--over degree needs a numeric feature to raise to powers, as in "price ~ size".')
            designs = {degree: degrees.at(degree) for degree in range(1, degrees.highest + 1)}
            dataset = replace(dataset, design=covering([design, *designs.values()]))

        def solve(extended: bool) -> Curves:
            splits = _splits(dataset, spec, extended)
            if over == "rows":
                points = over_rows(splits, design, spec.seed or 0)
            else:
                points = over_degree(splits, designs) if over == "degree" else over_ridge(splits, design)
            summary = splits.summary
            held_out = None if spec.holdout is None else splits.unseen_rows
            return Curves(
                over,
                points,
                design.formula,
                design.outcome.name,
                rows=summary.rows - (held_out or 0),
                dropped=summary.dropped,
                left_out=summary.left_out,
                folds=None if held_out else len(splits.splits),
                holdout=held_out,
                _trial=Trial(splits, design, degrees, dataset.call),
            )

        result = precisely(solve)
        files.plot("curves", result)
    everything = result._trial.splits.summary
    warn_of_losses(everything.dropped, everything.gaps, design)
    return result


def _splits(dataset: Dataset, spec: Spec, extended: bool) -> Splits:
    """In one pass, unless the unseen rows are not whole folds of the data."""
    dealing = getattr(dataset.set_aside, "dealing", None)
    if dealing and dealing.folds.time is None and dealing.folds.count <= MOST_FOLDS:
        whole = replace(dataset, data=with_derived_columns(dealing.whole, dataset.design))
        summary = whole.summary(extended, dealing.folds)
        if summary.folds is dealing.folds and summary.fold_rows.all():
            return by_folds_aside(summary, dealing.is_aside)
    folds = dealt_folds(dataset, spec)
    summary = dataset.summary(extended, folds)
    check_folds(summary, folds, spec)
    summary.encoding_of(dataset.design)  # refuses data with no complete row
    return by_folds(summary) if spec.holdout is None else by_holdout(summary, _unseen(dataset, summary, spec, extended))


def _unseen(dataset: Dataset, training: Summary, spec: Spec, extended: bool) -> Summary:
    # A model knows how to read another file as this one was read.
    model = model_of(dataset, Fitted(exact_estimate(training, training.gram), training))
    source, request = unseen_rows(dataset, model, spec)
    unseen = replace(dataset, data=source, design=readable(dataset.design, request.numbers)).summary(extended)
    if not unseen.rows:
        raise FitlineError(f"There is no row to score in {source.name}: it is empty, or each row has a gap.")
    return unseen
