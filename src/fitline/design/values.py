"""The numbers that a formula asks for, worked out for the rows of one batch."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from fitline.design.bind import Design, Product
from fitline.design.evaluator import Evaluator
from fitline.doubled import Array, rounded
from fitline.errors import FitlineError
from fitline.formula.tree import Name, names_in
from fitline.sources.base import Batch


def evaluate(products: Sequence[Product], batch: Batch, extended: bool = False) -> list[Any]:
    """Each product's column. One that is just an input comes as it is, uncopied and unchecked.

    With `extended`, powers and products are `Doubled`: rounding them costs half the digits of a hard polynomial fit.
    """
    evaluator = Evaluator(batch, extended)

    def column(product: Product) -> Any:
        if len(product) == 1 and isinstance(product[0].node, Name):
            return batch.numbers[product[0].node.text]
        with np.errstate(all="ignore"):
            result = reduce(operator.mul, (evaluator.value(factor.node) for factor in product))
        if np.ndim(rounded(result)) == 0:
            result = np.full(batch.rows, result)
        if not np.isfinite(rounded(result)).all():
            inputs = list(dict.fromkeys(name.text for factor in product for name in names_in(factor.node)))
            check_defined(":".join(factor.name for factor in product), inputs, rounded(result), batch)
        return result if extended else rounded(result)

    return [column(product) for product in products]


def offset_of(design: Design, batch: Batch) -> Array | float:
    """What each row's prediction has beside its terms."""
    return sum(evaluate([(factor,) for factor in design.offsets], batch), 0.0)


def check_defined(expression: str, inputs: Sequence[str], result: Array, batch: Batch) -> None:
    """Refuse a result that is not finite, unless it is a gap that came from a gap."""
    rows = np.flatnonzero(~np.isfinite(result))
    complete = rows[~gaps_in(inputs, batch, rows).any(axis=0)]
    if len(complete):
        row = int(complete[0])
        cells = " and ".join(f"{name} is {float(batch.numbers[name][row]):g}" for name in inputs)
        raise FitlineError(
            f"{batch.where(row)}, column {', '.join(inputs)}: {expression} has no finite value where {cells}.\n"
            "Change the formula, fix the cell, or treat its value as missing with --missing."
        )


def gaps_in(names: Sequence[str], batch: Batch, rows: Array) -> Array:
    """Which of these columns have a gap in each of these rows. An infinity there is an error."""
    cells = np.array([batch.numbers[name][rows] for name in names], dtype=float).reshape(len(names), len(rows))
    infinite = np.isinf(cells)
    if infinite.any():
        row, column = np.argwhere(infinite.T)[0]
        raise FitlineError(
            f"{batch.where(int(rows[row]))}, column {names[column]}: {cells[column, row]} is not a finite number.\n"
            f"Fix the cell, or treat it as missing with --missing {cells[column, row]}."
        )
    return np.isnan(cells)


def row_weights(design: Design, batch: Batch) -> Array | None:
    """Each row's weight, or None if all are 1. NaN where a gap in a label or time, or a weight of 0, drops the row."""
    weights = None
    if design.weighting and design.weighting in batch.numbers:  # new rows need not have weights
        weights = np.asarray(batch.numbers[design.weighting], dtype=float)
        lowest, highest = np.fmin.reduce(weights, initial=1.0), np.fmax.reduce(weights, initial=1.0)
        if lowest < 0 or highest == np.inf:
            row = int(np.argmax((weights < 0) | np.isinf(weights)))
            fault = "negative" if weights[row] < 0 else "infinite"
            raise FitlineError(
                f"{batch.where(row)}, column {design.weighting}: the weight {weights[row]:g} is {fault}.\n"
                "Weights and counts are finite, and 0 or more. Fix the cell, or choose another column."
            )
        if lowest == 0:
            weights = np.where(weights == 0, np.nan, weights)
    if design.time and design.time in batch.numbers and np.isnan(batch.numbers[design.time].sum()):
        weights = np.where(np.isnan(batch.numbers[design.time]), np.nan, 1.0 if weights is None else weights)
    for codes, _ in batch.labels.values():
        if codes.min(initial=0) < 0:
            weights = np.where(codes < 0, np.nan, 1.0 if weights is None else weights)
    return weights


def count_gaps(design: Design, batch: Batch, dropped: Array, counted: Array | None) -> dict[str, int]:
    """How many of the dropped rows each column is to blame for. The inputs' gaps may have been `counted` already."""
    if not len(dropped):
        return {}
    counts = {} if counted is None else dict(zip(design.inputs, map(int, counted), strict=False))
    numbers, labels = [name for name in design.request.numbers if name not in counts], design.request.labels
    counts |= zip(numbers, gaps_in(numbers, batch, dropped).sum(axis=1).tolist(), strict=True)
    if design.weighting:
        counts[design.weighting] += int(np.count_nonzero(batch.numbers[design.weighting][dropped] == 0))
    counts |= {name: int(np.count_nonzero(batch.labels[name].codes[dropped] < 0)) for name in labels}
    return {name: count for name, count in counts.items() if count}
