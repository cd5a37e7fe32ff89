"""What a column holds, judged from a tally of its cells."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np

from fitline.sources.base import MISSING_SPELLINGS, Kind
from fitline.sources.cells.grammar import PLAIN, is_bare, is_gap, kind_of, mark_after, shown, spell, stripped
from fitline.sources.cells.values import Coded, declared_order, distinct
from fitline.sources.cells.variants import plain_number, without_decimals
from fitline.sources.pieces import HEAD_ROWS, Field, Raw, Values

# The gaps that the parser of plain numbers is told about; it matches them letter for letter.
PLAIN_GAPS = frozenset(
    case(text) for text in MISSING_SPELLINGS for case in (str.lower, str.upper, str.title) if text.isascii()
) | {"NaN"}
DTYPE_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "number", "i": "number", "u": "number", "f": "number"}
DATES = "holds dates"

all_plain = re.compile(rf"(?:{PLAIN}\n)*+").fullmatch
_SWAP = str.maketrans(",.", ".,")
_FEW_SIZES = 4
_JUDGED = 200  # distinct cells: enough to tell a column's kind


def tally(values: Values, encoding: str | None, strip: Sequence[str] = ()) -> Counter[Any]:
    if isinstance(values, tuple) and len(values) <= HEAD_ROWS and not strip and set(map(type, values)) == {str}:
        return Counter(values)  # the top of a text file
    codes, cells, _ = distinct(values, encoding)
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    found: Counter[Any] = Counter()
    for number in np.flatnonzero(counts)[:HEAD_ROWS].tolist():
        found[stripped(cells[number], strip)] += int(counts[number])
    return found


def is_plain(cells: Collection[Any], mark: str | None, missing: Sequence[str]) -> bool:
    """Whether the cells are all bare numbers or gaps, as the CSV parser reads them by itself."""
    try:
        text = "".join([cell + "\n" for cell in cells if cell not in PLAIN_GAPS and cell not in missing])
    except TypeError:
        return False
    return bool(all_plain(text.translate(_SWAP) if mark == "," else text))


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


def described(field: Field, head: Raw, unwrapped: Values, cells: Counter[Any], folder: bool, typed: bool) -> Field:
    """The field with what its labels would be: how they are spelled, their order, and one to quote.

    `typed` says that other columns are stored as numbers.
    """
    values = head.columns[field.position]
    if isinstance(values, tuple) or (isinstance(values, Coded) and not values.categorical):
        field = field._replace(spelling="written")  # the cells of a text file or a sheet, or a folder's keys
    elif field.kind == "label" or any(isinstance(cell, str) for cell in cells):
        field = field._replace(spelling="written" if folder and field.kind == "number" else "text")
        if field.spelling == "text" and field.kind == "number" and _holds_codes(cells, typed):
            field = field._replace(kind="label")
    else:
        field = field._replace(spelling="written" if folder else "number")  # its other files may be text
    if field.kind != "label":
        return field
    order = tuple(dict.fromkeys(map(spell, declared_order(values))))
    example = _example(field.name, unwrapped, cells, head)
    if field.skip and example and "--strip" in example:  # other such cells may be people's names, and this is saved
        field = field._replace(skip=f"{field.skip} ({example})")
    return field._replace(order=order, example=example)


def _holds_codes(cells: Counter[Any], typed: bool) -> bool:
    """Whether text that could be numbers was kept as text for a reason.

    It was if it has `007`, or both `1.1` and `1.10`; or if it repeats a few plain numbers beside columns of real ones.
    """
    if not all(isinstance(cell, str) or is_gap(cell) for cell in cells):
        return False
    present = [cell for cell in cells if spell(cell)]
    if typed and 2 * len(present) <= cells.total() and all(is_bare(cell, ".") for cell in present):
        return True
    texts = {without_decimals(cell.strip()) for cell in cells if is_bare(cell, ".") and isinstance(cell, str)}
    if any(re.fullmatch(r"0\d+", text) for text in texts):
        return True
    return len(set(map(plain_number, texts))) < len(texts)


def _example(name: str, values: Values, cells: Collection[Any], head: Raw) -> str | None:
    words = (cell for cell in cells if not is_gap(cell) and kind_of(cell) != "number")
    cell = next(words, next((cell for cell in cells if spell(cell)), None))
    codes, found, _ = distinct(values, head.encoding)
    if cell is None or cell not in found:
        return None
    line = head.place.lines()[np.argmax(codes == list(found).index(cell))]
    text = spell(cell)
    advice = f", which --type {shlex.quote(f'{name}=number')} reads as a number" if kind_of(cell) == "number" else ""
    if not advice and (mark := mark_after(text)):
        advice = f", a number if --strip {shlex.quote(mark)} takes off its mark"
    return f'{head.place.unit} {line} has "{shown(text)}"{advice}'


def declared(field: Field, kind: str) -> Field:
    """The field as `--type` has it."""
    if kind == "text":
        skip = field.skip if field.kind == "label" or field.empty else None
        return field._replace(kind="label", skip=skip, spelling="exact", declared=True)
    if kind == "date":
        return field._replace(kind="date", skip=DATES, spelling="number", order=(), declared=True)
    return field._replace(
        kind="number", skip=field.skip if field.empty else None, spelling="number", order=(), declared=True
    )


def _commonest(values: list[Any], counts: Counter[Any]) -> Kind:
    rows: Counter[Kind] = Counter()
    spellings: Counter[Kind] = Counter()
    total = sum(counts[cell] for cell in values)
    for cell in values:
        kind = kind_of(cell)
        rows[kind] += counts[cell]
        spellings[kind] += 1
        if 2 * rows["label"] > total and 11 * spellings["label"] > len(values):
            return "label"  # whatever the other cells are
    if len(values) <= _FEW_SIZES and all(isinstance(cell, str) and re.fullmatch(r"\d+k", cell) for cell in values):
        return "label"  # 5k and 10k alone are races or screens
    for kind in ("number", "date"):
        # Many different numbers beside one frequent word, such as "unknown", are still numbers.
        if 2 * rows[kind] >= rows.total() or spellings[kind] >= 10 * (len(values) - spellings[kind]):
            return kind
    return "boolean" if rows["boolean"] > 0.9 * rows.total() else "label"
