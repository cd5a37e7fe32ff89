"""Keeping text as text in a CSV file. A spreadsheet runs a cell that starts like a formula."""

from __future__ import annotations

import re

FORMULA_START = r"^[=+\-@\t\r]"
# This does no harm, and must stay a number. An exponent needs a digit before it: -E1 would name a cell.
SIGNED_NUMBER = r"^[+-]+ ?[$€£¥]?([0-9., ]*|[0-9.,]*[0-9][.,]?[eE][+-]?[0-9]+) ?[%$€£¥]?$"


def as_text_cell(text: str) -> str:
    return f"'{text}" if re.match(FORMULA_START, text) and not re.match(SIGNED_NUMBER, text) else text
