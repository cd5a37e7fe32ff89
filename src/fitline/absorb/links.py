"""Which levels meet in a row, and what follows from that alone: singletons, connected sets, degrees of freedom."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array


class Links(NamedTuple):
    """A link is one level from each absorbed column. It stands for a row, or for several that have those levels."""

    codes: tuple[Array, ...]
    weights: Array | None  # None if every link is one row of weight 1

    @property
    def size(self) -> int:
        return len(self.codes[0])

    def recoded(self, new: Sequence[Array]) -> Links:
        """`new` has each level's new code, for each column."""
        return self._replace(codes=tuple(table.take(codes) for table, codes in zip(new, self.codes, strict=True)))

    def chosen(self, places: Array) -> Links:
        return Links(
            tuple(codes[places] for codes in self.codes), None if self.weights is None else self.weights[places]
        )


def joined(parts: Iterable[Links], size: int, counts: Sequence[int]) -> Links:
    """`size` is their total. Once links clearly outnumber the ways for the levels to meet, equal ones become one."""
    ways = math.prod(counts)
    if size <= 1.25 * ways or ways >= 2**31:
        first, *others = parts = list(parts)
        if not others:
            return first
        codes = tuple(map(np.concatenate, zip(*(part.codes for part in parts), strict=True)))
        if all(part.weights is None for part in parts):
            return Links(codes, None)
        return Links(
            codes, np.concatenate([np.ones(part.size) if part.weights is None else part.weights for part in parts])
        )
    totals = np.zeros(ways)
    for part in parts:
        place = part.codes[0].copy()
        for each, count in zip(part.codes[1:], counts[1:], strict=True):
            place *= count
            place += each
        np.add.at(totals, place, 1.0 if part.weights is None else part.weights)
    met = np.flatnonzero(totals).astype(np.int32)
    weights, columns = totals[met], []
    for count in reversed(counts):
        met, each = np.divmod(met, count)
        columns.append(each)
    return Links(tuple(reversed(columns)), weights)


def singletons(links: Links, rows: Sequence[Array]) -> Iterator[tuple[int, Array, Array]]:
    """Rounds of rows that are alone in a level: the column, the levels, and their links. `rows` is counted down.

    Dropping such a row may leave another alone. Each level keeps the sum of its links' places, which is the place of
    its last link once only one is left. So a round costs only as much as it drops, however long the chain.
    """
    suspects = [np.flatnonzero(count == 1) for count in rows]
    if not any(map(len, suspects)):
        return
    place_sums = [np.zeros(len(count), np.int64) for count in rows]
    for total, codes in zip(place_sums, links.codes, strict=True):
        np.add.at(total, codes, np.arange(links.size))
    while any(map(len, suspects)):
        for column, count in enumerate(rows):
            levels = np.unique(suspects[column][count[suspects[column]] == 1])
            places = place_sums[column][levels]
            for other, codes in enumerate(links.codes):
                np.subtract.at(rows[other], codes[places], 1.0)
                np.subtract.at(place_sums[other], codes[places], places)
                suspects[other] = np.concatenate([suspects[other], codes[places]])
            suspects[column] = levels[:0]
            yield column, levels, places


class Split(NamedTuple):
    """Two absorbed columns whose levels fall into sets that no row connects, and the set of each level."""

    first: int
    second: int
    first_sets: Array
    second_sets: Array

    @property
    def sets(self) -> int:
        return int(self.second_sets.max()) + 1


def splits_of(links: Links, counts: Sequence[int]) -> list[Split]:
    """The pairs of columns that have more than one connected set."""
    splits = []
    for first, second in combinations(np.argsort(counts)[::-1].tolist(), 2):
        sets = _connected(links.codes[first], links.codes[second], counts[first], counts[second])
        if sets is not None:
            splits.append(Split(first, second, *sets))
    return splits


def _connected(many: Array, few: Array, many_count: int, few_count: int) -> tuple[Array, Array] | None:
    """Levels of the smaller column are joined whenever they meet the same level of the larger. None for one set."""
    partner = np.full(many_count, -1, np.int32)
    leader = np.arange(few_count, dtype=np.int32)  # the lowest level that each is known to be joined to
    start, stop = 0, 1 << 13
    while start < len(many):  # in growing pieces, since well-mixed data is all one set long before its end
        levels, others = many[start:stop], few[start:stop]
        new = partner[levels] < 0
        partner[levels[new]] = others[new]
        leader = led(leader, partner[levels], others)
        if not leader.any():
            return None
        start, stop = stop, stop + min(stop, 1 << 22)
    sets = np.unique(leader, return_inverse=True)[1].astype(np.int32)
    return sets[partner], sets


def led(leader: Array, ones: Array, others: Array) -> Array:
    """The leaders, once each of `ones` is joined to its fellow in `others`."""
    while len(ones):
        ones, others = leader[ones], leader[others]
        apart = ones != others
        ones, others = ones[apart], others[apart]
        np.minimum.at(leader, np.maximum(ones, others), np.minimum(ones, others))
        while not np.array_equal(higher := leader[leader], leader):
            leader = higher
    return leader


def free_levels(counts: Sequence[int], splits: Sequence[Split], among: Sequence[int]) -> int:
    """How many parameters the levels of the columns `among` them take: exact for one or two, and never too few.

    A column repeats one that is already counted once for each connected set that they have.
    """
    sets = {frozenset((split.first, split.second)): split.sets for split in splits}
    counted, waiting = list(among[:1]), list(among[1:])
    total = sum(counts[column] for column in among)
    while waiting:
        repeated, column = max((sets.get(frozenset((old, new)), 1), new) for old in counted for new in waiting)
        total -= repeated
        counted.append(column)
        waiting.remove(column)
    return total
