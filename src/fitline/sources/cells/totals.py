"""Labels that call their row a total."""

from __future__ import annotations

import re
from collections.abc import Iterable

_STEMS = ("tota", "sum", "gesamt", "ergebnis")
_WORD = re.compile(r"(?:total[es]?|totaal|totaux|summe|gesamt|ergebnis|\bsum)\b").search


def says_total(labels: Iterable[str]) -> bool:
    """Whether any of them does. Looking for a stem first is much quicker than the pattern."""
    text = "\n".join(labels).lower()
    return any(stem in text for stem in _STEMS) and bool(_WORD(text))
