"""What absorbed effects need from the rows: each level's sums, the sums of products, and which levels meet. It adds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fitline.absorb.levels import Levels, absorbed_columns
from fitline.absorb.links import Links, compacted, joined
from fitline.design.encoding import Encoding
from fitline.design.matrix import Matrix, design_matrix
from fitline.design.values import evaluate, row_weights
from fitline.doubled import Array, Doubled, doubled, rounded, row_products
from fitline.errors import FitlineError
from fitline.sources.base import Batch
from fitline.summary.index import COMPILED_FROM
from fitline.summary.keyed import Keyed, keys_in, keys_of
from fitline.summary.scatter import add_by

MOST_SUMS = 1 << 29  # of one absorbed column: 4 GB


class Columns(NamedTuple):
    """The columns that are summed: [1, features, target], each less its shift."""

    encoding: Encoding
    shift: Array

    def are_in(self, batch: Batch) -> bool:
        """Rows that are only scored need not have the instruments."""
        design = self.encoding.design
        return batch.numbers.keys() >= set(design.inputs) and batch.labels.keys() >= set(design.predictors.labels)

    def matrix(self, batch: Batch) -> Matrix:
        features = design_matrix(self.encoding, batch, self.shift)
        target = evaluate([(self.encoding.design.target,)], batch)[0]
        return replace(features, numeric={**features.numeric, len(self.shift) - 1: target})

    def chunks(self, batch: Batch) -> Iterator[tuple[slice, Array]]:
        """The rows a few at a time, as columns by rows. A row with a gap has a NaN."""
        matrix = self.matrix(batch)
        return ((chunk, matrix.dense(chunk)) for chunk in matrix.chunks())


@dataclass(frozen=True, eq=False)
class LevelSums:
    """For each absorbed column, each level's weighted sums of the columns; then with weights, its number of rows."""

    keyed: tuple[Keyed, ...]
    products: Doubled
    links: Links | None  # None for one absorbed column
    longest: Array  # for each absorbed column, the most rows that went into one running sum

    def __add__(self, other: LevelSums) -> LevelSums:
        keyed, places = zip(
            *(ours.merged(theirs) for ours, theirs in zip(self.keyed, other.keyed, strict=True)), strict=True
        )
        for each in keyed:
            _check_size(*each.sums.shape)
        links = None
        if self.links and other.links:
            recoded = tuple(new.take(codes) for new, codes in zip(places, other.links.codes, strict=True))
            links = joined(self.links, other.links._replace(codes=recoded), [len(each.keys) for each in keyed])
        return LevelSums(keyed, self.products + other.products, links, np.maximum(self.longest, other.longest))


def sum_levels(columns: Columns, batch: Batch) -> LevelSums:
    design = columns.encoding.design
    coded = [keys_in(batch, absorbed_columns(term)) for term in design.absorbed]
    codes, weights = [each for each, _ in coded], row_weights(design, batch)
    totals = Totals([len(keys) for _, keys in coded], len(columns.shift), batch.rows, bool(design.weighting))
    used = np.ones(batch.rows, bool)
    for chunk, block in columns.chunks(batch):
        weight = None if weights is None else weights[chunk]
        if not np.isfinite(block.sum() + (0 if weight is None else weight.sum())):
            used[chunk] = np.isfinite(block).all(axis=0) & (True if weight is None else np.isfinite(weight))
        totals.add(block, [each[chunk] for each in codes], weight, used[chunk], bool(design.counts))
    links = None
    if len(codes) > 1:
        links = Links(tuple(codes), weights if design.weighting else None)
        links = compacted(links if used.all() else links.chosen(used), [len(keys) for _, keys in coded])
    keyed = tuple(Keyed(keys, sums) for (_, keys), sums in zip(coded, totals.levels, strict=True))
    return LevelSums(keyed, totals.products, links, totals.longest)


class Totals:
    """The running sums of one batch."""

    def __init__(self, counts: Sequence[int], width: int, rows: int, weighted: bool) -> None:
        for count in counts:
            _check_size(count, width)
        self.levels = [np.zeros((count, width + weighted)) for count in counts]
        self.products = Doubled(np.zeros((width, width)))
        self.weighted, self.compiled = weighted, rows >= COMPILED_FROM

    def add(self, block: Any, codes: Sequence[Array], weights: Array | None, used: Array, counts: bool) -> None:
        """The block is columns by rows. If it is `Doubled`, so are its products."""
        if not used.all():
            block, codes = block[:, used], [each[used] for each in codes]
            weights = None if weights is None else weights[used]
        scaled = block * weights if self.weighted else block
        if isinstance(block, Doubled):
            self.products += row_products(scaled, block) if used.any() else 0.0
        else:
            self.products += scaled @ block.T
        table = rounded(scaled)
        if self.weighted:
            assert weights is not None
            table = np.vstack([table, np.ceil(weights) if counts else np.ones(len(weights))])
        for each, sums in zip(codes, self.levels, strict=True):
            add_by(each, table, sums, compiled=self.compiled)

    @property
    def longest(self) -> Array:
        return np.array([sums[:, -1 if self.weighted else 0].max(initial=0) for sums in self.levels])


@dataclass(frozen=True, eq=False)
class LeftOver:
    """The sums of what some effects leave of the columns, over the rows that are fitted."""

    keyed: tuple[Keyed, ...]  # by the levels' codes
    products: Doubled
    whole: Doubled  # the products of the columns themselves
    longest: Array

    def __add__(self, other: LeftOver) -> LeftOver:
        keyed = tuple(ours + theirs for ours, theirs in zip(self.keyed, other.keyed, strict=True))
        return LeftOver(
            keyed, self.products + other.products, self.whole + other.whole, np.maximum(self.longest, other.longest)
        )


def sum_left_over(
    columns: Columns, levels: Sequence[Levels], effects: Sequence[Array], extended: bool, batch: Batch
) -> LeftOver:
    """`effects` are those of [features, target]. With `extended`, taking them away rounds nothing."""
    design = columns.encoding.design
    codes, weights = [each.of_rows(batch) for each in levels], row_weights(design, batch)
    present, keys = zip(*(keys_of([each.astype(np.int64)]) for each in codes), strict=True)
    width = len(columns.shift)
    left = Totals(list(map(len, keys)), width, batch.rows, bool(design.weighting))
    whole = Totals([], width, batch.rows, bool(design.weighting))
    fitted = np.logical_and.reduce([each >= 0 for each in codes] + ([] if weights is None else [np.isfinite(weights)]))
    with np.errstate(invalid="ignore"):
        for chunk, values in (columns._replace(shift=0 * columns.shift) if extended else columns).chunks(batch):
            used, weight = fitted[chunk] & np.isfinite(values).all(axis=0), None if weights is None else weights[chunk]
            block = doubled(values) - columns.shift[:, None] if extended else values
            whole.add(rounded(block), [], weight, used, bool(design.counts))
            for each, table in zip(codes, effects, strict=True):
                block[1:] = block[1:] - table.take(each[chunk], axis=0).T
            left.add(block, [each[chunk] for each in present], weight, used, bool(design.counts))
    return LeftOver(tuple(map(Keyed, keys, left.levels)), left.products, whole.products, left.longest)


def _check_size(levels: int, width: int) -> None:
    if levels * width > MOST_SUMS:
        raise FitlineError(
            f"{levels:,} absorbed levels with {width - 2:,} terms are too many: the limit is {MOST_SUMS:,} sums.\n"
            "Absorb the label columns among the features too, by writing them after the bar."
        )
