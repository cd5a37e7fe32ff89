"""The one costly step in finding the effects: a sweep over the links, with the largest column solved on the way.

Given the other columns' effects, each level of the largest column is just the mean of what they leave. So its links
are kept together, and a sweep needs no array of its size. Eight columns of data go at once, as one vector.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from fitline.absorb.links import Links
from fitline.doubled import Array
from fitline.native.lanes import LANES, aligned_zeros, load, plus_times, store, zeros
from fitline.native.loop import Loop
from fitline.summary.index import COMPILED_FROM

PIECE_LINKS, MOST_PIECES = 1 << 17, 16
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
NO_WEIGHTS, NO_MEANS = np.empty(0), np.empty((0, LANES))


@dataclass(frozen=True, eq=False)
class Grouped:
    """The links in the order of the largest column's levels, which are called groups here."""

    starts: Array  # each group's first link, and then the end
    others: Array  # for each link its other levels, which are numbered on from one column to the next
    weights: Array  # empty if all are 1
    count: int  # of the other levels

    @property
    def pieces(self) -> int:
        """They depend on the data alone, so the number of threads cannot change the rounding."""
        return int(np.clip(len(self.others) // max(PIECE_LINKS, 16 * self.count), 1, MOST_PIECES))

    def sweep(self, effects: Array, means: Array = NO_MEANS, each: Map = map) -> Array:
        """For each other level, the weighted sum of its rows' fitted values.

        A group's effect is its entry in `means` less the mean of its rows' other effects, and replaces that entry.
        With no `means` they are 0, and the result is K @ effects, for the matrix K that `solver.py` describes.
        """
        pieces, effects = self.pieces, widened(effects)
        cuts = np.searchsorted(self.starts, np.linspace(0, len(self.others), pieces + 1)).tolist()
        run = _sweep if len(self.others) >= COMPILED_FROM else _sweep.plain

        def piece(ends: tuple[int, int]) -> Array:
            sums = aligned_zeros(*effects.shape)
            run(*ends, self.starts, self.others, self.weights, effects, means, sums)
            return sums

        return reduce(operator.iadd, (each if pieces > 1 else map)(piece, pairwise(cuts)))


def widened(columns: Array) -> Array:
    """A copy with LANES columns."""
    wide = aligned_zeros(len(columns), LANES)
    wide[:, : columns.shape[1]] = columns
    return wide


def grouped(links: Links, counts: Sequence[int], order: Sequence[int]) -> Grouped:
    """`order` lists the columns, the largest first."""
    groups, *others = (links.codes[column] for column in order)
    firsts = np.cumsum([0, *(counts[column] for column in order[1:])]).tolist()
    starts, places = np.zeros(counts[order[0]] + 1, np.int64), np.empty(links.size, np.int64)
    (_sort if links.size >= COMPILED_FROM else _sort.plain)(groups, starts, places)
    table = np.empty((links.size, len(others)), np.int32)
    for column, codes in enumerate(others):
        table[places, column] = codes + firsts[column]
    weights = NO_WEIGHTS
    if links.weights is not None:
        weights = np.empty(links.size)
        weights[places] = links.weights
    return Grouped(starts, table, weights, firsts[-1])


def _sort_links(groups: Array, starts: Array, places: Array) -> int:
    """A counting sort: where each group starts, and the place that each link goes to."""
    for link in range(len(groups)):
        group = np.uint64(groups[link] + 1)
        places[link] = starts[group]
        starts[group] += 1
    for end in range(1, len(starts)):
        starts[end] += starts[end - 1]
    for link in range(len(groups)):
        places[link] += starts[np.uint64(groups[link])]
    return 0


def _sort_plainly(groups: Array, starts: Array, places: Array) -> int:
    starts[1:] = np.bincount(groups, minlength=len(starts) - 1).cumsum()
    places[np.argsort(groups, kind="stable")] = np.arange(len(groups))
    return 0


def _sweep_groups(
    first: int, last: int, starts: Array, others: Array, weights: Array, effects: Array, means: Array, sums: Array
) -> int:
    for group in range(first, last):
        links = range(starts[group], starts[group + 1])
        total, of_others = 0.0, zeros()
        for link in links:
            total += _weight(weights, link)
            of_others = plus_times(of_others, _with_effects(zeros(), others, link, effects), _weight(weights, link))
        own = plus_times(load(means, group, 0) if len(means) else zeros(), of_others, -1 / total)
        if len(means):
            store(means, group, 0, own)
        for link in links:
            fitted = _with_effects(own, others, link, effects)
            for column in range(others.shape[1]):
                level = others[np.uint64(link), column]
                store(sums, level, 0, plus_times(load(sums, level, 0), fitted, _weight(weights, link)))
    return 0


def _weight(weights: Array, link: int) -> float:
    return weights[np.uint64(link)] if len(weights) else 1.0


def _with_effects(total: Array, others: Array, link: int, effects: Array) -> Array:
    for column in range(others.shape[1]):
        total = plus_times(total, load(effects, others[np.uint64(link), column], 0), 1.0)
    return total


def _sweep_plainly(
    first: int,
    last: int,
    starts: Array,
    others: Array,
    weights: Array,
    effects: Array,
    means: Array,
    sums: Array,
) -> int:
    links = slice(starts[first], starts[last])
    levels, begins = others[links], starts[first:last] - starts[first]
    weight = (weights[links] if len(weights) else np.ones(len(levels)))[:, None]
    fitted = effects[levels].sum(axis=1)
    own = -np.add.reduceat(fitted * weight, begins) / np.add.reduceat(weight, begins)
    if len(means):
        own = means[first:last] = own + means[first:last]
    fitted = (fitted + np.repeat(own, np.diff(starts[first : last + 1]), axis=0)) * weight
    for column in levels.T:
        sums += np.column_stack([np.bincount(column, lane, len(sums)) for lane in fitted.T])
    return 0


def _sweep_example() -> tuple[Any, ...]:
    effects, means = np.sqrt(np.arange(4.0 * LANES)).reshape(4, LANES), np.ones((2, LANES))
    others = [[0, 2], [1, 3], [0, 3], [1, 2], [1, 3]]
    return 0, 2, [0, 2, 5], others, [1, 2, 3, 4, 5], effects, means, 0 * effects


_sort = Loop(_sort_links, plain=_sort_plainly, example=lambda: ([1, 0, 1, 2], [0] * 4, [0] * 4))
_sweep = Loop(_sweep_groups, plain=_sweep_plainly, example=_sweep_example)
