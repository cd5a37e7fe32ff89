"""A source that knows its rows' order in time, and adds their lags. The rows stay in the order of the file.

Up to a size, the times and whatever is lagged are held and sorted, so the rows may come in any order. A larger source
that is in order is streamed: each batch takes its lags from the last few rows before it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from fitline.design.derived import request_of
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.scan.run import Pool, scan_each
from fitline.series.lags import Lags, Past, lag_columns, last_rows, no_past, place_of, reach_of
from fitline.series.order import ROW, Placer
from fitline.series.step import Step
from fitline.series.survey import OutOfOrder, Survey, survey_streaming, survey_whole
from fitline.sources.base import Batch, Partition, Request, Source
from fitline.sources.cells.identity import Identities
from fitline.sources.formats.arrays import Ready
from fitline.summary.keyed import Keys
from fitline.summary.spellings import identities_of

SERIES = "(series)"  # a column that any request may ask for: each row's series, as a code
HELD_ROWS = 2_000_000  # a longer file is streamed, if it is in order
HELD_CELLS = 1 << 24  # up to here the other columns are held too, and the file is parsed only once
SORTED_ROWS = 20_000_000


class Earlier(NamedTuple):
    """What a model knows of the rows that it was fitted on, for new rows that may follow them."""

    step: Step | None
    past: Past


@dataclass(frozen=True, eq=False)
class Timed:
    source: Source
    pool: Pool
    placer: Placer  # as it is before any row
    dated: bool
    lags: Lags
    past: Past  # the rows before the source's own
    survey: Survey
    added: Mapping[str, Array] | None = None  # the added columns of all the rows, unless they are streamed
    held: Sequence[Batch] = ()  # the file's own batches, if it is small enough

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    @property
    def timed(self) -> Timed:
        """This, through any sources that are made from it."""
        return self

    def preview(self, request: Request) -> Batch:
        return next(self._answers(iter([self.source.preview(self._needs(request))]), request))

    def partitions(self, request: Request) -> Iterator[Partition]:
        needs = self._needs(request)
        if self.held and _holds(self.held[0], needs):
            batches = iter(self.held)
        elif needs == request:
            return self.source.partitions(request)
        else:
            batches = read_all(self.pool, self.source, needs)
        return (Ready(batch, batch.rows / max(self.size, 1)) for batch in self._answers(batches, request))

    def _needs(self, request: Request) -> Request:
        own = without_added(request, self.lags)
        if own != request:
            own = own._replace(hopeless=None)  # a row that will be excluded still counts in time
        if self.added is None and own.numbers != request.numbers:
            return together(own, ordering_request(self.placer, self.lags))
        return own

    def _answers(self, batches: Iterator[Batch], request: Request) -> Iterator[Batch]:
        if without_added(request, self.lags) != request:
            batches = self._streamed(batches) if self.added is None else _beside(batches, self.added)
        for batch in batches:
            numbers = {name: batch.numbers[name] for name in request.numbers}
            yield batch._replace(numbers=numbers, labels={name: batch.labels[name] for name in request.labels})

    def _streamed(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        placer, past, step = replace(self.placer, keys=self.survey.keys), self.past, self.survey.step
        for batch in batches:
            places = placer.places(batch)
            columns = {SERIES: places.series, ROW: places.times}
            if self.lags and step:
                lagged, past = lag_columns([batch], places, self.lags, step, past)
                columns |= lagged
                in_turn = self.survey.layout == "together" and not len(self.past.places.times)
                past = last_rows(past, reach_of(self.lags), only_last_series=in_turn)
            yield batch._replace(numbers={**batch.numbers, **columns})


def timed(
    source: Source,
    pool: Pool,
    placer: Placer,
    lags: Lags,
    wanted: Request | None = None,
    earlier: Earlier | None = None,
) -> Timed:
    """`wanted` is what the passes will read, if it may be read from every row."""
    dated = any(column.name == placer.time and column.kind == "date" for column in source.columns)
    in_memory = not source.paths and source.unit == "row" and pool.count > 0
    own = without_added(wanted or Request(), lags)
    holds = wanted is not None and not in_memory and source.size * len(own.numbers + own.labels) <= HELD_CELLS
    survey, batches = None, []
    if not holds or source.size > HELD_ROWS:
        survey = _survey_for_streaming(source, pool, placer, dated, SORTED_ROWS if in_memory else HELD_ROWS)
    if survey is None:
        needs = ordering_request(placer, lags)
        request = together(own, needs)._replace(uncoded=()) if holds else needs
        batches = list(read_all(pool, source, request._replace(cells=1 << 62) if in_memory else request))
        survey, places, order = survey_whole(batches, replace(placer), dated)
    if survey.keys and not placer.identities and (merged := _spelled_many_ways(source, placer, survey.keys)):
        return timed(source, pool, replace(placer, identities=merged), lags, wanted, earlier)

    past = no_past(lags)
    if earlier:
        survey, past = replace(survey, step=earlier.step), earlier.past.chosen(earlier.past.places.times < survey.first)
    if lags and survey.step is None:
        raise _no_step(placer.time, lags)
    if not batches:
        return Timed(source, pool, placer, dated, lags, past, survey)
    added = {SERIES: places.series, ROW: places.times}
    if lags and survey.step:
        added |= lag_columns(batches, places, lags, survey.step, past, order)[0]
    return Timed(source, pool, placer, dated, lags, past, survey, added, batches if holds else ())


def _survey_for_streaming(source: Source, pool: Pool, placer: Placer, dated: bool, most_held: int) -> Survey | None:
    """None if the rows are to be held instead: they are few, or they need sorting."""
    if placer.time == ROW and not placer.units:
        return Survey(Step("number", "number"), "together", None, 1.0)
    if source.size <= most_held:
        return None
    reading = partial(read_all, pool, source, placer.request)
    try:
        return survey_streaming(reading, replace(placer), dated)
    except OutOfOrder as fault:
        if source.size > SORTED_ROWS:
            raise _too_many_to_sort(*(place_of(int(row), reading()) for row in fault.args)) from None
        return None


def _spelled_many_ways(source: Source, placer: Placer, keys: Keys) -> dict[str, Identities]:
    """South and SOUTH are one label in a fit, so they are one series."""
    columns = {column.name: column for column in source.columns}
    found = identities_of(keys, [columns[name] for name in placer.units])
    return {known.column.name: known for known in found if len(known.names) < len(known.spellings)}


def read_all(pool: Pool, source: Source, request: Request) -> Iterator[Batch]:
    return scan_each(pool, source, request, _itself)


def _itself(batch: Batch) -> Batch:
    return batch


def ordering_request(placer: Placer, lags: Lags) -> Request:
    arguments = without_added(request_of(lag.argument for lag in lags.values()), lags)
    return together(placer.request, arguments)


def without_added(request: Request, lags: Lags) -> Request:
    return request._replace(numbers=tuple(n for n in request.numbers if n not in lags and n not in (SERIES, ROW)))


def together(request: Request, more: Request) -> Request:
    numbers, labels = (tuple(dict.fromkeys(own + other)) for own, other in zip(request[:2], more[:2], strict=True))
    coded = {name for each in (request, more) for name in each.labels if name not in each.uncoded}
    return request._replace(numbers=numbers, labels=labels, uncoded=tuple(n for n in labels if n not in coded))


def _holds(batch: Batch, request: Request) -> bool:
    has_numbers = all(name in batch.numbers for name in request.numbers)
    return has_numbers and all(name in batch.labels for name in request.labels) and not request.carry


def _beside(batches: Iterator[Batch], columns: Mapping[str, Array]) -> Iterator[Batch]:
    start = 0
    for batch in batches:
        rows, start = slice(start, start + batch.rows), start + batch.rows
        yield batch._replace(numbers={**batch.numbers, **{name: column[rows] for name, column in columns.items()}})


def _no_step(time: str, lags: Lags) -> FitlineError:
    return FitlineError(
        f"The times in {time} are too few or keep to no regular step, so {next(iter(lags))} has no period to "
        "look back to.\n"
        'To take the row before instead, put the rows in order and give --time "line()".'
    )


def _too_many_to_sort(earlier: str, later: str) -> FitlineError:
    return FitlineError(
        f"{earlier} has an earlier time than {later}, and fitline sorts up to {SORTED_ROWS:,} rows.\n"
        "Sort the data by time, oldest first. It is then read at any size."
    )
