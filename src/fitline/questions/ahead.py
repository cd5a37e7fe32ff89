"""The rows of the periods that follow a fit's last, made from its timeline and from what is given about the future."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.design.derived import derivations, underlying, with_values
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.formula.derive import reads
from fitline.formula.tree import Node
from fitline.inference.estimate import Estimate
from fitline.series.lags import Lags, lag_columns, lags_among, lags_behind, steps_of
from fitline.series.order import ROW, Placer, Places, identities_of, one_series
from fitline.series.step import WOBBLE, spelled_times
from fitline.series.survey import survey_whole
from fitline.series.timeline import Timeline
from fitline.sources.base import Batch, Column, Labels, Request
from fitline.summary.keyed import keys_of
from fitline.words import counted, listing

MOST_FORECASTS = 10_000_000


class Use(NamedTuple):
    """How a model's features read one of the data's columns."""

    column: str
    is_label: bool
    back: int  # how many steps
    term: str  # the lag that does so, or the column's own name


def uses_of(fit: Estimate) -> list[Use]:
    """For each column that a prediction rests on, the use that looks back the fewest steps."""
    lags, needed = lags_among(fit.design.supplied), underlying(fit.design.derived, fit.design.features)
    found = [use for name in needed.numbers for use in _uses(name, False, lags)]
    found += [Use(name, True, 0, name) for name in needed.labels]
    return list({(use.column, use.is_label): use for use in sorted(found, key=lambda use: -use.back)}.values())[::-1]


def _uses(name: str, is_label: bool, lags: Lags) -> Iterator[Use]:
    if is_label or name not in lags:
        yield Use(name, is_label, 0, name)
        return
    back = steps_of(lags[name]) if lags[name].function == "lag" else 0  # a difference needs the period itself
    for inner in reads(lags[name].argument):
        yield from (use._replace(back=use.back + back, term=name) for use in _uses(*inner, lags))


def _columns_under(node: Node, lags: Lags) -> set[str]:
    return {use.column for inner in reads(node) for use in _uses(*inner, lags)}


def unknowns(fit: Estimate, ahead: int) -> list[Use]:
    """The columns whose future values must be given. A forecast that needs the target's own is refused."""
    timeline, lags = fit.timeline, lags_among(fit.design.supplied)
    if timeline is None:
        raise UsageError("--ahead needs a model that knows about time.\nFit it again with --time.")
    if timeline.step is None:
        raise FitlineError(
            f"The times in {timeline.time} keep to no regular step, so there is no next period.\n"
            "Give the times to predict in a file, without --ahead."
        )
    if ahead * len(timeline.last) > MOST_FORECASTS:
        raise UsageError(f"--ahead {ahead:,} asks for more than {MOST_FORECASTS:,} forecasts. Ask for fewer.")
    uses = [use for use in uses_of(fit) if use.back < ahead and use.column not in (timeline.time, *timeline.units)]
    own = _columns_under(fit.design.outcome.node, lags)
    if fed := [use for use in uses if use.column in own and use.back]:
        first = min(fed, key=lambda use: use.back)
        raise FitlineError(
            f"{first.term} would need the model's own forecasts of {first.column} after {counted(first.back, 'period')}"
            ", and the intervals would not allow for their errors.\n"
            f"Use --ahead {first.back}, or fit with lags of {first.column} that are {ahead} steps or longer."
        )
    return uses


@dataclass(frozen=True, eq=False)
class Given:
    """What the user says of the future. With no times in it, its rows are the next periods in order."""

    batch: Batch
    name: str
    time: str | None
    units: tuple[str, ...]  # those of the model's that it has; it speaks for every label of the others
    dated: bool
    constant: bool = False  # its one row holds for every period

    @cached_property
    def placed(self) -> tuple[Placer, Places, Array]:
        placer = Placer(self.time or ROW, self.units)
        _, places, order = survey_whole([self.batch], placer, self.dated)
        return placer, places, np.arange(self.batch.rows)[order]

    def series_of(self, timeline: Timeline) -> Array:
        """For each of a model's series, the code of the one here that speaks for it, or -1."""
        keys = self.placed[0].keys
        if keys is None or timeline.keys is None:
            return np.zeros(len(timeline.last), np.int32)
        theirs = [timeline.keys.columns[timeline.units.index(name)] for name in self.units]
        codes, distinct = keys_of(theirs)
        columns = [Column(name, "label") for name in self.units]
        placer = Placer(ROW, self.units, distinct, identities=identities_of(distinct, columns))
        labels = {name: Labels(np.arange(len(keys)), own) for name, own in zip(self.units, keys.labels(), strict=True)}
        ours = placer.places(self.batch._replace(rows=len(keys), labels=labels)).series
        found = np.full(len(distinct) + len(keys), -1, np.int32)
        found[ours] = np.arange(len(keys))
        return found[codes]

    def rows_at(self, timeline: Timeline, series: Array, times: Array, steps: Array) -> Array:
        """The row for each of these periods, or -1. `series` are codes here, and `steps` count from the last fitted."""
        if self.constant:
            return np.zeros(len(times), np.intp)
        assert timeline.step is not None
        _, places, rows = self.placed
        own, wanted = places.times[rows], steps
        if self.time is not None:
            own, wanted = timeline.step.places(own), np.rint(timeline.step.places(times))
        kept = np.abs(own - np.rint(own)) <= WOBBLE
        rows, own = rows[kept], np.rint(own[kept])
        pairs = [np.append(places.series[rows], series), np.append(own, wanted)]
        codes, distinct = keys_of([column.astype(np.int64) for column in pairs])
        found = np.full(len(distinct), -1)
        found[codes[: len(rows)]] = rows
        return found[codes[len(rows) :]]


