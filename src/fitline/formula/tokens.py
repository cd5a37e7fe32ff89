"""The words and signs of a formula or a condition."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from fitline.formula.tree import PLAIN_NAME

TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>{PLAIN_NAME})
      | (?P<backticks>`(?:[^`]|``)*+`)
      | (?P<text>"(?:[^"]|"")*+"|'(?:[^']|'')*+')
      | (?P<symbol>\*\*|[=!<>]=|<>|&&|\|\||%in%|[-+*/:^~(),=.<>&|!\[\]])
      | (?P<stray>\S)""",
    re.VERBOSE,
)
# Other languages' spellings. The words are operators only where one can stand, so a column may still be called `in`.
SPELLINGS = {"**": "^", "=": "==", "<>": "!=", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "%in%": "in"}
WORDS = ("and", "or", "not", "in")


class Token(NamedTuple):
    kind: str  # a group of TOKEN, the symbol itself, or "end"
    text: str
    at: int

    @property
    def operator(self) -> str:
        """What it means if it is read as an operator."""
        if self.kind == "name" and self.text.lower() in WORDS:
            return self.text.lower()
        return SPELLINGS.get(self.kind, self.kind)


def tokens_of(formula: str) -> Iterator[Token]:
    for match in TOKEN.finditer(formula):
        kind, text = str(match.lastgroup), match.group()
        if kind in ("backticks", "text"):
            text = text[1:-1].replace(text[0] * 2, text[0])
        yield Token(text if kind == "symbol" else kind, text, match.start())
    yield Token("end", "", len(formula))
