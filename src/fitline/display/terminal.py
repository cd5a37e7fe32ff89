"""What each result says to a person, most important first."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, timedelta
from functools import singledispatch

from fitline.checks.finding import Finding
from fitline.checks.phrases import counted
from fitline.display.layout import Line, Paragraph, Table
from fitline.display.words import (
    LONGEST_EQUATION,
    equation_lines,
    equation_parts,
    errors_kind,
    figure,
    kept_terms,
    method,
    p_value,
    percent,
)
from fitline.inference.fit import Penalty
from fitline.inference.tables import group_tests, statistics, term_table
from fitline.model import Model
from fitline.results import ColumnView, Comparison, Peek, Predictions, Score
from fitline.solve.descent import Descent
from fitline.solve.grid import Grid
from fitline.summary.record import Summary

EQUATION_WIDTH = 80
HEAD_WIDTH, CELL_WIDTH = 110, 24


@singledispatch
def describe(result: object) -> list[Paragraph]:
    return [[Line(f"J = {result!r}", "strong")]]


def findings_of(findings: Sequence[Finding]) -> list[Paragraph]:
    return [
        [
            Line(f"! {finding.code}", "warning"),
            Line(finding.message, indent=2),
            *([Line(f"Try: {finding.command}", indent=2, wrap=False)] if finding.command else []),
        ]
        for finding in findings
    ]


def _rows(used: int, dropped: int) -> str:
    return counted(used, "row") + (f" used, {dropped:,} dropped" if dropped else "")


@describe.register
def _model(model: Model) -> list[Paragraph]:
    heading = [Line(model.formula, "strong"), Line(how_fitted(model), "quiet")]
    return [heading, _equation(model), *details(model), *findings_of(model.findings)]


def how_fitted(model: Model) -> str:
    design = model.design
    about = [_rows(model.profile.rows, model.profile.dropped), method(model)]
    about += [f"weighted by {design.weights}"] if design.weights else []
    about += [f"{counted(model.profile.observations, 'observation')} by {design.counts}"] if design.counts else []
    return ", ".join(about)


def details(model: Model) -> list[Paragraph]:
    """The table of terms, then all that follows it but the findings."""
    notes = [Line(f"{name} is a date, counted in days since 1970-01-01.") for name in model.design.dates]
    if model.solution.digits < 10:
        notes.append(
            Line(f"The columns so nearly repeat each other that only {model.solution.digits} digits are sure.")
        )
    body = _exact(model) if model.exact else _searched(model)
    return [*body, notes, _unseen(model)]


def _equation(model: Model) -> Paragraph:
    parts = equation_parts(model)
    if len(parts) > LONGEST_EQUATION:
        return []
    return [Line(line, "strong", 2, wrap=False) for line in equation_lines(parts, EQUATION_WIDTH)]


def _exact(model: Model) -> list[Paragraph]:
    sure, level = model.solution.digits, percent(model.level)

    def shown(value: float | None, digits: int) -> str:
        return figure(value, digits) if sure >= 10 or value is None else f"{value:.{min(digits, sure)}g}"

    rows = [
        [row.name, shown(row.estimate, 6), shown(row.stderr, 4), shown(row.t, 3), p_value(row.p)]
        + [shown(end, 6 if abs(row.t or 0) > 100 else 4) for end in (row.low, row.high)]
        for row in term_table(model)
    ]
    terms = Table(["term", "estimate", "std error", "t", "p", f"{level} low", "high"], rows, "<>")
    groups = [
        [test.name, str(test.df), figure(test.f, 4), p_value(test.p)] for test in group_tests(model) if test.df > 1
    ]
    whole = statistics(model)
    quality = [
        Line(
            f"R² {figure(whole.r2, 4)} (adjusted {figure(whole.adj_r2, 4)}), "
            f"typical error (sigma) {figure(whole.sigma)}, cost J {figure(whole.cost, 7)}"
        ),
        Line(
            f"F {figure(whole.f, 4)} (p {p_value(whole.f_p)}), "
            f"{figure(whole.df_resid, 12)} residual degrees of freedom, "
            f"AIC {figure(whole.aic, 6)}, BIC {figure(whole.bic, 6)}"
        ),
    ]
    quality += [Line(f"Standard errors are {errors_kind(model)}.")] if model.sandwich else []
    return [[terms], [Table(["as a whole", "df", "F", "p"], groups, "<>")] if groups else [], quality]


def _searched(model: Model) -> list[Paragraph]:
    """A model with no standard errors: beside the exact fit, where that was the aim."""
    aim = model.descent or model.grid
    rows = [
        [model.encoding.names[j], figure(model.coef[j], 9), *([figure(aim.exact_coef[j], 9)] if aim else [])]
        for j in kept_terms(model)
    ]
    paragraphs: list[Paragraph] = [[Table(["term", "estimate", *(["exact"] if aim else [])], rows, "<>")]]
    if model.descent:
        paragraphs.append(_descent(model, model.descent))
    if model.grid:
        paragraphs.append(_grid(model, model.grid))
    if model.penalty:
        paragraphs.append(_penalty(model, model.penalty))
    return paragraphs


def _descent(model: Model, run: Descent) -> Paragraph:
    scaled = {"none": "", "standardized": " on standardised columns", "whitened": " on decorrelated columns"}
    momentum = f", momentum {figure(run.momentum, 4)}" if run.momentum else ""
    short = f", {_how_far(run.distance)} from the exact fit" if run.outcome == "stopped" else ""
    start, end, least = (figure(cost, 9) for cost in (run.start_cost, model.cost, run.exact_cost))
    rate = f"{figure(run.learning_rate, 4)}{scaled[run.scaling]}{momentum}"
    return [
        Line(f"{run.outcome} after {counted(run.steps, 'step')}{short}", "strong"),
        Line(f"Learning rate {rate}; stable below {run.stable_below:.3g}."),
        Line(f"Cost J went from {start} to {end}; the least is {least}."),
    ]


def _grid(model: Model, grid: Grid) -> Paragraph:
    above = f"{_how_far(model.cost / grid.exact_cost - 1)} above" if grid.exact_cost else "against"
    return [
        Line(f"The lowest cost among {counted(grid.points, 'point')} is J = {figure(model.cost, 9)},"),
        Line(f"{above} the exact minimum, {figure(grid.exact_cost, 9)}."),
    ]


def _penalty(model: Model, penalty: Penalty) -> Paragraph:
    chosen = " (chosen by cross-validation)" if penalty.chosen else ""
    mix = f", L1 ratio {penalty.l1_ratio:g}" if penalty.kind == "elastic net" else ""
    zeros = int((model.coef[model.design.intercept :] == 0).sum())
    at_zero = f", {counted(zeros, 'term')} at 0" if zeros else ""
    return [
        Line(f"Penalty {figure(penalty.alpha)}{chosen}{mix}, on standardised columns."),
        Line(f"R² {figure(model.r2, 4)}, cost J {figure(model.cost, 7)}{at_zero}"),
        Line("The penalty pulls estimates towards 0, so they have no standard errors or p-values.", "quiet"),
    ]


def _how_far(share: float) -> str:
    return f"{figure(100 * max(share, 0), 2)}%"


def _unseen(model: Model) -> Paragraph:
    cv = model.cv
    if cv is None:
        return []
    fitted_rmse = (model.solution.squared_error / model.profile.weight) ** 0.5
    rows = [
        ["the rows that were fitted", figure(fitted_rmse), figure(model.r2, 4)],
        [
            f"unseen rows ({counted(cv.folds, 'fold') if cv.folds else 'leave one out'})",
            figure(cv.rmse),
            figure(cv.r2, 4),
        ],
        ["unseen rows, guessing the mean", figure(cv.baseline_rmse), ""],
    ]
    return [Table(["error on", "RMSE", "R²"], rows, "<>")]


@describe.register
def _comparison(comparison: Comparison) -> list[Paragraph]:
    ranking = comparison.ranking
    rows = [
        [
            m.formula,
            str(m.terms),
            figure(m.cv_rmse),
            figure(m.cv_r2, 4),
            figure(m.rmse),
            figure(m.r2, 4),
            figure(m.aic, 6),
            "best" if place == 0 else "within the noise" * m.within_noise,
        ]
        for place, m in enumerate(ranking.models)
    ]
    header = ["formula", "terms", "unseen RMSE", "unseen R²", "fitted RMSE", "R²", "AIC", ""]
    verdict = [Line(f"Guessing the mean gives an RMSE of {figure(ranking.baseline_rmse)}.")]
    simplest = min((m for m in ranking.models if m.within_noise), key=lambda m: m.terms, default=None)
    if simplest and simplest.terms < ranking.models[0].terms:
        verdict.append(Line(f"The simplest that is within the noise of the best: {simplest.formula}", "strong"))
    tests = [[test.larger, test.smaller, str(test.df), figure(test.f, 4), p_value(test.p)] for test in ranking.nested]
    return [
        [
            Line(f"Predicting {ranking.target}", "strong"),
            Line(f"{_rows(ranking.rows, ranking.dropped)}, {counted(ranking.folds, 'fold')}", "quiet"),
        ],
        [Table(header, rows, "<>>>>>><")],
        verdict,
        [Table(["F test of", "against", "df", "F", "p"], tests, "<<>")] if tests else [],
    ]


@describe.register
def _peek(peek: Peek) -> list[Paragraph]:
    def short(text: str) -> str:
        return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."

    head = [[short(cell) for cell in row] for row in ([column.name for column in peek.columns], *peek.head)]
    shown, width = 0, 0
    for column in zip(*head, strict=True):
        width += max(map(len, column)) + 2
        shown += width <= HEAD_WIDTH
    head = [row[:shown] + ["..."] * (shown < len(row)) for row in head]
    rows = [
        [c.name, c.type, "" if c.gaps is None else f"{c.gaps:,}", _values(c, short(", ".join(c.labels)))]
        for c in peek.columns
    ]
    reading = "; ".join(f"{choice}: {value}" for choice, value in peek.reading.items())
    return [
        [
            Line(f"{peek.source}: {counted(peek.rows, 'row')}, {counted(len(peek.columns), 'column')}", "strong"),
            Line(reading, "quiet"),
        ],
        [Table(head[0], head[1:], ">")],
        [Table(["column", "type", "gaps", "values"], rows, "<<><")],
        [Line(f"{column.name}: {column.note}", "warning") for column in peek.columns if column.note],
    ]


def _values(column: ColumnView, labels: str) -> str:
    if column.low is not None and column.high is not None:
        ends = (column.low, column.high)
        if column.type == "date" and -7e5 < column.low <= column.high < 2.9e6:  # the years that Python's dates cover
            return " to ".join(str(date(1970, 1, 1) + timedelta(days=end)) for end in ends)
        return " to ".join(figure(end, 10) for end in ends)
    if not column.labels:
        return ""
    more = ", ..." * (column.distinct != len(column.labels) and not labels.endswith("..."))
    return f"{'very many labels' if column.distinct is None else counted(column.distinct, 'label')}: {labels}{more}"


@describe.register
def _score(score: Score) -> list[Paragraph]:
    figures = Table(["RMSE", "MAE", "R²"], [[figure(score.rmse, 6), figure(score.mae, 6), figure(score.r2, 4)]], ">")
    return [[Line(f"Errors in {score.target}, on {_rows(score.rows, score.dropped)}", "strong")], [figures]]


@describe.register
def _predictions(predictions: Predictions) -> list[Paragraph]:
    columns = (predictions.predicted[:10], predictions.low[:10], predictions.high[:10])
    rows = [[figure(value, 8) for value in row] for row in zip(*columns, strict=True)]
    rows += [["..."] * 3] * (0 < len(rows) < predictions.rows)
    heading = Line(f"{counted(predictions.rows, 'prediction')} of {predictions.scale}", "strong")
    return [
        [heading],
        [Table(["predicted", "low", "high"], rows, ">")] if rows else [],
        *findings_of(predictions.findings),
    ]


@describe.register
def _summary(summary: Summary) -> list[Paragraph]:
    rows = [[name, figure(low, 10), figure(high, 10)] for name, (low, high) in summary.ranges.items()]
    heading = [Line(f"A summary of {summary.formula}", "strong"), Line(_rows(summary.rows, summary.dropped), "quiet")]
    return [heading, [Table(["column", "lowest", "highest"], rows, "<>")]]
