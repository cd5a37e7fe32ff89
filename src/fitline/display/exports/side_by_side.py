"""What `table` gives: models side by side, in each of its formats."""

from __future__ import annotations

import csv
import html
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fitline.display.exports.markup import (
    latex_number,
    latex_table,
    latex_text,
    markdown_table,
    markdown_text,
    one_line,
)
from fitline.display.layout import aligned_lines
from fitline.display.shown import Tabular
from fitline.display.spreadsheet import as_text_cell
from fitline.questions.side_by_side import IN_BRACKETS, Cell, Row, SideBySide
from fitline.words import Table

DIGITS = 3


class ModelTable(Tabular, str):
    """The table as text. A notebook shows it as HTML, and `to_pandas` gives one row for each model's each term."""

    page: str
    columns: Mapping[str, Any]
    remarks: Sequence[str]  # for whoever made it, and no part of it

    def table_columns(self) -> Mapping[str, Any]:
        return self.columns

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        return self.page


def _decimals(value: float, digits: int) -> int | None:
    """Those that show so many significant digits. None for a number that is better written with an exponent."""
    power = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return max(digits - 1 - power, 0) if -5 <= power < 12 else None


def _number(cell: Cell, digits: int | None) -> str:
    """No whole digit is rounded away."""
    assert isinstance(cell.value, int | float)
    value, digits = cell.value, digits or DIGITS
    decimals = _decimals(value, digits) if isinstance(value, float) and value else 0
    text = f"{value:.{digits - 1}e}" if decimals is None else f"{value:z,.{decimals}f}"
    return f"({text})" if cell.is_error else text


def _written(
    rows: Sequence[Row], digits: int | None, text: Callable[[str], str], number: Callable[[str, str], str]
) -> list[list[str]]:
    """`text` writes words, and `number` a number with its mark."""

    def written(cell: Cell) -> str:
        return (
            number(_number(cell, digits), cell.mark) if isinstance(cell.value, int | float) else text(cell.value or "")
        )

    return [[text(row.name), *map(written, row.cells)] for row in rows]


def as_text(table: SideBySide, digits: int | None) -> str:
    parts = [table.heading, table.terms, table.about]
    margin = max((len(cell.mark) + cell.is_error for row in table.terms for cell in row.cells), default=0)

    def hanging(number: str, mark: str) -> str:
        """Marks and closing brackets hang in a margin, so that the last digits line up."""
        return number + mark.ljust(margin - number.endswith(")"))

    header, *rows = _written([row for part in parts for row in part], digits, lambda t: t + " " * margin, hanging)
    lines = aligned_lines(Table(header, rows, "<>"))
    rule = "-" * max(map(len, lines))
    ends = (len(table.heading), len(lines) - len(table.about))
    ruled = [rule, *lines[: ends[0]], rule, *lines[ends[0] : ends[1]], rule, *lines[ends[1] :], rule]
    return "\n".join([*ruled, *table.notes])


def as_markdown(table: SideBySide, digits: int | None) -> str:
    """A Markdown table has one row of headings, so the others join it."""
    heading, *parts = (
        _written(part, digits, markdown_text, lambda number, mark: number + markdown_text(mark))
        for part in (table.heading, table.terms, table.about)
    )
    header = [" ".join(filter(None, column)) for column in zip(*heading, strict=True)]
    return "\n\n".join([markdown_table([header, *parts[0], *parts[1]]), *map(markdown_text, table.notes)])


def as_latex(table: SideBySide, digits: int | None) -> str:
    def marked(number: str, mark: str) -> str:
        raised = mark.replace("†", r"\dagger")
        return latex_number(number) + (f"$^{{{raised}}}$" if mark else "")

    parts = [_written(part, digits, latex_text, marked) for part in (table.heading, table.terms, table.about)]
    return latex_table(parts, "c", list(map(latex_text, table.notes)))


