"""Batches as one, for a table that is small enough to hold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.sources.base import Batch, Labels


def whole(batches: Sequence[Batch]) -> Batch:
    """Each row is still found by `where`, but `lines` only number the rows."""
    if len(batches) == 1:
        return batches[0]
    starts = np.cumsum([0, *(batch.rows for batch in batches)])

    def where(row: int) -> str:
        place = int(np.searchsorted(starts, row, side="right")) - 1
        return batches[place].where(row - starts[place])

    first, rows = batches[0], int(starts[-1])
    numbers = {name: np.concatenate([batch.numbers[name] for batch in batches]) for name in first.numbers}
    labels = {name: _recoded([batch.labels[name] for batch in batches]) for name in first.labels}
    return first._replace(
        rows=rows, numbers=numbers, labels=labels, lines=lambda: np.arange(rows) + 1, where=where, origins=None
    )


def _recoded(parts: Sequence[Labels]) -> Labels:
    known: dict[str, int] = {}
    codes = [np.array([*(known.setdefault(name, len(known)) for name in names), -1])[own] for own, names in parts]
    return Labels(np.concatenate(codes), list(known))
