"""From --time and --unit to a source that knows its order in time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fitline.design.bind import Design, name_matcher
from fitline.design.derived import derivations, underlying
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import Node
from fitline.scan.run import Pool
from fitline.series.lags import lags_among
from fitline.series.order import ROW, Placer
from fitline.series.source import timed
from fitline.sources.base import Column, Source
from fitline.spec import Spec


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


def in_time(source: Source, pool: Pool, design: Design, supplied: Mapping[str, Node], hold: bool) -> Source:
    """The source with every `lag` and `diff` that is `supplied`. It may `hold` the columns that the design reads."""
    lags = lags_among(supplied)
    if design.time is not None:
        derived = derivations(design, [column.name for column in source.columns])
        wanted = underlying(derived, design.request) if hold else None
        return timed(source, pool, Placer(design.time, design.units), lags, wanted)  # type: ignore[return-value]
    if lags:
        dates = [column.name for column in source.columns if column.kind == "date"]
        example = f"--time {dates[0]}" if dates and dates[0].isidentifier() else "--time year"
        raise UsageError(
            f"{next(iter(lags))} needs --time, to say which row comes before which.\n"
            f'Name a column, as in {example}, or give --time "line()" if the rows are in order.'
        )
    return source
