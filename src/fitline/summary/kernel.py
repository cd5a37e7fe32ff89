"""The tuned kernel: one sweep that shifts, weights, drops gaps, finds ranges and sums products, with no copy of X.

Each run of 256 rows is packed, column by column, into a buffer that stays in cache. Tiles of the upper triangle are
then summed in registers while the next run is prefetched. Wide data is packed the same way and summed by BLAS.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from fitline.compiled import compiled
from fitline.doubled import Array, Doubled, exact_sum
from fitline.summary.blocks import NATIVE
from fitline.summary.folds import RUN, Folds
from fitline.summary.gram import BLAS_NOISE, TILE_NOISE
from fitline.summary.survey import Survey
from fitline.summary.vector import STREAM_BYTES, TILE, TILE_SUMS, diagonal_tile, pack_column, read_cell, square_tile

WIDEST_TILED = 320
BLAS_RUNS = 4
PADDING = 8  # keeps packed columns from falling on the same cache sets


def sweep(
    columns: Sequence[Array], weights: Array | None, shift: Array, folds: Folds | None, position: int
) -> tuple[Doubled, float, Array, Survey]:
    """Each fold's sums, their noise, each fold's number of rows, and what was seen on the way."""
    rows, width = len(columns[0]), len(columns) + 1
    held = [
        c if c.dtype in NATIVE else c.astype(float) for c in ([*columns] if weights is None else [*columns, weights])
    ]
    layout = np.array([(c.__array_interface__["data"][0], c.strides[0], NATIVE[c.dtype]) for c in held], np.int64)
    first_run, phase = divmod(position, RUN) if folds else (0, 0)
    runs = -(-(phase + rows) // RUN)
    fold_of_run = folds.of_runs(first_run, runs) if folds else np.zeros(runs, np.intp)
    fold_rows = np.zeros(folds.count if folds else 1, np.int64)
    ends = np.full((width - 1, 2), [np.inf, -np.inf])
    extremes = np.zeros((width - 1, 2), np.int64)
    gaps = np.zeros(width - 1)
    dropped = np.empty(rows + 1, np.int64)  # untouched pages cost nothing
    panels = -(-width // TILE)
    tiled = width <= WIDEST_TILED
    packed = _aligned(panels * TILE + 2, RUN * (1 if tiled else BLAS_RUNS) + PADDING)
    tiles = np.zeros((len(fold_rows), panels * (panels + 1) // 2 if tiled else 0, 2, TILE_SUMS))
    streams = _streams(layout)
    count = 0

    def run(chosen: Array) -> int:
        data = (layout, streams, np.append(shift, 0.0), rows, phase, chosen, fold_of_run)
        return _sweep(*data, packed, tiles, fold_rows, ends, extremes, gaps, np.zeros(width, bool), dropped, count)

    if tiled:
        count = run(np.arange(runs))
        sums = exact_sum(*(tiles[:, :, part].reshape(len(tiles), -1)[:, _untiling(width)] for part in (0, 1)))
    else:
        sums = Doubled(np.zeros((len(fold_rows), width, width)))
        for fold in range(len(fold_rows)):
            own = np.flatnonzero(fold_of_run == fold)
            for start in range(0, len(own), BLAS_RUNS):
                chosen = own[start : start + BLAS_RUNS]
                count = run(chosen)
                block = packed[:width, : len(chosen) * RUN]
                sums.hi[fold] += block @ block.T  # a wide partition has so few blocks that float64 can add them
        dropped[:count].sort()
    survey = Survey(dropped[:count].copy(), extremes, ends, gaps if np.isfinite(gaps).all() else None)
    return sums, TILE_NOISE if tiled else BLAS_NOISE, fold_rows, survey


def _aligned(rows: int, length: int) -> Array:
    """Zeros that start on a cache line."""
    room = np.zeros(rows * length + 8)
    start = -room.__array_interface__["data"][0] % 64 // 8
    return room[start : start + rows * length].reshape(rows, length)


def _streams(layout: Array) -> Array:
    """The memory that one run reads, in stretches to prefetch: where each starts, and how far it moves with a row."""
    stretches: list[tuple[int, int]] = []
    end = 0
    for address, stride in sorted(map(tuple, layout[:, :2].tolist())):
        # The columns of a C-ordered array share one stretch. Where few of a row's bytes are used, none is worth it.
        if address >= end and 0 < stride <= 32 * len(layout):
            end = address + stride * RUN
            stretches += [(start, stride) for start in range(address, end, STREAM_BYTES)]
    return np.array(stretches, np.int64).reshape(-1, 2)


@cache
def _untiling(width: int) -> Array:
    """For each entry of the symmetric matrix, its place among the tiles."""
    index = np.arange(width)
    (panel, i), (other, j) = divmod(np.minimum.outer(index, index), TILE), divmod(np.maximum.outer(index, index), TILE)
    tile = panel * -(-width // TILE) - panel * (panel - 1) // 2 + other - panel
    return tile * TILE_SUMS + i * TILE + j


@compiled(
    "i8(i8[:,::1], i8[:,::1], f8[::1], i8, i8, i8[::1], i8[::1], f8[:,::1], f8[:,:,:,::1], i8[::1], f8[:,::1],"
    " i8[:,::1], f8[::1], b1[::1], i8[::1], i8)"
)
def _sweep(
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
