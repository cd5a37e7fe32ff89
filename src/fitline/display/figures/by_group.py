"""The fits of `--by`: their lines, or their estimates with intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.design.derived import needed_columns, value_of
from fitline.display.figures.lettering import literals
from fitline.display.figures.points import sample_of
from fitline.display.figures.theme import (
    DATA,
    INK,
    MUTED,
    SERIES,
    as_dates,
    as_labels,
    blank,
    dots,
    each_of,
    finished,
    panel,
    themed,
)
from fitline.errors import UsageError
from fitline.groups.record import Grouped
from fitline.groups.tables import terms_of
from fitline.questions.typical import effect_at
from fitline.words import percent

MOST_LINES = 30
MOST_NAMED = 60  # groups; more are drawn as a histogram
MOST_TERMS = 3
MOST_POINTS = 2000


def has_lines(grouped: Grouped) -> bool:
    design = grouped.first.design
    plain = len(design.features.numbers) == 1 and list(design.features.numbers) == needed_columns(design)
    return plain and not design.absorbed and len(grouped) <= MOST_LINES


def groups(fits: Any, axes: Axes | Sequence[Axes] | None = None) -> Figure:
    """What `fit(..., by=...)` gives: with one feature the groups' lines, and otherwise their estimates."""
    grouped = fits if isinstance(fits, Grouped) else fits.grouped
    return (
        group_lines(grouped, None if axes is None else each_of(axes)[0])
        if has_lines(grouped)
        else group_estimates(grouped, axes)
    )


@themed()
def group_lines(grouped: Grouped, axes: Axes | None = None) -> Figure:
    design, names = grouped.first.design, grouped.groups.named()
    (feature,) = design.features.numbers
    in_legend = len(names) <= len(SERIES)
    axes, keys, ends = panel(axes, (6.4, 4.4)), {}, []
    for group, name in enumerate(names):
        fit, series = grouped.result(group), group % len(SERIES)
        x = np.linspace(*fit.profile.ranges[feature], 100)
        y = effect_at(fit, {feature: x}, interval=False).predicted
        (keys[name],) = axes.plot(x, y, color=SERIES[series][0], ls=SERIES[series][1], lw=1.8 if in_legend else 1.3)
        ends.append((y[-1], x[-1], name, SERIES[series][0]))
        if sample := sample_of(fit):
            rows = sample.thinned(MOST_POINTS // len(names))
            seen = (sample.batch.numbers[feature][rows], value_of(design.outcome.node, sample.batch)[rows])
            dots(axes, *seen, series, crowd=min(int(grouped.rows.sum()), MOST_POINTS))
    if feature in design.dates:
        as_dates(axes.xaxis, *axes.get_xlim())
    if not in_legend:
        _name_the_ends(axes, ends)
    title = f"A fit for each {', '.join(grouped.groups.by)}"
    return finished(axes, title, feature, design.outcome.name, keys if in_legend else None)


def _name_the_ends(axes: Axes, ends: list[Any]) -> None:
    """In the margin, in the lines' order, spread so that no two touch."""
    (low, high), right = axes.get_ylim(), axes.get_xlim()[1]
    ends = sorted(end for end in ends if np.isfinite(end[0]))
    gap = (high - low) / max(len(ends), 26)
    heights = np.maximum.accumulate(np.array([end[0] for end in ends]) - gap * np.arange(len(ends)))
    heights = np.minimum(heights, high - gap * len(ends)) + gap * np.arange(len(ends))
    names = literals([end[2] for end in ends], 22)
    for (y, x, _, colour), name, height in zip(ends, names, heights, strict=True):
        leader = {"arrowstyle": "-", "color": MUTED, "lw": 0.4, "alpha": 0.6, "relpos": (0, 0.5)}
        style = {"color": colour, "fontsize": 7.5, "va": "center", "annotation_clip": False, "arrowprops": leader}
        axes.annotate(name, (x, y), (right, height), **style)


@themed()
def group_estimates(grouped: Grouped, axes: Axes | Sequence[Axes] | None = None, term: int | None = None) -> Figure:
    """A panel for each of the first slopes, or for one `term`."""
    terms, first = terms_of(grouped), grouped.first
    drawn = drawn_terms(grouped)[:MOST_TERMS] if term is None else [term]
    named = len(grouped) <= MOST_NAMED
    if axes is None:
        size = (1.6 + 3.2 * len(drawn), 1.4 + 0.2 * len(grouped) if named else 3.2)
        axes = blank(size).subplots(1, len(drawn), sharey=named)
    if len(each_of(axes)) != len(drawn):
        raise UsageError(f"This figure has {len(drawn)} panels, so it needs as many axes, not {len(each_of(axes))}.")
    order, reach = np.argsort(terms.estimate[:, drawn[0]]), terms.reach(first.level)
    places = [panel(place) for place in each_of(axes)]  # all first, since each resets the labels that they share
    for place, column in zip(places, drawn, strict=True):
        estimate, title = terms.estimate[order, column], terms.names[column]
        if named:
            heights = np.arange(len(order))
            place.hlines(heights, estimate - reach[order, column], estimate + reach[order, column], color=DATA)
            place.plot(estimate, heights, "o", color=DATA, ms=4.5)
            if column == drawn[0]:
                as_labels(place.yaxis, grouped.groups.named(order), 24)
            across = f"estimate, with its {percent(first.level)} interval" if first.has_errors else "estimate"
        else:
            place.hist(
                estimate[~np.isnan(estimate)], 40, range=tuple(np.nanquantile(estimate, [0.005, 0.995])), color=DATA
            )
            across = "estimate (the middle 99%)"
        left, right = place.get_xlim()
        if left < 0 < right:
            place.axvline(0, color=INK, lw=0.9)
        place.locator_params("x", nbins=5)
        whole = finished(place, title, across, "" if named else "groups")
    return whole


def drawn_terms(grouped: Grouped) -> list[int]:
    """The slopes that some group has, or failing those the intercept."""
    return [place for place, name in enumerate(terms_of(grouped).names) if name != "Intercept"] or [0]
