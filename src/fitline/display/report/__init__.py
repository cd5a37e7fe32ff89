"""The report: one page with no script and no outside file, which says the answer first and the evidence after."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from fitline.display import figures
from fitline.display.assets import asset, style_of
from fitline.display.equation import LONGEST_EQUATION, equation_parts
from fitline.display.figures.fits import MOST_PANELS
from fitline.display.figures.points import sample_of
from fitline.display.figures.theme import NothingToDraw, blank, themed
from fitline.display.figures.whole import method_panels
from fitline.display.layout import visible
from fitline.display.plain import term_dicts
from fitline.display.report import answer
from fitline.display.terminal import details, how_fitted
from fitline.questions.typical import by_importance, feature_columns
from fitline.result import Result
from fitline.version import __version__
from fitline.words import Line, Paragraph, Table, figure

MOST_ROWS = 300  # of a table; with the fixed sample, this bounds the page's size
SMALL = (4.4, 3.2)  # inches: two to a row on paper, and full size on a phone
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


class Drawing(NamedTuple):
    svg: str
    description: str


def report_html(model: Result) -> str:
    pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.finalize = lambda value: visible(value) if type(value) is str else value
    pages.tests["table"] = lambda part: isinstance(part, Table)
    paths, equation, sample = model.call.paths if model.call else (), equation_parts(model), sample_of(model)
    return pages.from_string(asset("report/page.html")).render(
        style=style_of("report"),
        model=model,
        version=__version__,
        source=", ".join(PurePath(path).name for path in paths[:3] if path != "-") + ", ..." * (len(paths) > 3),
        how_fitted=how_fitted(model),
        subject=answer.subject(model),
        tiles=answer.tiles(model),
        lead=answer.lead(model),
        sentences=answer.sentences(model),
        equation=equation if len(equation) <= LONGEST_EQUATION else [],
        details=[*details(model), _on_one_scale(model)],
        most_rows=MOST_ROWS,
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
        return [drawing for draw in panels for drawing in _drawn(partial(draw, model), CAPTIONS[draw])]

    if len(feature_columns(model)) == 1:
        effects = _drawn(partial(figures.line, model), "The data and the fit", (5.6, 3.9))
    else:
        columns = by_importance(model, model.gram)[:MOST_PANELS]
        effects = [d for name in columns for d in _drawn(partial(figures.effect, model, name), f"The effect of {name}")]
    return {
        "coefficients": _drawn(partial(figures.coefficients, model), "The coefficients on one scale", None),
        "method": captioned(*method_panels(model)),
        "effects": effects,
        "checks": captioned(figures.over_time, figures.errors_over_time)
        + captioned(figures.predicted_against_actual, figures.residuals, figures.qq, figures.influence),
    }


def _drawn(draw: Callable[..., Figure], description: str, size: tuple[float, float] | None = SMALL) -> list[Drawing]:
    """The drawing, or none if this model does not hold what it needs."""
    try:
        drawing = draw(axes=size and blank(size).add_subplot())
    except NothingToDraw:
        return []
    drawing.savefig(
        text := io.StringIO(), format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = text.getvalue()
    # Every drawing numbers its groups from 1, and a page must not repeat an id.
    return [Drawing(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]), description)]
