"""`fit`, `compare` and `summarize`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

from fitline.api.arguments import FitOptions, confidence, is_word, listed, number, one_of, whole
from fitline.api.data import as_summary, paths_in
from fitline.api.job import Job, opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.errors import FitlineError, UsageError
from fitline.files import PathLike
from fitline.inference.compare import compare_designs, covering
from fitline.inference.crossval import cross_validate, leave_one_out
from fitline.inference.robust import sandwich
from fitline.model import Model
from fitline.results import Comparison
from fitline.scan.summarize import choose_folds
from fitline.solve.exact import solve_exact
from fitline.summary.folds import Folds
from fitline.summary.record import Summary

DEFAULT_FOLDS = 10
Strength = float | Literal["cv"] | None


def fit(
    data: Any,
    formula: Any = None,
    *,
    weights: Any = None,
    counts: Any = None,
    errors: str | None = None,
    cluster: Any = None,
    level: float | None = None,
    ridge: Strength = None,
    lasso: Strength = None,
    l1_ratio: float | None = None,
    folds: int | Literal["loo"] | None = None,
    seed: int | None = None,
    rows: PathLike | None = None,
    save: PathLike | None = None,
    plot: PathLike | None = None,
    report: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """The exact least-squares fit: `fit("houses.csv", "price ~ size")`, `fit(X, y)` or `fit(summary)`.

    `weights`, `counts` and `cluster` take a column's name or an array. `errors` is classical, or hc0 to hc3.
    `ridge` and `lasso` take a strength, or "cv". `folds` is a number, or "loo" to leave out one row at a time.
    """
    penalty = _penalty(ridge, lasso, l1_ratio)
    kind = _error_kind(errors, cluster is not None, penalty is not None)
    one_out = is_word(folds, "loo")
    if folds is not None and not one_out:
        folds = whole("--folds", folds, 2)
    if one_out and (penalty or cluster is not None):
        raise UsageError("--folds loo is for fits with no penalty and no clusters. Give a number of folds.")
    if penalty and level is not None:
        raise UsageError("--level sets intervals, and a penalised fit has none. Leave one of them out.")
    chosen = {"errors": errors, "level": level, "ridge": ridge, "lasso": lasso, "l1_ratio": l1_ratio, "folds": folds}
    level = 0.95 if level is None else confidence(level)
    with (
        opened(
            "fit", data, formula, options, weights=weights, counts=counts, cluster=cluster, **chosen, seed=seed
        ) as job,
        outputs(job.inputs, save=save, plot=plot, report=report, rows=rows) as files,
    ):
        for option, given in (("--errors", kind), ("--rows", rows), ("--folds", folds)):
            if given:
                job.rows_for(option)
        tuned = penalty is not None and penalty[0] is None
        dealt = _folds(job, folds, seed) if tuned or (folds and not one_out) else None

        def solve(summary: Summary) -> Model:
            _check_folds(summary, dealt if folds else None)
            gram = job.gram(summary)
            if penalty:
                from fitline.inference.penalised import fit_penalised

                solution, path, cv = fit_penalised(gram, summary if dealt else None, *penalty)
                return job.model(summary, gram, solution, penalty=path, cv=cv)
            cv = cross_validate(summary, gram) if dealt else None
            return job.model(summary, gram, solve_exact(gram), level=level, cv=cv)

        model = job.solved(solve, dealt)
        if kind:
            model = replace(
                model, sandwich=sandwich(job.pool, job.rows_for("--errors"), replace(model, summary=None), kind)
            )
        if one_out:
            model = replace(model, cv=leave_one_out(job.pool, job.rows_for("--folds"), replace(model, summary=None)))
        if rows is not None:
            from fitline.api.by_row import write_rows

            files.write("rows", lambda path: write_rows(job.pool, job.rows_for("--rows"), model, dealt, path))
        files.model(model)
    warn_of_losses(model.profile.dropped, model.profile.gaps, model.design, model.aliased)
    return model


def _penalty(ridge: Strength, lasso: Strength, l1_ratio: float | None) -> tuple[float | None, float | None] | None:
    """The strength (None to choose it), and the share of it that is on absolute values (None for ridge)."""
    if ridge is not None and lasso is not None:
        raise UsageError("--ridge and --lasso cannot go together. For a mix of the two, use --lasso with --l1-ratio.")
    if l1_ratio is not None and lasso is None:
        raise UsageError("--l1-ratio makes --lasso an elastic net, so it needs --lasso.")
    if ridge is None and lasso is None:
        return None
    option, given = ("--ridge", ridge) if lasso is None else ("--lasso", lasso)
    strength = (
        None if is_word(given, "cv") else number(option, given, '"cv" or a penalty of 0 or more', lambda x: x >= 0)
    )
    if lasso is None:
        return strength, None
    return strength, number(
        "--l1-ratio", 1 if l1_ratio is None else l1_ratio, "a number from 0 to 1", lambda x: 0 <= x <= 1
    )


def _error_kind(errors: str | None, clustered: bool, penalised: bool) -> Any:
    """The kind of sandwich to compute, if any."""
    kind = errors and one_of("--errors", errors, ("classical", "hc0", "hc1", "hc2", "hc3"))
    if penalised and kind:
        raise UsageError("A penalised fit has no standard errors, so --errors does not go with --ridge or --lasso.")
    if clustered and kind not in (None, "hc1"):
        raise UsageError(f"Clustered errors are of the kind hc1, not {kind}. Leave out --errors.")
    return None if penalised or kind == "classical" else "cluster" if clustered else kind


def _folds(job: Job, count: Any, seed: int | None) -> Folds:
    source = job.rows_for("Cross-validation")
    asked = DEFAULT_FOLDS if count is None else whole("--folds", count, 2)
    if count is not None and asked > max(2 * source.size, 10_000):
        raise FitlineError(f"--folds {asked:,} is more folds than there are rows.\nUse fewer, or --folds loo.")
    return choose_folds(job.pool, source, job.design, asked, whole("--seed", seed or 0, 0))


def _check_folds(summary: Summary, asked: Folds | None) -> None:
    if asked and summary.rows:
        clusters = asked.fold_of_cluster
        most, of = (summary.rows, "rows") if clusters is None else (len(clusters), "clusters")
        if asked.count > most:
            raise FitlineError(
                f"--folds {asked.count:,} is more folds than there are {of} ({most:,}).\nUse fewer folds."
            )


def compare(
    data: Any,
    *formulas: str | Sequence[str],
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    folds: int | None = None,
    seed: int | None = None,
    plot: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Comparison:
    """Which formula predicts unseen rows best. All are judged in one pass, on the same rows and folds."""
    texts = [text for given in formulas for text in listed(given)]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise UsageError('compare needs formulas, as in "price ~ size" "price ~ size + age".')
    with (
        opened("compare", data, texts[0], options, weights=weights, counts=counts, cluster=cluster) as job,
        outputs(job.inputs, plot=plot) as files,
    ):
        job.rows_for("compare")
        designs = [job.rebound(text) for text in texts]
        job = replace(job, design=covering(designs))
        dealt = _folds(job, folds, seed)

        def solve(summary: Summary) -> Comparison:
            _check_folds(summary, dealt if folds else None)
            return Comparison(compare_designs(summary, designs))

        comparison = job.solved(solve, dealt)
        files.plot("compare", comparison)
    warn_of_losses(comparison.dropped, comparison.gaps, job.design)
    return comparison


def summarize(
    data: Any,
    formula: Any = None,
    *,
    weights: Any = None,
    counts: Any = None,
    add: Any = None,
    save: PathLike | None = None,
    **options: Unpack[FitOptions],
) -> Summary:
    """The one pass over the data. Summaries add with `+`; `add` merges in others, or files of them."""
    earlier = [_saved_summary(old) for old in listed(add)]
    if earlier and formula is None and as_summary(data) is None:
        old = earlier[0].design
        formula, weights, counts = (
            old.formula,
            old.weights if weights is None else weights,
            old.counts if counts is None else counts,
        )
    with (
        opened("summarize", data, formula, options, weights=weights, counts=counts) as job,
        outputs(job.inputs, save=save) as files,
    ):
        if earlier and {term.key for term in job.design.terms} == {term.key for term in earlier[0].design.terms}:
            job = replace(job, design=replace(job.design, terms=earlier[0].design.terms))  # columns may have moved
        summary = job.summary(extended=True)
        warn_of_losses(summary.dropped, summary.gaps, summary.design)
        for other in reversed(earlier):
            summary = other + summary
        summary.check_sizes()
        files.write("save", summary.save)
    return summary


def _saved_summary(old: Any) -> Summary:
    if (summary := as_summary(old)) is None:
        given = old if paths_in(old) else f"this {type(old).__name__}"
        raise FitlineError(
            f"--add takes a saved summary, and {given} is not one.\nMake one with fitline summarize --save."
        )
    return summary
