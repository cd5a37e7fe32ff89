"""Sums by key, which merge: for groups, clusters and absorbed levels alike.

A key is a label, or one label from each of several columns. Keys are held as arrays, so that millions cost little.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array, Doubled, rounded
from fitline.native.lanes import aligned_zeros
from fitline.sources.base import Batch
from fitline.sources.cells.names import Names
from fitline.summary.index import COMPILED_FROM, Ids, Index, as_text, is_text, numbered, taken
from fitline.summary.scatter import add_by


@dataclass(frozen=True, eq=False)
class Keys:
    """Distinct keys, with an array for each column. A key's place in them is its code."""

    columns: tuple[Ids, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, places: Array) -> Keys:
        return Keys(tuple(taken(column, places) for column in self.columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return Keys, (self.columns,)  # without the indexes, which a worker can make again

    def labels(self) -> list[list[str]]:
        """Each column's labels as Python text. Choose the keys that are wanted first, if they are many."""
        return [list(map(str, each.tolist())) for each in self.columns]

    def order(self) -> Array:
        """The codes in the labels' order: by value in a column of numbers, and otherwise by text."""
        return np.lexsort([_ranks(column) for column in reversed(self.columns)])

    def merged(self, other: Keys) -> tuple[Keys, Array]:
        """The two as one, and the codes that the other's keys have there."""
        keys, (_, places) = merged_keys([self, other])
        return keys, places

    def find(self, other: Keys) -> Array:
        """For each of the other keys its code here, or -1."""
        return self._find(other.columns)

    def of_rows(self, batch: Batch, names: Sequence[str]) -> Array:
        """For each row the code of its key, or -1 for a gap or a key that is not here."""
        columns, places = _ids(batch, names, None)
        return _of_rows(self._find(columns), places)

    def _find(self, columns: Sequence[Ids]) -> Array:
        as_texts = tuple(is_text(ours) or is_text(theirs) for ours, theirs in zip(self.columns, columns, strict=True))
        many = len(columns[0]) >= COMPILED_FROM
        if (as_texts, many) not in self._indexes:
            self._indexes[as_texts, many] = _numbered_together(_unified(self.columns, as_texts), many)[2]
        indexes = iter(self._indexes[as_texts, many])
        first, *others = _unified(columns, as_texts)
        codes = next(indexes)[0].find(first)
        for column in others:
            (index, count), (pairs, _) = next(indexes), next(indexes)
            own = index.find(column)
            codes = pairs.find(np.where((codes < 0) | (own < 0), -1, _paired(codes, own, count)))
        return codes

    @cached_property
    def _indexes(self) -> dict[object, list[tuple[Index, int]]]:
        return {}


@dataclass(frozen=True, eq=False)
class Keyed:
    """For each key some sums, and if they are wanted some lowest and highest values. Keys are on the first axis."""

    keys: Keys
    sums: Any  # an array of any shape, or a Doubled
    low: Array | None = None
    high: Array | None = None

    def __add__(self, other: Keyed) -> Keyed:
        return merged([self, other])[0]

    def merged(self, other: Keyed) -> tuple[Keyed, Array]:
        """Their sum, and the codes that the other's keys have in it."""
        total, (_, places) = merged([self, other])
        return total, places


def merged_keys(parts: Sequence[Keys]) -> tuple[Keys, list[Array]]:
    """All as one, in which the first part's keys keep their codes; and the codes that each part's keys have there."""
    codes, keys = keys_of([_joined(columns) for columns in zip(*(part.columns for part in parts), strict=True)])
    return keys, np.split(codes, np.cumsum([len(part) for part in parts[:-1]]))


def merged(parts: Sequence[Keyed]) -> tuple[Keyed, list[Array]]:
    """Their sum, and the codes that each part's keys have in it."""
    keys, places = merged_keys([part.keys for part in parts])

    def longer(values: Any, fill: float) -> Any:
        if isinstance(values, Doubled):
            return values.each(lambda part: longer(part, fill))
        if fill == 0 and values.ndim == 2 and values.dtype == float:
            room = aligned_zeros(len(keys), values.shape[1])
        else:
            room = np.full((len(keys), *values.shape[1:]), fill, values.dtype)
        room[: len(values)] = values
        return room

    first = parts[0]
    sums = longer(first.sums, 0)
    low, high = (
        None if ends is None else longer(ends, fill) for ends, fill in ((first.low, np.inf), (first.high, -np.inf))
    )
    for part, codes in zip(parts[1:], places[1:], strict=True):
        if isinstance(sums, np.ndarray) and sums.dtype == float and sums.size:
            add_by(codes, part.sums.reshape(len(codes), sums[0].size), sums.reshape(len(sums), -1))
        else:
            sums[codes] += part.sums
        if low is not None and part.low is not None:
            low[codes] = np.minimum(low[codes], part.low)
        if high is not None and part.high is not None:
            high[codes] = np.maximum(high[codes], part.high)
    return Keyed(keys, sums, low, high), places


class Several(NamedTuple):
    """Some keyed records from the same rows, to go in a `Pile`."""

    each: tuple[Keyed, ...]

    @property
    def cells(self) -> int:
        return sum(rounded(keyed.sums).size for keyed in self.each)

    @classmethod
    def total(cls, parts: Sequence[Several]) -> Several:
        return cls(tuple(merged(alike)[0] for alike in zip(*(part.each for part in parts), strict=True)))


def keys_of(columns: Sequence[Ids]) -> tuple[Array, Keys]:
    """Each row's code, and the distinct keys in the order in which they first appear."""
    codes, firsts, _ = _numbered_together(columns, compiled=False)
    return codes, Keys(tuple(taken(column, firsts) for column in columns))


def keys_in(batch: Batch, names: Sequence[str], used: Array | None = None) -> tuple[Array, Keys]:
    """The same for a batch's label columns. A row that has a gap in them, or is not `used`, gets the code -1."""
    columns, places = _ids(batch, names, used)
    codes, keys = keys_of(columns)
    return _of_rows(codes, places), keys


def sums_by(codes: Array, table: Array, count: int) -> Array:
    """For each of `count` codes, the sums of its rows. The table is columns by rows, and the code -1 is left out."""
    sums = np.zeros((count, len(table)))
    add_by(codes, table.T, sums)
    return sums


def _ids(batch: Batch, names: Sequence[str], used: Array | None) -> tuple[list[Ids], Array | None]:
    """Keys, which may repeat, and each row's place in them: -1 if it has a gap or is not used, or None for its own."""
    labels = [batch.labels[name] for name in names]
    present = used
    for own, _ in labels:
        if own.min(initial=0) < 0:
            present = own >= 0 if present is None else present & (own >= 0)
    rows = np.s_[:] if present is None or present.all() else np.flatnonzero(present)
    columns, codes = [ids_of(each.names) for each in labels], [each.codes[rows] for each in labels]
    places = None
    if all(2 * len(column) < batch.rows for column in columns):  # codes are quicker to number than what they stand for
        places, firsts, _ = _numbered_together([each.astype(np.int64) for each in codes], compiled=False)
        codes = [each[firsts] for each in codes]
    columns = [_picked(column, each) for column, each in zip(columns, codes, strict=True)]
    if isinstance(rows, slice):
        return columns, places
    spread = np.full(batch.rows, -1, np.int32)
    spread[rows] = np.arange(len(rows)) if places is None else places
    return columns, spread


def ids_of(labels: Sequence[str]) -> Ids:
    """Labels as a column of keys: whole numbers if they are all written as such."""
    if isinstance(labels, Names):
        return labels.array
    with suppress(ValueError, OverflowError):
        numbers = list(map(int, labels))
        if list(map(str, numbers)) == list(labels):
            return np.array(numbers, np.int64)
    return np.array(labels, object)


def _picked(column: Ids, codes: Array) -> Ids:
    is_each_in_turn = len(codes) == len(column) and bool((codes[1:] > codes[:-1]).all())
    return column if is_each_in_turn else taken(column, codes)


def _of_rows(codes: Array, places: Array | None) -> Array:
    return codes if places is None else np.append(codes, np.int32(-1)).take(places)


def _numbered_together(columns: Sequence[Ids], compiled: bool) -> tuple[Array, Array, list[tuple[Index, int]]]:
    """Each column in turn is numbered, and then its pairs with the key so far. Gives each step's index and count."""
    codes, firsts, index = numbered(columns[0], compiled)
    indexes = [(index, len(firsts))]
    for column in columns[1:]:
        own = numbered(column, compiled)
        codes, firsts, index = numbered(_paired(codes, own.codes, len(own.firsts)), compiled)
        indexes += [(own.finder, len(own.firsts)), (index, len(firsts))]
    return codes, firsts, indexes


def _paired(first: Array, second: Array, count: int) -> Array:
    pairs = np.multiply(first, count, dtype=np.int64)
    pairs += second
    return pairs


def _unified(columns: Sequence[Ids], as_texts: Sequence[bool]) -> list[Ids]:
    return [
        as_text(column) if text and not is_text(column) else column
        for column, text in zip(columns, as_texts, strict=True)
    ]


def _joined(columns: Sequence[Ids]) -> Ids:
    if all(isinstance(each, np.ndarray) and each.dtype == columns[0].dtype for each in columns):
        return np.concatenate(columns)
    import pyarrow as pa

    return pa.concat_arrays(list(map(as_text, columns)))


def _ranks(column: Ids) -> Array:
    """Numbers that sort as the labels do."""
    if not is_text(column):
        return column
    import pyarrow as pa
    import pyarrow.compute as pc

    from fitline.sources.cells.arrow import from_arrow

    column = as_text(column)
    by_text = from_arrow(pc.rank(column, tiebreaker="dense")) if len(column) else np.zeros(0, int)
    try:
        values = from_arrow(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        return by_text
    if not np.isfinite(values).all():
        return by_text
    order = np.lexsort([by_text, values])
    ranks = np.empty(len(order), int)
    ranks[order] = np.cumsum(np.diff(by_text[order], prepend=0) != 0)
    return ranks
