"""Sums for the columns that labels make, by scatter-add. No dummy matrix is built.

A row is in one cell of each label term, so each of the term's sums is a sum over the rows of one cell. Values are cut
into slices that add without rounding, since one cell may take most of the rows in a single long chain of additions.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array, Doubled, exact_sum, rounded, slices
from fitline.native.loop import Loop
from fitline.summary.blocks import BLOCK_CELLS, pieces, shifted, taken
from fitline.summary.cells import CellBlock
from fitline.summary.record import CellKey

PIECE_ROWS = 1 << 13
SLICE_BITS = 52 - 14  # leaves room to add PIECE_ROWS values
NUMERIC = -1  # in the place of a term


@dataclass(frozen=True, eq=False)
class CellSums:
    """With many labels nearly every sum is 0, so only the others are listed, and only above the diagonal."""

    width: int  # of the numeric columns, which come before the cells
    keys: tuple[CellKey, ...]
    places: Array  # three rows: each sum's fold, row and column
    values: Doubled

    def __add__(self, other: CellSums) -> CellSums:
        keys = tuple(dict.fromkeys(self.keys + other.keys))
        place_of = {key: place for place, key in enumerate(keys, self.width)}
        moved = np.array([*range(self.width), *map(place_of.get, other.keys)])[other.places[1:]]
        both = np.hstack([self.places, [other.places[0], moved.min(axis=0), moved.max(axis=0)]])
        size, ours = self.width + len(keys), self.places.shape[1]
        flat = (both[0] * size + both[1]) * size + both[2]
        _, first, slot = np.unique(flat, return_index=True, return_inverse=True)
        values = Doubled(np.zeros(len(first)))
        values[slot[:ours]] = self.values
        values[slot[ours:]] += other.values
        return CellSums(self.width, keys, both[:, first], values)

    def around(self, numeric: Doubled) -> Doubled:
        """The numeric columns' sums, bordered with these."""
        size, (fold, row, column) = self.width + len(self.keys), self.places
        sums = Doubled(np.zeros((len(numeric.hi), size, size)))
        sums[:, : self.width, : self.width] = numeric
        sums[fold, row, column] = sums[fold, column, row] = self.values
        return sums


class Rows(NamedTuple):
    """A batch's numbers, and how they are to be summed."""

    table: Any  # columns by rows
    weights: Array | None
    shift: Array
    kept: slice | Array
    fold: Array | None  # each row's
    folds: int
    extended: bool
    compiled: bool


