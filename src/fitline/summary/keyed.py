"""Sums by key, which merge: for groups, clusters and absorbed levels alike.

A key is a label, or one label from each of several columns. Keys are held as arrays, so that millions cost little.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitline.doubled import Array, Doubled, rounded
from fitline.sources.base import Batch
from fitline.summary.index import COMPILED_FROM, Ids, Index, as_text, numbered, taken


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

    def find(self, other: Keys) -> Array:
        """For each of the other keys its code here, or -1."""
        return self._find(other.columns)

    def of_rows(self, batch: Batch, names: Sequence[str]) -> Array:
        """For each row the code of its key, or -1 for a gap or a key that is not here."""
        columns, present = _ids(batch, names, None)
        return _spread(self._find(columns), present)

    def _find(self, columns: Sequence[Ids]) -> Array:
        as_texts = tuple(_is_text(ours) or _is_text(theirs) for ours, theirs in zip(self.columns, columns, strict=True))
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
        return self.merged(other)[0]

    def merged(self, other: Keyed) -> tuple[Keyed, Array]:
        """The two as one, in which these keys keep their codes; and the codes that the other's keys have there."""
        codes, keys = keys_of([_joined(*pair) for pair in zip(self.keys.columns, other.keys.columns, strict=True)])
        places = codes[len(self.keys) :]

        def padded(values: Any, fill: float) -> Any:
            if isinstance(values, Doubled):
                return values.each(lambda part: padded(part, fill))
            more = np.full((len(keys) - len(values), *values.shape[1:]), fill, values.dtype)
            return np.concatenate([values, more])

        sums, low, high = padded(self.sums, 0), None, None
        if rounded(sums).dtype == float and not isinstance(sums, Doubled) and sums.size:
            add_by(places, other.sums.reshape(len(places), sums[0].size), sums.reshape(len(sums), -1), by_row=True)
        else:
            sums[places] += other.sums
        if self.low is not None and other.low is not None:
            low = padded(self.low, np.inf)
            low[places] = np.minimum(low[places], other.low)
        if self.high is not None and other.high is not None:
            high = padded(self.high, -np.inf)
            high[places] = np.maximum(high[places], other.high)
        return Keyed(keys, sums, low, high), places


def keys_of(columns: Sequence[Ids]) -> tuple[Array, Keys]:
    """Each row's code, and the distinct keys in the order in which they first appear."""
    codes, firsts, _ = _numbered_together(columns, compiled=False)
    return codes, Keys(tuple(taken(column, firsts) for column in columns))


def keys_in(batch: Batch, names: Sequence[str], used: Array | None = None) -> tuple[Array, Keys]:
    """The same for a batch's label columns. A row that has a gap in them, or is not `used`, gets the code -1."""
    columns, present = _ids(batch, names, used)
    codes, keys = keys_of(columns)
    return _spread(codes, present), keys


def sums_by(codes: Array, table: Array, count: int) -> Array:
    """For each of `count` codes, the sums of its rows. The table is columns by rows, and the code -1 is left out."""
    sums = np.zeros((count, len(table)))
    add_by(codes, table, sums)
    return sums


def add_by(codes: Array, table: Array, sums: Array, by_row: bool = False, compiled: bool = False) -> None:
    """Add each row to the sums of its code. With `by_row`, the table is rows by columns."""
    if not compiled and len(codes) < COMPILED_FROM:
        rows = np.flatnonzero(codes >= 0)
        np.add.at(sums, codes[rows], table[rows] if by_row else table.T[rows])
        return
    from fitline.native.compiled import run_compiled

    steps = (sums.shape[1], 1) if by_row else (1, len(codes))
    flat = np.ascontiguousarray(table, float).ravel()
    run_compiled(__name__, "_add_by", np.ascontiguousarray(codes, np.int32), flat, *steps, sums)


def _add_by(codes: Array, table: Array, row_step: int, column_step: int, sums: Array) -> int:
    for row in range(len(codes)):
        if codes[row] >= 0:
            code = np.uint64(codes[row])
            for column in range(sums.shape[1]):
                sums[code, column] += table[np.uint64(row * row_step + column * column_step)]
    return 0


def _ids(batch: Batch, names: Sequence[str], used: Array | None) -> tuple[list[Ids], Array | None]:
    """The columns' ids in the rows that are used and have no gap; and which rows those are, unless they are all."""
    from fitline.sources.cells.arrow import strings

    labels = [batch.labels[name] for name in names]
    present = np.logical_and.reduce([each.codes >= 0 for each in labels] + ([] if used is None else [used]))
    return [taken(strings(each.names), each.codes[present]) for each in labels], present


def _spread(codes: Array, present: Array | None) -> Array:
    if present is None:
        return codes
    spread = np.full(len(present), -1, np.int32)
    spread[present] = codes
    return spread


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


def _is_text(column: Ids) -> bool:
    return not isinstance(column, np.ndarray)


def _unified(columns: Sequence[Ids], as_texts: Sequence[bool]) -> list[Ids]:
    return [as_text(column) if text else column for column, text in zip(columns, as_texts, strict=True)]


def _joined(ours: Ids, theirs: Ids) -> Ids:
    if not _is_text(ours) and not _is_text(theirs):
        return np.concatenate([ours, theirs])
    import pyarrow as pa

    return pa.concat_arrays([as_text(ours), as_text(theirs)])


def _ranks(column: Ids) -> Array:
    """Numbers that sort as the labels do."""
    if not _is_text(column):
        return column
    import pyarrow as pa
    import pyarrow.compute as pc

    from fitline.sources.cells.arrow import from_arrow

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
