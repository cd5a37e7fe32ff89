"""`fit`, `compare` and `summarize`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fitline.api.data import as_summary, paths_in
from fitline.api.estimating import model_for, with_errors
from fitline.api.opening import opened, rebound, warn_of_losses, with_design
from fitline.api.outputs import outputs
from fitline.api.summary import Summary
from fitline.arguments import listed
from fitline.errors import FitlineError, UsageError
from fitline.inference.crossval import check_folds, dealt_folds
from fitline.spec import WRITTEN, spec_of, with_options
from fitline.summary import record

if TYPE_CHECKING:
    from fitline.display.comparison import Comparison


@with_options
def fit(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Any:
    """A checked fit: `fit("houses.csv", "price ~ size")`, `fit(X, y)`, `fit(X, "y ~ x1 * x2", y=y)` or `fit(summary)`.

    `weights`, `counts` and `cluster` take a column's name or an array. It gives a `Model`, or with `by` a mapping from
    each group's label to its model, or with several of `quantile` a mapping from each to its model.
    """
    spec = spec_of("fit", options)
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, **spec.some(*WRITTEN)) as files:
        if len(spec.quantile or ()) > 1:
            from fitline.api.fan import fit_quantiles

            return fit_quantiles(dataset, spec, files)
        if spec.by:
            from fitline.api.by_group import fit_groups

            return fit_groups(dataset, spec, files)
        model = model_for(dataset, spec)
        if spec.rows is not None:
            from fitline.api.by_row import write_rows

            folds = model.first_pass.folds if model.first_pass else None
            files.write("rows", lambda path: write_rows(dataset, model, folds, path))
        files.model(model)
        files.table("out", model.table_columns)
    singletons = model.method.facts(model)["singletons"] if model.design.absorbed else 0
    warn_of_losses(model.profile.dropped, model.profile.gaps, model.design, model.aliased, singletons)
    return model


@with_options
def compare(data: Any, *formulas: str | Sequence[str], y: Any = None, **options: Any) -> Comparison:
    """Which formula predicts unseen rows best. All are judged in one pass, on the same rows and folds."""
    from fitline.display.comparison import Comparison
    from fitline.questions.compare import compare_designs, covering

    spec, texts = spec_of("compare", options), [text for given in formulas for text in listed(given)]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise UsageError('compare needs formulas, as in "price ~ size" "price ~ size + age".')
    if spec.folds == "loo":
        raise UsageError("compare takes a whole number of --folds, not loo.")
    with opened(data, texts[0], spec, y, others=texts[1:]) as dataset, outputs(dataset.inputs, plot=spec.plot) as files:
        designs = [rebound(dataset, text) for text in texts]
        dataset = with_design(dataset, covering(designs))
        folds = dealt_folds(dataset, spec)

        def solve(summary: record.Summary) -> Comparison:
            check_folds(summary, folds, spec)
            return Comparison(compare_designs(summary, designs, partial(with_errors, dataset, spec)))

        comparison = dataset.solved(solve, folds)
        files.plot("compare", comparison)
    warn_of_losses(comparison.dropped, comparison.gaps, dataset.design)
    return comparison


@with_options
def summarize(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Summary:
    """The one pass over the data. Summaries add with `+`; `add` merges in others, or files of them."""
    spec = spec_of("summarize", options)
    earlier = [_saved_summary(old) for old in listed(spec.add)]
    if earlier and formula is None and as_summary(data) is None:
        old = earlier[0].design
        formula = old.formula
        spec = spec.changed(**{"weights": old.weights, "counts": old.counts} | spec.some("weights", "counts"))
    with (
        opened(data, formula, spec.changed(add=None), y, earlier[-1] if earlier else None) as dataset,
        outputs(dataset.inputs, save=spec.save) as files,
    ):
        design = dataset.design
        if earlier and {term.key for term in design.terms} == {term.key for term in earlier[0].design.terms}:
            dataset = replace(dataset, design=replace(design, terms=earlier[0].design.terms))  # columns may have moved
        sums = replace(dataset.summary(extended=True), choices=dataset.choices)
        warn_of_losses(sums.dropped, sums.gaps, sums.design)
        for other in reversed(earlier):
            sums = other + sums
        sums.check_sizes()
        summary = Summary.of(sums)
        files.write("save", summary.save)
    return summary


def _saved_summary(old: Any) -> record.Summary:
    if (summary := as_summary(old)) is None:
        given = old if paths_in(old) else f"this {type(old).__name__}"
        raise FitlineError(
            f"--add takes a saved summary, and {given} is not one.\nMake one with fitline summarize --save."
        )
    return summary
