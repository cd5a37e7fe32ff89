"""`--holdout 0.2`: a source as two, the rows to fit and the rows that are set aside."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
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
FEWEST_FOLDS = 10  # so that `curves` can also take the training rows a few folds at a time
OWN_SEEDS = 1 << 32  # apart from those of the folds that the training rows may then be dealt into
MOST_CELLS = 1 << 22  # of a partition in memory, since its rows are copied


class Dealing(NamedTuple):
    """A share of a / b is a of every b folds. So it is exact, it keeps clusters whole, and no format changes it."""

    whole: Source
    folds: Folds
    is_aside: Array  # for each fold


@dataclass(frozen=True)
class Aside(Mapped):
    dealing: Dealing

    @property
    def name(self) -> str:
        return f"the part of {self.source.name} that --holdout sets aside"


def split(pool: Pool, source: Source, design: Design, share: float, seed: int) -> tuple[Source, Source]:
    """With --time, it is the latest rows that are set aside."""
    _check_absorbed(design)
    if design.time is not None:
        folds, is_aside = last_share(pool, source, design, share), np.array([False, True])
    elif len(design.clusters) > 1:
        raise UsageError(
            "A share of --holdout and a --cluster of several columns cannot go together: whole clusters of one column "
            "are set aside.\nGive --holdout a file."
        )
    else:
        fraction = max(Fraction(share).limit_denominator(FINEST_SHARE), Fraction(1, FINEST_SHARE))
        aside, every = fraction.as_integer_ratio()
        count = every * math.ceil(FEWEST_FOLDS / every)
        folds = choose_folds(pool, source, design, count, OWN_SEEDS + seed)
        is_aside = np.arange(count) * aside % every < aside  # spread evenly, as neighbours go to neighbouring folds
    rows, needs = numbered(source, pool), partial(_needs, folds)
    training = Mapped(rows, needs, partial(_in, folds, ~is_aside))
    unseen = Aside(rows, needs, partial(_aside, folds, is_aside), Dealing(source, folds, is_aside))
    unit = "cluster" if folds.cluster else "row"
    if not has_a_row(training, pool):
        raise FitlineError(f"--holdout {share:g} leaves no {unit} to fit.\nGive a smaller share.")
    if not has_a_row(unseen, pool):
        raise FitlineError(f"--holdout {share:g} sets no {unit} aside.\nGive a larger share.")
    return training, unseen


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


def _check_absorbed(design: Design) -> None:
    """Whole periods or clusters are set aside, and the fit then has no effect for any of them."""
    flag, whole = ("--cluster", design.clusters) if design.time is None else ("--time", (design.time,))
    for name in (factor.name for term in design.absorbed for factor in term.factors if factor.name in whole):
        raise UsageError(
            f"With {flag}, --holdout sets aside whole levels of {name}, and an absorbed level that was not fitted "
            f"cannot be predicted.\nLeave out {flag} to set aside single rows, or do not absorb {name}."
        )
