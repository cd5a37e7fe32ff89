"""What a column holds, judged from a tally of its cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np

from fitline.sources.base import MISSING_SPELLINGS, Kind
from fitline.sources.cells.grammar import PLAIN, is_gap, kind_of, spell
from fitline.sources.cells.values import distinct
from fitline.sources.pieces import HEAD_ROWS, Field, Values

# The gaps that the parser of plain numbers is told about; it matches them letter for letter.
PLAIN_GAPS = frozenset(
    case(text) for text in MISSING_SPELLINGS for case in (str.lower, str.upper, str.title) if text.isascii()
) | {"NaN"}
DTYPE_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "number", "i": "number", "u": "number", "f": "number"}
DATES = "holds dates"

_all_plain = re.compile(rf"(?:{PLAIN}\n)*+").fullmatch
_SWAP = str.maketrans(",.", ".,")
_JUDGED = 200  # distinct cells: enough to tell a column's kind


def tally(values: Values, encoding: str | None) -> Counter[Any]:
    codes, cells, _ = distinct(values, encoding)
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    return Counter({cells[number]: int(counts[number]) for number in np.flatnonzero(counts)[:HEAD_ROWS].tolist()})


def is_plain(cells: Collection[Any], mark: str | None, missing: Sequence[str]) -> bool:
    """Whether the cells are all bare numbers or gaps, as the CSV parser reads them by itself."""
    try:
        text = "".join([cell + "\n" for cell in cells if cell not in PLAIN_GAPS and cell not in missing])
    except TypeError:
        return False
    return bool(_all_plain(text.translate(_SWAP) if mark == "," else text))


def judge(position: int, name: str, counts: Counter[Any], missing: Sequence[str], categorical: bool = False) -> Field:
    """A column is of the kind that most of its values are, so that a stray word is reported and not made a label."""
    values = list(islice((cell for cell in counts if not is_gap(cell, missing)), _JUDGED))
    if not values:
        return Field(position, name, "label" if categorical else "number", "has no values", empty=True)
    kind = "label" if categorical else "number" if is_plain(values, ".", ()) else _commonest(values, counts)
    if kind == "label":
        labels = {spell(cell) for cell in counts} - {"", *missing}
        rows = sum(count for cell, count in counts.items() if spell(cell) in labels)
        unique = len(labels) > 2 and len(labels) > (0.7 if rows >= 50 else 0.9) * rows
        return Field(position, name, kind, "holds text that is nearly all distinct" if unique else None)
    return Field(position, name, kind, DATES if kind == "date" else None)


def _commonest(values: list[Any], counts: Counter[Any]) -> Kind:
    rows: Counter[Kind] = Counter()
    spellings: Counter[Kind] = Counter()
    for cell in values:
        kind = kind_of(cell)
        rows[kind] += counts[cell]
        spellings[kind] += 1
    for kind in ("number", "date"):
        # Many different numbers beside one frequent word, such as "unknown", are still numbers.
        if 2 * rows[kind] >= rows.total() or spellings[kind] >= 10 * (len(values) - spellings[kind]):
            return kind
    return "boolean" if rows["boolean"] > 0.9 * rows.total() else "label"
