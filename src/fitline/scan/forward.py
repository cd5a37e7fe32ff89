"""Where to cut the rows in time, so that folds and a holdout only ever predict later rows from earlier ones.

All the rows of one time stay on one side of a cut, whatever series they are of.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.design.bind import Design
from fitline.design.derived import derivations, underlying
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.scan.run import Pool, scan_sum
from fitline.sources.base import Batch, Source
from fitline.summary.folds import Folds
from fitline.words import counted

MOST_TIMES = 1 << 21  # past this many different times, neighbours are counted together


@dataclass(frozen=True)
class Times:
    times: Array  # different, and in order
    rows: Array  # from each time up to the next

    def __add__(self, other: Times) -> Times:
        times, places = np.unique(np.append(self.times, other.times), return_inverse=True)
        rows = np.bincount(places, np.append(self.rows, other.rows), len(times))
        if len(times) > MOST_TIMES:
            times, rows = times[::2], np.add.reduceat(rows, np.arange(0, len(rows), 2))
        return Times(times, rows)

    def nearest(self, shares: Array) -> Array:
        """For each share, the place of the time that has most nearly that share of the rows before it."""
        middles = self.rows.cumsum() - self.rows / 2
        return np.searchsorted(middles, shares * self.rows.sum() * (1 - 1e-12))


def times_of(pool: Pool, source: Source, design: Design) -> Times:
    assert design.time is not None
    request = underlying(derivations(design, [column.name for column in source.columns]), design.request)
    return scan_sum(pool, source, request, partial(_complete_times, design.time))


def _complete_times(time: str, batch: Batch) -> Times:
    gaps = [*map(np.isnan, batch.numbers.values()), *(labels.codes < 0 for labels in batch.labels.values())]
    return Times(*np.unique(batch.numbers[time][~np.logical_or.reduce(gaps)].astype(float), return_counts=True))


def forward_folds(pool: Pool, source: Source, design: Design, count: int, asked: bool) -> Folds:
    """The earlier half of the rows is only ever fitted, and the later half is cut into `count` stretches.

    Unless that many were `asked` for, a short history gets fewer.
    """
    seen = times_of(pool, source, design)
    periods = len(seen.times)
    count = count if asked else max(min(count, periods // 2), 2)
    if periods <= count:
        raise FitlineError(
            f"{count:,} folds in time need {count + 1:,} different times or more, and the rows have {periods:,}.\n"
            "Use fewer --folds."
        )
    # Every stretch has at least one time, even if that takes some from the earlier half.
    order = np.arange(count)
    spare = seen.nearest(0.5 + 0.5 * order / count) - order
    starts = np.maximum.accumulate(spare.clip(1, periods - count)) + order
    return Folds(count + 1, time=design.time, starts=seen.times[starts])


def last_share(pool: Pool, source: Source, design: Design, share: float) -> Folds:
    """Two folds, of which the second is the latest rows."""
    seen = times_of(pool, source, design)
    if len(seen.times) < 2:
        raise FitlineError(
            f"--holdout sets the latest rows aside, and the complete rows have {counted(len(seen.times), 'time')}.\n"
            "Leave out --time, to set rows aside at random."
        )
    start = seen.nearest(np.array([1 - share])).clip(1, len(seen.times) - 1)
    return Folds(2, time=design.time, starts=seen.times[start])
