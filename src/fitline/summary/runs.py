"""The kernel's loop over runs of rows. It is compiled by Numba, and never run as Python.

Without folds a run is 256 neighbouring rows. With them it is one fold's rows in 256 rounds of dealing, so that a
run's products still all go to one matrix of sums.
"""

from __future__ import annotations

import numpy as np
from numba.extending import register_jitable

from fitline.doubled import Array
from fitline.summary import folds
from fitline.summary.kernel import RUN, TILE
from fitline.summary.lottery import BLOCK, TURN_SEED
from fitline.summary.vector import diagonal_tile, pack_column, read_cell, square_tile

BAND = 160 // TILE
TURNS = folds.stream_of(TURN_SEED)
inlined = register_jitable(forceinline=True, _nrt=False, error_model="numpy")
mixed = inlined(folds.mixed)


def sum_runs(
    layout: Array,  # for each column, and then the weights if there are any: address, stride, kind
    streams: Array,  # the stretches of memory to prefetch
    shift: Array,
    rows: int,
    position: int,  # the number of the first row
    seed: int,
    dealing: Array,  # scratch: the fold at which each round starts, and the rows of this run
    packed: Array,  # the constant, the columns, zeros up to a whole panel, and a row that marks gaps
    beyond: Array,  # scratch: which columns of this run reach past their ends
    tiles: Array,
    fold_rows: Array,
    ends: Array,
    extremes: Array,
    gaps: Array,  # how many each column has; infinite if it holds an infinity
    dropped: Array,
    places: Array,  # this and the rest are a `drawing.Copies`
    copied: Array,
    copied_rows: Array,
    copies: Array,
) -> int:
    """Gives the number of rows dropped."""
    starts, picked, count, lost = dealing[0], dealing[1], len(fold_rows), 0
    block = position // BLOCK  # the first whose share of the sample has not been copied
    for top in range(-(position % count), rows, count * RUN):
        if count > 1:
            first_round = (position + top) // count
            for i in range(RUN):
                starts[i] = np.int64(mixed(np.uint64(first_round + i + seed)) * count)
        for fold in range(count):
            size = pick_rows(top, rows, fold, count, starts, picked)
            if size:
                pack(layout, shift, picked, size, count > 1, packed, ends, extremes, beyond)
                faults = clean(packed, len(ends), len(layout) > len(ends), picked, size, gaps, dropped[lost:])
                lost, fold_rows[fold] = lost + faults, fold_rows[fold] + size - faults
                find_extremes(layout, picked, size, packed[-1], beyond, ends, extremes)
                sum_tiles(packed, tiles[fold], streams, top + (count + fold) * RUN)
        passed = top + count * RUN
        while block * BLOCK - position < rows and min((block + 1) * BLOCK - position, rows) <= passed:
            copied[0] = copy_sampled(layout, rows, position, block, places, copied[0], copied_rows, copies)
            block += 1
    return lost


@inlined
def copy_sampled(
    layout: Array, rows: int, position: int, block: int, places: Array, before: int, copied_rows: Array, copies: Array
) -> int:
    """Copy one block's rows of `lottery.rows_under` while they are in cache. Gives how many rows are now copied."""
    turn, count = np.int64(mixed(np.uint64(block + TURNS)) * BLOCK), before
    for i in range(len(places)):
        copied_rows[count] = block * BLOCK - position + ((places[i] + turn) & (BLOCK - 1))
        count += 0 <= copied_rows[count] < rows
    for j in range(len(copies)):
        address, stride, kind, column = layout[j, 0], layout[j, 1], layout[j, 2], copies[j]
        for i in range(np.uint64(before), np.uint64(count)):
            column[i] = read_cell(address + copied_rows[i] * stride, kind)
    return count


@inlined
def pick_rows(top: int, rows: int, fold: int, count: int, starts: Array, picked: Array) -> int:
    """The rows that one fold gets from the rounds that begin at row `top`. Gives how many there are."""
    for i in range(RUN):
        turn = fold - starts[i]
        picked[i] = top + i * count + (turn + count if turn < 0 else turn)
    if picked[0] >= 0 and picked[RUN - 1] < rows:
        return RUN
    size = 0
    for i in range(RUN):
        picked[size] = picked[i]
        size += 0 <= picked[i] < rows
    for i in range(size, RUN):
        picked[i] = picked[0]  # so that nothing is read past the end
    return size


