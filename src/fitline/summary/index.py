"""Numbering the distinct values of one column, and finding them again, with no Python object for a value.

A column is an int64 array, an Arrow array of text, or a short array of Python strings. Values are numbered in the
order in which they first appear. Long columns go through a hash table, in which text is looked up by its hash and then
compared byte for byte, so two labels are never taken for one.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count as counting
from typing import Any, NamedTuple, Protocol

import numpy as np

from fitline.doubled import Array
from fitline.summary import hashing
from fitline.summary.hashing import SCRAMBLE

Ids = Any  # a column, with no nulls
COMPILED_FROM = 20_000  # below this, sorting takes less time than loading the compiled code


class Index(Protocol):
    def find(self, values: Ids) -> Array:
        """Each value's number, or -1 for one that is not known. The values are of the kind that was numbered."""


class Numbered(NamedTuple):
    codes: Array  # each row's number, as int32
    firsts: Array  # each number's first row
    finder: Index


def numbered(values: Ids, compiled: bool = False) -> Numbered:
    """Number the distinct values. `compiled` asks for the hash table however few they are, to look up many."""
    wanted = len(values) >= (1 if compiled else COMPILED_FROM)
    if not wanted or not hashing.is_compiled(is_text(values)):
        return _by_sorting(values)
    return _by_hashing_text(values) if is_text(values) else _by_hashing(values)


def is_text(values: Ids) -> bool:
    return not isinstance(values, np.ndarray) or values.dtype == object


def taken(values: Ids, rows: Array) -> Ids:
    if isinstance(values, np.ndarray):
        return values[rows]
    from fitline.sources.cells.arrow import to_arrow

    return values.take(to_arrow(rows))


def as_text(values: Ids) -> Ids:
    """The values as Arrow's large strings. The number 7 and the text "7" are one label."""
    import pyarrow as pa

    from fitline.sources.cells.arrow import strings, to_arrow

    array = values
    if isinstance(values, np.ndarray):
        array = strings(values.tolist()) if is_text(values) else to_arrow(values)
    return array if array.type == pa.large_string() else array.cast(pa.large_string())


@dataclass(frozen=True)
class _Sorted:
    values: Array
    codes: Array

    def find(self, values: Ids) -> Array:
        values = _sortable(values)
        if not len(self.values):
            return np.full(len(values), -1, np.int32)
        places = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
        return np.where(self.values[places] == values, self.codes[places], np.int32(-1))


def _sortable(values: Ids) -> Array:
    return values if isinstance(values, np.ndarray) else np.array(values.to_pylist(), object)


def _by_sorting(values: Ids) -> Numbered:
    distinct, firsts, ranks = np.unique(_sortable(values), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    codes = np.empty(len(order), np.int32)
    codes[order] = np.arange(len(order))
    return Numbered(codes[ranks], firsts[order], _Sorted(distinct, codes))


class _Table(NamedTuple):
    """As `hashing.py` describes it."""

    slots: Array  # -1 where free
    values: Array
    low: int
    factor: int
    shift: int

    def find(self, values: Ids) -> Array:
        codes = np.empty(len(values), np.int32)
        hashing.look_up(*self, np.ascontiguousarray(values), codes)
        return codes


def _by_hashing(values: Array) -> Numbered:
    values = np.ascontiguousarray(values)
    low, high = int(values.min()), int(values.max())
    codes = np.empty(len(values), np.int32)
    # Pages that are never written take no memory, so there can be room for every row to be new.
    distinct, firsts = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    done = known = 0
    bits = 14
    while done < len(values):
        if high - low < max(4 * len(values), 1 << bits):  # ids that lie close together each get a slot of their own
            table, room = _Table(np.full(high - low + 1, -1, np.int32), distinct, low, 1, 0), len(values)
        else:
            table, room = _Table(np.full(1 << bits, -1, np.int32), distinct, 0, SCRAMBLE, 64 - bits), 1 << (bits - 2)
        progress = np.array([done, known, room])
        hashing.insert(*table, values, codes, firsts, progress)
        done, known, _ = progress.tolist()
        # A table that has filled gives way to one up to 8 times as large, as far as the rows that are left can need.
        bits = max(bits + 1, min(bits + 3, (3 * (known + len(values) - done)).bit_length()))
    return Numbered(codes, firsts[:known].copy(), table._replace(values=distinct[:known].copy()))


@dataclass(frozen=True)
class _TextTable:
    hashes: Index
    texts: Ids
    seed: int

    def find(self, values: Ids) -> Array:
        values = as_text(values)
        codes = self.hashes.find(_hashed(values, self.seed))
        hashing.unmatch_others(*_buffers(values), *_buffers(self.texts), codes)
        return codes


def _by_hashing_text(values: Ids) -> Numbered:
    values = as_text(values)
    for seed in counting():  # a second is needed only if two labels have one hash
        codes, firsts, hashes = _by_hashing(_hashed(values, seed))
        texts = taken(values, firsts)
        if not hashing.unmatch_others(*_buffers(values), *_buffers(texts), codes):
            break
    return Numbered(codes, firsts, _TextTable(hashes, texts, seed))


def _buffers(texts: Ids) -> tuple[Array, Array]:
    """Where each text starts, and the bytes of them all."""
    _, starts, data = texts.buffers()
    return np.frombuffer(starts, np.int64, len(texts) + 1, 8 * texts.offset), np.frombuffer(data or b"", np.uint8)


def _hashed(texts: Ids, seed: int) -> Array:
    hashes = np.empty(len(texts), np.int64)
    hashing.hash_texts(*_buffers(texts), SCRAMBLE + 2 * seed, hashes)
    return hashes
