"""From --time and --unit to a source that knows its order in time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fitline.design.bind import Design, name_matcher
from fitline.design.derived import derivations, underlying
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import Node
from fitline.inference.estimate import Estimate
from fitline.scan.dataset import Dataset
from fitline.scan.forward import times_of
from fitline.scan.run import Pool
from fitline.series.lags import lags_among, lags_behind
from fitline.series.order import ROW, Placer
from fitline.series.source import Earlier, ordering_request, read_all, timed, together, without_added
from fitline.series.step import spelled_times
from fitline.sources.base import Column, Request, Source
from fitline.spec import Spec, options_of


def with_time(design: Design, columns: Sequence[Column], spec: Spec) -> Design:
    """The design with the columns that place its rows in time. Each group of --by is a series of its own."""
    if spec.time is None:
        return design
    kinds = {column.name: column.kind for column in columns}
    match = name_matcher(list(kinds))
    time = ROW if spec.time.replace(" ", "") == "line()" and spec.time not in kinds else match(spec.time)
    if time != ROW and kinds[time] not in ("number", "date"):
        raise FitlineError(
            f"--time needs dates or numbers, and {time} holds {'text' if kinds[time] == 'label' else 'true and false'}."
            '\nIf the rows are in order already, use --time "line()".'
        )
    units = tuple(dict.fromkeys(map(match, (*(spec.by or ()), *(spec.unit or ())))))
    if time in units:
        raise UsageError(f"{time} is the time, so it cannot also tell the series apart.")
    return replace(design, time=time, units=units)


def in_time(source: Source, dataset: Dataset, design: Design, supplied: Mapping[str, Node], hold: bool) -> Source:
    """The source with every `lag` and `diff` that is `supplied`. It may `hold` the columns that the design reads."""
    lags, pool, command = lags_among(supplied), dataset.pool, dataset.call.command
    if design.time is not None:
        derived = derivations(design, [column.name for column in source.columns])
        wanted = underlying(derived, design.request) if hold else None
        return timed(source, pool, Placer(design.time, design.units), lags, wanted)
    if lags and "time" not in options_of(command):
        raise UsageError(f"{next(iter(lags))} needs --time, which {command} does not take.\nUse fitline fit.")
    if lags:
        dates = [column.name for column in source.columns if column.kind == "date"]
        example = f"--time {dates[0]}" if dates and dates[0].isidentifier() else "--time year"
        raise UsageError(
            f"{next(iter(lags))} needs --time, to say which row comes before which.\n"
            f'Name a column, as in {example}, or give --time "line()" if the rows are in order.'
        )
    return source


def request_for_lags(model: Estimate, request: Request, names: Sequence[str]) -> Request:
    """What new rows must have, for a request in which these columns are to be worked out from earlier rows."""
    assert model.timeline is not None
    lags = lags_behind(lags_among(model.design.supplied), names)
    if not lags:
        return request
    return together(without_added(request, lags), ordering_request(model.timeline.placer(), lags))


def with_model_lags(model: Estimate, source: Source, pool: Pool, names: Sequence[str]) -> Source:
    """New rows with those columns. Rows that follow on from the fitted ones take their first lags from them."""
    timeline, lags = model.timeline, lags_behind(lags_among(model.design.supplied), names)
    if timeline is None or not lags:
        return source
    return timed(source, pool, timeline.placer(), lags, earlier=Earlier(timeline.step, timeline.past))


def check_later(unseen: Source, fitted: Dataset) -> None:
    """Refuse a file for --holdout with a row that is no later than those that were fitted."""
    time = fitted.design.time
    if time is None or time == ROW:
        return
    kinds = {column.name: column.kind for column in unseen.columns}
    try:
        own = name_matcher(list(kinds))(time)
    except FitlineError as error:
        raise FitlineError(f"With --time, the rows of --holdout need their times too.\n{error}") from None
    latest = times_of(fitted.pool, fitted.rows_for("--holdout"), fitted.design).times[-1:]
    for batch in read_all(fitted.pool, unseen, Request((own,))):
        for row in np.flatnonzero(batch.numbers[own] <= latest)[:1]:
            (last,) = spelled_times(latest, kinds[own] == "date")
            raise FitlineError(
                f"{batch.where(int(row))}: its {own} is not after the last that was fitted, {last}, and with --time "
                "only later rows are predicted.\nHold out later rows, or measure these with fitline score."
            )
