"""Whether the errors' size varies, with what, and the weights that would even it out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitline.checks.sampled import Sampled
from fitline.checks.spread_laws import likeliest_law, misfit
from fitline.checks.wild_rows import NEAREST, Wild
from fitline.doubled import Array
from fitline.formula.tree import quoted
from fitline.inference.distributions import f_tail, t_tail

# The standard deviation of the groups' typical errors, as a share of their mean. An even rise of 40% from the lowest
# quarter of the rows to the highest gives this much.
SMALLEST_VARIATION = 0.125
SMALLEST_GROUP = 8
CLIPPED = 0.03  # the largest errors count as no larger than the rest, so that outliers alone are not a pattern
MOST_COLUMNS = 200
FEW_ROWS, FEWEST_ROWS = 100, 12  # between these, groups are too small to show much, and ranks are tried too
STEEP = 4  # from this ratio of the widest group's errors to the narrowest's, weights are worth their trouble
PREDICTION = "the prediction"
QUARTERS = 4


class Grouping(NamedTuple):
    by: str
    groups: Array
    labels: Sequence[str] | None = None
    values: Array | None = None  # of a number, whose groups are its quarters

    def means(self, sizes: Array, used: Array, fewest: int) -> Array:
        """Of each group's sizes; NaN for a small group."""
        groups, width = self.groups[used].astype(np.intp), len(self.labels) if self.labels else QUARTERS
        counts = np.bincount(groups, minlength=width)
        return np.where(counts >= fewest, np.bincount(groups, sizes, width) / counts, np.nan)


class Spread(NamedTuple):
    grouping: Grouping
    of_rows: Array  # each row's size of error, in any unit
    weights: str | None  # that even it out


def spread_in(rows: Sampled, wild: Wild) -> Spread | None:
    # A fan throws rows out on both sides. Wild rows on one side, or with unusual features, are no sign of one.
    above = np.mean(wild.errors[wild.chosen] > 0) if wild.chosen.any() else 0.5
    left_out = wild.chosen & (wild.far | (not 0.2 <= above <= 0.8))
    fair = rows.random & rows.free
    used = np.flatnonzero(fair & ~left_out)
    if min(len(used), rows.fit.profile.rows - rows.fit.rank) < FEWEST_ROWS:
        return None
    sizes, groupings = np.abs(wild.errors), list(_groupings(rows, used))
    level = rows.false_alarms / max(len(groupings), 1) / (3 if len(used) < FEW_ROWS else 1)  # few rows get more tests
    clipped = _clipped(sizes[used], NEAREST * wild.spread)
    # A pattern in the prediction is the easier to tell, and features that drive it will show much the same.
    strengths = [_variation(each, used, clipped, level) * (1.3 if each.by == PREDICTION else 1) for each in groupings]
    if left_out.any() and not any(strengths):
        # They may still lend weight to a pattern that the other rows show less surely.
        everyone = np.flatnonzero(fair)
        with_them = _clipped(sizes[everyone], NEAREST * wild.spread)
        strengths = [
            _variation(each, everyone, with_them, level) * bool(_variation(each, used, clipped, rows.false_alarms))
            for each in groupings
        ]
    if len(used) < FEW_ROWS and not any(strengths):
        sizes = np.abs(wild.residual) * np.sqrt(rows.weights / rows.counts)
        strengths = [_trend(each, sizes, fair, wild, level) for each in groupings]
    found = [groupings[place] for place in np.argsort(strengths)[::-1] if strengths[place]]
    if not found:
        return None
    return _evened(rows, wild, found, used, groupings)


