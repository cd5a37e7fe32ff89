"""The report of the fits of `--by`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fitline.display.figures.by_group import drawn_terms, group_estimates, group_lines, has_lines
from fitline.display.figures.theme import themed
from fitline.display.groups import group_table, heading, spread_table, whether_they_differ
from fitline.display.report.page import MOST_ROWS, drawn, rendered
from fitline.groups.findings import gathered_findings
from fitline.groups.record import Grouped
from fitline.words import Paragraph

MOST_FIGURES = 6


@themed()
def groups_report(grouped: Grouped, asked: Sequence[Paragraph] = ()) -> str:
    """`asked` are the answers to the call's questions."""
    checked = (code for group in grouped.checked for code in grouped.result(group).checked)
    drawings = drawn(partial(group_lines, grouped), "Each group's line", (5.6, 4.2)) if has_lines(grouped) else []
    for term in drawn_terms(grouped)[:MOST_FIGURES]:
        drawings += drawn(partial(group_estimates, grouped, term=term), "One term's estimate in each group", None)
    return rendered(
        "groups.html",
        model=grouped.first,
        by=", ".join(grouped.groups.by),
        how_fitted=heading(grouped)[1].text,  # type: ignore[union-attr]
        verdict=whether_they_differ(grouped),
        drawings=drawings,
        asked=asked,
        checked=list(dict.fromkeys(checked)) or grouped.first.checked,
        tables=[*group_table(grouped, width=400, most=MOST_ROWS), *spread_table(grouped)],
        failed=list(zip(grouped.failed.named(slice(MOST_ROWS)), grouped.reasons, strict=False)),
        findings=gathered_findings(grouped),
        unchecked=len(grouped) > len(grouped.checked) and len(grouped.checked),
    )
