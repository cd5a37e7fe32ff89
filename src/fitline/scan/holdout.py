"""`--holdout 0.2`: a source as two, the rows to fit and the rows that are set aside."""

from __future__ import annotations

from fractions import Fraction
from functools import partial

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.rows.mapped import Mapped
from fitline.rows.taken import taken
from fitline.scan.dealing import choose_folds
from fitline.scan.forward import last_share
from fitline.scan.numbered import numbered
from fitline.scan.run import Pool
from fitline.scan.where import has_a_row
from fitline.sources.base import NOTHING_LEFT_OUT, Batch, Request, Source
from fitline.summary.folds import Folds

FINEST_SHARE = 100_000  # one row in so many
OWN_SEEDS = 1 << 32  # apart from those of the folds that the training rows may then be dealt into
MOST_CELLS = 1 << 20  # of a partition in memory, since its rows are copied


def split(pool: Pool, source: Source, design: Design, share: float, seed: int) -> tuple[Source, Source]:
    """A share of a / b is a of b folds. So it is exact, it keeps clusters whole, and no format changes it.

    With --time, it is the latest rows.
    """
    aside, count = max(Fraction(share).limit_denominator(FINEST_SHARE), Fraction(1, FINEST_SHARE)).as_integer_ratio()
    if design.time is not None:
        folds, is_aside = last_share(pool, source, design, share), np.array([False, True])
    else:
        folds = choose_folds(pool, source, design, count, OWN_SEEDS + seed)
        is_aside = np.arange(count) * aside % count < aside  # spread evenly, since neighbours go to neighbouring folds
    source, needs = numbered(source, pool), partial(_needs, folds)
    parts = (
        Mapped(source, needs, partial(_in, folds, ~is_aside)),
        _Aside(source, needs, partial(_aside, folds, is_aside)),
    )
    for part, fault in zip(
        parts, ("leaves no {} to fit.\nGive a smaller", "sets no {} aside.\nGive a larger"), strict=True
    ):
        if not has_a_row(part, pool):
            raise FitlineError(f"--holdout {share:g} {fault.format('cluster' if folds.cluster else 'row')} share.")
    return parts


class _Aside(Mapped):
    @property
    def name(self) -> str:
        return f"the part of {self.source.name} that --holdout sets aside"


def _needs(folds: Folds, request: Request) -> Request:
    cluster = folds.cluster
    if folds.time is not None:
        request = request._replace(numbers=tuple(dict.fromkeys([*request.numbers, folds.time])))
    labels = request.labels if cluster is None else tuple(dict.fromkeys([*request.labels, cluster]))
    uncoded = tuple(name for name in request.uncoded if name != cluster)
    return request._replace(labels=labels, uncoded=uncoded, cells=min(request.cells, MOST_CELLS))


def _in(folds: Folds, chosen: Array, request: Request, batch: Batch) -> Batch:
    return taken(batch, np.flatnonzero(chosen[folds.of_rows(batch)]), request)


def _aside(folds: Folds, chosen: Array, request: Request, batch: Batch) -> Batch:
    """Whatever --where left out is counted with the rows that are fitted."""
    return _in(folds, chosen, request, batch)._replace(left_out=NOTHING_LEFT_OUT)
