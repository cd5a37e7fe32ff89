"""The kernel's loop over runs of rows. It is compiled by Numba, and never run as Python."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.summary.folds import RUN
from fitline.summary.kernel import TILE
from fitline.summary.vector import diagonal_tile, pack_column, read_cell, square_tile


def sum_runs(
    layout: Array,  # for each column, and then the weights if there are any: address, stride, kind
    streams: Array,
    shift: Array,
    rows: int,
    phase: int,  # how many rows the first run lacks
    runs: Array,
    fold_of_run: Array,
    packed: Array,  # the constant, the columns, zeros up to a whole panel, and two rows of scratch
    tiles: Array,  # with no tiles, the runs are only packed, side by side
    fold_rows: Array,
    ends: Array,
    extremes: Array,
    gaps: Array,  # how many each column has; infinite if it holds an infinity
    beyond: Array,  # scratch: which columns of this run reach past their ends
    dropped: Array,
    count: int,  # of rows dropped so far; the new count is returned
) -> int:
    columns, weighted, tiled = len(ends), len(layout) > len(ends), tiles.shape[1] > 0
    base, pitch = np.int64(packed.ctypes.data), packed.strides[0]
    probe, spare = len(packed) - 1, len(packed) - 2
    panels = spare // TILE
    for turn in range(len(runs)):
        start = max(runs[turn] * RUN - phase, 0)
        size = min((runs[turn] + 1) * RUN - phase, rows) - start
        at = 0 if tiled else turn * RUN
        marks, constant = packed[probe, :RUN], packed[0, at : at + RUN]
        for i in range(RUN):
            marks[i] = 0.0

        # Pack. A short run goes through a spare row, padded with its first value, so that nothing is read past the end.
        for j in range(len(layout)):
            source, stride, kind = layout[j, 0] + start * layout[j, 1], layout[j, 1], layout[j, 2]
            if size < RUN:
                for i in range(RUN):
                    packed[spare, i] = read_cell(source + (i if i < size else 0) * stride, kind)
                source, stride, kind = base + spare * pitch, 8, 0
            out = base + (j + 1 if j < columns else 0) * pitch + 8 * at
            low, high = pack_column(source, stride, kind, shift[j], out, base + probe * pitch)
            beyond[j] = j < columns and (low < ends[j, 0] or high > ends[j, 1])

        # A row that is dropped, or past the end, becomes zeros. The others are scaled by the roots of their weights.
        if not weighted:
            for i in range(RUN):
                constant[i] = 1.0
        faults, before = 0, count
        for i in range(RUN):
            faults += marks[i] != 0.0
        if faults:
            for i in range(size):
                dropped[count] = start + i
                count += marks[i] != 0.0
            for j in range(columns + 1):
                column, blanks, largest = packed[j, at : at + RUN], 0, 0.0
                for place in range(before, count):
                    row = np.uint64(dropped[place] - start)  # unsigned, so that indexing needs no check of its sign
                    blanks += column[row] != column[row]
                    largest = abs(column[row]) if abs(column[row]) > largest else largest
                    column[row] = 0.0
                if j:
                    gaps[j - 1] += blanks if largest < np.inf else np.inf
        for i in range(size, RUN):
            for j in range(columns + 1):
                packed[j, at + i] = 0.0
        if weighted:
            for i in range(RUN):
                constant[i] = np.sqrt(constant[i])
            for j in range(1, columns + 1):
                column = packed[j, at : at + RUN]
                for i in range(RUN):
                    column[i] *= constant[i]
        fold = fold_of_run[runs[turn]]
        fold_rows[fold] += size - (count - before)

        # Where the run may hold a new extreme, look for it among the rows that were kept.
        for j in range(columns):
            if beyond[j]:
                low, high, lowest, highest = ends[j, 0], ends[j, 1], extremes[j, 0], extremes[j, 1]
                for i in range(size):
                    value = read_cell(layout[j, 0] + (start + i) * layout[j, 1], layout[j, 2]) + marks[i]
                    if value < low:
                        low, lowest = value, start + i
                    if value > high:
                        high, highest = value, start + i
                ends[j, 0], ends[j, 1], extremes[j, 0], extremes[j, 1] = low, high, lowest, highest

        if tiled:
            sums, stream = np.int64(tiles.ctypes.data) + fold * tiles.strides[0], 0
            for left in range(base, base + panels * TILE * pitch, TILE * pitch):
                for right in range(left, base + panels * TILE * pitch, TILE * pitch):
                    one, two = left, right
                    if stream < len(streams):
                        one = streams[stream, 0] + (start + size) * streams[stream, 1]
                        stream += 1
                    if stream < len(streams) and len(streams) > tiles.shape[1]:
                        two = streams[stream, 0] + (start + size) * streams[stream, 1]
                        stream += 1
                    if left == right:
                        diagonal_tile(left, right, pitch, sums, one, two)
                    else:
                        square_tile(left, right, pitch, sums, one, two)
                    sums += tiles.strides[1]
    return count
