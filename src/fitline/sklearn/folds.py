"""Any splitter's splits, as summaries. The usual kind, whose test sets share out the rows, takes one pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.crossval import splits
from fitline.sklearn.rows import Rows
from fitline.summary.gram import Gram
from fitline.summary.record import Summary

Split = tuple[Array, Array]
FEWEST_SHARED = 2000  # rows; fewer are quicker to sum again for each split than their summaries are to add
MOST_HELD = 1 << 24  # sums, over all the folds; past this each split is summed when its turn comes


def splits_of(cv: Any, rows: Rows, given: Sequence[Any], params: dict[str, Any]) -> list[Split]:
    """Indices to train on and to test on, whatever form the splitter gives them in. It is shown X and y as `given`."""
    everything = np.arange(len(rows.y))
    found = [(everything[train], everything[test]) for train, test in check_cv(cv).split(*given, **params)]
    if not found:
        raise FitlineError("cv gave no splits. If it is an iterator, it may have been used up.")
    for number, split in enumerate(found):
        if not all(len(part) if rows.weights is None else rows.weights[part].any() for part in split):
            raise FitlineError(f"Split {number} of cv has no rows, or only rows of weight 0, on one of its sides.")
    return found


def summed_splits(
    rows: Rows, found: Sequence[Split], extended: bool
) -> tuple[Summary, Iterator[tuple[list[Gram], list[Gram]]]]:
    """The summary of all the rows; and for each split, each target's sums on its training rows and test rows."""
    width = rows.X.shape[1] + rows.targets.shape[1] + 1
    if len(rows.y) < FEWEST_SHARED or len(found) * width**2 > MOST_HELD or not _shares_out(found, len(rows.y)):
        each = ((rows.summary(extended, train), rows.summary(extended, test)) for train, test in found)
        whole = rows.summary(extended)
    else:
        folds = [rows.summary(extended, test) for _, test in found]
        whole, each = sum(folds[1:], folds[0]), splits(folds)  # type: ignore[arg-type, assignment]
    return whole, ((rows.grams(training), rows.grams(unseen)) for training, unseen in each)


def _shares_out(found: Sequence[Split], count: int) -> bool:
    """Whether each row is in one test set, and in the training set of every other split."""

    def once_each(*parts: Array) -> bool:
        seen = np.zeros(count, bool)
        for part in parts:
            seen[part] = True
        return sum(map(len, parts)) == count and bool(seen.all())

    return once_each(*(test for _, test in found)) and all(once_each(*split) for split in found)
