"""The answers to `--test`, `--anova`, `--effects` and `--pairs`, a panel for each table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fitline.display.answers import Anova, Answer, Effects, Means, Pairs, Tests
from fitline.display.figures.theme import (
    DATA,
    INK,
    MODEL,
    MUTED,
    NothingToDraw,
    ShortNumbers,
    as_labels,
    blank,
    each_of,
    finished,
    panel,
    themed,
)
from fitline.errors import UsageError
from fitline.words import figure, p_value, percent

MOST_ROWS = 30
WIDTH, MARGIN, ROW = 7.0, 1.35, 0.26  # inches
LONGEST_NAME = 40


@themed()
def answer(answers: Answer | Sequence[Answer], axes: Axes | Sequence[Axes] | None = None) -> Figure:
    """What `model.test`, `anova`, `effects` or `pairs` gave, or a list of those. Pairs take two panels."""
    given = [answers] if isinstance(answers, Answer) else answers
    parts = [part for each in given for part in each.parts() if part.rows]
    if not parts:
        raise NothingToDraw("The question has no answer to draw.\nName a feature in the formula.")
    if axes is None:
        heights = [min(len(part), MOST_ROWS) + 0.6 for part in parts]
        whole = blank((WIDTH, MARGIN * len(parts) + ROW * sum(heights)))
        axes = whole.subplots(len(parts), height_ratios=heights)
    places = each_of(axes)
    if len(places) != len(parts):
        raise UsageError(f"This figure has {len(parts)} panels, so it needs as many axes, not {len(places)}.")
    return [DRAWERS[type(part)](part, panel(place)) for part, place in zip(parts, places, strict=True)][-1]


def _chosen(answer: Answer, axes: Axes, sizes: Sequence[float | None]) -> tuple[list[Any], str]:
    """The rows that fit, in their order, named down the side; and words for the title if some are left out."""
    kept = sorted(sorted(range(len(answer)), key=lambda place: -abs(sizes[place] or 0))[:MOST_ROWS])
    names, rows = answer.names(), [answer[place] for place in kept]
    as_labels(axes.yaxis, [names[place] for place in kept], LONGEST_NAME)
    axes.invert_yaxis()
    axes.locator_params("x", nbins=6)
    return rows, "" if len(kept) == len(answer) else f" (the {len(kept)} largest of {len(answer):,})"


def _beside(axes: Axes, texts: Sequence[str]) -> None:
    """Words to the right of each row, where they cover nothing."""
    for place, text in enumerate(texts):
        at = {"xycoords": axes.get_yaxis_transform(), "xytext": (6, 0), "textcoords": "offset points"}
        axes.annotate(text, (1, place), va="center", color=MUTED, size=8.5, **at)  # type: ignore[arg-type]


def _intervals(answer: Answer, axes: Axes, rows: list[Any], scales: Any = 1.0, from_zero: bool = True) -> str:
    """Points with their intervals. It gives the words that explain them."""
    estimate, low, high = np.array([(row.estimate, row.low, row.high) for row in rows], float).T * scales
    places, unsure = np.arange(len(rows)), (low <= 0) & (high >= 0) & from_zero
    if from_zero:
        axes.axvline(0, color=INK, lw=0.9)
    axes.hlines(places, low, high, color=DATA)
    axes.plot(estimate[~unsure], places[~unsure], "o", color=DATA)
    axes.plot(estimate[unsure], places[unsure], "o", color=DATA, mfc="white")
    if not np.isfinite(low).any():
        return ""
    return f"\nlines are {percent(answer.level)} intervals" + "; a hollow point's includes 0" * bool(unsure.any())


def _with_p(row: Any, words: str = "") -> str:
    if row.note:
        return "no answer"
    return ", ".join(filter(None, [words, "" if row.p is None else f"p {p_value(row.p)}"]))


def _effects(effects: Effects, axes: Axes) -> Figure:
    """Slopes are in different units, so each is drawn for one standard deviation of its column."""
    steps = [1.0 if row.spread is None else row.spread for row in effects]
    rows, some = _chosen(effects, axes, [(row.estimate or 0) * step for row, step in zip(effects, steps, strict=True)])
    key = _intervals(effects, axes, rows, [1.0 if row.spread is None else row.spread for row in rows])
    _beside(axes, [_with_p(row, "" if row.spread is None else f"per {figure(row.spread, 3)}") for row in rows])
    per = "\n(for a number, per standard deviation)" * any(row.spread is not None for row in rows)
    return finished(axes, f"Average effects{some}", f"change in {effects.target}{per}{key}", "")


def _means(means: Means, axes: Axes) -> Figure:
    rows, some = _chosen(means, axes, [row.estimate for row in means])
    key = _intervals(means, axes, rows, from_zero=False)
    _beside(axes, ["no answer" if row.note else figure(row.estimate, 4) for row in rows])
    return finished(
        axes, f"{'Adjusted means' if means.held else 'Means'} by {means.column}{some}", means.target + key, ""
    )


def _pairs(pairs: Pairs, axes: Axes) -> Figure:
    rows, some = _chosen(pairs, axes, [row.estimate for row in pairs])
    key = _intervals(pairs, axes, rows)
    _beside(axes, list(map(_with_p, rows)))
    title = "Differences, with Tukey's adjustment" if len(pairs) > 1 else "The difference"
    return finished(axes, title + some, f"difference in {pairs.target}{key}", "")


def _tests(tests: Tests, axes: Axes) -> Figure:
    if len(tests) > 1 or tests[0].estimate is None:  # several estimates need not share a unit
        return _evidence(tests, axes, "Tests")
    rows, _ = _chosen(tests, axes, [0])
    key = _intervals(tests, axes, rows)
    _beside(axes, [_with_p(rows[0], figure(rows[0].estimate, 4))])
    return finished(axes, "Test", ("left side less right" if "=" in rows[0].hypothesis else "estimate") + key, "")


def _anova(anova: Anova, axes: Axes) -> Figure:
    return _evidence(anova, axes, f"Analysis of variance of {anova.target}, type {anova.type}")


def _evidence(answer: Answer, axes: Axes, title: str) -> Figure:
    """Each F as a bar, on a scale of logarithms if a large one would hide the rest."""
    rows, some = _chosen(answer, axes, [row.f for row in answer])
    f, p = np.array([(row.f, row.p) for row in rows], float).T
    is_sure, places = p < 1 - answer.level, np.arange(len(rows))
    axes.barh(places, np.nan_to_num(f), 0.6, color=np.where(is_sure, DATA, "white").tolist(), edgecolor=DATA)
    axes.axvline(1, color=MODEL, ls="--", lw=1.2)
    if np.nan_to_num(f).max() > 50:
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        axes.xaxis.set_major_formatter(ShortNumbers())
    axes.set_xlim(left=0)
    _beside(axes, [_with_p(row, f"F {figure(row.f, 3)}") for row in rows])
    hollow = f"\na hollow bar has p above {1 - answer.level:.3g}" if (p >= 1 - answer.level).any() else ""
    return finished(axes, title + some, f"F, which chance alone puts near the dashed line{hollow}", "")


DRAWERS: dict[type, Any] = {Effects: _effects, Means: _means, Pairs: _pairs, Tests: _tests, Anova: _anova}
