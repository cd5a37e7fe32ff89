"""The table of terms, for a document or a spreadsheet."""

from __future__ import annotations

import csv
import io
import re

from fitline.display.layout import Table, visible
from fitline.display.spreadsheet import as_text_cell
from fitline.display.terminal import details
from fitline.display.words import equation_digits, figure
from fitline.inference.tables import TermRow, term_table
from fitline.model import Model

LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}  # at the start of a row, \\ would take these for its own
)


def _rows(model: Model) -> list[list[str]]:
    """The printed table, header first, with estimates that are long enough to reproduce the predictions."""
    table, digits = details(model)[0][0], equation_digits(model)
    assert isinstance(table, Table)
    pairs = zip(term_table(model), table.rows, strict=True)
    rows = [[re.sub(r"\s", " ", visible(term.name)), figure(term.estimate, digits), *row[2:]] for term, row in pairs]
    return [list(table.header), *rows]


def markdown(model: Model) -> str:
    header, *rows = _rows(model)
    rows = [[re.sub(r"[\\`*_\[\]<>|~$&^]", r"\\\g<0>", name), *figures] for name, *figures in rows]
    rule = [":---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def latex(model: Model) -> str:
    header, *rows = _rows(model)
    lines = [[title.translate(LATEX) for title in header]]
    lines += [[re.sub("-(?=-)", "-{}", name.translate(LATEX)), *map(_latex_number, figures)] for name, *figures in rows]
    first, *rest = (" & ".join(line) + r" \\" for line in lines)
    begin = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    return "\n".join([begin, r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}"])


def _latex_number(text: str) -> str:
    return "$" + re.sub(r"e([-+]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", text) + "$"


def comma_separated(model: Model) -> str:
    """At full precision, with the names that --json uses."""
    width = len(TermRow._fields) if model.exact else 2
    rows = [[as_text_cell(row.name), *row[1:width]] for row in term_table(model)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([TermRow._fields[:width], *rows])
    return text.getvalue().removesuffix("\n")


TABLES = {"markdown": markdown, "latex": latex, "csv": comma_separated}
