"""Least squares in exact rational arithmetic: the oracle that the floating-point code is held to."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}


class Exact(NamedTuple):
    coef: np.ndarray
    stderr: np.ndarray
    squared_error: float


def _integers(column):
    """The column as whole numbers, and the denominator that they share."""
    ratios = [value.as_integer_ratio() for value in np.asarray(column).tolist()]
    denominator = max(d for _, d in ratios)
    return np.array([n * (denominator // d) for n, d in ratios], object), denominator


def exact_fit(columns, target, weights=None, intercept=True):
    rows = len(target)
    scaled = [_integers(column) for column in [*[[1] * rows] * intercept, *columns, target]]
    weight, weight_scale = _integers([1] * rows if weights is None else weights)
    size = len(scaled) - 1
    sums = [[None] * (size + 1) for _ in scaled]
    for i, (a, a_scale) in enumerate(scaled):
        weighted = a if weights is None else a * weight
        for j, (b, b_scale) in enumerate(scaled[: i + 1]):
            sums[i][j] = sums[j][i] = Fraction(weighted @ b, a_scale * b_scale * weight_scale)
    table = [sums[i] + [Fraction(i == j) for j in range(size)] for i in range(size)]
    for i in range(size):
        table[i] = [cell / table[i][i] for cell in table[i]]
        for k in set(range(size)) - {i}:
            table[k] = [cell - table[k][i] * above for cell, above in zip(table[k], table[i], strict=True)]
    coef = [row[size] for row in table]
    error = sums[size][size] - sum(c * s for c, s in zip(coef, sums[size], strict=False))
    stderr = [math.sqrt(error / max(rows - size, 1) * table[i][size + 1 + i]) for i in range(size)]
    return Exact(np.array(coef, float), np.array(stderr), float(error))


def assert_exact(model, exact, bound=1e-10):
    """The promise: each coefficient to `bound` of the larger of itself and its standard error."""
    assert not model.aliased
    assert (np.abs(model.coef - exact.coef) <= bound * np.maximum(np.abs(exact.coef), exact.stderr)).all()
    np.testing.assert_allclose(model.stderr, exact.stderr, rtol=10 * bound)
