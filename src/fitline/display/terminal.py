"""What a model says to a person, most important first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from fitline.display.equation import LONGEST_EQUATION, equation_lines, equation_parts
from fitline.display.shown import findings_of, rows_in_words
from fitline.inference.estimate import Estimate
from fitline.questions.tables import MANY_LABELS, entangled_terms, group_tests, kept_terms, statistics, term_table
from fitline.result import Result
from fitline.words import Line, Paragraph, Table, counted, figure, listing, p_value, percent

EQUATION_WIDTH = 80


def describe(model: Result) -> list[Paragraph]:
    heading = [Line(model.formula, "strong"), Line(how_fitted(model), "quiet"), *sheet_of(model.reading)]
    answers = [paragraph for answer in model.answers for paragraph in answer.paragraphs()]
    return [heading, _equation(model), *details(model), *answers, *findings_of(model.findings)]


def sheet_of(reading: Mapping[str, str]) -> list[Line]:
    """Which sheet of a workbook was read, if there were others."""
    return [Line(f"Read from sheet {reading['sheet']}", "quiet")] if "(the others: " in reading.get("sheet", "") else []


def how_fitted(model: Estimate) -> str:
    design = model.design
    about = [rows_in_words(model.profile.rows, model.profile.dropped, model.profile.left_out), model.method.title]
    about += [f"weighted by {design.weights}"] if design.weights else []
    about += [f"{counted(model.profile.observations, 'observation')} by {design.counts}"] if design.counts else []
    return ", ".join(about)


def details(model: Result) -> list[Paragraph]:
    """The table of terms, then all that follows it but the findings."""
    days = [name for name in model.design.dates if name in model.design.inputs]
    notes = [Line(f"{name} is a date, counted in days since 1970-01-01.") for name in days]
    if (digits := model.solution.digits) < 10:
        notes.append(Line(f"The columns so nearly repeat each other that only {digits} digits are sure."))
    quality = _quality(model) if model.has_errors and model.method.fits_the_mean else []
    if model.sandwich:
        quality.append(Line(f"Standard errors are {model.sandwich.about}."))
    if model.timeline:
        quality += map(Line, model.timeline.sentences())
    return [
        _marked_terms(model),
        _groups(model),
        quality,
        *model.method.notes(model),
        notes,
        _unseen(model),
        _held_out(model),
    ]


def _equation(model: Estimate) -> Paragraph:
    parts = equation_parts(model)
    if len(parts) > LONGEST_EQUATION:
        return []
    return [Line(line, "strong", 2, wrap=False) for line in equation_lines(parts, EQUATION_WIDTH)]


def _marked_terms(model: Estimate) -> Paragraph:
    """The table, with a mark on each term that an aliased one repeats, and one line for a column of many labels."""
    if model.design.absorbed and not model.rank:
        return []
    table, columns, kept = printed_terms(model), model.encoding.columns, kept_terms(model)
    groups = [columns[j].term.group if columns[j].cell else None for j in kept]  # type: ignore[union-attr]
    folded = {group: count for group, count in Counter(groups).items() if group and count + 1 >= MANY_LABELS}
    entangled, rows = set(entangled_terms(model)), {}
    for j, group, (name, *cells) in zip(kept, groups, table.rows, strict=True):
        if group in folded:
            name, cells = f"{group}[...]", [counted(folded[group], "term"), *[""] * (len(cells) - 1)]
        if name not in rows or j in entangled:
            rows[name] = [name + " †" * (j in entangled), *cells]
    notes = [f"† Not its own effect: the data cannot tell it from {listing(model.aliased)}."] if entangled else []
    notes += [f"The terms of {listing(folded)} are in --json, and in model.to_pandas()."] if folded else []
    return [table._replace(rows=list(rows.values())), *(Line(note, "quiet") for note in notes)]


def printed_terms(model: Estimate) -> Table:
    return _with_errors(model) if model.has_errors else _without_errors(model)


def _without_errors(model: Estimate) -> Table:
    columns = {"estimate": model.coef, **model.method.beside()}
    rows = [[model.encoding.names[j], *(figure(c[j], 9) for c in columns.values())] for j in kept_terms(model)]
    return Table(["term", *columns], rows, "<>")


def _with_errors(model: Estimate) -> Table:
    sure, level = model.solution.digits, percent(model.level)

    def shown(value: float | None, digits: int) -> str:
        return figure(value, digits) if sure >= 10 or value is None else f"{value:.{min(digits, sure)}g}"

    rows = [
        [row.name, shown(row.estimate, 6), shown(row.stderr, 4), shown(row.t, 3), p_value(row.p)]
        + [shown(end, 6 if abs(row.t or 0) > 100 else 4) for end in (row.low, row.high)]
        for row in term_table(model)
    ]
    return Table(["term", "estimate", "std error", "t", "p", f"{level} low", "high"], rows, "<>")


def _groups(model: Result) -> Paragraph:
    if any(answer.key == "anova" for answer in model.answers):  # which has these tests, or those that were asked for
        return []
    rows = [[test.name, str(test.df), figure(test.f, 4), p_value(test.p)] for test in group_tests(model) if test.df > 1]
    return [Table(["as a whole", "df", "F", "p"], rows, "<>")] if rows else []


def _quality(model: Estimate) -> list[Line]:
    about = "" if model.design.has_constant else " about zero"  # as in R, a fit with no intercept is set against 0
    whole = statistics(model)
    test = f"F {figure(whole.f, 4)} (p {p_value(whole.f_p)}), "
    if model.design.absorbed:
        test = f"The terms' {test}" if model.rank else ""
    likelihood = f", AIC {figure(whole.aic, 6)}, BIC {figure(whole.bic, 6)}" if model.method.least_squares else ""
    return [
        Line(
            f"R²{about} {figure(whole.r2, 4)} (adjusted {figure(whole.adj_r2, 4)}), "
            f"typical error {model.typical_error_in_words('sigma')}, cost J {figure(whole.cost, 7)}"
        ),
        Line(f"{test}{figure(whole.df_resid, 12)} residual degrees of freedom{likelihood}"),
    ]


def _unseen(model: Estimate) -> Paragraph:
    cv = model.cv
    if cv is None:
        return []
    fitted_rmse = (model.solution.squared_error / model.profile.weight) ** 0.5
    unseen = "unseen rows" if model.design.time is None else "later rows"
    rows = [
        ["the rows that were fitted", figure(fitted_rmse), figure(model.r2, 4)],
        [
            f"{unseen} ({counted(cv.folds, 'fold') if cv.folds else 'leave one out'})",
            figure(cv.rmse),
            figure(cv.r2, 4),
        ],
        [f"{unseen}, guessing the mean", figure(cv.baseline_rmse), ""],
    ]
    return [Table(["error on", "RMSE", "R²"], rows, "<>")]


def _held_out(model: Result) -> Paragraph:
    if (score := model.holdout) is None:
        return []
    squares, profile = model.solution.squared_error, model.profile
    # About the mean, as a score's is, whether or not there is an intercept.
    r2 = 1 - squares / profile.squares[-1] if profile.squares[-1] else None
    fitted = ((squares / profile.weight) ** 0.5, r2, model.cost)
    dropped = f" ({score.dropped:,} more dropped)" if score.dropped else ""
    figures = {
        f"{counted(profile.rows, 'row')} fitted": fitted,
        f"{counted(score.rows, 'row' if model.design.time is None else 'later row')} held out{dropped}": (
            score.rmse,
            score.r2,
            score.cost,
        ),
    }
    rows = [[name, figure(rmse), figure(share, 4), figure(cost, 7)] for name, (rmse, share, cost) in figures.items()]
    if not model.method.fits_the_mean:
        return [Table(["error on", "RMSE"], [row[:2] for row in rows], "<>")]
    return [Table(["error on", "RMSE", "R²", "cost J"], rows, "<>")]
