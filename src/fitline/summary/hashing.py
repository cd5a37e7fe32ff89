"""The loops of a hash table, for `index.py`. They are five times as fast as sorting, or as Arrow's own table.

A value's slot is (value - low) * factor >> shift, or the next that is free, and holds the value's number. With a shift
of 0 every value has a slot of its own. Without machine code nothing here is used, so each loop is its own plain path.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.native.lanes import AHEAD, fetch
from fitline.native.loop import Loop

SCRAMBLE = 0x61C8864680B583EB  # 2^64 over the square of the golden ratio, which spreads any run of numbers evenly


def _slot_of(value: int, slots: Array, distinct: Array, low: int, factor: int, shift: int) -> Any:
    slot = np.uint64((value - low) * factor) >> np.uint64(shift)
    while shift and slots[slot] >= 0 and distinct[np.uint64(slots[slot])] != value:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


def _fetch_for(row: int, values: Array, slots: Array, distinct: Array, low: int, factor: int, shift: int) -> None:
    """The slot of a value that is far ahead, and what the slot of a nearer one points to."""
    if shift and row + 2 * AHEAD < len(values):
        fetch(slots, np.uint64((values[row + 2 * AHEAD] - low) * factor) >> np.uint64(shift))
        fetch(distinct, slots[np.uint64((values[row + AHEAD] - low) * factor) >> np.uint64(shift)])


def _insert(
    slots: Array,
    distinct: Array,
    low: int,
    factor: int,
    shift: int,
    values: Array,
    codes: Array,
    firsts: Array,
    progress: Array,
) -> int:
    """Go on numbering rows. `progress` holds the rows done, the values known, and how many there is room for."""
    done, known, room = progress[0], progress[1], progress[2]
    for code in range(known):  # those that an earlier, smaller table held
        slots[_slot_of(distinct[code], slots, distinct, low, factor, shift)] = code
    while done < len(values) and known < room:
        _fetch_for(done, values, slots, distinct, low, factor, shift)
        slot = _slot_of(values[done], slots, distinct, low, factor, shift)
        if slots[slot] < 0:
            slots[slot], distinct[known], firsts[known] = known, values[done], done
            known += 1
        codes[done] = slots[slot]
        done += 1
    progress[0], progress[1] = done, known
    return 0


def _look_up(slots: Array, distinct: Array, low: int, factor: int, shift: int, values: Array, codes: Array) -> int:
    for row in range(len(values)):
        _fetch_for(row, values, slots, distinct, low, factor, shift)
        slot = _slot_of(values[row], slots, distinct, low, factor, shift)
        codes[row] = slots[slot] if slot < np.uint64(len(slots)) else -1
    return 0


def _word(data: Array, start: int, length: int) -> Any:
    """Up to eight bytes as one number. Where eight are there to read, the compiler makes that a single load."""
    word = np.uint64(0)
    if start + 8 <= len(data):
        for byte in range(8):
            word |= np.uint64(data[np.uint64(start + byte)]) << np.uint64(8 * byte)
    else:
        for byte in range(len(data) - start):
            word |= np.uint64(data[np.uint64(start + byte)]) << np.uint64(8 * byte)
    return word << np.uint64(8 * max(8 - length, 0))


def _hash_texts(starts: Array, data: Array, factor: int, hashes: Array) -> int:
    for row in range(len(hashes)):
        start, end = starts[row], starts[row + 1]
        total = np.uint64(end - start)
        while start < end:
            total = (total * np.uint64(factor) ^ _word(data, start, end - start)) * np.uint64(factor)
            total ^= total >> np.uint64(32)
            start += 8
        hashes[row] = np.int64(total)
    return 0


def _unmatch_others(starts: Array, data: Array, known_starts: Array, known_data: Array, codes: Array) -> int:
    """Give -1 to each text that differs from the known one whose hash it has, and count them."""
    others = 0
    for row in range(len(codes)):
        if row + 2 * AHEAD < len(codes):
            fetch(known_starts, codes[row + 2 * AHEAD])
            fetch(known_data, known_starts[max(codes[row + AHEAD], 0)])
        if codes[row] >= 0:
            start, known_start = starts[row], known_starts[np.uint64(codes[row])]
            length = starts[row + 1] - start
            same, at = length == known_starts[np.uint64(codes[row] + 1)] - known_start, 0
            while same and at < length:
                same = _word(data, start + at, length - at) == _word(known_data, known_start + at, length - at)
                at += 8
            if not same:
                codes[row] = -1
                others += 1
    return others


def _loop(function: Callable[..., int], example: Callable[[], tuple[Any, ...]]) -> Loop:
    return Loop(function, plain=np.errstate(over="ignore")(function), example=example)


def _table() -> tuple[Any, ...]:
    return (
        np.full(4, -1, np.int32),
        np.zeros(4, np.int64),
        0,
        SCRAMBLE,
        62,
        np.array([5, -3, 5, 2**40]),
        np.zeros(4, np.int32),
    )


def _texts() -> tuple[Array, Array]:
    return np.array([0, 2, 13]), np.arange(13, dtype=np.uint8)


insert = _loop(_insert, lambda: (*_table(), np.zeros(4, np.int64), np.array([0, 0, 3])))
look_up = _loop(_look_up, _table)
hash_texts = _loop(_hash_texts, lambda: (*_texts(), SCRAMBLE, np.zeros(2, np.int64)))
unmatch_others = _loop(_unmatch_others, lambda: (*_texts(), *_texts(), np.array([1, 1], np.int32)))


@cache
def is_compiled(for_text: bool) -> bool:
    loops = (insert, look_up, hash_texts, unmatch_others)[: 4 if for_text else 2]
    return all(loop.code_for(*loop.example()) for loop in loops)