@inlined
def pack(
    layout: Array,
    shift: Array,
    picked: Array,
    size: int,
    scattered: bool,
    packed: Array,
    ends: Array,
    extremes: Array,
    beyond: Array,
) -> None:
    """Copy a run of each column, less its shift. The weights take the constant's place."""
    base, pitch, marks = np.int64(packed.ctypes.data), packed.strides[0], packed[-1]
    listed = np.int64(picked.ctypes.data) if scattered or size < RUN else 0
    for i in range(RUN):
        marks[i] = 0.0
    for j in range(len(layout)):
        source = layout[j, 0] + (0 if listed else picked[0] * layout[j, 1])
        out = base + (j + 1 if j < len(ends) else 0) * pitch
        low, high = pack_column(source, layout[j, 1], layout[j, 2], listed, shift[j], out, np.int64(marks.ctypes.data))
        if j < len(ends):
            # Of equal values the earliest row is the extreme, and a later fold's run may hold an earlier row.
            lower = low < ends[j, 0] or (low == ends[j, 0] and picked[0] < extremes[j, 0])
            higher = high > ends[j, 1] or (high == ends[j, 1] and picked[0] < extremes[j, 1])
            beyond[j] = lower or higher


@inlined
def clean(packed: Array, columns: int, weighted: bool, picked: Array, size: int, gaps: Array, dropped: Array) -> int:
    """A row with a gap, or past the end, becomes zeros. The others are scaled by the roots of their weights.

    Gives how many had a gap, and lists them in `dropped`.
    """
    constant, marks, faults = packed[0], packed[-1], 0
    if not weighted:
        for i in range(RUN):
            constant[i] = 1.0
    for i in range(RUN):
        faults += marks[i] != 0.0
    if faults:
        faults = 0
        for i in range(size):
            dropped[faults] = i
            faults += marks[i] != 0.0
        for j in range(columns + 1):
            column, blanks, largest = packed[j], 0, 0.0
            for place in range(faults):
                row = np.uint64(dropped[place])  # unsigned, so that indexing needs no check of its sign
                blanks += column[row] != column[row]
                largest = abs(column[row]) if abs(column[row]) > largest else largest
                column[row] = 0.0
            if j:
                gaps[j - 1] += blanks if largest < np.inf else np.inf
        for place in range(faults):
            dropped[place] = picked[dropped[place]]
    for i in range(size, RUN):
        for j in range(columns + 1):
            packed[j, i] = 0.0
    if weighted:
        for i in range(RUN):
            constant[i] = np.sqrt(constant[i])
        for j in range(1, columns + 1):
            column = packed[j]
            for i in range(RUN):
                column[i] *= constant[i]
    return faults


@inlined
def find_extremes(
    layout: Array, picked: Array, size: int, marks: Array, beyond: Array, ends: Array, extremes: Array
) -> None:
    """Where the run may hold a new extreme, look for it among the rows that were kept."""
    for j in range(len(ends)):
        if beyond[j]:
            low, high, lowest, highest = ends[j, 0], ends[j, 1], extremes[j, 0], extremes[j, 1]
            for i in range(size):
                row = picked[i]
                value = read_cell(layout[j, 0] + row * layout[j, 1], layout[j, 2]) + marks[i]
                if value <= low and (value < low or row < lowest):
                    low, lowest = value, row
                if value >= high and (value > high or row < highest):
                    high, highest = value, row
            ends[j, 0], ends[j, 1], extremes[j, 0], extremes[j, 1] = low, high, lowest, highest


@inlined
def sum_tiles(packed: Array, tiles: Array, streams: Array, row_ahead: int) -> None:
    """In bands, so that wide data stays in cache. The last tiles each prefetch one stream, or two if there are many."""
    base, pitch, panels = np.int64(packed.ctypes.data), packed.strides[0], (len(packed) - 1) // TILE
    stream, two_each = min(len(streams) - len(tiles), 0), len(tiles) < len(streams)
    for band in range(0, panels, BAND):
        for left in range(min(band + BAND, panels)):
            for right in range(max(left, band), min(band + BAND, panels)):
                tile = left * panels - left * (left + 1) // 2 + right
                sums = np.int64(tiles.ctypes.data) + tile * tiles.strides[0]
                lefts, rights = base + left * TILE * pitch, base + right * TILE * pitch
                one, two = lefts, sums  # which are in cache already
                if 0 <= stream < len(streams):
                    one = streams[stream, 0] + row_ahead * streams[stream, 1]
                stream += 1
                if two_each and stream < len(streams):
                    two = streams[stream, 0] + row_ahead * streams[stream, 1]
                    stream += 1
                if left == right:
                    diagonal_tile(lefts, rights, pitch, sums, one, two)
                else:
                    square_tile(lefts, rights, pitch, sums, one, two)
