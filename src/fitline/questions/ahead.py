"""The rows of the periods that follow a fit's last, made from its timeline and from what is given about the future."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitline.design.derived import derivations, request_of, underlying, with_values
from fitline.design.values import evaluate
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.formula.derive import reads
from fitline.formula.tree import names_in
from fitline.inference.estimate import Estimate
from fitline.questions.predict import predict_batch
from fitline.rows.taken import taken
from fitline.series.lags import Lags, Past, argument_of, lag_columns, lags_among, lags_behind, no_past, steps_of
from fitline.series.order import ROW, Placer, Places, one_series, placer_for
from fitline.series.source import together
from fitline.series.step import WOBBLE, spelled_times
from fitline.series.survey import survey_whole
from fitline.series.timeline import DRAWN_PERIODS, TARGET, Timeline
from fitline.sources.base import Batch, Labels, Request
from fitline.summary.keyed import keys_of
from fitline.words import counted, listing

MOST_FORECASTS = 10_000_000


class Use(NamedTuple):
    """How a model's features read one of the data's columns."""

    column: str
    is_label: bool
    back: int  # how many steps
    term: str  # the lag that does so, or the column's own name


def uses_of(fit: Estimate, needed: Request) -> list[Use]:
    """For each of the data's columns that the `needed` ones rest on, the use that looks back the fewest steps."""
    lags = lags_among(fit.design.supplied)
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


def target_uses(fit: Estimate) -> list[Use]:
    return uses_of(fit, request_of([fit.design.outcome.node]))


def unknowns(fit: Estimate, ahead: int) -> list[Use]:
    """The columns whose future values must be given. A forecast that needs the target's own is refused."""
    timeline = fit.timeline
    if timeline is None:
        raise UsageError("--ahead needs a model that knows about time.\nFit it again with --time.")
    if timeline.step is None:
        raise FitlineError(
            f"The times in {timeline.time} keep to no regular step, so there is no next period.\n"
            "Give the times to predict in a file, without --ahead."
        )
    if ahead * len(timeline.last) > MOST_FORECASTS:
        raise UsageError(f"--ahead {ahead:,} asks for more than {MOST_FORECASTS:,} forecasts. Ask for fewer.")
    every = uses_of(fit, underlying(fit.design.derived, fit.design.predictors))
    uses = [use for use in every if use.back < ahead and use.column not in (timeline.time, *timeline.units)]
    own = {use.column for use in target_uses(fit)}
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
        placer = placer_for(ROW, self.units, distinct)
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


class Periods(NamedTuple):
    """Some periods of some series, with what is known of them."""

    places: Places
    steps: Array  # from each series' last fitted period
    labels: Mapping[str, Array]  # each row's label in each unit column
    batch: Batch
    absent: Array  # the rows of which nothing is given


def _periods(timeline: Timeline, chosen: Array, steps: Array, given: Given | None) -> Periods:
    assert timeline.step is not None
    series, steps = chosen.repeat(len(steps)).astype(np.int32), np.tile(steps, len(chosen))
    times = timeline.step.moved(timeline.last[series], steps)
    names = dict(zip(timeline.units, timeline.keys.labels(), strict=True)) if timeline.keys else {}
    in_words = {name: np.array(labels, object)[series] for name, labels in names.items()}

    def where(row: int) -> str:
        (time,) = spelled_times(times[row : row + 1], timeline.dated)
        period = f"period {steps[row]} ahead" if timeline.time == ROW else f"{timeline.time} {time}"
        return listing([*(f"{name} {labels[row]}" for name, labels in in_words.items()), period])

    numbers, labels = {timeline.time: times}, {name: Labels(series, labels) for name, labels in names.items()}
    rows, described = np.full(len(times), -1), given.batch.described if given else {}
    if given:
        rows = given.rows_at(timeline, given.series_of(timeline)[series], times, steps)
        numbers = {name: np.append(column, np.nan)[rows] for name, column in given.batch.numbers.items()} | numbers
        labels = {n: Labels(np.append(codes, -1)[rows], own) for n, (codes, own) in given.batch.labels.items()} | labels
    batch = Batch(len(times), numbers, labels, "the forecast", 0, 0, lambda: steps, where, None, described)
    return Periods(
        Places(times, series if timeline.units else one_series(len(times))), steps, in_words, batch, rows < 0
    )


