"""The error on fitted and on unseen rows, as the rows, the degree or the penalty grows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.design.matrix import design_matrix
from fitline.design.values import evaluate, row_weights
from fitline.doubled import Array
from fitline.inference.splits import Split, Splits, pooled
from fitline.solve.exact import solve_exact
from fitline.solve.moments import errors_of_combinations, moments_of, squared_errors
from fitline.solve.ridge import ridge_path

SIZES = 10  # points on a curve over rows, about
DRAWS = 10  # the fewest subsets of each size
MORE_DRAWS, SMALL_CELLS = 50, 5000  # in small data, where one subset differs much from the next
MOST_DRAWN = 2000  # rows in a subset, when the sample is not all the data
FEW_ROWS = 12  # so few may barely settle the coefficients, and are solved by the slower way that keeps more digits
MOST_PENALTIES = 16


class Point(NamedTuple):
    at: float
    fitted_rmse: float
    unseen_rmse: float


def over_degree(splits: Splits, designs: Mapping[int, Design]) -> list[Point]:
    return [Point(degree, *splits.errors(design)) for degree, design in designs.items()]


def over_ridge(splits: Splits, design: Design) -> list[Point]:
    """The penalties are those of `fit --ridge`, on the standardised columns of each split's training rows."""
    penalties = _penalties(float(splits.summary.sums.hi[:, 0, 0].sum()))
    squares, weights = np.zeros((len(penalties), 2)), np.zeros(2)
    for training, unseen in splits.grams(design, splits.splits):
        moments = moments_of(training, standardised=True)
        slopes = ridge_path(moments, np.array(penalties)) / moments.scales
        squares += np.column_stack([squared_errors(rows, training, slopes) for rows in (training, unseen)])
        weights += training.weight, unseen.weight
    penalised = (Point(penalty, *pooled(each, weights)) for penalty, each in zip(penalties, squares, strict=True))
    return [Point(0, *splits.errors(design)), *penalised]


def _penalties(weight: float) -> list[float]:
    """Round numbers. A penalty equal to the rows' total weight halves a lone slope, so they go a little past that."""
    highest = math.ceil(math.log10(3 * weight))
    powers = range(min(-3, highest - 5), highest)
    steps = (1, 3) if 2 * len(powers) < MOST_PENALTIES else (1,)
    return [float(f"{step}e{power}") for power in powers for step in steps] + [float(f"1e{highest}")]


def over_rows(splits: Splits, design: Design, seed: int) -> list[Point]:
    """Small numbers of rows are drawn from the sample, and large ones are whole folds. The last is all the rows."""
    rows, orders = splits.summary.fold_rows, _orders(splits.splits)
    most = splits.training_rows
    drawn = _drawn_points(splits, design, orders, np.random.default_rng(seed))
    points = [point for point in drawn if point.at < most]
    if not splits.sample_is_whole or not points:
        fewest = min(len(split.training) for split in orders)
        for count in (2**power for power in range(fewest.bit_length()) if 1.5 * 2**power <= fewest):
            some = [Split(split.training[:count], split.unseen) for split in orders]
            at = round(np.mean([rows[split.training].sum() for split in some]))
            if not points or at > 1.2 * points[-1].at:
                points.append(Point(at, *splits.errors(design, some)))
    return [*points, Point(most, *splits.errors(design))]


def _orders(splits: list[Split]) -> list[Split]:
    """A lone split comes once for each fold that its training rows could start from."""
    if len(splits) > 1:
        return splits
    ((folds, unseen),) = splits
    return [Split(folds[first:] + folds[:first], unseen) for first in range(len(folds))]


def _drawn_points(splits: Splits, design: Design, orders: list[Split], random: np.random.Generator) -> list[Point]:
    """Each draw shuffles one split's sampled training rows, and fits ever more of them."""
    summary, (batch, folds) = splits.summary, splits.samples[0]
    whole = summary.gram_of(summary.encoding_of(design))
    root = solve_exact(whole).root
    assert root is not None
    orders = orders * math.ceil((MORE_DRAWS if batch.rows * len(root) <= SMALL_CELLS else DRAWS) / len(orders))
    pools = [np.flatnonzero(np.isin(folds, split.training, kind="table")) for split in orders]
    sizes = _sizes(root.shape[1], min(map(len, pools)), splits.training_rows, splits.sample_is_whole)
    if not sizes:
        return []

    # In columns that are orthonormal over all the rows, a few rows' sums keep their digits however alike the terms are.
    columns = design_matrix(whole.encoding, batch, whole.origin[:-1]).times(root.T, slice(0, batch.rows))
    target = evaluate([(design.target,)], batch)[0] - whole.origin[-1]
    weights = row_weights(design, batch)
    weights = np.ones(batch.rows) if weights is None else weights
    table = np.column_stack([columns.T, target]) * np.sqrt(weights)[:, None]
    chosen = np.array([random.choice(pool, sizes[-1], replace=False) for pool in pools])
    drawn = table[chosen]
    combinations = np.array([_least_squares(drawn[:, :size]) for size in sizes])  # by size, then draw

    in_data = np.concatenate([combinations[..., :-1] @ root.T, combinations[..., -1:]], axis=-1)
    unseen = summary.stack_of(whole.encoding).unstacked(summary.fold_rows)
    tested_on = np.array([split.unseen for split in orders])
    unseen_squares = np.zeros(len(sizes))
    for fold in np.unique(tested_on).tolist():
        squares = errors_of_combinations(unseen[fold], in_data[:, tested_on == fold].reshape(-1, in_data.shape[-1]))
        unseen_squares += squares.reshape(len(sizes), -1).sum(axis=1)
    unseen_weight = sum(unseen[split.unseen].weight for split in orders)
    points = []
    for size, combination, unseen_square in zip(sizes, combinations, unseen_squares, strict=True):
        fitted_square = ((drawn[:, :size] @ combination[..., None]) ** 2).sum()
        if fitted_square < 1e-9 * (drawn[:, :size, -1] ** 2).sum() and size <= root.shape[1]:
            fitted_square = 0.0  # a fit goes through so few rows, but for rounding
        errors = pooled(np.array([fitted_square, unseen_square]), [weights[chosen[:, :size]].sum(), unseen_weight])
        points.append(Point(size, *errors))
    return points


def _sizes(parameters: int, available: int, training_rows: int, is_whole: bool) -> list[int]:
    """From just enough rows to leave an error, evenly on a logarithmic scale."""
    first = max(min(parameters + 3, training_rows // 4), 2)
    sizes = np.unique(np.rint(np.geomspace(first, training_rows, SIZES)).astype(int))[:-1]
    return sizes[sizes <= (available if is_whole else min(available, MOST_DRAWN))].tolist()


def _least_squares(tables: Array) -> Array:
    """For each table of rows, the coefficients of its columns, with -1 for the last. Too few rows give the shortest."""
    columns, target = tables[..., :-1], tables[..., -1:]
    if tables.shape[1] <= FEW_ROWS:
        coefficients = np.linalg.pinv(columns, rcond=1e-12) @ target
    else:  # by the normal equations, nudged so that a label which these rows lack gets a coefficient
        products = columns.mT @ columns
        trace = np.trace(products, axis1=1, axis2=2)[:, None, None]
        nudge = np.eye(columns.shape[2]) * np.where(trace > 0, 1e-13 * trace, 1.0)
        coefficients = np.linalg.solve(products + nudge, columns.mT @ target)
    return np.column_stack([coefficients[..., 0], np.full(len(tables), -1.0)])
