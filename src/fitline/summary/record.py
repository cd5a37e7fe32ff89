"""The summary: all that least squares needs to know about some rows. Summaries add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from fitline.design.bind import Design
from fitline.design.encoding import Cell, Encoding, encode, too_many_labels
from fitline.design.mismatch import merge_refusal
from fitline.doubled import Array, Doubled, added, exact_sum
from fitline.errors import FitlineError
from fitline.formula.terms import MAX_TERMS
from fitline.sources.base import NOTHING_LEFT_OUT, Choices, LeftOut
from fitline.sources.cells.identity import Tally
from fitline.summary.folds import Folds
from fitline.summary.gram import Gram, recentred
from fitline.summary.sample import Sample

CellKey = tuple[Cell, int]  # a cell, and the place of the product that it multiplies
MAX_CELLS = 3 * MAX_TERMS  # a summary also holds the baselines' cells, which the model leaves out
LARGEST = 1e100  # squares of squares must stay within float64


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Weighted sums of products of the columns [1, design.products - shift, cells], one matrix for each fold."""

    design: Design
    cells: tuple[CellKey, ...]
    shift: Array
    sums: Doubled
    noise: float  # how far rounding may have moved a sum, as a share of its columns' norms
    fold_rows: Array
    low: Array
    high: Array
    dropped: int
    gaps: Mapping[str, int]  # for each column, how many of the dropped rows it is to blame for
    log_weight: float
    sample: Sample | None = None
    labels: Mapping[str, Tally] = field(default_factory=dict)  # the cells keep every spelling apart
    gap_like: Mapping[str, Tally] = field(default_factory=dict)  # for clusters and the like, just labels such as NA
    exact: frozenset[int] = frozenset()  # which of the inputs are large whole numbers, and so carry no rounding
    choices: Choices = field(default=Choices())  # how the rows were read
    left_out: LeftOut = NOTHING_LEFT_OUT  # its unknown rows are among the dropped too
    folds: Folds | None = None  # how the rows of a whole pass were dealt

    @property
    def rows(self) -> int:
        return sum(self.fold_rows.tolist())

    @property
    def formula(self) -> str:
        return self.design.formula

    @property
    def names(self) -> list[str]:
        return self.encoding.names

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest value of each column of numbers."""
        return dict(zip(self.design.inputs, zip(self.low.tolist(), self.high.tolist(), strict=True), strict=False))

    def without(self, left_out: LeftOut) -> Summary:
        """With the rows counted that a condition took out before these were summed."""
        if left_out is NOTHING_LEFT_OUT:
            return self
        gaps = dict(Counter(self.gaps) + Counter(left_out.gaps))
        return replace(self, dropped=self.dropped + left_out.unknown, gaps=gaps, left_out=left_out)

    def __radd__(self, zero: int) -> Summary:
        return self if zero == 0 else NotImplemented  # so that sum() works

    def __add__(self, other: Summary) -> Summary:
        if not isinstance(other, Summary):
            return NotImplemented
        if other.design is not self.design and other.design != self.design:
            raise merge_refusal(self.design, other.design)
        cells = tuple(dict.fromkeys(self.cells + other.cells))
        labels = _together(self.labels, other.labels)
        if len(cells) > MAX_CELLS:
            raise too_many_labels({name: len(tally.rows) for name, tally in labels.items()})
        shift = self.shift if self.rows else other.shift
        gaps = Counter(self.gaps)
        gaps.update(other.gaps)
        return Summary(
            self.design,
            cells,
            shift,
            _merged([self, other], cells, shift),
            max(self.noise, other.noise),
            self.fold_rows + other.fold_rows,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.dropped + other.dropped,
            dict(gaps),
            self.log_weight + other.log_weight,
            self.sample + other.sample if self.sample and other.sample else None,
            labels,
            _together(self.gap_like, other.gap_like),
            self.exact & other.exact if self.rows and other.rows else self.exact | other.exact,
            self.choices.followed_by(other.choices),
            self.left_out + other.left_out,
        )

    def _about(self, shift: Array) -> Doubled:
        if not self.rows or np.array_equal(shift, self.shift):
            return self.sums
        return recentred(self.sums, exact_sum(self.shift, -shift).each(lambda move: np.pad(move, (1, len(self.cells)))))

    @cached_property
    def encoding(self) -> Encoding:
        return self.encoding_of(self.design)

    def encoding_of(self, design: Design) -> Encoding:
        """The columns of this summary's design, or of any whose terms it covers."""
        if not self.rows:
            gaps = ", ".join(f"{name} {count:,}" for name, count in self.gaps.items())
            why = f"All {self.dropped:,} were dropped for gaps (by column: {gaps}). Leave those columns out."
            raise FitlineError(f"There are no rows to fit. {why if self.dropped else 'The table is empty.'}")
        return encode(design, self.labels) if self.cells else _unlabelled(design, design.formula)

    @cached_property
    def gram(self) -> Gram:
        return self.gram_of(self.encoding)

    @cached_property
    def fold_grams(self) -> list[Gram]:
        return self.stack_of(self.encoding).unstacked(self.fold_rows)

    def gram_of(self, encoding: Encoding) -> Gram:
        """The sums of just the constant, these columns and their target."""
        return self._gram(encoding, self._total)

    def stack_of(self, encoding: Encoding) -> Gram:
        """The same for each fold, with the folds on a first axis."""
        return self._gram(encoding, self.sums)

    @cached_property
    def _total(self) -> Doubled:
        self.check_sizes()
        return sum((self.sums[fold] for fold in range(1, len(self.fold_rows))), self.sums[0])

    def _gram(self, encoding: Encoding, sums: Doubled) -> Gram:
        chosen = product = _product_places(self.design, encoding)
        shift, noise = np.concatenate([[0.0], self.shift])[product], np.full(len(product), self.noise)
        if self.cells:
            features = encoding.columns[encoding.design.intercept :]
            in_cell = np.array([False, *(bool(column.cell) for column in features), False])
            chosen = product.copy()
            sums, places = self._by_label(sums, encoding)  # a cell that no row was in has no place
            chosen[in_cell] = [places.get((c.cell, self.design.places[c.product]), -1) for c in features if c.cell]
            shift[in_cell] = 0
            if not self.design.weighting:
                noise[product == 0] = 0  # sums of ones are exact
        exact = np.isin(chosen - 1, list(self.exact)) if self.exact else None
        return Gram(encoding, _picked(sums, chosen), shift, noise, product > len(self.design.inputs), self.rows, exact)

    def _by_label(self, sums: Doubled, encoding: Encoding) -> tuple[Doubled, dict[CellKey, int]]:
        """The sums with each label's spellings added into the first of them, and where that stands."""
        named = {name: tally.identities.name_of for name, tally in encoding.labels.items()}
        places: dict[CellKey, int] = {}
        merged = sums
        for place, (spelled, product) in enumerate(self.cells, len(self.shift) + 1):
            cell = tuple((name, named.get(name, {}).get(spelling, spelling)) for name, spelling in spelled)
            first = places.setdefault((cell, product), place)
            if first != place:
                merged = sums.each(np.copy) if merged is sums else merged
                merged[..., first, :] += merged[..., place, :]
                merged[..., :, first] += merged[..., :, place]
        return merged, places

    def check_sizes(self) -> None:
        for place, size in enumerate(np.maximum(-self.low, self.high).tolist()):
            if not (size > LARGEST or 0 < size < 1 / LARGEST):
                continue
            name = ":".join(factor.name for factor in self.design.products[place])
            raise FitlineError(
                f"The size of {name} is {size:.3g}, and fits are limited to sizes from 1e-100 to 1e100.\n"
                "Rescale the column, for example with I(x / 1e90)."
            )
        if self.rows and not 1 / LARGEST < sum(self.sums.hi[:, 0, 0].tolist()) < LARGEST:
            raise FitlineError("The weights must add up to between 1e-100 and 1e100. Rescale them.")


