"""The kernel's loop over runs of rows. It is compiled by Numba, and never run as Python."""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.summary.folds import RUN
from fitline.summary.kernel import TILE
from fitline.summary.vector import diagonal_tile, pack_column, read_cell, square_tile

BAND = 160 // TILE


def sum_runs(
    layout: Array,  # for each column, and then the weights if there are any: address, stride, kind
    streams: Array,
    shift: Array,
    rows: int,
    phase: int,  # how many rows the first run lacks
    fold_of_run: Array,
    packed: Array,  # the constant, the columns, zeros up to a whole panel, and two rows of scratch
    tiles: Array,
    fold_rows: Array,
    ends: Array,
    extremes: Array,
    gaps: Array,  # how many each column has; infinite if it holds an infinity
    beyond: Array,  # scratch: which columns of this run reach past their ends
    dropped: Array,
) -> int:
    """Gives the number of rows dropped."""
    columns, weighted, count = len(ends), len(layout) > len(ends), 0
    base, pitch = np.int64(packed.ctypes.data), packed.strides[0]
    probe, spare = len(packed) - 1, len(packed) - 2
    panels = spare // TILE
    for run in range(len(fold_of_run)):
        start = max(run * RUN - phase, 0)
        size = min((run + 1) * RUN - phase, rows) - start
        marks, constant = packed[probe, :RUN], packed[0, :RUN]
        for i in range(RUN):
            marks[i] = 0.0

        # Pack. A short run goes through a spare row, padded with its first value, so that nothing is read past the end.
        for j in range(len(layout)):
            source, stride, kind = layout[j, 0] + start * layout[j, 1], layout[j, 1], layout[j, 2]
            if size < RUN:
                for i in range(RUN):
                    packed[spare, i] = read_cell(source + (i if i < size else 0) * stride, kind)
                source, stride, kind = base + spare * pitch, 8, 0
            out = base + (j + 1 if j < columns else 0) * pitch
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
                column, blanks, largest = packed[j, :RUN], 0, 0.0
                for place in range(before, count):
                    row = np.uint64(dropped[place] - start)  # unsigned, so that indexing needs no check of its sign
                    blanks += column[row] != column[row]
                    largest = abs(column[row]) if abs(column[row]) > largest else largest
                    column[row] = 0.0
                if j:
                    gaps[j - 1] += blanks if largest < np.inf else np.inf
        for i in range(size, RUN):
            for j in range(columns + 1):
                packed[j, i] = 0.0
        if weighted:
            for i in range(RUN):
                constant[i] = np.sqrt(constant[i])
            for j in range(1, columns + 1):
                column = packed[j, :RUN]
                for i in range(RUN):
                    column[i] *= constant[i]
        fold = fold_of_run[run]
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

        # Sum the tiles in bands, so that wide data stays in cache. The last ones prefetch the next run.
        stream, step = min(len(streams) - tiles.shape[1], 0), TILE * pitch
        for band in range(0, panels, BAND):
            for left in range(min(band + BAND, panels)):
                for right in range(max(left, band), min(band + BAND, panels)):
                    tile = left * panels - left * (left + 1) // 2 + right
                    sums = np.int64(tiles.ctypes.data) + fold * tiles.strides[0] + tile * tiles.strides[1]
                    one, two = base + left * step, sums
                    if 0 <= stream < len(streams):
                        one = streams[stream, 0] + (start + size) * streams[stream, 1]
                    stream += 1
                    if tiles.shape[1] < len(streams) > stream:
                        two = streams[stream, 0] + (start + size) * streams[stream, 1]
                        stream += 1
                    if left == right:
                        diagonal_tile(base + left * step, base + right * step, pitch, sums, one, two)
                    else:
                        square_tile(base + left * step, base + right * step, pitch, sums, one, two)
    return count
