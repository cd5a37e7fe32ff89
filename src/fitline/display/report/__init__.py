"""The report: one page with no script and no outside file, which says the answer first and the evidence after."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from fitline.display import figures
from fitline.display.equation import LONGEST_EQUATION, equation_parts
from fitline.display.figures.fits import MOST_PANELS
from fitline.display.figures.points import sample_of
from fitline.display.figures.theme import themed
from fitline.display.figures.whole import method_panels
from fitline.display.plain import term_dicts
from fitline.display.report import answer
from fitline.display.report.page import Drawing, drawn, rendered
from fitline.display.terminal import details, how_fitted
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


def report_html(model: Result) -> str:
    equation, sample = equation_parts(model), sample_of(model)
    return rendered(
        "page.html",
        model,
        how_fitted=how_fitted(model),
        subject=answer.subject(model),
        tiles=answer.tiles(model),
        lead=answer.lead(model),
        sentences=answer.sentences(model),
        equation=equation if len(equation) <= LONGEST_EQUATION else [],
        details=[*details(model), _on_one_scale(model)],
        sampled=sample is not None and sample.batch.rows < model.profile.rows,
        dropped=[sample.place(*row) for row in sample.dropped] if sample else [],
        has_rows=sample is not None,
        features=len(feature_columns(model)),
        **_drawings(model),
    )


def _on_one_scale(model: Result) -> Paragraph:
    terms = term_dicts(model)[model.design.intercept :]
    if not model.has_errors or len(terms) < 2:
        return []
    rows = [[term["name"], figure(term["standardized"], 3), figure(term["vif"], 3)] for term in terms]
    key = (
        "A standardised coefficient is in standard deviations of the target, for one of the term. "
        "VIF is how many times the other terms inflate its variance; the terms of one label or poly share a "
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
        columns = by_importance(model, model.gram)[:MOST_PANELS]
        effects = [d for name in columns for d in drawn(partial(figures.effect, model, name), f"The effect of {name}")]
    return {
        "coefficients": drawn(partial(figures.coefficients, model), "The coefficients on one scale", None),
        "method": captioned(*method_panels(model)),
        "effects": effects,
        "checks": captioned(figures.over_time, figures.errors_over_time)
        + captioned(figures.predicted_against_actual, figures.residuals, figures.qq, figures.influence),
    }
