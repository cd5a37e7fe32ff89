"""A row that adds up all the others would wreck a fit, and is refused wherever it stands.

Such a row is half of each column's sum. The summary shows for free whether any row could be, which is rare in honest
data. Only then are the rows read again, to find it and to weigh the odds of a coincidence.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.errors import CellError, FitlineError
from fitline.rows.mapped import Mapped
from fitline.scan.run import Pool, scan_sum
from fitline.sources.base import Batch, Request, Source
from fitline.summary.record import Summary
from fitline.summary.sample import Sample

FEWEST = 7  # rows, with the total: among fewer, as in 1, 2, 3, a sum is no surprise
ROUNDING = 1e-3  # the most that rounding is allowed to have moved a total, as a share of it


class _Match(NamedTuple):
    values: Array
    place: Callable[[], str]


class _Seen(NamedTuple):
    """Counts are by column, and of values measured against half of its sum."""

    matches: list[_Match]
    rivals: Array  # how many are nearly as large, or larger
    halves: Array  # how many are a half of it, and how many a quarter

    def merged(self, later: _Seen) -> _Seen:
        return _Seen((self.matches + later.matches)[-100:], self.rivals + later.rivals, self.halves + later.halves)


def refuse_totals(pool: Pool, source: Source, used: Request) -> None:
    """Two more passes, so ask first whether there could be any. `used` has the columns that are fitted."""
    whole = source
    while isinstance(whole, Mapped):  # a total also counts the rows that were left out
        whole = whole.source
    own = {column.name for column in whole.columns if column.kind == "number"}
    request = Request(tuple(name for name in used.numbers if name in own))
    if not request.numbers:
        return
    with np.errstate(all="ignore"):
        try:
            sums, sizes, counts = scan_sum(pool, whole, request, partial(_sums, request.numbers))
        except CellError:  # in a row that was left out
            sums, sizes, counts = scan_sum(pool, source, request, partial(_sums, request.numbers))
        look = partial(_look, request.numbers, sums / 2)
        seen = scan_sum(pool, source, used, look, _Seen.merged)
    for match in seen.matches:
        if _is_total(match.values, sums, sizes, counts, seen):
            place = match.place()
            # In a folder, every file has a line of that number.
            condition = f' "line() != {place.rpartition(" ")[2]}"' if len(source.paths) < 2 else ""
            raise FitlineError(
                f"{place}: this row holds totals, not an observation.\n"
                f"Delete it, or leave it out with --where{condition}. If it is an observation, give --keep-totals."
            )


def has_giant_row(sample: Sample, rows: int) -> bool:
    """For a pass that leaves no summary of all the rows. A sample holds each column's extremes."""
    for values in sample.batch.numbers.values():
        sizes = np.abs(values[np.isfinite(values)])
        if len(sizes) >= FEWEST:
            second, first = np.partition(sizes, -2)[-2:]
            if first > 1.5 * second and first > 0.3 * rows * abs(np.median(values[np.isfinite(values)])):
                return True
    return False


def could_hold_totals(summary: Summary, filtered: bool) -> bool:
    """`filtered` says that the summary is of only some of the table's rows."""
    count, rows = len(summary.design.inputs), summary.rows
    sums = summary.sums.hi
    weight, *shifted = (sums[0, 0] if len(sums) == 1 else sums[:, 0].sum(axis=0))[: count + 1].tolist()
    if not weight > 0 or rows < (2 if filtered else FEWEST):
        return False
    every_row = not (filtered or summary.dropped or summary.design.weighting)
    within, sizable = True, False
    columns = zip(shifted, summary.shift.tolist(), summary.low.tolist(), summary.high.tolist(), strict=False)
    for i, (offset, shift, low, high) in enumerate(columns, 1):
        mean = shift + offset / weight
        half, extreme = mean * rows / 2, high if high > -low else low
        if every_row:
            if abs(half - extreme) < ROUNDING * abs(half):
                return True
            # Where there are both signs, a total need not be an extreme.
            within = within and low - ROUNDING * abs(low) <= half <= high + ROUNDING * abs(high)
            sizable = sizable or abs(half) > 0.01 * (high - low)
        elif high - low > 1e-9 * abs(high):  # these sums are not the table's, so any row that dwarfs the others counts
            variance = float(sums[:, i, i].sum()) / weight - (offset / weight) * (offset / weight)
            distance = abs(extreme - mean) / math.sqrt(variance) if variance > 0 else 0.0
            dwarfs = distance >= min(0.4 * math.sqrt(rows), 10) and abs(extreme) >= 0.6 * abs(half)
            outweighs = summary.design.weighting and distance < 1.3 and high - low != 1  # its weight is a total too
            if dwarfs or outweighs:
                return True
    return within and sizable


def _table(names: Sequence[str], batch: Batch) -> Array:
    return np.array([batch.numbers[name] for name in names], float)


def _sums(names: Sequence[str], batch: Batch) -> Array:
    """Each column's sum, the sum of its sizes, and how many of its values are not 0."""
    table = np.nan_to_num(_table(names, batch), posinf=0, neginf=0)
    return np.array([table.sum(axis=1), np.abs(table).sum(axis=1), np.count_nonzero(table, axis=1)])


def _look(names: Sequence[str], half: Array, batch: Batch) -> _Seen:
    table = _table(names, batch)
    with np.errstate(all="ignore"):
        share = table / half[:, None]
    agreeing = (np.abs(share - 1) <= ROUNDING).sum(axis=0)
    for values in batch.numbers.values():  # a row with a gap is not fitted
        agreeing[~np.isfinite(values)] = 0
    for labels in batch.labels.values():
        agreeing[labels.codes < 0] = 0
    best = np.flatnonzero(agreeing == max(1, agreeing.max(initial=0)))[-3:]
    matches = [_Match(table[:, row].copy(), partial(batch.where, row)) for row in best.tolist()]
    halves = [(np.abs(share - part) < 0.02 * part).sum(axis=1) for part in (0.5, 0.25)]
    return _Seen(matches, (np.abs(share) > 0.6).sum(axis=1), np.array(halves))


def _is_total(row: Array, sums: Array, sizes: Array, counts: Array, seen: _Seen) -> bool:
    """Each column that adds up multiplies the odds against chance by how precisely it does."""
    chance, telling, others, towers = 1.0, 0, 0, False
    for i, value in enumerate(row.tolist()):
        miss = abs(sums[i] - 2 * value)
        step = min(1.0, 10.0 ** int(Decimal(f"{value:.12g}").as_tuple().exponent))  # of its last digit
        allowed = max(1e-6 * abs(value), min(ROUNDING * abs(value), step * math.sqrt(counts[i])))
        doubling = seen.rivals[i] == 1 and seen.halves[:, i].all()  # 1, 2, 4, 8 ...: each is the sum of those before
        if miss > allowed:
            others += 1
        elif value and counts[i] >= FEWEST and not doubling:
            spread = max(abs(value), 2 * (sizes[i] - abs(value)) / math.sqrt(counts[i]))  # of where a sum might land
            chance *= max(miss, step) / spread
            telling, towers = telling + 1, towers or seen.rivals[i] == 1
    if telling > 1 and not others:
        return bool(chance < 2e-3 if towers else chance * counts.max() < 1e-4)
    return bool(towers and chance < (1e-5 if counts.max() < 20 else 1e-4))