def future_of(fit: Estimate, ahead: int, given: Given | None) -> Periods:
    """Each series goes on from its own last period. If `given` names some of the series, only those do."""
    timeline, needed = fit.timeline, unknowns(fit, ahead)
    assert timeline is not None
    chosen = timeline.keys.order() if timeline.keys else np.zeros(1, np.int32)
    if given:
        chosen = chosen[given.series_of(timeline)[chosen] >= 0]
    future = _periods(timeline, chosen, np.arange(1, ahead + 1), given)
    absent = future.absent & (future.steps <= ahead - min((use.back for use in needed), default=ahead))
    if given and absent.any():
        raise FitlineError(
            f"{given.name} has no row for {future.batch.where(int(absent.argmax()))}, and the forecast needs "
            f"{listing(dict.fromkeys(use.column for use in needed))} there.\nAdd the row, or forecast less far."
        )
    request, weights = fit.design.predictors, Request(tuple(filter(None, [fit.design.weights])))
    if set(underlying(derivations(fit.design, future.batch.numbers), weights).numbers) <= set(future.batch.numbers):
        request = together(request, weights)
    return future._replace(batch=_completed(fit, future, request, timeline.past))


class History(NamedTuple):
    """What is drawn before a forecast."""

    places: Places
    values: Array  # of the target as it was fitted
    actual: bool  # False for the fit's own values


def history_of(fit: Estimate, chosen: Array, given: Given | None, of: str) -> History:
    """A saved model holds no rows. Its history comes from `given`, or else is the fit's own values.

    It is `of` the TARGET, or of whatever is inside the lag of that name.
    """
    timeline = fit.timeline
    assert timeline is not None
    if timeline.history is not None:
        return History(timeline.history.places, timeline.history.values[of], True)
    past = _periods(timeline, chosen, np.arange(1 - DRAWN_PERIODS, 1), given if given and given.time else None)
    rows = np.flatnonzero(past.places.times >= timeline.first)
    past = past._replace(places=past.places.chosen(rows), batch=taken(past.batch, rows))
    outcome, lags = fit.design.outcome, lags_among(fit.design.supplied)
    nothing = no_past(lags)
    if of != TARGET:
        values = argument_of(lags[of], _completed(fit, past, request_of([lags[of].argument]), nothing))
        return History(past.places, values, bool(np.isfinite(values).any()))
    inputs = Request(tuple(name.text for name in names_in(outcome.node)))
    (values,) = evaluate([(outcome,)], _completed(fit, past, inputs, nothing))
    if np.isfinite(values).any():
        return History(past.places, values, True)
    features = _completed(fit, past, fit.design.predictors, nothing)
    return History(past.places, predict_batch(fit, features, None, fit.level, False).predicted, False)


def _completed(fit: Estimate, periods: Periods, request: Request, past: Past) -> Batch:
    """With the lags and derived columns. A column that is not known may still be lagged far enough not to matter."""
    design, timeline, (places, _, _, batch, _) = fit.design, fit.timeline, periods
    assert timeline is not None and timeline.step is not None
    numbers, labels, derived = dict(batch.numbers), dict(batch.labels), derivations(design, batch.numbers)
    for use in uses_of(fit, underlying(derived, request)):
        if use.is_label and use.column == timeline.time:
            labels[use.column] = Labels(np.arange(batch.rows), spelled_times(places.times, timeline.dated))
        elif use.is_label:
            labels.setdefault(use.column, Labels(np.full(batch.rows, -1), []))
        elif use.column in timeline.units:
            numbers[use.column] = np.array(labels[use.column].names, float)[labels[use.column].codes]
        else:
            numbers.setdefault(use.column, np.full(batch.rows, np.nan))
    batch = batch._replace(numbers=numbers, labels=labels)
    if lags := lags_behind(lags_among(design.supplied), underlying(derived, request).numbers):
        numbers |= lag_columns([batch], places, lags, timeline.step, past)[0]
    return with_values(derived, request, batch, optional=design.weights)


def follows_the_clock(fit: Estimate, name: str) -> bool:
    """Whether a feature is made from the time alone, so that a forecast is meant to go past its range."""
    assert fit.timeline is not None
    inputs = underlying(fit.design.derived, Request((name,)))
    lags = lags_among(fit.design.supplied)
    return {use.column for each in inputs.numbers for use in _uses(each, False, lags)} <= {fit.timeline.time}
