"""Each column's gaps, range and labels, with no formula and no row dropped. Overviews add."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.sources.base import Batch, LeftOut, Request
from fitline.summary.drawing import Drawing
from fitline.summary.sample import Sample

MOST_LABELS = 10_000  # past this they are not counted, so that memory stays flat


@dataclass(frozen=True, eq=False)
class Overview:
    rows: int
    gaps: Array  # for the columns of numbers, then those of labels
    low: Array
    high: Array
    labels: list[set[str]]
    sample: Sample
    left_out: LeftOut

    def __add__(self, other: Overview) -> Overview:
        labels = [a if len(a) > MOST_LABELS else a | b for a, b in zip(self.labels, other.labels, strict=True)]
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        rest = (self.sample + other.sample, self.left_out + other.left_out)
        return Overview(self.rows + other.rows, self.gaps + other.gaps, low, high, labels, *rest)


def overview_of(request: Request, draw: Drawing, batch: Batch) -> Overview:
    gaps, ends, extremes, labels = [], [], [], []
    for name in request.numbers:
        values = np.asarray(batch.numbers[name], dtype=float)
        gaps.append(np.count_nonzero(np.isnan(values)))
        ends.append([np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)])
        extremes += [(values == end).argmax() for end in ends[-1] if batch.rows]
    for name in request.labels:
        codes, names = batch.labels[name]
        counts = np.bincount(codes + 1, minlength=1)
        gaps.append(counts[0])
        labels.append({names[code] for code in np.flatnonzero(counts[1:])[: MOST_LABELS + 1].tolist()})
    sample = draw(request, batch, np.zeros(0, int), np.array(extremes, int).reshape(-1, 2))
    ranges: Array = np.array(ends).reshape(-1, 2)
    return Overview(batch.rows, np.array(gaps), ranges[:, 0], ranges[:, 1], labels, sample, batch.left_out)
