"""The data before any fit: the last column of numbers against each of the others."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.design.bind import name_matcher
from fitline.display.figures.lettering import literal
from fitline.display.figures.points import MOST_POINTS
from fitline.display.figures.theme import (
    DATA,
    NothingToDraw,
    as_dates,
    as_labels,
    dots,
    each_of,
    finished,
    jittered,
    panel,
    panels,
    themed,
)
from fitline.display.peek import Peek

MOST_PANELS, MOST_LABELS = 20, 12


def _target(seen: Peek) -> str:
    numeric = [c for c in seen.columns if c.low is not None and c.high is not None]
    if not numeric:
        raise NothingToDraw(f"{seen.source} has no column of finite numbers to draw.\nRun fitline peek without --plot.")
    return ([c for c in numeric if c.type != "date"] or numeric)[-1].name


@themed()
def scatter(seen: Peek, x: str, y: str | None = None, axes: Axes | None = None) -> Figure:
    """One column against another, which is by default the last that holds numbers."""
    batch = seen.sample.batch
    x = name_matcher([*batch.numbers, *batch.labels])(x)
    y = name_matcher(list(batch.numbers), "numeric column")(y or _target(seen))
    axes, rows, name = panel(axes), seen.sample.thinned(MOST_POINTS), x
    if x in batch.numbers:
        dots(axes, batch.numbers[x][rows], batch.numbers[y][rows])
        axes.locator_params("x", nbins=6)
    else:
        codes, labels = batch.labels[x]
        common = [code for code in np.argsort(-np.bincount(codes), kind="stable") if labels[code]]
        kept = sorted(common[:MOST_LABELS], key=labels.__getitem__)
        places = np.full(len(labels), np.nan)
        places[kept] = range(len(kept))
        dots(axes, jittered(places[codes[rows]]), batch.numbers[y][rows])
        as_labels(axes.xaxis, [labels[code] for code in kept] or [""])
        name += f" (the commonest {len(kept)})" * (len(kept) < len(common))
    for column in seen.columns:
        if column.type == "date" and column.name in (x, y) and column.low is not None and column.high is not None:
            as_dates(axes.xaxis if column.name == x else axes.yaxis, column.low, column.high)
    return finished(axes, "", name, y)


@themed()
def peek(seen: Peek, target: str | None = None, axes: list[Axes] | None = None) -> Figure:
    """A panel for each feature: up to twenty, or one for each of `axes`. A lone column gets a histogram."""
    batch = seen.sample.batch
    target = name_matcher(list(batch.numbers), "numeric column")(target or _target(seen))
    others = [c.name for c in seen.columns if c.name != target and (c.low is not None or (c.labels and not c.note))]
    places = panels(min(len(others) or 1, MOST_PANELS)) if axes is None else each_of(axes)
    for name, place in zip(others, places, strict=False):
        whole = scatter(seen, name, target, place)
    shown = len(seen.sample.thinned(MOST_POINTS))
    if not others:
        values = batch.numbers[target][seen.sample.random]
        panel(places[0]).hist(values[np.isfinite(values)], "sturges", color=DATA, edgecolor="white")
        whole, shown = finished(places[0], "", target, "rows"), len(values)
    if axes is None:
        more = f", the first {len(places)} of {len(others):,} features" * (len(places) < len(others))
        whole.suptitle(
            literal(seen.source, 60) + f" ({shown:,} of {seen.rows:,} rows)" * (shown < seen.rows) + more,
            x=0.01,
            ha="left",
        )
    return whole
