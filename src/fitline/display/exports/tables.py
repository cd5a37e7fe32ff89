"""The table of terms, for a document or a spreadsheet."""

from __future__ import annotations

import csv
import io

from fitline.display.equation import equation_digits
from fitline.display.exports.markup import latex_number, latex_table, latex_text, markdown_table, markdown_text
from fitline.display.plain import term_dicts
from fitline.display.spreadsheet import as_text_cell
from fitline.display.terminal import printed_terms
from fitline.questions.tables import TermRow, term_table
from fitline.result import Result
from fitline.words import figure


def _rows(model: Result) -> list[list[str]]:
    """The printed table, header first, with estimates that are long enough to reproduce the predictions."""
    table, digits = printed_terms(model), equation_digits(model)
    pairs = zip(term_table(model), table.rows, strict=True)
    rows = [[term.name, figure(term.estimate, digits), *row[2:]] for term, row in pairs]
    return [list(table.header), *rows]


def markdown(model: Result) -> str:
    header, *rows = _rows(model)
    return markdown_table([header, *([markdown_text(name), *figures] for name, *figures in rows)])


def latex(model: Result) -> str:
    header, *rows = _rows(model)
    terms = [[latex_text(name), *map(latex_number, figures)] for name, *figures in rows]
    return latex_table([[list(map(latex_text, header))], terms], "r")


def comma_separated(model: Result) -> str:
    """At full precision, with the names that --json uses."""
    terms = term_dicts(model)
    keys = [*TermRow._fields, "standardized", "vif"] if model.has_errors else ["name", "estimate"]
    rows = [[as_text_cell(term["name"]), *(term[key] for key in keys[1:])] for term in terms]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([keys, *rows])
    return text.getvalue().removesuffix("\n")


TABLES = {"markdown": markdown, "latex": latex, "csv": comma_separated}