def as_html(table: SideBySide, digits: int | None) -> str:
    """One element, in ASCII and with its own style, so that it can go into any page."""

    def escaped(text: str) -> str:
        return html.escape(one_line(text)).replace("$", "<span>$</span>")  # or a notebook would typeset between two

    def element(name: str, rows: Sequence[Row]) -> str:
        lines = []
        for first, *cells in _written(
            rows, digits, escaped, lambda number, mark: number + f"<sup>{mark}</sup>" * bool(mark)
        ):
            tag = "th" if name == "thead" else "td"
            others = "".join(f'<{tag} style="padding:0.1em 0.8em;text-align:center">{cell}</{tag}>' for cell in cells)
            lines.append(f'<tr><th style="text-align:left;font-weight:normal">{first}</th>{others}</tr>')
        return "\n".join([f'<{name} style="border-block:1px solid">', *lines, f"</{name}>"])

    width = len(table.heading[0].cells) + 1
    notes = "".join(f'<tr><td colspan="{width}"><small>{escaped(note)}</small></td></tr>' for note in table.notes)
    parts = [element("thead", table.heading), element("tbody", table.terms), element("tbody", table.about)]
    page = "\n".join(['<table style="border-collapse:collapse">', *parts, f"<tfoot>{notes}</tfoot>", "</table>"])
    return page.encode("ascii", "xmlcharrefreplace").decode()


def as_csv(table: SideBySide, digits: int | None) -> str:
    """A spreadsheet reads (0.5) as -0.5, so numbers stand bare and a second column says what each row holds.

    They have every digit unless `digits` are asked for.
    """

    def bare(cell: Cell) -> Any:
        if isinstance(cell.value, float) and digits:
            return _number(Cell(cell.value), digits).replace(",", "")
        return as_text_cell(cell.value) if isinstance(cell.value, str) else cell.value

    numbers, *titles = table.heading
    rows = [["name", "statistic", *(f"model {number}" for number in range(1, len(numbers.cells) + 1))]]
    rows += [["Target" if row is titles[-1] else "Title", "", *map(bare, row.cells)] for row in titles]
    name = ""
    for row in table.terms:
        name = as_text_cell(row.name) or name
        rows.append([name, "estimate" if row.name else "stderr", *map(bare, row.cells)])
        if any(cell.mark for cell in row.cells):
            rows.append([name, "mark", *(cell.mark for cell in row.cells)])
    rows += [[as_text_cell(row.name), "", *map(bare, row.cells)] for row in table.about]
    rows += [["Note", as_text_cell(note), *[""] * len(numbers.cells)] for note in table.notes if note != IN_BRACKETS]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().removesuffix("\n")


def write_workbook(table: SideBySide, digits: int | None, path: Path) -> None:
    """Numbers are numbers, with every digit. Their format rounds them, and adds the brackets and stars."""
    from fitline.display.workbook import new_sheet

    rows = [*table.heading, *table.terms, *table.about]
    ruled = {len(table.heading) - 1, len(rows) - len(table.about) - 1, len(rows) - 1}
    with new_sheet(path) as sheet:
        sheet.cells.fit_to_pages(1, 0)
        for column, texts in enumerate(zip(*_written(rows, digits, str, str.__add__), strict=True)):
            sheet.cells.set_column(column, column, min(max(map(len, texts)) + 4, 60))
        for place, row in enumerate(rows):
            style = {"bottom": int(place in ruled), "bold": place < len(table.heading)}
            sheet.write(place, 0, row.name, sheet.style(style))
            for column, cell in enumerate(row.cells, 1):
                shown = {"align": "center", "num_format": _cell_format(cell, digits or DIGITS)}
                sheet.write(place, column, cell.value, sheet.style(style | shown))
        for place, note in enumerate(table.notes, len(rows)):
            sheet.write(place, 0, note)


def _cell_format(cell: Cell, digits: int) -> str:
    if not isinstance(cell.value, int | float):
        return "@"
    decimals = _decimals(cell.value, digits) if isinstance(cell.value, float) and cell.value else 0
    if decimals is None:
        number = f"0.{'0' * (digits - 1)}".removesuffix(".") + "E+00"
    else:
        number = f"#,##0.{'0' * decimals}".removesuffix(".")
    return f'"("{number}")"' if cell.is_error else number + f'"{cell.mark}"' * bool(cell.mark)


WRITERS = {"text": as_text, "markdown": as_markdown, "latex": as_latex, "html": as_html, "csv": as_csv}
