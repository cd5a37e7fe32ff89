"""How far clustering by a column would move the standard errors: the evidence for the finding `grouped-errors`.

A sample cannot show it. Where levels are many it holds one row of each, and where they are large a likeness too faint
to see still multiplies the variance. So for absorbed terms it is measured in a pass over all the rows.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.absorb.regression import Regression
from fitline.design.values import row_weights
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.native.lanes import LANES, aligned_zeros, padded
from fitline.scan.dataset import Dataset
from fitline.sources.base import Batch
from fitline.spec import Spec
from fitline.summary.index import COMPILED_FROM
from fitline.summary.keyed import Keyed, Keys, Several, keys_of
from fitline.summary.scatter import add_by, chunks_of

MOST_TERMS = LANES - 1  # which leaves a lane for the residual
FEWEST_GROUPS = 8  # with fewer, clustered errors would be no cure


class Grouping(NamedTuple):
    """For each term that was examined, its variance when clustered, and about how many groups that rests on."""

    variance: Array
    df: Array


def examined_terms(fit: Estimate) -> list[int]:
    """The first few. A column of many labels is left out, since each of its terms may have one cluster."""
    aliased, levels = {alias.column for alias in fit.solution.aliased}, fit.encoding.levels
    columns = ((j, column) for j, column in enumerate(fit.encoding.columns) if column.term and j not in aliased)
    return [j for j, column in columns if all(len(levels[name]) < FEWEST_GROUPS for name, _ in column.cell)][
        :MOST_TERMS
    ]


def grouping_of(moves: Array) -> Grouping:
    """`moves` has how far each group's rows move each coefficient."""
    squares = moves * moves
    total = np.ones(len(moves)) @ squares
    with np.errstate(all="ignore"):  # a normal value's fourth power averages three times its variance squared
        df = np.minimum(3 * total**2 / np.einsum("ij,ij->j", squares, squares), len(moves) - 1)
    return Grouping(total * len(moves) / (len(moves) - 1), df)


def alike_in_levels(dataset: Dataset, fit: Estimate, regression: Regression, spec: Spec) -> Mapping[str, Grouping]:
    """For each absorbed term with enough levels, unless the errors already allow for likeness."""
    terms = examined_terms(fit)
    wanted = [place for place, levels in enumerate(regression.levels) if len(levels.keys) >= FEWEST_GROUPS]
    if not terms or not wanted or spec.cluster is not None or spec.errors == "hac" or not fit.sigma > 0:
        return {}
    pulls = np.vstack([fit.local_inverse[terms] @ regression.regressors, regression.residual])
    work = partial(_moves, replace(regression, regressors=pulls).prepared(), wanted)
    moves = dataset.keyed_total("Checking", work).each
    fitted = (each.sums[:, : len(terms)][each.keys.columns[0] >= 0] for each in moves)
    return {regression.levels[place].name: grouping_of(sums) for place, sums in zip(wanted, fitted, strict=True)}


def _moves(regression: Regression, wanted: list[int], batch: Batch) -> Several:
    """The last of the regressors is the residual, and the others are how a row's residual moves each coefficient."""
    matrix, weights = regression.matrix(batch), row_weights(regression.columns.encoding.design, batch)
    width = len(regression.regressors)
    coded = [_coded(matrix.levels[place], len(regression.levels[place].keys)) for place in wanted]
    sums = [aligned_zeros(len(keys), padded(width)) for _, keys in coded]
    for chunk in chunks_of(batch.rows, len(matrix.wide.shift)):
        rows = matrix.by_row(chunk)
        errors = rows[:, width - 1] * (1.0 if weights is None else weights[chunk])
        unused = np.logical_or.reduce([np.isnan(errors), *(codes[chunk] < 0 for codes in matrix.levels)])
        if unused.any():
            rows[unused], errors[unused] = 0, 0
        for (codes, _), each in zip(coded, sums, strict=True):
            add_by(codes[chunk], rows, each, errors, compiled=batch.rows >= COMPILED_FROM)
    return Several(tuple(Keyed(keys, each) for (_, keys), each in zip(coded, sums, strict=True)))


def _coded(levels: Array, count: int) -> tuple[Array, Keys]:
    """A batch with fewer rows than there are levels keeps only those that it has."""
    return (levels, Keys((np.arange(count),))) if count <= len(levels) else keys_of([levels.astype(np.int64)])