def _merged(pair: list[Summary], cells: tuple[CellKey, ...], shift: Array) -> Doubled:
    if not cells:
        return added(pair[0]._about(shift), pair[1]._about(shift))
    # No row is in two cells of one term, so with many labels nearly every sum is 0. Only the others are moved.
    size = 1 + len(shift) + len(cells)
    merged = Doubled(np.zeros((len(pair[0].fold_rows), size, size)))
    place_of = {cell: place for place, cell in enumerate(cells, len(shift) + 1)}
    for summary in pair:
        sums, places = summary._about(shift), np.array([*range(len(shift) + 1), *map(place_of.get, summary.cells)])
        fold, row, column = np.unravel_index(np.flatnonzero(sums.hi != 0), sums.hi.shape)
        merged[fold, places[row], places[column]] += sums[fold, row, column]
    return merged


def _together(ours: Mapping[str, Tally], theirs: Mapping[str, Tally]) -> dict[str, Tally]:
    return {**ours, **theirs} | {name: tally + theirs[name] for name, tally in ours.items() if name in theirs}


def _picked(sums: Doubled, places: Array) -> Doubled:
    if places.tolist() == list(range(sums.hi.shape[-1])):
        return sums
    picked = sums[..., places[:, None], places]
    return picked if places.min() >= 0 else picked.each(lambda part: part * np.outer(places >= 0, places >= 0))


@lru_cache(maxsize=32)
def _product_places(design: Design, encoding: Encoding) -> Array:
    """Where a summary of `design` has the constant, each column's product, and the target."""
    products = (column.product for column in encoding.columns[encoding.design.intercept :])
    return np.array([design.places[product] for product in ((), *products, (encoding.design.target,))])


@lru_cache(maxsize=32)
def _unlabelled(design: Design, _formula: str) -> Encoding:
    """Cached, since in a loop of small fits naming the columns would cost more than solving."""
    return encode(design, {})
