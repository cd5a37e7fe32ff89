"""How far clustering by a column would move the standard errors: the evidence for the finding `grouped-errors`.

A sample cannot show it. Where levels are many it holds one row of each, and where they are large a likeness too faint
to see still multiplies the variance. So for absorbed terms it is measured in a pass over all the rows.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate, Residuals
from fitline.inference.rows import scores_of
from fitline.scan.dataset import Dataset
from fitline.sources.base import Batch
from fitline.spec import Spec
from fitline.summary.index import COMPILED_FROM
from fitline.summary.keyed import Keyed, keys_of
from fitline.summary.scatter import add_by

MOST_TERMS = 8
FEWEST_GROUPS = 8  # with fewer, clustered errors would be no cure


class Grouping(NamedTuple):
    """For each term that was examined, its variance in several ways."""

    groups: int
    clustered: Array
    independent: Array  # if each row has a spread of its own, but no two are alike
    df: Array  # of `clustered`, if no two are alike


class Alike(NamedTuple):
    terms: list[int]
    by: Mapping[str, Grouping]


def examined_terms(fit: Estimate) -> list[int]:
    """The first few slopes. A label's own columns have one cluster each, so clustering says nothing of them."""
    aliased = {alias.column for alias in fit.solution.aliased}
    return [
        j
        for j, column in enumerate(fit.encoding.columns)
        if column.term
        and j not in aliased
        and (not column.cell or len(fit.encoding.levels[column.cell[0][0]]) < FEWEST_GROUPS)
    ][:MOST_TERMS]


def alike_in_levels(dataset: Dataset, fit: Estimate, spec: Spec) -> Alike | None:
    terms = examined_terms(fit)
    if not terms or not fit.design.absorbed or spec.cluster is not None or spec.errors == "hac" or not fit.sigma > 0:
        return None
    sums = dataset.reduce("Checking", partial(_by_level, fit, terms), _added, dataset.in_bulk)
    return Alike(
        terms, {term.group: grouping_of(fit, each.sums) for term, each in zip(fit.design.absorbed, sums, strict=True)}
    )


def _by_level(fit: Estimate, terms: list[int], batch: Batch) -> list[Keyed]:
    rows = scores_of(fit, batch)
    coded = [keys_of([codes.astype(np.int64)]) for codes in rows.matrix.levels]
    sums = influence_sums(fit, terms, rows, [codes for codes, _ in coded])
    return [Keyed(keys, each) for (_, keys), each in zip(coded, sums, strict=True)]


def _added(ours: list[Keyed], theirs: list[Keyed]) -> list[Keyed]:
    return list(map(operator.add, ours, theirs))


def influence_sums(fit: Estimate, terms: list[int], rows: Residuals, groupings: Sequence[Array]) -> list[Array]:
    """For each group, the sum of how far its rows move each coefficient, and then the sum of the squares of that."""
    matrix, _, residual, weights, used = rows
    bread = fit.local_inverse[terms]
    sums = [np.zeros((codes.max(initial=-1) + 1, 2 * len(terms))) for codes in groupings]
    for chunk in matrix.chunks(2 * len(fit.coef)):
        block = np.empty((2, len(terms), chunk.stop - chunk.start))
        np.multiply(
            matrix.times(bread, chunk),
            residual[chunk] if weights is None else residual[chunk] * weights[chunk],
            out=block[0],
        )
        np.square(block[0], out=block[1])
        if fit.design.counts:
            block[1] /= weights[chunk]  # type: ignore[index]
        if not used[chunk].all():
            block[:, :, ~used[chunk]] = 0
        for codes, each in zip(groupings, sums, strict=True):
            add_by(codes[chunk], block.reshape(2 * len(terms), -1), each, compiled=matrix.rows >= COMPILED_FROM)
    return sums


def grouping_of(fit: Estimate, sums: Array) -> Grouping:
    moves, squares = np.hsplit(sums, 2)
    groups, total = int(np.count_nonzero(squares[:, 0])), np.einsum("ij->j", squares)
    clustered = np.einsum("ij,ij->j", moves, moves) * groups / max(groups - 1, 1)
    with np.errstate(all="ignore"):
        df = total**2 / np.einsum("ij,ij->j", squares, squares)
    return Grouping(groups, clustered, total * fit.profile.observations / fit.df_resid, df)
