"""Which cell of each label term a row is in. `cell_sums.py` adds them up."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.design.encoding import too_many_labels
from fitline.doubled import Array, Doubled
from fitline.sources.base import Batch
from fitline.sources.cells.identity import Tally
from fitline.summary.record import MAX_CELLS, CellKey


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


def with_dummies(table: Any, blocks: Sequence[CellBlock]) -> Any:
    """The table with a column for each cell. For a few cells in a few rows, that is quicker to sum than to scatter."""

    def widened(part: Array, one: float) -> Array:
        inside = (block.codes == np.arange(len(block.keys))[:, None] for block in blocks)
        values = (part[block.place - 1] if block.place else one for block in blocks)
        return np.concatenate([part, *map(np.multiply, inside, values)])

    if isinstance(table, Doubled):
        return Doubled(widened(table.hi, 1.0), widened(table.lo, 0.0))
    return widened(table, 1.0)