def cell_sums(blocks: Sequence[CellBlock], rows: Rows) -> CellSums:
    width, sizes = len(rows.shift) + 1, [len(block.keys) for block in blocks]
    step = PIECE_ROWS
    if rows.compiled:
        step = max(step, 2 * BLOCK_CELLS // width, 8 * rows.folds * max(sizes))
    totals: dict[tuple[int, int], Doubled] = {}
    for piece in pieces(rows.kept, rounded(rows.table).shape[1], step):
        for pair, sums in _of_piece(blocks, rows, piece):
            totals[pair] = totals[pair] + sums if pair in totals else sums

    starts, places, values = np.cumsum([width, *sizes]).tolist(), [], []
    for (term, other), sums in totals.items():
        row, slot = np.nonzero(sums.hi)
        values.append(sums[row, slot])
        slot, cell = np.divmod(slot, sizes[term])
        if other == term:
            row = starts[term] + cell
        elif other != NUMERIC:
            slot, row = np.divmod(slot, sizes[other])
            row += starts[other]
        places.append([slot, row, starts[term] + cell])
    listed = Doubled(np.concatenate([each.hi for each in values]), np.concatenate([each.lo for each in values]))
    return CellSums(width, tuple(key for block in blocks for key in block.keys), np.hstack(places), listed)


def _of_piece(blocks: Sequence[CellBlock], rows: Rows, piece: Any) -> Iterator[tuple[tuple[int, int], Doubled]]:
    """Each term's sums with the numeric columns, with itself, and with each earlier term, by fold and cell."""
    summable, scatter = (_whole, _scatter_compiled) if rows.compiled else (_summable, _scatter)
    numbers = taken(rows.table, piece)
    root = None if rows.weights is None else np.sqrt(rows.weights[piece])
    centred = shifted(numbers, root, rows.shift, rows.extended)
    plain = summable(centred)
    scale = Doubled(root) if rows.extended and root is not None else root
    values = [_times(scale, _lifted(numbers[b.place - 1], rows.extended) if b.place else None) for b in blocks]
    codes, sizes = [block.codes[piece] for block in blocks], [len(block.keys) for block in blocks]
    slots = codes if rows.fold is None else [rows.fold[piece] * n + own for n, own in zip(sizes, codes, strict=True)]
    for i, value in enumerate(values):
        count = rows.folds * sizes[i]
        yield (i, NUMERIC), scatter(slots[i], plain if value is None else summable(centred * value), count)
        yield (i, i), scatter(slots[i], summable(_times(value, value)), count)
        for j in range(i):
            yield (i, j), scatter(slots[j] * sizes[i] + codes[i], summable(_times(value, values[j])), count * sizes[j])


def _lifted(column: Any, extended: bool) -> Any:
    return Doubled(column) if extended and not isinstance(column, Doubled) else column


def _times(a: Any, b: Any) -> Any:
    """A product in which None stands for 1."""
    return b if a is None else a if b is None else a * b


def _summable(values: Any) -> list[Array] | None:
    """Tables that add up to the values. All but the last, which is tiny, can be summed exactly."""
    if values is None:
        return None
    parts = list(slices(np.atleast_2d(rounded(values)), SLICE_BITS, 2 if isinstance(values, Doubled) else 1))
    return [*parts, np.atleast_2d(values.lo)] if isinstance(values, Doubled) else parts


def _scatter(codes: Array, parts: list[Array] | None, size: int) -> Doubled:
    """For each row of the parts, its sum in each cell. With no parts, the cells' counts."""
    if parts is None:
        return Doubled(np.bincount(codes, minlength=size)[None].astype(float))
    first, *rest = (np.array([np.bincount(codes, row, size) for row in part]) for part in parts)
    return reduce(Doubled.__add__, rest, Doubled(first))


def _whole(values: Any) -> list[Array] | None:
    return None if values is None else [np.atleast_2d(values)]


def _scatter_compiled(codes: Array, parts: list[Array] | None, size: int) -> Doubled:
    """The same for large data, where compiled code can afford to keep each addition's error instead."""
    if parts is None:
        return _scatter(codes, None, size)
    sums = np.zeros((size, len(parts[0]), 2))
    add_to_cells(codes, np.ascontiguousarray(parts[0]), sums)
    return exact_sum(sums[..., 0].T, sums[..., 1].T)


def _add_to_cells(codes: Array, table: Array, sums: Array) -> int:
    for row in range(len(codes)):
        cell = np.uint64(codes[row])
        for column in range(len(table)):
            old, new = sums[cell, column, 0], table[column, row]
            total = old + new
            sums[cell, column, 0] = total
            sums[cell, column, 1] += (old - (total - (total - old))) + (new - (total - old))
    return 0


def _add_by_slices(codes: Array, table: Array, sums: Array) -> int:
    total = exact_sum(sums[..., 0], sums[..., 1])
    for piece in pieces(slice(None), len(codes), PIECE_ROWS):
        total += _scatter(codes[piece], _summable(table[:, piece]), len(sums)).each(np.transpose)
    sums[..., 0], sums[..., 1] = total.hi, total.lo
    return 0


def _example() -> tuple[Array, Array, Array]:
    return np.arange(20) % 3, np.arange(40.0).reshape(2, 20), np.zeros((3, 2, 2))


add_to_cells = Loop(_add_to_cells, plain=_add_by_slices, example=_example)
