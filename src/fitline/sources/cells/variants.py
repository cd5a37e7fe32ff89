"""Spellings that mean one label: `south`, `South`, `SOUTH` and `south.`, or `7` and `007`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from fitline.sources.cells.grammar import is_bare, spell
from fitline.sources.cells.names import Names, as_text, whole_numbers

END_MARKS = ".,;:! "  # not + or -, which set BBB- apart from BBB
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}  # full-width letters to ASCII
_FEW = 2000  # up to so many labels, a Python loop is quicker than importing pyarrow.compute
_word = re.compile(r"[^\W\d_]{3}").search
_gene_pairs = re.compile(r"(?:([a-z])\1){2,}", re.IGNORECASE).fullmatch
# Capitals as people type them: south, SOUTH, South, McDonald, YouTube, iPhone, and the slips SOuth and sOUTH.
_usual_capitals = re.compile(r"a+|A+|Aa|a?(?:Aa)?(?:Aaa+)+|AAaaa+|aAAAA+").fullmatch


def plain_word(label: str) -> str:
    """What is left of a word without its case, width and closing punctuation. A short code stays as it is."""
    narrow = label if label.isascii() else label.translate(NARROW)
    return narrow.lower().rstrip(END_MARKS) if _word(narrow) and not _gene_pairs(narrow) else label


def case_matters(groups: Iterable[Sequence[str]]) -> bool:
    """Whether capitals are a code in some group of labels with one plain word: `AaBb`, or `xKqZ` and `XkqZ`."""
    for group in groups:
        if any(_gene_pairs(label) and not _typed_by_hand(label) for label in group):
            return True
        cases = {label.translate(NARROW).rstrip(END_MARKS) for label in group} if len(group) > 1 else ()
        if len(cases) > 1 and not all(map(_typed_by_hand, cases)):
            return True
    return False


def _typed_by_hand(label: str) -> bool:
    shape = "".join("A" if char.isupper() else "a" if char.islower() else " " for char in label)
    return all(map(_usual_capitals, shape.split()))


def plain_number(label: str) -> str | None:
    """The label as a column of numbers would give it, or None if it is no number."""
    if not is_bare(label, "."):
        return None
    if abs(float(label)) < 2**53:
        return spell(float(label))
    try:
        return str(Decimal(label))  # long identifiers, which floats would merge
    except InvalidOperation:
        return None


def without_decimals(label: str) -> str:
    """`1.0` is `1`: it is how a program writes a whole number in a column that has gaps or fractions."""
    whole, point, decimals = label.partition(".")
    return whole if point and not decimals.strip("0") and is_bare(whole, ".") else label


def may_be_variants(names: Sequence[str]) -> Sequence[int]:
    """The places of the labels that may share a plain word or number with another. Of millions, these are few."""
    if whole_numbers(names) is not None:
        return ()
    if not isinstance(names, Names) or len(names) <= _FEW:
        return range(len(names))
    import pyarrow.compute as pc

    from fitline.sources.cells.arrow import from_arrow, numbers_of
    from fitline.sources.cells.ids import bytes_of

    text, found = as_text(names), [np.zeros(0, np.intp)]
    data, offsets = bytes_of(text)
    capitals, small = ((data - np.uint8(ord(first)) < 26).any() for first in "Aa")
    wide = data.max() > 127
    if wide or (capitals and small) or np.isin(data[offsets[1:] - 1], list(END_MARKS.encode())).any():
        lower = pc.utf8_lower(pc.utf8_normalize(text, "NFKC")) if wide else pc.ascii_lower(text)
        found.append(_repeated(numbers_of(pc.utf8_rtrim(lower, END_MARKS).dictionary_encode().indices)))
    if data[offsets[:-1]].min() <= ord("9"):  # as a number starts
        numeric = pc.match_substring_regex(text, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        values = numbers_of(pc.utf8_ltrim(text.filter(numeric), "+").cast("float64"))
        found.append(np.flatnonzero(from_arrow(numeric))[_repeated(np.unique(values, return_inverse=True)[1])])
    return np.unique(np.concatenate(found)).tolist()


def _repeated(codes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(codes)[codes] > 1)
