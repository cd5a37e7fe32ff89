"""The sums of products of the columns once the absorbed levels are taken out, and how far they can be trusted.

With G the columns' products and S their sums in each level, those are G - S'(D'WD)⁺S. Where the levels explain nearly
all of a column, the difference cancels. The solver of the coefficients then asks for better sums, as it does of any
summary, and the rows are summed again with the effects found so far taken out of them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fitline.absorb.levels import Levels, levels_of
from fitline.absorb.links import Links, Split, singletons, splits_of
from fitline.absorb.solver import Solver
from fitline.absorb.sums import Columns, LeftOver, LevelSums, rows_place, sum_left_over
from fitline.absorb.sweep import Map
from fitline.design.encoding import Encoding
from fitline.doubled import UNIT_ROUNDOFF, Array, Doubled
from fitline.errors import FitlineError
from fitline.inference.records import Profile, profile_of
from fitline.solve.combined import Equations, given_gram
from fitline.sources.base import Batch, Column
from fitline.summary.gram import BLAS_NOISE, Gram
from fitline.summary.record import Summary
from fitline.summary.scatter import add_by

# What the solver's residual must come under, as a share of a column's norm. A later pass has less rounding.
TOLERANCE, LATER_TOLERANCE = 1e-12, 1e-14
UNRESOLVED = 1000  # times the tolerance: what is left of a combination of columns below this may be the solver's error


class Panel(NamedTuple):
    """The levels that are fitted, and how they hang together."""

    levels: list[Levels]
    splits: list[Split]
    links: Links | None
    singletons: int
    log_weight: float  # the singletons' total
    solver: Solver


@dataclass(frozen=True, eq=False)
class Within:
    """All is over the columns [features, target], but `whole`, which starts with the constant."""

    columns: Columns
    panel: Panel
    whole: Doubled  # the products before the levels are taken out
    products: Doubled
    effects: list[Array]  # for each absorbed column, levels by columns; they add up to a column less its shift
    uncertainty: Array
    extended: bool
    exact: Array | None = None  # which columns of `whole` are large whole numbers

    def gram(self, encoding: Encoding, rows: int) -> Gram:
        given = Equations(self.products, np.zeros(len(self.uncertainty)), self.sizes, self.uncertainty)
        return given_gram(encoding, given, float(self.whole.hi[0, 0]), rows, self.extended)

    def profile(self, summary: Summary, size: int) -> Profile:
        """Of the rows that are fitted, and of the first `size` features and the target."""
        design, rows = summary.design, summary.rows - self.panel.singletons
        gram = Gram(self.columns.encoding, self.whole, self.columns.shift, self.uncertainty, self.uncertainty < 0, rows)
        log_weight = summary.log_weight - (self.panel.log_weight if design.weights else 0)
        whole, places = profile_of(summary, gram), [*range(size), -1]
        return replace(
            whole, rows=rows, log_weight=log_weight, means=whole.means[places], squares=whole.squares[places]
        )

    @cached_property
    def sizes(self) -> Array:
        """Each column's norm, as far as the data's rounding grows with it: an exact column's offset adds none."""
        whole, shift = self.whole.hi, self.columns.shift
        shift = shift if self.exact is None else np.where(self.exact, 0.0, shift)
        return np.sqrt(np.abs(whole.diagonal() + shift * (2 * whole[0] + shift * whole[0, 0])))[1:]

    def refined(self, reduce: Callable[[Callable[[Batch], LeftOver]], LeftOver], extended: bool) -> Within:
        """By a further pass, which `reduce` makes."""
        levels = self.panel.levels
        left = reduce(partial(sum_left_over, self.columns, levels, self.effects, extended))
        sums = []
        for each, keyed in zip(levels, left.keyed, strict=True):
            sums.append(np.zeros((len(each.weights), len(self.uncertainty))))
            add_by(keyed.keys.columns[0], keyed.sums[:, 1 : len(self.uncertainty) + 1], sums[-1])
        better = _within(self.columns, self.panel, left.products, sums, left.longest, LATER_TOLERANCE, extended)
        uncertainty = better.uncertainty
        if not extended:  # each cell was rounded at its full size, but those errors are independent and average out
            full = np.sqrt(left.whole.hi.diagonal()[1:]) + _norms(self.effects, levels)
            cells = UNIT_ROUNDOFF * full * np.sqrt(left.products.hi.diagonal()[1:] / levels[0].rows.sum())
            uncertainty = np.sqrt(uncertainty**2 + cells + (UNIT_ROUNDOFF * full) ** 2)
        effects = [old + new for old, new in zip(self.effects, better.effects, strict=True)]
        return replace(better, whole=left.whole, effects=effects, uncertainty=uncertainty, exact=self.exact)


