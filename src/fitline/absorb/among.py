"""Taking the levels out of other columns among a few rows in memory, as the checks do with their candidates."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.absorb.effects import FixedEffects
from fitline.absorb.links import Links
from fitline.absorb.solver import Solver
from fitline.doubled import Array
from fitline.sources.base import Batch
from fitline.summary.keyed import sums_by

ROWS_A_LEVEL = 3  # in a sample with fewer, taking a term's levels out would leave too little
ASIDE = 1e-9  # of the typical weight: a row with none has no say, but still needs its level's effect


class Among(NamedTuple):
    within: Callable[[Array], Array]  # from one column, or from columns by rows
    df: int
    leverage: Array  # rough, for several terms
    whole: bool  # False if some term's levels are too many to take out of a sample


def levels_among(effects: FixedEffects, batch: Batch, weights: Array, complete: bool) -> Among:
    codes = [np.unique(levels.of_rows(batch), return_inverse=True)[1].astype(np.int32) for levels in effects.levels]
    taken = [each for each in codes if complete or ROWS_A_LEVEL * each.max() < batch.rows]
    whole, taken = len(taken) == len(codes), taken or [np.zeros(batch.rows, np.int32)]
    held = np.where(weights > 0, weights, ASIDE * weights.mean())
    totals = [np.bincount(each, held) for each in taken]
    solver = Solver(Links(tuple(taken), held), totals)

    def within(values: Array) -> Array:
        columns = np.atleast_2d(values)
        columns = columns - (columns @ held / held.sum())[:, None]
        sums = [sums_by(each, columns * held, len(total)) for each, total in zip(taken, totals, strict=True)]
        found, _ = solver.solve(sums, 1e-9 * np.sqrt(columns**2 @ held))
        return (columns - sum(table[each].T for table, each in zip(found, taken, strict=True))).reshape(values.shape)

    counts = [len(np.unique(each[weights > 0])) for each in taken]
    df = min(sum(counts) - len(counts) + 1, effects.df())
    leverage = sum(weights / total[each] for each, total in zip(taken, totals, strict=True)) * df / sum(counts)
    return Among(within, df, np.minimum(leverage, 1), whole)
