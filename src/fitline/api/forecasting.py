"""`predict --ahead`: the next periods of one model, or of each group's."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from fitline.api.data import pool_for
from fitline.api.new_rows import open_new_table
from fitline.api.outputs import outputs
from fitline.arguments import assignments, listed
from fitline.checks import check_predictions
from fitline.checks.far_ahead import far_ahead, unknown_series
from fitline.design.bind import name_matcher
from fitline.design.derived import derivations, underlying
from fitline.display.forecast import MOST_DRAWN, Drawn, Forecast
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import names_in
from fitline.questions.ahead import Given, Periods, Use, follows_the_clock, future_of, history_of, target_uses, unknowns
from fitline.questions.levels import Changes, changes_in, levels_of
from fitline.questions.predict import back_to_original, merged_doubts, predict_batch
from fitline.result import Result
from fitline.rows.renamed import renamed
from fitline.rows.whole import whole
from fitline.series.order import ROW
from fitline.series.source import read_all
from fitline.series.timeline import TARGET
from fitline.sources.base import Request
from fitline.spec import READ, Spec
from fitline.words import counted, listing


def forecast(models: Sequence[Result], data: Any, spec: Spec, inputs: Sequence[str]) -> Forecast:
    """The models share a formula. `inputs` are files, other than the data, that no output may replace."""
    first, original_scale = models[0], bool(spec.original_scale)
    needed, outcome = unknowns(first, spec.ahead), first.design.outcome
    changes = changes_in(first) if original_scale else None
    scale, undo = outcome.name, np.asarray
    if changes:
        scale, undo = changes.column, changes.undo
    elif original_scale:
        scale, undo = next(names_in(outcome.node)).text, back_to_original(first)
    if data is not None and spec.at is not None:
        if spec.plot is None:
            raise UsageError(
                "The future values come from a file or from --at. Give one, unless the file is for --plot."
            )
        given, _ = _given(first, None, spec.changed(**dict.fromkeys(READ)), needed)
        earlier, paths = _given(first, data, spec.changed(at=None), [])
    else:
        given, paths = _given(first, data, spec, needed)
        earlier = given
    futures = [(model, future_of(model, spec.ahead, given)) for model in models]
    futures = [(model, future) for model, future in futures if future.batch.rows]
    if given and not futures:
        raise FitlineError(f"{given.name} names no {listing(given.units)} that the model was fitted on.")
    interval, level = spec.interval or "prediction", spec.level or first.level
    if changes:
        parts = [levels_of(model, changes, future, interval, level) for model, future in futures]
    else:
        parts = [predict_batch(model, future.batch, interval, level, original_scale) for model, future in futures]

    doubts = reduce(merged_doubts, (part.doubts for part in parts), {})
    doubts = {
        key: doubt for key, doubt in doubts.items() if not (key[0] == "outside" and follows_the_clock(first, key[1]))
    }
    findings = far_ahead([model for model, _ in futures], spec.ahead, check_predictions(first, doubts, first.call))
    predicted, low, high = (np.concatenate([part[i] for part in parts]) for i in range(3))
    result = Forecast(
        scale,
        len(predicted),
        predicted,
        low,
        high,
        [*findings, *unknown_series(models, given)],
        np.concatenate([future.places.times for _, future in futures]),
        {name: np.concatenate([future.labels[name] for _, future in futures]) for name in first.design.units},
        first.timeline,  # type: ignore[arg-type]
        _drawn(futures, earlier, changes),
        undo,
        level,
    )
    to_file = None if hasattr(spec.out, "write") else spec.out
    with outputs([*paths, *inputs], out=to_file, plot=spec.plot) as files:
        files.plot("forecast", result)
        if to_file is not None:
            files.write("out", lambda path: result.write(spec.out, path))
        elif spec.out is not None:
            result.write(spec.out, spec.out)
    return result


def _drawn(futures: Sequence[tuple[Result, Periods]], given: Given | None, changes: Changes | None) -> list[Drawn]:
    drawn: list[Drawn] = []
    start = 0
    for model, future in futures[:MOST_DRAWN]:
        codes = future.places.series[future.steps == 1][: MOST_DRAWN - len(drawn)]
        if len(codes):
            (times, series), values, actual = history_of(model, codes, given, changes.name if changes else TARGET)
            for code in codes:
                rows = start + np.flatnonzero(future.places.series == code)
                drawn.append(Drawn(rows, times[series == code], values[series == code], actual))
        start += future.batch.rows
    return drawn


def _given(model: Result, data: Any, spec: Spec, needed: Sequence[Use]) -> tuple[Given | None, Sequence[str]]:
    """The future values, from a table or from --at; and the files that they were read from."""
    timeline, columns = model.timeline, list(dict.fromkeys(use.column for use in needed))
    assert timeline is not None
    if data is None and spec.at is None:
        for name in spec.some(*READ):
            raise UsageError(f"--{name.replace('_', '-')} is for reading a file of future values, and none is given.")
        if needed:
            raise _lacking(columns, spec.ahead, "Give")
        return None, ()
    if spec.at is not None:
        typed = [assignments("--at", row, f"{(columns or ['price'])[0]}=5") for row in listed(spec.at)]
        data, spec = typed, spec.changed(decimal=spec.decimal or ".")
    with pool_for(data, spec) as pool:
        source = open_new_table(model, data, spec)
        kinds = {column.name: column.kind for column in source.columns}
        weights = underlying(derivations(model.design, kinds), Request(tuple(filter(None, [model.design.weights]))))
        # The table may also hold the history, which a saved model lacks.
        read = [*needed, *(target_uses(model) if timeline.history is None and spec.plot else ())]
        spelled = _spellings(
            [*(use.column for use in read), timeline.time, *timeline.units, *weights.numbers], list(kinds)
        )
        name = "--at" if spec.at is not None else source.name
        if spec.at is not None and (unused := [column for column in kinds if column not in spelled.values()]):
            takes = f"It takes {listing(columns, 8)}." if columns else "It needs no future values."
            raise UsageError(f"--at gives {listing(unused)}, which this forecast with --ahead does not use.\n{takes}")
        if lacking := [column for column in columns if column not in spelled]:
            raise _lacking(lacking, spec.ahead, f"{name} has none. Give")
        time = timeline.time if timeline.time in spelled and timeline.time != ROW else None
        if time and (kinds[spelled[time]] == "date") != timeline.dated:
            wanted = "dates such as 2024-01-31" if timeline.dated else "numbers"
            raise FitlineError(f"{name}, column {spelled[time]}: the model's times are {wanted}, and these are not.")
        units = tuple(unit for unit in timeline.units if unit in spelled)
        numbers = [*(use.column for use in read if not use.is_label), time, *weights.numbers]
        labels = [*(use.column for use in read if use.is_label), *units]
        request = Request(*(tuple(dict.fromkeys(n for n in names if n in spelled)) for names in (numbers, labels)))
        batch = whole(list(read_all(pool, renamed(source, spelled, None), request)))
    constant = spec.at is not None and batch.rows == 1 and time is None
    return Given(batch, name, time, units, timeline.dated, constant), source.paths


def _spellings(wanted: Sequence[str], available: Sequence[str]) -> dict[str, str]:
    """The table's name for each of these columns that it has."""
    match, spelled = name_matcher(available), {}
    for name in wanted:
        try:
            spelled[name] = match(name)
        except FitlineError:
            continue
    return spelled


def _lacking(columns: Sequence[str], ahead: int, give: str) -> UsageError:
    return UsageError(
        f"A forecast of {counted(ahead, 'period')} needs the future values of {listing(columns, 8)}.\n"
        f"{give} a file with a row for each period, or hold them fixed with --at {'=...,'.join(columns)}=..."
    )
