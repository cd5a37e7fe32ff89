"""`predict --ahead`: the next periods of one model, or of each group's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitline.api.future_values import told
from fitline.api.outputs import outputs
from fitline.checks import check_predictions
from fitline.checks.far_ahead import far_ahead, no_interval, unknown_series
from fitline.checks.finding import Finding
from fitline.display.forecast import MOST_DRAWN, Drawn, Forecast
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.formula.tree import names_in
from fitline.questions.ahead import Given, Periods, follows_the_clock, future_of, history_of
from fitline.questions.levels import Changes, changes_in, levels_of
from fitline.questions.predict import (
    Doubt,
    DoubtKey,
    Interval,
    Predicted,
    back_to_original,
    merged_doubts,
    predict_batch,
)
from fitline.result import Result
from fitline.series.timeline import TARGET
from fitline.spec import Spec
from fitline.words import listing


def forecast(models: Sequence[Result], data: Any, spec: Spec, inputs: Sequence[str]) -> Forecast:
    """The models share a formula. `inputs` are files, other than the data, that no output may replace."""
    first, original_scale = models[0], bool(spec.original_scale)
    given, history, paths = told(first, data, spec)
    assert first.timeline is not None
    changes = changes_in(first) if original_scale else None
    scale, undo = (changes.column, changes.undo) if changes else _scale(first, original_scale)
    futures = [(model, future_of(model, spec.ahead, given)) for model in models]
    futures = [(model, future) for model, future in futures if future.batch.rows]
    if given and not futures:
        raise FitlineError(f"{given.name} names no {listing(given.units)} that the model was fitted on.")

    interval: Interval = spec.interval or "prediction"
    level = spec.level or first.level
    if changes:
        parts = [levels_of(model, changes, future, interval, level) for model, future in futures]
    else:
        parts = [predict_batch(model, future.batch, interval, level, original_scale) for model, future in futures]
    findings = far_ahead([model for model, _ in futures], spec.ahead, _findings(first, parts))
    predicted, low, high = (np.concatenate([part[i] for part in parts]) for i in range(3))
    result = Forecast(
        scale,
        len(predicted),
        predicted,
        low,
        high,
        findings=[*findings, *unknown_series(models, given), *no_interval(first, interval, predicted, low)],
        times=np.concatenate([future.places.times for _, future in futures]),
        units={name: np.concatenate([future.labels[name] for _, future in futures]) for name in first.design.units},
        timeline=first.timeline,
        drawn=_drawn(futures, history, changes),
        undo=undo,
        level=level,
    )
    _write(result, spec, [*paths, *inputs])
    return result


def _scale(model: Result, original: bool) -> tuple[str, Callable[[Array], Array]]:
    """What is forecast, and the way to it from the target."""
    outcome = model.design.outcome
    if not original:
        return outcome.name, np.asarray
    return next(names_in(outcome.node)).text, back_to_original(model)


def _findings(model: Result, parts: Sequence[Predicted]) -> list[Finding]:
    """Those of any prediction, except that a time past the fitted ones is what was asked for."""
    doubts: dict[DoubtKey, Doubt] = {}
    for part in parts:
        doubts = merged_doubts(doubts, part.doubts)
    expected = {("outside", name) for name in model.design.features.numbers if follows_the_clock(model, name)}
    return check_predictions(model, {key: doubt for key, doubt in doubts.items() if key not in expected}, model.call)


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


def _write(result: Forecast, spec: Spec, inputs: Sequence[str]) -> None:
    to_file = None if hasattr(spec.out, "write") else spec.out
    with outputs(inputs, out=to_file, plot=spec.plot) as files:
        files.plot("forecast", result)
        if to_file is not None:
            files.write("out", lambda path: result.write(spec.out, path))
        elif spec.out is not None:
            result.write(spec.out, spec.out)
