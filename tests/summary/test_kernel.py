"""The kernel by itself, where no second summing can cover for it."""

import numpy as np
import pytest

from fitline.summary import kernel
from fitline.summary.folds import Folds


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("count", "position"), [(1, 0), (2, 1), (10, 0), (10, 2**40 + 3), (700, 1234)])
def test_each_fold_has_the_sums_of_its_own_rows(order, count, position):
    random = np.random.default_rng(count)
    table = random.integers(-50, 200, (6001, 6)).astype(float, order=order)
    weights, folds = random.choice([1.0, 4, 9], len(table)), Folds(count, seed=5)
    gaps = np.sort(random.choice(len(table), 300, replace=False))
    table[gaps, 2] = np.nan
    sums, fold_rows, survey = kernel.sweep(kernel.machine_code(), list(table.T), weights, np.ones(6), folds, position)

    kept = np.delete(np.arange(len(table)), gaps)
    whole, fold = np.column_stack([np.ones(len(table)), table - 1]), folds.dealt(position, len(table))
    for number in range(count):
        own = kept[fold[kept] == number]
        assert np.array_equal(sums.hi[number], whole[own].T @ (whole[own] * weights[own, None]))
        assert fold_rows[number] == len(own)
    assert np.array_equal(survey.dropped, gaps)
    assert np.array_equal(survey.extremes.T, kept[[table[kept].argmin(axis=0), table[kept].argmax(axis=0)]])


def test_code_that_sums_nothing_fails_the_check():
    assert not kernel._gives_known_answer(lambda *_: 0)
