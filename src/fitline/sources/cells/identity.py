"""Which spellings are one label, and in what order labels come.

Batches and summaries keep every spelling apart, with its count. They are brought together only here, once all are
known, so the answer cannot depend on the order of the rows or on how they were cut.
"""

from __future__ import annotations

import math
import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitline.errors import FitlineError
from fitline.sources.base import Batch, Column
from fitline.sources.cells.dates import calendar_order
from fitline.sources.cells.grammar import readings
from fitline.sources.cells.names import Names, as_text, names_at, whole_numbers
from fitline.sources.cells.variants import case_matters, may_be_variants, plain_number, plain_word, without_decimals

_FEW = 2000
_PLAIN_WHOLE = re.compile(r"0|-?[1-9][0-9]*").fullmatch


@dataclass(frozen=True, eq=False)
class Identities:
    """The labels of one column, and the spellings that stand for each."""

    column: Column
    spellings: Sequence[str]
    codes: NDArray[Any]  # for each spelling, an index into names
    names: Sequence[str]
    variants: Mapping[str, str]  # the words that were taken under a commoner spelling, and that spelling
    by_word: bool  # whether case and closing punctuation are passed over

    @cached_property
    def name_of(self) -> dict[str, str]:
        """The label that each spelling stands for."""
        return dict(zip(self.spellings, names_at(self.names, self.codes), strict=True))

    def find(self, batch: Batch, name: str) -> NDArray[Any]:
        """For each row of another table, an index into `names`; -1 for a gap, or a label that is not among them."""
        codes, found = batch.labels[name]
        places = self._exactly(found)
        lacking = np.flatnonzero(places < 0)
        if len(lacking) and not (whole_numbers(found) is not None and self._are_plain_whole_numbers):
            lacking, column = lacking[np.isin(lacking, codes)], batch.column(name)  # an unused name is no clash
            places[lacking] = [self._loosely(label, column) for label in names_at(found, lacking)]
        return np.append(np.append(self.codes, -1)[places], -1)[codes]

    def _exactly(self, found: Sequence[str]) -> NDArray[Any]:
        if len(self.spellings) <= _FEW:
            known = {spelling: place for place, spelling in enumerate(self.spellings)}
            return np.array([known.get(label, -1) for label in found], np.intp)
        import pyarrow.compute as pc

        from fitline.sources.cells.arrow import filled, numbers_of

        places = pc.index_in(as_text(found), as_text(self.spellings))
        return filled(places, numbers_of(places), -1).astype(np.intp)

    def _loosely(self, label: str, new: Column) -> int:
        """The place of the spelling that a new one stands for."""
        kinds = {self.column.spelling, new.spelling}
        number = plain_number(label)
        if number in ("0", "1") and len(self.names) <= 2 and set(self.names) <= {"True", "False"}:
            return self._words.get("true" if number == "1" else "false", -1)
        if number is None and (day := _plain_date(label)) and new.spelling != "exact":
            return self._dates.get(day, [-1])[0]
        if number is None:
            return self._words.get(plain_word(label), -1) if self.by_word and new.spelling != "exact" else -1
        places = self._numbers.get(number, [])
        if kinds <= {"text", "exact"}:
            return -1
        for place in places:
            if without_decimals(self.spellings[place]) == without_decimals(label):
                return place
        if places and kinds == {"written"}:
            raise _clash(self.column, self.spellings[places[0]], label)
        by_value = "number" in kinds or (self.column.spelling, new.spelling) == ("written", "text")
        return places[0] if by_value and len(set(self.codes[places].tolist())) == 1 else -1

    @cached_property
    def _are_plain_whole_numbers(self) -> bool:
        """Then no other whole number is a spelling of one of them."""
        return whole_numbers(self.spellings) is not None or all(map(_PLAIN_WHOLE, self.spellings))

    @cached_property
    def _words(self) -> dict[str, int]:
        return {plain_word(spelling): place for place, spelling in enumerate(self.spellings)}

    @cached_property
    def _dates(self) -> dict[str, list[int]]:
        return _grouped(enumerate(self.spellings), _plain_date)

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        return _grouped(enumerate(self.spellings), plain_number)


