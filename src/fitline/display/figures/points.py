"""The rows that a figure can show: the first pass's sample, with each row's results."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes

from fitline.display.figures.theme import MUTED, NothingToDraw
from fitline.doubled import Array
from fitline.inference.rows import RowResults, row_results
from fitline.result import Result
from fitline.summary.sample import Sample

MOST_POINTS = 3000
_RESULTS: WeakKeyDictionary[Result, RowResults] = WeakKeyDictionary()  # a report asks for them once a panel


def sample_of(model: Result) -> Sample | None:
    return model.first_pass.sample if model.first_pass else None


def sampled(model: Result, most: int = MOST_POINTS) -> tuple[Sample, RowResults, Array]:
    """The sample, the results of all its rows, and which of those to draw."""
    sample = sample_of(model)
    if sample is None:
        raise NothingToDraw(
            "This figure needs the rows, and a saved model or summary holds none.\nFit the data itself."
        )
    if model not in _RESULTS:
        _RESULTS[model] = row_results(model, sample.batch)
    results = _RESULTS[model]
    # Thinning must not hide the rows that the findings name.
    worst = [np.argsort(np.nan_to_num(np.abs(size)))[-10:] for size in (results.residual, results.cooks_distance)]
    shown = np.union1d(sample.thinned(most), np.concatenate(worst))
    return sample, results, shown[results.used[shown]]


def note_share(axes: Axes, shown: int, rows: int) -> None:
    """Say in a corner that these are not all the rows."""
    if 0 < shown < rows:
        note = f"{shown:,} of {rows:,} rows"
        text = axes.text(0.99, 0.01, note, transform=axes.transAxes, ha="right", va="bottom", color=MUTED, fontsize=8)
        text.set_bbox({"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1})
