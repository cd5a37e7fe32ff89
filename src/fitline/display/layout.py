"""Paragraphs and tables, laid out for a terminal or for a notebook."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

from fitline.words import Line, Paragraph, Table

STYLES = {"strong": "1", "warning": "33", "quiet": "2"}
# What a terminal would obey instead of showing: control characters, and marks that reverse the text.
UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)


def as_text(paragraphs: Sequence[Paragraph], width: int = 100, colour: bool = False) -> str:
    def styled(text: str, style: str) -> str:
        return f"\033[{STYLES[style]}m{text}\033[0m" if colour and style in STYLES else text

    def lines(part: Line | Table) -> list[str]:
        if isinstance(part, Table):
            header, *rows = aligned_lines(part)
            return [styled(header, "quiet"), *rows]
        margin, text = " " * part.indent, visible(part.text)
        wrapper = textwrap.TextWrapper(width, margin, margin, break_long_words=False, break_on_hyphens=False)
        return [styled(line, part.style) for line in (wrapper.wrap(text) if part.wrap else [margin + text])]

    return "\n\n".join("\n".join(line for part in parts for line in lines(part)) for parts in paragraphs if parts)


def aligned_lines(table: Table) -> list[str]:
    rows = [
        [visible(cell).replace("\n", "\\n").replace("\t", "\\t") for cell in row] for row in (table.header, *table.rows)
    ]
    widths = [max(map(cells_wide, column)) for column in zip(*rows, strict=True)]
    sides = table.align.ljust(len(widths), table.align[-1])

    def padded(cell: str, width: int, side: str) -> str:
        room = " " * (width - cells_wide(cell))
        return cell + room if side == "<" else room + cell

    return ["  ".join(map(padded, row, widths, sides)).rstrip() for row in rows]


def cells_wide(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(letter) in "WF" else not combining(letter) for letter in text)


def as_html(paragraphs: Sequence[Paragraph]) -> str:
    def escaped(text: str) -> str:
        return html.escape(text).replace("$", "<span>$</span>")  # or a notebook would typeset what lies between two

    def element(part: Line | Table) -> str:
        if isinstance(part, Line):
            tag = "code" if not part.wrap else "strong" if part.style in ("strong", "warning") else "span"
            return f'<div style="margin-left:{part.indent}ch"><{tag}>{escaped(part.text)}</{tag}></div>'
        sides = ["left" if side == "<" else "right" for side in part.align.ljust(len(part.header), part.align[-1])]

        def row(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(cells, sides, strict=False)
            return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{escaped(c)}</{tag}>' for c, s in pairs) + "</tr>"

        body = "".join(row("td", cells) for cells in part.rows)
        return f"<table><thead>{row('th', part.header)}</thead><tbody>{body}</tbody></table>"

    return "".join(f'<div style="margin:0.7em 0">{"".join(map(element, parts))}</div>' for parts in paragraphs if parts)