def identify(column: Column, spellings: Sequence[str], rows: ArrayLike) -> Identities:
    """Bring together the distinct spellings of a whole column, given how many rows have each."""
    counts = np.asarray(rows)
    places = () if column.spelling == "exact" else may_be_variants(spellings)
    among = spellings if len(places) == len(spellings) else names_at(spellings, np.array(places, np.intp))
    suspects = dict(zip(places, among, strict=True))
    words = _grouped(suspects.items(), plain_word).values()
    by_word = column.spelling != "exact" and not case_matters([suspects[place] for place in group] for group in words)

    chosen: dict[int, int] = {}  # for each spelling that gives way, the one that it gives way to
    for group in (group for group in words if by_word and len(group) > 1):
        commonest = min(group, key=lambda place: (-counts[place], len(suspects[place]), suspects[place].swapcase()))
        chosen |= {place: commonest for place in group if place != commonest}
    variants = {suspects[place]: suspects[commonest] for place, commonest in chosen.items()}
    numeric = column.spelling in ("written", "number")
    for group in _grouped(suspects.items(), plain_number).values() if numeric else ():
        shortest, *others = sorted(group, key=lambda place: (len(suspects[place]), suspects[place]))
        for place in others:
            if column.spelling == "written" and without_decimals(suspects[place]) != without_decimals(
                suspects[shortest]
            ):
                raise _clash(column, suspects[shortest], suspects[place])
            chosen[place] = shortest

    codes, names = np.arange(len(spellings)), spellings
    if chosen:
        kept = np.delete(codes, list(chosen))
        codes[kept] = np.arange(len(kept))
        codes[list(chosen)] = codes[list(chosen.values())]
        names = spellings.take(kept) if isinstance(spellings, Names) else names_at(spellings, kept)
    return Identities(column, spellings, codes, _by_value(names) if numeric else names, variants, by_word)


def _plain_date(label: str) -> str | None:
    """Among words a date is kept as it is written, and among dates it is not."""
    days = readings(label, "date")
    return str(days.pop()) if len(days) == 1 else None


def _grouped(labels: Iterable[tuple[int, str]], plain: Callable[[str], str | None]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for place, label in labels:
        if (key := plain(label)) is not None:
            groups.setdefault(key, []).append(place)
    return groups


def _by_value(names: Sequence[str]) -> Sequence[str]:
    """Labels that are all numbers are named as numbers, so that `2.50` in a text file is the 2.5 of a Parquet file."""
    if whole_numbers(names) is not None or not all(map(plain_number, names[:_FEW])):
        return names
    if isinstance(names, Names):
        from fitline.sources.cells.ids import digits_as_numbers

        if (numbers := digits_as_numbers(names.array)) is not None:
            return Names(numbers)
    values = list(filter(None, map(plain_number, names)))
    return values if len(values) == len(names) else names


def _clash(column: Column, one: str, other: str) -> FitlineError:
    text, number = (f"{column.name}={kind}" for kind in ("text", "number"))
    if not column.name.isidentifier():
        text, number = shlex.quote(text), shlex.quote(number)
    return FitlineError(
        f'Column {column.name} has the labels "{one}" and "{other}", which are two spellings of one number.\n'
        f"Keep them apart with --type {text}, or make them one label with --type {number}."
    )


def in_order(column: Column, labels: Collection[str]) -> tuple[str, ...]:
    """In the column's own order if it has one; else by number, by the calendar, or by the alphabet."""
    ordered = calendar_order(labels) or sorted(labels)
    with suppress(ValueError):
        if all(math.isfinite(float(label)) for label in labels):
            ordered.sort(key=float)
    declared = list(enumerate(column.order))[::-1]
    ranks = {plain_word(label): rank for rank, label in declared} | {label: rank for rank, label in declared}
    if ranks:
        ordered.sort(key=lambda label: ranks.get(label, ranks.get(plain_word(label), len(declared))))
    return tuple(ordered)


def agreed(one: Column, other: Column) -> Column:
    """How a column is to be taken when two tables describe it. If they differ, `01` beside `1` needs the user."""
    kinds = {one.spelling, other.spelling}
    spelling = one.spelling if len(kinds) == 1 else "exact" if "exact" in kinds else "written"
    longer, shorter = sorted((one.order, other.order), key=lambda order: (-len(order), order))
    return one._replace(spelling=spelling, order=tuple(dict.fromkeys(longer + shorter)))


@dataclass(frozen=True)
class Tally:
    """How many rows have each spelling in a column of labels. Tallies add."""

    column: Column
    rows: Mapping[str, int]

    def __add__(self, other: Tally) -> Tally:
        rows = Counter(self.rows)
        rows.update(other.rows)
        return Tally(agreed(self.column, other.column), dict(rows))

    @cached_property
    def identities(self) -> Identities:
        """With the names in their order."""
        found = identify(self.column, list(self.rows), list(self.rows.values()))
        names = in_order(self.column, found.names)
        rank = {name: place for place, name in enumerate(names)}
        return replace(found, codes=np.array([rank[name] for name in found.names], np.intp)[found.codes], names=names)
