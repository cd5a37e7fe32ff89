"""The tuned kernel: one sweep that shifts, weights, drops gaps, finds ranges and sums products, with no copy of X.

Each run of 256 rows is packed, column by column, into a buffer that stays in cache. Tiles of the upper triangle are
then summed in registers while the next run is prefetched.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fitline.doubled import Array, Doubled
from fitline.native.loop import Recipe, Run, checked_code, source_of
from fitline.native.machine import processor
from fitline.summary.blocks import NATIVE
from fitline.summary.drawing import Copies, room_for
from fitline.summary.folds import Folds, mixed, stream_of
from fitline.summary.lottery import BLOCK, TURN_SEED, rows_under
from fitline.summary.survey import Survey

RUN = 256
# Numbers in a vector, and the side of the largest tile of vectors that fits the registers.
_FEATURES = processor()[1].split(",")
LANES, TILE = (8, 4) if "+avx512f" in _FEATURES else (4, 3) if "+avx" in _FEATURES else (2, 4)
TILE_SUMS = -(-TILE * TILE // LANES) * LANES  # a tile's sums, padded to whole vectors
STREAM_BYTES = RUN * 8  # how much a tile prefetches from each of its two streams
PADDING = 8  # keeps packed columns from falling on the same cache sets


_loading = threading.Lock()


def machine_code() -> Run | None:
    """The compiled loop for `sweep`, or None where BLAS must do the work instead."""
    with _loading:
        return _loaded()


@cache
def _loaded() -> Run | None:
    files = [Path(__file__).with_name(name).read_bytes() for name in ("runs.py", "vector.py")]
    recipe = Recipe(
        "sum_runs",
        (files, source_of(mixed, []), BLOCK, TURN_SEED, RUN, LANES, TILE),
        lambda: import_module("fitline.summary.runs").sum_runs,
    )
    example: list[Any] = []

    def keep_arguments(*arguments: Any) -> int:
        example.extend(arguments)
        return 0

    sweep(keep_arguments, [np.zeros(1)], None, np.zeros(1), None, 0)
    return checked_code(recipe, example, _gives_known_answer)


def _gives_known_answer(run: Run) -> bool:
    """On small whole numbers of every type, with a gap, weights and a short last run, every sum must be exact."""
    table = np.arange(600 * 5).reshape(600, 5) ** 2 % 23
    weights, shift = (table[:, 0] % 3 + 1.0) ** 2, np.arange(5.0)
    columns = [*(table[:, place].astype(kind) for place, kind in enumerate(NATIVE)), table[:, 4]]
    columns[0][7] = np.nan
    rows = np.column_stack([np.ones(600), table - shift])
    for folds in (Folds(1), Folds(2)):
        copies = room_for(0.1, 600, 5)
        sums, _, survey = sweep(run, columns, weights, shift, folds, 1, copies)
        shares = (folds.dealt(1, 600) == np.arange(folds.count)[:, None]) * weights * (np.arange(600) != 7)
        if not np.array_equal(sums.hi, (rows.T * shares[:, None]) @ rows) or survey.dropped.tolist() != [7]:
            return False
    return np.array_equal(copies.numbers[4, : copies.filled[0]], columns[4][rows_under(0.1, 1, 600)])


def sweep(
    run: Run,
    columns: Sequence[Array],
    weights: Array | None,
    shift: Array,
    folds: Folds | None,
    position: int,
    copies: Copies | None = None,
) -> tuple[Doubled, Array, Survey]:
    """Each fold's sums and number of rows, and what was seen on the way."""
    rows, width = len(columns[0]), len(columns) + 1
    held = [
        c if c.dtype in NATIVE else c.astype(float) for c in ([*columns] if weights is None else [*columns, weights])
    ]
    layout = np.array([(c.__array_interface__["data"][0], c.strides[0], NATIVE[c.dtype]) for c in held], np.int64)
    fold_rows = np.zeros(folds.count if folds else 1, np.int64)
    ends = np.full((width - 1, 2), [np.inf, -np.inf])
    extremes = np.zeros((width - 1, 2), np.int64)
    gaps = np.zeros(width - 1)
    dropped = np.empty(rows + 1, np.int64)  # untouched pages cost nothing
    panels = -(-width // TILE)
    packed = _aligned(panels * TILE + 1, RUN + PADDING)
    tiles = np.zeros((len(fold_rows), panels * (panels + 1) // 2, 2, TILE_SUMS))
    given = (layout, _streams(layout), np.append(shift, 0.0), rows, position, stream_of(folds.seed if folds else 0))
    _, *sampled = copies or room_for(-1 / BLOCK, 0, 0)  # a bar below every ticket
    scratch = (np.zeros((2, RUN), np.int64), packed, np.zeros(width, bool))
    count = run(*given, *scratch, tiles, fold_rows, ends, extremes, gaps, dropped, *sampled)

    flat, places = tiles.reshape(len(tiles), -1), _untiling(width)
    sums = Doubled(flat.take(places, axis=1), flat[:, TILE_SUMS:].take(places, axis=1))
    dropped = np.sort(dropped[:count]) if folds else dropped[:count].copy()
    return sums, fold_rows, Survey(dropped, extremes, ends, gaps if np.isfinite(gaps).all() else None)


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


@lru_cache(maxsize=2)
def _untiling(width: int) -> Array:
    """For each entry of the symmetric matrix, the place of its high part among the tiles."""
    panel, within = divmod(np.arange(width), TILE)
    first_tile = panel * -(-width // TILE) - panel * (panel + 1) // 2  # of a row of tiles, were it not a triangle
    upper = np.add.outer(first_tile * 2 * TILE_SUMS + within * TILE, panel * 2 * TILE_SUMS + within)
    return np.where(np.tri(width, dtype=bool), upper.T, upper)