def _evened(rows: Sampled, wild: Wild, found: list[Grouping], used: Array, groupings: list[Grouping]) -> Spread:
    """By weights if a function of one feature leaves no pattern; otherwise as well as the strongest pattern can."""
    design, sizes = rows.fit.design, np.abs(wild.errors)
    features = [each for each in found if each.values is not None and each.by in design.features.numbers]
    for each in features[:3] if not design.weighting else ():
        assert each.values is not None
        law, refitted = likeliest_law(rows, wild, quoted(each.by), each.values, used)
        means, left = each.means(refitted[used], used, 2), _clipped((refitted / law.of_rows)[used], np.inf)
        if np.nanmax(means) >= STEEP * np.nanmin(means) and not any(_variation(g, used, left, 1e-3) for g in groupings):
            return Spread(each, law.of_rows, law.weights if _is_writable(rows, each.by) else None)
    best = found[0]
    means = best.means(_clipped(sizes[used], np.inf), used, 2)
    of_rows = np.fmax(np.nan_to_num(means / np.nanmean(means), nan=1.0), 0.1)[best.groups]
    if best.values is not None:
        law = likeliest_law(rows, wild, "", best.values, used)[0]
        if misfit(law.of_rows[used], sizes[used]) < misfit(of_rows[used], sizes[used]):
            of_rows = law.of_rows
    return Spread(best, of_rows, None)


def _is_writable(rows: Sampled, name: str) -> bool:
    design = rows.fit.design
    return name not in design.dates and name not in design.supplied and name not in design.derived


def _clipped(sizes: Array, most: float) -> Array:
    top = int((1 - CLIPPED) * (len(sizes) - 1))
    return np.minimum(sizes, min(np.partition(sizes, top)[top], most))


def _groupings(rows: Sampled, used: Array) -> Iterator[Grouping]:
    design, some = rows.fit.design, used[:: len(used) // 1000 + 1]
    names = [*design.features.numbers[-MOST_COLUMNS:], *filter(None, [design.weights])]
    numbers = [(PREDICTION, rows.results.fitted)] if rows.fit.rank > design.intercept else []
    for name, values in numbers + [(name, rows.batch.numbers[name]) for name in names]:
        ordered = np.sort(values[some])
        edges = ordered[np.arange(1, QUARTERS) * (len(some) - 1) // QUARTERS]
        edges[edges == ordered[-1]] = np.nextafter(ordered[-1], -np.inf)  # or a mostly-1 column would be one group
        yield Grouping(name, sum((values > edge).view(np.int8) for edge in edges), values=values)  # type: ignore[arg-type]
    for name in design.features.labels:
        yield Grouping(name, *rows.batch.labels[name])


def _variation(grouping: Grouping, used: Array, sizes: Array, level: float) -> float:
    """Levene's test: an analysis of variance of the errors' sizes. Gives 0 where they differ little, or by chance."""
    means = grouping.means(sizes, used, SMALLEST_GROUP)
    groups, large = grouping.groups[used].astype(np.intp), ~np.isnan(means)
    counts, means = np.bincount(groups, minlength=len(large))[large], means[large]
    count, df = int(counts.sum()), len(counts) - 1
    if df < 1:
        return 0.0
    overall = means @ counts / count
    between = float((means - overall) ** 2 @ counts)
    if not between > count * (SMALLEST_VARIATION * overall) ** 2:
        return 0.0
    squares = np.bincount(groups, sizes**2, len(large))[large].sum()
    within = np.maximum(squares - means**2 @ counts, 0) / (count - df - 1)
    variation = float(np.sqrt(max(between - df * within, 0) / count) / overall)  # less what chance alone gives
    clear = variation >= SMALLEST_VARIATION and f_tail(between / df / within, df, count - df - 1) < level
    return variation if clear else 0.0


def _trend(grouping: Grouping, sizes: Array, fair: Array, wild: Wild, level: float) -> float:
    """Spearman's test that the sizes rise or fall with a number: in all the rows, and again without the wild."""
    if grouping.values is None:
        return 0.0
    strength = 0.0
    for chosen, limit in ((fair & ~wild.chosen, 0.05), (fair, level / 2)):
        df = int(chosen.sum()) - 2
        strength = abs(np.corrcoef(_ranks(grouping.values[chosen]), _ranks(sizes[chosen]))[0, 1])
        if not t_tail(strength * np.sqrt(df / (1 - strength**2)), df) < limit:
            return 0.0
    return strength


def _ranks(values: Array) -> Array:
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[places]
