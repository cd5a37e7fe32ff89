"""Sums for the columns that labels make, by scatter-add. No dummy matrix is built.

A row is in one cell of each label term, so each of the term's sums is a sum over the rows of one cell. Values are cut
into slices that add without rounding, since one cell may take most of the rows in a single long chain of additions.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.design.encoding import too_many_labels
from fitline.doubled import Array, Doubled, exact_sum, rounded, slices
from fitline.native.loop import Loop
from fitline.sources.base import Batch
from fitline.sources.cells.identity import Tally
from fitline.summary.blocks import BLOCK_CELLS, pieces, shifted, taken
from fitline.summary.record import MAX_CELLS, CellKey

PIECE_ROWS = 1 << 13
SLICE_BITS = 52 - 14  # leaves room to add PIECE_ROWS values


class CellBlock(NamedTuple):
    keys: list[CellKey]
    codes: Array  # each row's index into keys; meaningless in a dropped row
    place: int  # of the product that the cells multiply
    rows: Array  # how many are in each cell


def cells_of(design: Design, batch: Batch, dropped: Array) -> list[CellBlock]:
    """For each label term, the cells that hold a row which is not dropped."""
    if not design.label_blocks or len(dropped) == batch.rows:
        return []
    labels = {name: _in_use(batch.labels[name].codes, dropped) for name in design.widened.features.labels}
    counts = {name: len(used) for name, (used, _, _) in labels.items()}
    if sum(math.prod(counts[name] for name in names) for names, _ in design.label_blocks) > MAX_CELLS:
        raise too_many_labels(counts)
    blocks = []
    for names, place in design.label_blocks:
        shape = [counts[name] for name in names]
        cells, (_, codes, rows) = np.arange(shape[0]), labels[names[0]]
        if len(names) > 1:
            cells, codes, rows = _in_use(np.ravel_multi_index([labels[name][1] for name in names], shape), dropped)
        pairs = [
            [(name, batch.labels[name].names[code]) for code in labels[name][0][axis].tolist()]
            for name, axis in zip(names, np.unravel_index(cells, shape), strict=True)
        ]
        blocks.append(CellBlock([(cell, place) for cell in zip(*pairs, strict=True)], codes, place, rows))
    return blocks


def tallies_of(blocks: Sequence[CellBlock], batch: Batch) -> dict[str, Tally]:
    """How many of the kept rows have each spelling of each label."""
    tallies = {}
    for block in blocks:
        for axis, (name, _) in enumerate(block.keys[0][0]):
            if name not in tallies:
                counts: Counter[str] = Counter()
                for (cell, _), rows in zip(block.keys, block.rows.tolist(), strict=True):
                    counts[cell[axis][1]] += rows
                tallies[name] = Tally(batch.column(name), dict(counts))
    return tallies


def _in_use(codes: Array, dropped: Array) -> tuple[Array, Array, Array]:
    """The codes that kept rows have, each row's index into them, and how many rows have each."""
    counts = np.bincount(np.delete(codes, dropped) if len(dropped) else codes)
    used = np.flatnonzero(counts)
    index = np.zeros(len(counts), dtype=np.intp)
    index[used] = np.arange(len(used))
    return used, index.take(codes, mode="clip"), counts[used]


def with_cell_sums(
    numeric: Doubled,
    blocks: Sequence[CellBlock],
    table: Any,
    weights: Array | None,
    shift: Array,
    groups: Sequence[Any],
    extended: bool,
    compiled: bool,
) -> Doubled:
    """The numeric columns' sums, bordered with those of the cells."""
    width = len(shift) + 1
    starts = np.cumsum([width, *(len(block.keys) for block in blocks)]).tolist()
    sums = Doubled(np.zeros((len(groups), starts[-1], starts[-1])))
    sums[:, :width, :width] = numeric

    def add(where: tuple[Any, ...], amounts: Doubled) -> None:
        group, rows, columns = where
        sums[where] += amounts
        sums[group, columns, rows] = sums[where].each(np.transpose)

    summable, scatter, step = _summable, _scatter, PIECE_ROWS
    if compiled:
        summable, scatter, step = _whole, _scatter_compiled, max(PIECE_ROWS, 2 * BLOCK_CELLS // width)
    for group, rows in enumerate(groups):
        for piece in pieces(rows, rounded(table).shape[1], step):
            numbers = taken(table, piece)
            root = None if weights is None else np.sqrt(weights[piece])
            centred = shifted(numbers, root, shift, extended)
            plain = summable(centred)
            scale = Doubled(root) if extended and root is not None else root
            values = [_times(scale, _lifted(numbers[b.place - 1], extended) if b.place else None) for b in blocks]
            codes = [block.codes[piece] for block in blocks]
            for i, block in enumerate(blocks):
                size, own = len(block.keys), slice(starts[i], starts[i + 1])
                parts = plain if values[i] is None else summable(centred * values[i])
                add((group, slice(width), own), scatter(codes[i], parts, size))
                diagonal = np.arange(own.start, own.stop)
                add((group, diagonal, diagonal), scatter(codes[i], summable(_times(values[i], values[i])), size)[0])
                for j, earlier in enumerate(blocks[:i]):
                    both = summable(_times(values[i], values[j]))
                    crossed = scatter(codes[j] * size + codes[i], both, len(earlier.keys) * size)
                    add((group, slice(starts[j], starts[j + 1]), own), crossed.each(methodcaller("reshape", -1, size)))
    return sums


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