def within_of(
    columns: Columns, products: Doubled, first: LevelSums, described: Callable[[str], Column], each: Map
) -> Within:
    """From the first pass. `described` gives a column by its name, and `each` maps a function, perhaps on threads."""
    design, width = columns.encoding.design, len(columns.shift)
    rows_at = rows_place(design, width)
    merged = [
        levels_of(term, keyed, rows_at, described) for term, keyed in zip(design.absorbed, first.keyed, strict=True)
    ]
    levels, sums = map(list, zip(*merged, strict=True))
    links = first.links
    if links:
        links = links._replace(
            codes=tuple(level.of_spellings(codes) for level, codes in zip(levels, links.codes, strict=True))
        )
    norms = np.sqrt(products.hi.diagonal()[1:])
    rows = [table[:, rows_at].copy() for table in sums]
    alone, links = _without_singletons(sums, rows, links)
    if not rows[0].any():
        raise FitlineError(
            f"Every row is alone in its level of {' or '.join(term.group for term in design.absorbed)}, or is once the "
            "others are dropped, so none is left to fit.\nAbsorb a column whose labels repeat."
        )
    whole = products - alone[:, :width].T @ (alone[:, :width] / alone[:, :1])
    for column, count in enumerate(rows):
        kept = np.s_[:] if count.all() else np.flatnonzero(count)
        sums[column] = sums[column][kept]
        levels[column], codes = levels[column].fitted(kept, count[kept], sums[column][:, 0].copy())
        if links and codes is not None:
            links = links._replace(
                codes=(*links.codes[:column], codes.take(links.codes[column]), *links.codes[column + 1 :])
            )
    splits = splits_of(links, [len(level.rows) for level in levels]) if links else []
    panel = Panel(
        levels,
        splits,
        links,
        len(alone),
        float(np.log(alone[:, 0]).sum()),
        Solver(links, [level.weights for level in levels], each),
    )
    return _within(columns, panel, whole, [table[:, 1:width] for table in sums], first.longest, TOLERANCE, False, norms)


def _without_singletons(sums: list[Array], rows: list[Array], links: Links | None) -> tuple[Array, Links | None]:
    """Take the singletons out of `sums` and `rows`. Gives their own sums, and the links that are left."""
    if links is None:
        levels = np.flatnonzero(rows[0] == 1)
        rows[0][levels] = 0
        return sums[0][levels], None
    alone, kept = [sums[0][:0]], np.ones(links.size, bool)
    for column, levels, places in singletons(links, rows):
        alone.append(sums[column][levels])  # the sums of a level with one row are that row
        kept[places] = False
        for table, codes in zip(sums, links.codes, strict=True):
            add_by(codes[places], -alone[-1], table)
    return np.concatenate(alone), links.chosen(kept) if len(alone) > 1 else links


def _within(
    columns: Columns,
    panel: Panel,
    products: Doubled,
    sums: list[Array],
    longest: Array,
    tolerance: float,
    extended: bool,
    norms: Array | None = None,
) -> Within:
    """`norms` are the columns' sizes when they were summed, if rows have been taken out since."""
    norms = np.sqrt(products.hi.diagonal()[1:]) if norms is None else norms
    # A long run of like values rounds the same way each time, so a level's sum may be off by a share of its length.
    between = [(1 / level.weights) @ (table * table) for table, level in zip(sums, panel.levels, strict=True)]
    drift = UNIT_ROUNDOFF / 4 * np.maximum(longest, panel.solver.longest)
    effects, explained = panel.solver.solve(sums, tolerance * norms + drift @ np.sqrt(between))
    reach = _norms(effects, panel.levels)
    variance = 8 * UNIT_ROUNDOFF * reach * norms + drift @ between
    if len(panel.levels) > 1:  # one column's effects are plain means, which need no solver
        variance += (UNRESOLVED * tolerance * norms) ** 2
    uncertainty = np.sqrt(variance + (0 if extended else BLAS_NOISE * norms**2))
    within = products[1:, 1:] - explained
    # What rounding leaves of a column may be 0 or less, and the solver would take a 0 for a certain one.
    least = (uncertainty / 100) ** 2
    lost = np.flatnonzero(within.hi.diagonal() < least)
    within[lost, lost] = Doubled(least[lost])
    return Within(columns, panel, products, within, effects, uncertainty, extended)


def _norms(effects: Sequence[Array], levels: Sequence[Levels]) -> Array:
    """How large each column's effects are over the rows, before those of different absorbed columns cancel."""
    return np.sum(
        [np.sqrt(each.weights @ (table * table)) for table, each in zip(effects, levels, strict=True)], axis=0
    )
