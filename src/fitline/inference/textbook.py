"""Where `cost`, `descend` and `grid` all start: the cost function of a dataset."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fitline.arguments import split
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.scan.dataset import Dataset
from fitline.solve.bowl import Bowl, bowl_of
from fitline.summary.record import Summary


def cost_function(dataset: Dataset) -> tuple[Summary, Bowl]:
    summary, bowl = dataset.solved(lambda summary: (summary, bowl_of(dataset.gram(summary))))
    if not len(bowl.factor):
        raise FitlineError("Every feature is 0 in every row, so the cost is flat.\nChoose another formula.")
    return summary, bowl


def given_point(bowl: Bowl, given: ArrayLike | None, option: str) -> Array:
    return np.zeros(len(bowl.exact.coef)) if given is None else bowl.gram.parameters(split(given), option)
