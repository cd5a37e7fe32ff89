"""The elimination of `eliminate.py` as one compiled loop, for a program that makes many small fits.

It answers only where no column comes near to repeating others and the fit is not near to perfect. There is then nothing
to judge, and every digit is right.
"""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.native.loop import Loop
from fitline.native.pairs import minus, over, plus, times
from fitline.solve.solution import Solution
from fitline.summary.gram import Gram

PLAINLY_APART = 1e-10  # a pivot's share of what was cancelled to leave it
SMALLEST, LARGEST = 1e-150, 1e150  # sums of squares that need no scaling


def solve_small(gram: Gram) -> tuple[Solution, Array] | None:
    """The solution and the factor of X'X; or None, if this is not yet worth compiling or the data is not so easy."""
    size = len(gram.shift)
    table, found = np.zeros((2, size, 2 * size)), np.zeros((2 * size + 2, size - 1))
    given = (gram.sums.hi, gram.sums.lo, gram.shift, table, found)
    run = eliminate_small.code_if_repeated(*given)
    if run is None or not run(*given):
        return None
    root, factor, (coef, local, intercept_root, others) = found[: size - 1], found[size - 1 : -4], found[-4:]
    squared_error, remainder = table.item(0, -1, size - 1), others.item(0)
    return Solution(
        coef, squared_error, "exact", gram.shift[:-1], local, root, [], 15, intercept_root, remainder
    ), factor


def _eliminate(sums_hi: Array, sums_lo: Array, shift: Array, table: Array, found: Array) -> int:
    """Row j of the table holds column j's products with every column, then its combination. Gives 1 if it answered."""
    size, hi, lo = len(shift), table[0], table[1]
    for i in range(size):
        if not SMALLEST < sums_hi[i, i] < LARGEST:
            return 0
        for k in range(size):
            hi[i, k], lo[i, k] = sums_hi[i, k], sums_lo[i, k]
        hi[i, size + i] = 1.0
    for j in range(size):
        about_shift = about_zero = 0.0
        for k in range(j + 1):
            about_shift += abs(hi[j, size + k]) * np.sqrt(sums_hi[k, k])
            about_zero += abs(hi[j, size + k]) * (np.sqrt(sums_hi[k, k]) + abs(shift[k]) * np.sqrt(sums_hi[0, 0]))
        if not hi[j, j] > PLAINLY_APART * about_shift * about_zero:
            return 0
        for i in range(j + 1, size):
            multiple = over((hi[j, i], lo[j, i]), (hi[j, j], lo[j, j]))
            for k in range(i, size + j + 1):
                hi[i, k], lo[i, k] = minus((hi[i, k], lo[i, k]), times(multiple, (hi[j, k], lo[j, k])))
    _read_off(hi, lo, shift, found)
    return 1


def _read_off(hi: Array, lo: Array, shift: Array, found: Array) -> None:
    """`found` is the root, the factor, and then a row each for `coef`, `local`, `intercept_root` and the remainder."""
    size, target = len(shift), len(shift) - 1
    coef, local, intercept_root = found[-4], found[-3], found[-2]
    for j in range(size):
        intercept = (hi[j, size], lo[j, size])
        for k in range(1, j + 1):
            intercept = minus(intercept, times((hi[j, size + k], lo[j, size + k]), (shift[k], 0.0)))
        if j == target:
            coef[0] = 0.0 - intercept[0]
            continue
        length = np.sqrt(hi[j, j])
        intercept_root[j] = intercept[0] / length
        for k in range(target):
            found[k, j] = hi[j, size + k] / length
            found[target + j, k] = hi[j, k] / length if k >= j else 0.0
        coef[j] = local[j] = 0.0 - hi[target, size + j]
    local[0], found[-1, 0] = plus((-hi[target, size], -lo[target, size]), (shift[target], 0.0))


def _example() -> tuple[Array, ...]:
    sums = np.array([[5.0, 1, 2], [1, 7, 3], [2, 3, 9]])
    return sums, sums * 1e-17, np.array([0.0, 3, 4]), np.zeros((2, 3, 6)), np.zeros((8, 2))


# The loop is checked against itself, run as Python. Where it cannot be compiled, `eliminate.py` does the work.
eliminate_small = Loop(_eliminate, plain=_eliminate, example=_example)