class Future(NamedTuple):
    places: Places
    labels: Mapping[str, Array]  # each row's label in each unit column
    batch: Batch  # with all that a prediction reads


def future_of(fit: Estimate, ahead: int, given: Given | None) -> Future:
    """Each series goes on from its own last period. If `given` names some of the series, only those do."""
    timeline, needed = fit.timeline, unknowns(fit, ahead)
    assert timeline is not None and timeline.step is not None
    theirs = given.series_of(timeline) if given else np.zeros(len(timeline.last), np.int32)
    in_order = timeline.keys.order() if timeline.keys else np.zeros(1, np.int32)
    chosen = in_order[theirs[in_order] >= 0]
    series, steps = chosen.repeat(ahead).astype(np.int32), np.tile(np.arange(1, ahead + 1), len(chosen))
    times = timeline.step.moved(timeline.last[series], steps)
    places = Places(times, series if timeline.units else one_series(len(times)))
    names = dict(zip(timeline.units, timeline.keys.labels(), strict=True)) if timeline.keys else {}
    in_words = {name: np.array(labels, object)[series] for name, labels in names.items()}

    def where(row: int) -> str:
        (time,) = spelled_times(times[row : row + 1], timeline.dated)
        period = f"period {steps[row]} ahead" if timeline.time == ROW else f"{timeline.time} {time}"
        return listing([*(f"{name} {labels[row]}" for name, labels in in_words.items()), period])

    numbers = {timeline.time: times}
    labels = {name: Labels(series, labels) for name, labels in names.items()}
    if given:
        rows = given.rows_at(timeline, theirs[series], times, steps)
        absent = (rows < 0) & (steps <= ahead - min((use.back for use in needed), default=ahead))
        if absent.any():
            columns = listing(dict.fromkeys(use.column for use in needed))
            raise FitlineError(
                f"{given.name} has no row for {where(int(absent.argmax()))}, and the forecast needs {columns} there.\n"
                "Add the row, or forecast fewer periods."
            )
        numbers = {name: np.append(column, np.nan)[rows] for name, column in given.batch.numbers.items()} | numbers
        labels = {n: Labels(np.append(codes, -1)[rows], own) for n, (codes, own) in given.batch.labels.items()} | labels
    batch = Batch(len(times), numbers, labels, "the forecast", 0, 0, lambda: steps, where)
    described = given.batch.described if given else {}
    return Future(places, in_words, _completed(fit, batch._replace(described=described), places))


def _completed(fit: Estimate, batch: Batch, places: Places) -> Batch:
    """With the lags and derived columns. A column that is not known may still be lagged far enough not to matter."""
    design, timeline = fit.design, fit.timeline
    assert timeline is not None and timeline.step is not None
    lags = lags_behind(lags_among(design.supplied), underlying(design.derived, design.features).numbers)
    numbers, labels = dict(batch.numbers), dict(batch.labels)
    for use in uses_of(fit):
        if use.is_label and use.column == timeline.time:
            labels[use.column] = Labels(np.arange(batch.rows), spelled_times(places.times, timeline.dated))
        elif use.is_label:
            labels.setdefault(use.column, Labels(np.full(batch.rows, -1), []))
        elif use.column in timeline.units:
            numbers[use.column] = np.array(labels[use.column].names, float)[labels[use.column].codes]
        else:
            numbers.setdefault(use.column, np.full(batch.rows, np.nan))
    batch = batch._replace(numbers=numbers, labels=labels)
    if lags:
        numbers |= lag_columns([batch], places, lags, timeline.step, timeline.past)[0]
    request, derived = design.features, derivations(design, numbers)
    if design.weights and set(underlying(derived, Request((design.weights,))).numbers) <= set(numbers):
        request = request._replace(numbers=(*request.numbers, design.weights))
    return with_values(derived, request, batch, optional=design.weights)


def follows_the_clock(fit: Estimate, name: str) -> bool:
    """Whether a feature is made from the time alone, so that a forecast is meant to go past its range."""
    assert fit.timeline is not None
    inputs = underlying(fit.design.derived, Request((name,)))
    lags = lags_among(fit.design.supplied)
    return {use.column for each in inputs.numbers for use in _uses(each, False, lags)} <= {fit.timeline.time}
