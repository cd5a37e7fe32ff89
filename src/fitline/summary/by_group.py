"""Every group's sums of products in one pass, as arrays with the groups on their first axis.

Each group's sums are about its own first row, so groups that lie far apart lose no digits, and a column that is
constant within a group sums to exactly 0.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.design.bind import Design
from fitline.design.values import evaluate, gaps_in, row_weights
from fitline.doubled import Array
from fitline.native.loop import Loop
from fitline.sources.base import Batch
from fitline.summary.keyed import Keyed, Keys

CHUNK_CELLS = 1 << 16  # rows are copied for the loop this many cells at a time, which stay in cache
RUN = 256  # a group's rows are summed in runs of this many, since a longer chain of additions would round more
COMPILED_FROM = 100_000  # rows
ROWS, LOG_WEIGHT, DROPPED, GAPS = range(4)  # the tallies; from GAPS on, one for each column of numbers


@dataclass(frozen=True, eq=False)
class GroupSums:
    tallies: Keyed  # with the range of each of the design's products
    shift: Array
    sums: Array  # over the columns [1, products - shift]

    def merged(self, other: GroupSums, check: Callable[[int], None]) -> GroupSums:
        """`check` is told how many groups there are before room is made for their sums."""
        tallies, places = self.tallies.merged(other.tallies)
        check(len(tallies.keys))
        more = len(tallies.keys) - len(self.sums)
        shift, sums = (np.concatenate([part, np.zeros((more, *part.shape[1:]))]) for part in (self.shift, self.sums))
        empty = sums[places, 0, 0] == 0
        shift[places[empty]] = other.shift[empty]
        # The other's sums are moved to our shift, as `gram.recentred` moves one matrix.
        move = np.pad(other.shift - shift[places], [(0, 0), (1, 0)])
        moved = other.sums + move[:, :, None] * other.sums[:, :1, :]
        moved += moved[:, :, :1] * move[:, None, :]
        sums[places] += moved
        return GroupSums(tallies, shift, sums)


def sum_by_group(
    design: Design, codes: Array, keys: Keys, batch: Batch, compiled: bool
) -> tuple[GroupSums, Array, Array]:
    """The sums; the rows that were dropped; and for each product, the rows of its lowest and its highest value."""
    columns, weights = evaluate(design.products, batch), row_weights(design, batch)
    count, width = len(keys), len(columns)
    rows, shift = np.zeros(count, np.int64), np.zeros((count, width))
    ends = np.full((count + 1, 2, width), [[np.inf], [-np.inf]])  # each group's, and then those of all
    extremes = np.zeros((width, 2), np.int64)
    runs, totals = np.zeros((2, count, (width + 1) * (width + 2) // 2))
    used = np.zeros(batch.rows, bool)
    add = add_rows if compiled else add_rows.plain
    step = max(CHUNK_CELLS // width, 2048) if compiled else max(batch.rows, 1)
    scratch = np.empty(width + 1)
    for start in range(0, batch.rows, step):
        chunk = slice(start, start + step)
        table = np.array([column[chunk] for column in columns], float)
        scale = np.ones(table.shape[1]) if weights is None else np.ascontiguousarray(weights[chunk])
        given = (codes[chunk], table, scale, start, int(design.intercept))
        add(*given, used[chunk], rows, shift, runs, totals, ends, extremes, scratch)

    dropped = np.flatnonzero(~used)
    tallies = np.zeros((count, GAPS + len(design.request.numbers)))
    tallies[:, ROWS] = rows
    if design.weights and weights is not None:
        tallies[:, LOG_WEIGHT] = np.bincount(codes[used], np.log(weights[used]), count)
    if len(in_groups := dropped[codes[dropped] >= 0]):
        gaps = gaps_in(design.request.numbers, batch, in_groups)
        if design.weighting:
            gaps[design.request.numbers.index(design.weighting)] |= batch.numbers[design.weighting][in_groups] == 0
        np.add.at(tallies[:, DROPPED:], codes[in_groups], np.column_stack([np.ones(len(in_groups)), gaps.T]))
    sums = (runs + totals).take(_places_in_triangle(width + 1), axis=1)
    return GroupSums(Keyed(keys, tallies, ends[:-1, 0], ends[:-1, 1]), shift, sums), dropped, extremes


def _places_in_triangle(size: int) -> Array:
    """For each entry of a symmetric matrix, its place in the lower triangle, read row by row."""
    index = np.arange(size)
    row, column = np.maximum.outer(index, index), np.minimum.outer(index, index)
    return row * (row + 1) // 2 + column


def _add_rows(
    codes: Array,
    table: Array,  # columns by rows
    weights: Array,  # NaN drops a row
    first_row: int,
    shifted: int,  # only an intercept can absorb a shift
    used: Array,
    rows: Array,
    shift: Array,
    runs: Array,
    totals: Array,
    ends: Array,
    extremes: Array,
    centred: Array,
) -> int:
    width, everyone = len(table), len(ends) - 1
    for row in range(len(codes)):
        probe = 0.0 * weights[row]  # stays 0 unless it meets a gap or an infinity
        for column in range(width):
            probe += 0.0 * table[column, row]
        if codes[row] < 0 or probe != 0.0:
            continue
        group = np.uint64(codes[row])  # unsigned, so that indexing needs no check of its sign
        used[row] = True
        for column in range(width):
            value = table[column, row]
            if value < ends[group, 0, column] or value > ends[group, 1, column]:
                if shifted and not rows[group]:
                    shift[group, column] = value
                ends[group, 0, column] = min(value, ends[group, 0, column])
                ends[group, 1, column] = max(value, ends[group, 1, column])
                if value < ends[everyone, 0, column]:
                    ends[everyone, 0, column], extremes[column, 0] = value, first_row + row
                if value > ends[everyone, 1, column]:
                    ends[everyone, 1, column], extremes[column, 1] = value, first_row + row
            centred[column + 1] = value - shift[group, column]
        centred[0], place = 1.0, np.uint64(0)
        for i in range(width + 1):
            weighted = weights[row] * centred[i]
            for j in range(i + 1):
                runs[group, place] += weighted * centred[j]
                place += np.uint64(1)
        rows[group] += 1
        if rows[group] % RUN == 0:
            for entry in range(runs.shape[1]):
                totals[group, entry] += runs[group, entry]
                runs[group, entry] = 0.0
    return 0


def _add_rows_by_numpy(codes: Array, table: Array, weights: Array, first_row: int, shifted: int, *filled: Array) -> int:
    used, rows, shift, _, totals, ends, extremes, _ = filled
    used[:] = (codes >= 0) & np.isfinite(table).all(axis=0) & np.isfinite(weights)
    kept = np.flatnonzero(used)
    if not len(kept):
        return 0
    for side, beyond, find in ((0, np.less, np.argmin), (1, np.greater, np.argmax)):
        found = kept[find(table[:, kept], axis=1)]
        new = beyond(table[np.arange(len(table)), found], ends[-1, side])
        ends[-1, side, new], extremes[new, side] = table[new, found[new]], first_row + found[new]
    kept = kept[np.argsort(codes[kept], kind="stable")]
    groups, starts, counts = np.unique(codes[kept], return_index=True, return_counts=True)
    table = table[:, kept]
    if shifted:
        shift[groups] = np.where(rows[groups, None] > 0, shift[groups], table[:, starts].T)
    rows[groups] += counts
    ends[groups, 0] = np.minimum(ends[groups, 0], np.minimum.reduceat(table, starts, axis=1).T)
    ends[groups, 1] = np.maximum(ends[groups, 1], np.maximum.reduceat(table, starts, axis=1).T)
    centred = np.vstack([np.ones(len(kept)), table - shift[codes[kept]].T])
    weighted = centred * weights[kept]
    for entry, (i, j) in enumerate(zip(*np.tril_indices(len(centred)), strict=True)):
        totals[groups, entry] += np.add.reduceat(weighted[i] * centred[j], starts)
    return 0


def _example() -> list[object]:
    """Each group has one full run, after which its sums are all among the totals."""
    codes = np.append(np.arange(2 * RUN) % 2, [-1, 0]).astype(np.int32)
    table = np.sin(np.arange(2 * len(codes)).reshape(2, -1))
    table[1, -1] = np.nan
    ends = np.full((3, 2, 2), [[np.inf], [-np.inf]])
    sums = (np.zeros((2, 2)), np.zeros((2, 6)), np.zeros((2, 6)), ends, np.zeros((2, 2), np.int64), np.zeros(3))
    return [codes, table, 1.5 + table[0], 7, 1, np.zeros(len(codes), bool), np.zeros(2, np.int64), *sums]


add_rows = Loop(_add_rows, plain=_add_rows_by_numpy, example=_example, scratch=(12,))
