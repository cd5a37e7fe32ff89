"""The table of terms, for a document or a spreadsheet."""

from __future__ import annotations

import csv
import io
import re

from fitline.display.equation import equation_digits
from fitline.display.layout import visible
from fitline.display.plain import term_dicts
from fitline.display.spreadsheet import as_text_cell
from fitline.display.terminal import printed_terms
from fitline.questions.tables import TermRow, term_table
from fitline.result import Result
from fitline.words import figure

LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}  # at the start of a row, \\ would take these for its own
)


def _rows(model: Result) -> list[list[str]]:
    """The printed table, header first, with estimates that are long enough to reproduce the predictions."""
    table, digits = printed_terms(model), equation_digits(model)
    pairs = zip(term_table(model), table.rows, strict=True)
    rows = [[re.sub(r"\s", " ", visible(term.name)), figure(term.estimate, digits), *row[2:]] for term, row in pairs]
    return [list(table.header), *rows]


def markdown(model: Result) -> str:
    header, *rows = _rows(model)
    rows = [[re.sub(r"[\\`*_\[\]<>|~$&^]", r"\\\g<0>", name), *figures] for name, *figures in rows]
    rule = [":---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def latex(model: Result) -> str:
    header, *rows = _rows(model)
    lines = [[title.translate(LATEX) for title in header]]
    lines += [[re.sub("-(?=-)", "-{}", name.translate(LATEX)), *map(_latex_number, figures)] for name, *figures in rows]
    first, *rest = (" & ".join(line) + r" \\" for line in lines)
    begin = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    return "\n".join([begin, r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}"])


def _latex_number(text: str) -> str:
    return "$" + re.sub(r"e([-+]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", text) + "$"


def comma_separated(model: Result) -> str:
    """At full precision, with the names that --json uses."""
    terms = term_dicts(model)
    keys = [*TermRow._fields, "standardized", "vif"] if model.has_errors else ["name", "estimate"]
    rows = [[as_text_cell(term["name"]), *(term[key] for key in keys[1:])] for term in terms]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([keys, *rows])
    return text.getvalue().removesuffix("\n")


TABLES = {"markdown": markdown, "latex": latex, "csv": comma_separated}
