"""Numbering the distinct values of one column, and finding them again, with no Python object for a value.

A column is an int64 array or an Arrow array of text. Values are numbered in the order in which they first appear.
Long columns go through a compiled hash table, which is five times as fast as sorting or as Arrow's own. Text is looked
up by its hash and then compared byte for byte, so two labels are never taken for one.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count as counting
from typing import Any, NamedTuple, Protocol

import numpy as np

from fitline.doubled import Array

Ids = Any  # an int64 array, or an Arrow array of text with no nulls
COMPILED_FROM = 20_000  # below this, sorting takes less time than loading the compiled code
SCRAMBLE = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, which spreads any run of numbers evenly


class Index(Protocol):
    def find(self, values: Ids) -> Array:
        """Each value's number, or -1 for one that is not known. The values are of the kind that was numbered."""


class Numbered(NamedTuple):
    codes: Array  # each row's number, as int32
    firsts: Array  # each number's first row
    finder: Index


def numbered(values: Ids, compiled: bool = False) -> Numbered:
    """Number the distinct values. `compiled` asks for the hash table however few they are, to look up many."""
    if len(values) < COMPILED_FROM and not (compiled and len(values)):
        return _by_sorting(values)
    return _by_hashing(values) if isinstance(values, np.ndarray) else _by_hashing_text(values)


def taken(values: Ids, rows: Array) -> Ids:
    if isinstance(values, np.ndarray):
        return values[rows]
    from fitline.sources.cells.arrow import to_arrow

    return values.take(to_arrow(rows))


def as_text(values: Ids) -> Ids:
    """The values as Arrow's large strings. The number 7 and the text "7" are one label."""
    import pyarrow as pa

    from fitline.sources.cells.arrow import to_arrow

    array = to_arrow(values) if isinstance(values, np.ndarray) else values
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
    """A value's slot is (value - low) * factor >> shift, or the next that is free. It holds the value's number."""

    slots: Array  # -1 where free
    values: Array
    low: int
    factor: int
    shift: int

    def find(self, values: Ids) -> Array:
        codes = np.empty(len(values), np.int32)
        _run("_look_up", *self, np.ascontiguousarray(values), codes)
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
        progress = np.array([done, known])
        _run("_insert", *table, values, codes, firsts, room, progress)
        done, known = progress.tolist()
        # A table that has filled gives way to one up to 8 times as large, as far as the rows that are left can need.
        bits = max(bits + 1, min(bits + 3, (3 * (known + len(values) - done)).bit_length()))
    return Numbered(codes, firsts[:known].copy(), table._replace(values=distinct[:known].copy()))


@dataclass(frozen=True)
class _TextTable:
    hashes: Index
    texts: Ids
    seed: int

    def find(self, values: Ids) -> Array:
        codes = self.hashes.find(_hashed(values, self.seed))
        _run("_unmatch_others", *_buffers(values), *_buffers(self.texts), codes)
        return codes


def _by_hashing_text(values: Ids) -> Numbered:
    values = as_text(values)
    for seed in counting():  # a second is needed only if two labels have one hash
        codes, firsts, hashes = _by_hashing(_hashed(values, seed))
        texts = taken(values, firsts)
        if not _run("_unmatch_others", *_buffers(values), *_buffers(texts), codes):
            break
    return Numbered(codes, firsts, _TextTable(hashes, texts, seed))


def _buffers(texts: Ids) -> tuple[Array, Array]:
    """Where each text starts, and the bytes of them all."""
    texts = as_text(texts)
    _, starts, data = texts.buffers()
    return np.frombuffer(starts, np.int64, len(texts) + 1, 8 * texts.offset), np.frombuffer(data or b"", np.uint8)


def _hashed(texts: Ids, seed: int) -> Array:
    hashes = np.empty(len(texts), np.int64)
    _run("_hash_texts", *_buffers(texts), SCRAMBLE + 2 * seed, hashes)
    return hashes


def _run(name: str, *arguments: Any) -> int:
    from fitline.native.compiled import run_compiled

    return run_compiled(__name__, name, *arguments)


def _insert(
    slots: Array,
    distinct: Array,
    low: int,
    factor: int,
    shift: int,
    values: Array,
    codes: Array,
    firsts: Array,
    room: int,
    progress: Array,
) -> int:
    """Go on numbering rows until `room` values are known. `progress` holds the rows done and the values known."""
    done, known = progress[0], progress[1]
    last = np.uint64(len(slots) - 1)
    for code in range(known):  # those that an earlier, smaller table held
        slot = np.uint64((distinct[code] - low) * factor) >> np.uint64(shift)
        while slots[slot] >= 0:
            slot = (slot + np.uint64(1)) & last
        slots[slot] = code
    while done < len(values) and known < room:
        value = values[done]
        slot = np.uint64((value - low) * factor) >> np.uint64(shift)
        while shift and slots[slot] >= 0 and distinct[np.uint64(slots[slot])] != value:
            slot = (slot + np.uint64(1)) & last
        if slots[slot] < 0:
            slots[slot], distinct[known], firsts[known] = known, value, done
            known += 1
        codes[done] = slots[slot]
        done += 1
    progress[0], progress[1] = done, known
    return 0


def _look_up(slots: Array, distinct: Array, low: int, factor: int, shift: int, values: Array, codes: Array) -> int:
    last = np.uint64(len(slots) - 1)
    for row in range(len(values)):
        value = values[row]
        slot = np.uint64((value - low) * factor) >> np.uint64(shift)
        while shift and slots[slot] >= 0 and distinct[np.uint64(slots[slot])] != value:
            slot = (slot + np.uint64(1)) & last
        codes[row] = slots[slot] if slot <= last else -1
    return 0


def _hash_texts(starts: Array, data: Array, factor: int, hashes: Array) -> int:
    for row in range(len(hashes)):
        total = np.uint64(starts[row + 1] - starts[row])
        for start in range(starts[row], starts[row + 1], 8):
            word = np.uint64(0)
            for at in range(start, min(start + 8, starts[row + 1])):
                word = word << np.uint64(8) | np.uint64(data[np.uint64(at)])
            total = (total * np.uint64(factor) ^ word) * np.uint64(factor)
            total ^= total >> np.uint64(32)
        hashes[row] = total
    return 0


def _unmatch_others(starts: Array, data: Array, known_starts: Array, known_data: Array, codes: Array) -> int:
    """Give -1 to each text that differs from the known one whose hash it has, and count them."""
    others = 0
    for row in range(len(codes)):
        if codes[row] >= 0:
            start, known_start = starts[row], known_starts[codes[row]]
            length = starts[row + 1] - start
            differs = length != known_starts[codes[row] + 1] - known_start
            for at in range(0 if differs else length):
                differs |= data[np.uint64(start + at)] != known_data[np.uint64(known_start + at)]
            if differs:
                codes[row] = -1
                others += 1
    return others
