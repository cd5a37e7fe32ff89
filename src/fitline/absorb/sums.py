"""What absorbed effects need beyond the summary: each level's sums, and which levels meet. It adds."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fitline.absorb.levels import Levels, absorbed_columns
from fitline.absorb.links import Links, joined
from fitline.design.bind import Design
from fitline.design.encoding import Encoding
from fitline.design.matrix import Matrix, design_matrix
from fitline.design.values import evaluate, row_weights
from fitline.doubled import Array, Doubled, is_wide, rounded, row_products, widened
from fitline.errors import FitlineError
from fitline.native.lanes import aligned_zeros, as_rows, padded
from fitline.sources.base import Batch
from fitline.summary.index import COMPILED_FROM
from fitline.summary.keyed import Keyed, Several, keys_in, keys_of, merged
from fitline.summary.scatter import add_by, chunks_of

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

    def exactly(self, matrix: Matrix, chunk: slice) -> Doubled:
        """Some of its rows, with nothing rounded by the shift."""
        block = Doubled(replace(matrix, shift=0 * self.shift).dense(chunk))
        for place, values in matrix.numeric.items():
            if is_wide(values):
                block[place] = widened(values[chunk])
        return block - self.shift[:, None]


@dataclass(frozen=True, eq=False)
class LevelSums:
    """For each absorbed column, each level's weighted sums of the columns; then with weights, its number of rows."""

    keyed: tuple[Keyed, ...]
    links: Links | None  # None for one absorbed column
    longest: Array  # for each absorbed column, the most rows that went into one running sum

    @property
    def cells(self) -> int:
        return Several(self.keyed).cells

    @classmethod
    def total(cls, parts: Sequence[LevelSums]) -> LevelSums:
        keyed, places = zip(*map(merged, zip(*(part.keyed for part in parts), strict=True)), strict=True)
        for each in keyed:
            _check_size(*each.sums.shape)
        links, own = None, [part.links for part in parts if part.links]
        if own:
            recoded = map(Links.recoded, own, zip(*places, strict=True))
            links = joined(recoded, sum(each.size for each in own), [len(each.keys) for each in keyed])
        return cls(keyed, links, np.max([part.longest for part in parts], axis=0))


@np.errstate(all="ignore")  # the summary refuses a value that is too large, by its name
def sum_levels(columns: Columns, batch: Batch) -> LevelSums:
    design, matrix = columns.encoding.design, columns.matrix(batch)
    coded = [keys_in(batch, absorbed_columns(term)) for term in design.absorbed]
    codes, weights = [each for each, _ in coded], row_weights(design, batch)
    totals = Totals(design, [len(keys) for _, keys in coded], len(columns.shift), batch.rows)
    used = np.ones(batch.rows, bool) if weights is None else np.isfinite(weights)
    for chunk in chunks_of(batch.rows, len(columns.shift)):
        block = matrix.dense(chunk)
        if not np.isfinite(block @ np.ones(block.shape[1])).all():
            used[chunk] &= np.isfinite(block).all(axis=0)
        totals.add(
            block,
            [each[chunk] for each in codes],
            None if weights is None else weights[chunk],
            used[chunk],
            products=False,
        )
    links = None
    if len(codes) > 1:
        links = Links(tuple(codes), weights.copy() if design.weighting and weights is not None else None)
        links = joined([links if used.all() else links.chosen(used)], batch.rows, [len(keys) for _, keys in coded])
    keyed = tuple(Keyed(keys, sums) for (_, keys), sums in zip(coded, totals.levels, strict=True))
    return LevelSums(keyed, links, totals.longest)


class Totals:
    """The running sums of one batch."""

    def __init__(self, design: Design, counts: Sequence[int], width: int, rows: int) -> None:
        for count in counts:
            _check_size(count, width)
        self.design, self.compiled, self.rows_at = design, rows >= COMPILED_FROM, rows_place(design, width)
        self.levels = [aligned_zeros(count, padded(max(width, self.rows_at + 1))) for count in counts]
        self.products = Doubled(np.zeros((width, width)))

    def add(
        self, block: Any, codes: Sequence[Array], weights: Array | None, used: Array, products: bool = True
    ) -> None:
        """The block is columns by rows. If it is `Doubled`, so are its products."""
        weights = weights if self.design.weighting else None
        if not used.all():
            block, codes = block[:, used], [each[used] for each in codes]
            weights = None if weights is None else weights[used]
        scaled = block if weights is None else block * weights
        if products and used.any():
            self.products += row_products(scaled, block) if isinstance(block, Doubled) else scaled @ block.T
        table = rounded(scaled)
        if weights is not None:  # a row that counts as two observations is not alone
            table = np.vstack([table, np.ceil(weights) if self.design.counts else np.ones(len(weights))])
        rows = as_rows(table) if codes else table
        for each, sums in zip(codes, self.levels, strict=True):
            add_by(each, rows, sums, compiled=self.compiled)

    @property
    def longest(self) -> Array:
        return np.array([sums[:, self.rows_at].max(initial=0) for sums in self.levels])


def rows_place(design: Design, width: int) -> int:
    """Where a level's sums have its number of rows: after the columns, unless the constant's sum is that already."""
    return width if design.weighting else 0


@dataclass(frozen=True, eq=False)
class LeftOver:
    """The sums of what some effects leave of the columns, over the rows that are fitted."""

    keyed: tuple[Keyed, ...]  # by the levels' codes
    products: Doubled
    whole: Doubled  # the products of the columns themselves
    longest: Array

    @property
    def cells(self) -> int:
        return Several(self.keyed).cells

    @classmethod
    def total(cls, parts: Sequence[LeftOver]) -> LeftOver:
        products, whole = (
            reduce(operator.add, each) for each in zip(*((p.products, p.whole) for p in parts), strict=True)
        )
        keyed = Several.total([Several(part.keyed) for part in parts]).each
        return cls(keyed, products, whole, np.max([part.longest for part in parts], axis=0))


def sum_left_over(
    columns: Columns, levels: Sequence[Levels], effects: Sequence[Array], extended: bool, batch: Batch
) -> LeftOver:
    """`effects` are those of [features, target]. With `extended`, taking them away rounds nothing."""
    design = columns.encoding.design
    codes, weights = [each.of_rows(batch) for each in levels], row_weights(design, batch)
    present, keys = zip(*(keys_of([each.astype(np.int64)]) for each in codes), strict=True)
    width = len(columns.shift)
    left, whole = (Totals(design, counts, width, batch.rows) for counts in (list(map(len, keys)), []))
    fitted = np.logical_and.reduce([each >= 0 for each in codes] + ([] if weights is None else [np.isfinite(weights)]))
    matrix = columns.matrix(batch)
    with np.errstate(invalid="ignore"):
        for chunk in matrix.chunks():
            block: Any = columns.exactly(matrix, chunk) if extended else matrix.dense(chunk)
            used = fitted[chunk] & np.isfinite(rounded(block)).all(axis=0)
            weight = None if weights is None else weights[chunk]
            whole.add(rounded(block), [], weight, used)
            for each, table in zip(codes, effects, strict=True):
                block[1:] = block[1:] - table.take(each[chunk], axis=0).T
            left.add(block, [each[chunk] for each in present], weight, used)
    return LeftOver(tuple(map(Keyed, keys, left.levels)), left.products, whole.products, left.longest)


def _check_size(levels: int, width: int) -> None:
    if levels * width > MOST_SUMS:
        raise FitlineError(
            f"{levels:,} absorbed levels are too many for a formula of this size: the limit is {MOST_SUMS:,} sums.\n"
            "Absorb the label columns among the features too, by writing them after the bar."
        )
