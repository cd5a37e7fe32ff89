"""The report: one page with no script and no outside file, which says the answer first and the evidence after."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from fitline.display import figures
from fitline.display.equation import LONGEST_EQUATION, equation_parts
from fitline.display.figures.fits import MOST_PANELS
from fitline.display.figures.points import sample_of
from fitline.display.figures.theme import themed
from fitline.display.figures.whole import method_panels
from fitline.display.plain import term_dicts
from fitline.display.report import answer
from fitline.display.report.page import MOST_ROWS, Drawing, drawn, rendered
from fitline.display.report.sentences import sentences_of, subject
from fitline.display.terminal import details, how_fitted
from fitline.questions.headlines import Headlines
from fitline.questions.typical import by_importance, feature_columns
from fitline.result import Result
from fitline.words import Line, Paragraph, Table, figure

CAPTIONS: dict[Callable[..., Figure], str] = {
    figures.predicted_against_actual: "The closer the rows lie to the diagonal, the better the predictions.",
    figures.over_time: "The target at each time, and what the model makes of it.",
    figures.errors_over_time: "Long runs on one side of 0 mean that errors carry over; a repeating shape, a season.",
    figures.residuals: "A good fit leaves a level band. A bend means a missing curve; a funnel, unequal spread.",
    figures.qq: "Rows on the line have normal errors. Ends that leave it are rows missed by more, or less, than that.",
    figures.influence: "Rows far to the right have unusual features. Those also far from 0 pull the fit their way.",
    figures.learning_curve: "The cost after each step of the descent.",
    figures.contours: "The cost over the parameters, and where the search ended.",
    figures.path: "A stronger penalty pulls each coefficient towards 0.",
    figures.cross_validation: "The error on unseen rows at each strength of the penalty.",
}
CHECKS = (
    figures.over_time,
    figures.errors_over_time,
    figures.predicted_against_actual,
    figures.residuals,
    figures.qq,
    figures.influence,
)


def report_html(model: Result) -> str:
    equation, sample = equation_parts(model), sample_of(model)
    headlines = Headlines(model, model.averages)
    paragraphs = [*details(model), _on_one_scale(model)]
    return rendered(
        "page.html",
        model,
        how_fitted=how_fitted(model),
        subject=subject(model),
        tiles=answer.tiles(model),
        warning=answer.warning(model),
        lead=answer.lead(model, headlines),
        sentences=sentences_of(model, headlines),
        asked=[(each.paragraphs(), _answer_drawn(each)) for each in model.answers],
        interacts=any(len(term.factors) > 1 for term in model.design.terms),
        equation=equation if len(equation) <= LONGEST_EQUATION else [],
        details=[[line for part in paragraph for line in _cut(part, headlines)] for paragraph in paragraphs],
        sampled=sample is not None and sample.batch.rows < model.profile.rows,
        dropped=[sample.place(*row) for row in sample.dropped] if sample else [],
        singletons=model.method.facts(model).get("singletons"),
        has_rows=sample is not None,
        features=len(feature_columns(model)),
        **_drawings(model),
    )


def _cut(part: Line | Table, headlines: Headlines) -> Paragraph:
    """A long table of terms keeps the first of every column's rows before any column's second, the strongest first."""
    if not isinstance(part, Table) or len(part.rows) <= MOST_ROWS:
        return [part]
    names = headlines.fit.names
    priority: dict[str, tuple[int, int]] = {}
    for rank, moved in reversed(list(enumerate(headlines.effects))):
        priority |= {names[place]: (nth, rank) for nth, place in enumerate(headlines.changes.places[moved])}
    kept = sorted(sorted(range(len(part.rows)), key=lambda row: priority.get(part.rows[row][0], (0, -1)))[:MOST_ROWS])
    note = (
        f"These are {MOST_ROWS} of {len(part.rows):,} rows: the strongest columns, and the first labels of each. "
        "--json gives them all."
    )
    return [part._replace(rows=[part.rows[row] for row in kept]), Line(note, "quiet")]


@themed()
def _answer_drawn(asked: Any) -> list[Drawing]:
    return drawn(partial(figures.answer, asked), "The same answer, drawn", None)


def _on_one_scale(model: Result) -> Paragraph:
    terms = term_dicts(model)[model.design.intercept :]
    if not model.has_errors or len(terms) < 2:
        return []
    rows = [[term["name"], figure(term["standardized"], 3), figure(term["vif"], 3)] for term in terms]
    key = "A standardised coefficient is in standard deviations of the target, for one of the term."
    if all(term["vif"] is None for term in terms):
        return [Table(["term", "standardised"], [row[:2] for row in rows], "<>"), Line(key)]
    key += (
        " VIF is how many times the other terms inflate its variance; the terms of one label or poly share a "
        "generalised VIF."
    )
    return [Table(["term", "standardised", "VIF"], rows, "<>"), Line(key)]


@themed()
def _drawings(model: Result) -> dict[str, list[Drawing]]:
    def captioned(*panels: Callable[..., Figure]) -> list[Drawing]:
        return [drawing for draw in panels for drawing in drawn(partial(draw, model), CAPTIONS[draw])]

    if len(feature_columns(model)) == 1:
        effects = drawn(partial(figures.line, model), "The data and the fit", (5.6, 3.9))
    else:
        columns = by_importance(model, model.averages)[:MOST_PANELS]
        effects = [d for name in columns for d in drawn(partial(figures.effect, model, name), f"The effect of {name}")]
    return {
        "coefficients": drawn(partial(figures.coefficients, model), "The coefficients on one scale", None),
        "method": captioned(*method_panels(model)),
        "effects": effects,
        "checks": captioned(*CHECKS),
    }
