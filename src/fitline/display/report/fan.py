"""The report of the fits of several quantiles."""

from __future__ import annotations

from functools import partial

from fitline.display.fan import Fits, fan_heading, fan_notes, fan_table, gathered, middle_fit
from fitline.display.figures.fan import by_quantile, drawn_columns, quantiles
from fitline.display.figures.theme import themed
from fitline.display.report.page import drawn, rendered
from fitline.questions.tables import term_table

MOST_FANS, MOST_TERMS = 4, 8


@themed()
def fan_report(fits: Fits) -> str:
    model = middle_fit(fits)
    columns = drawn_columns(fits)[:MOST_FANS]
    size = (5.6, 3.9) if len(columns) == 1 else (4.4, 3.2)
    slopes = [row.name for row in term_table(model)][model.design.intercept :][:MOST_TERMS]
    fans = (drawn(partial(quantiles, fits, column=name), f"The quantiles against {name}", size) for name in columns)
    return rendered(
        "fan.html",
        model=model,
        how_fitted=fan_heading(fits)[1].text,
        fans=[drawing for each in fans for drawing in each],
        slopes=[d for term in slopes for d in drawn(partial(by_quantile, fits, term), f"{term} at each quantile")],
        terms=fan_table(fits),
        notes=fan_notes(fits),
        findings=gathered(list(fits.values())),
    )
