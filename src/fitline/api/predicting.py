"""Putting new rows through a model: predictions, and the score of those whose target is known."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from fitline.api.data import pool_for
from fitline.api.new_rows import blamed_on_at, open_cases, open_features, typed_rows
from fitline.api.outputs import outputs
from fitline.api.reading_notes import note_reading
from fitline.display.results import Predictions, Score
from fitline.doubled import Array
from fitline.errors import FitlineError, FitlineWarning, UsageError
from fitline.formula.tree import names_in
from fitline.questions.predict import (
    Doubt,
    DoubtKey,
    Interval,
    Predicted,
    back_to_original,
    merged_doubts,
)
from fitline.result import Result
from fitline.scan.run import Pool, scan_each, scan_sum
from fitline.scan.totals import refuse_totals
from fitline.sources.base import Batch, LeftOut, Request, Source
from fitline.spec import READ, RUNNING, Spec

Doubts = dict[DoubtKey, Doubt]
Work = Callable[[Batch], Predicted]


def _scale(model: Result, original: bool) -> str:
    if not original:
        return model.design.outcome.name
    back_to_original(model)
    return next(names_in(model.design.outcome.node)).text


def predictions(model: Result, data: Any, spec: Spec, inputs: Sequence[str]) -> Predictions:
    """`inputs` are files, other than the data, that the output must not replace."""
    at, out, original_scale = spec.at, spec.out, bool(spec.original_scale)
    if isinstance(out, io.TextIOBase):
        raise UsageError('out takes a path, or a file that is open for bytes, such as open(path, "wb").')
    if spec.interval == "prediction" and not model.method.fits_the_mean:
        raise UsageError(
            f"This model is from {model.method.title}, which does not say how far a new row may fall from it.\n"
            "Use --interval confidence for the fit itself, or fit --quantile 0.025,0.975 for a range of new rows."
        )
    if spec.ahead is not None:
        from fitline.api.forecasting import forecast

        return forecast(model.each_fit(), data, spec, inputs)
    if spec.plot is not None:
        raise UsageError("predict draws only forecasts, so its --plot needs --ahead.")
    if spec.solve is not None:
        from fitline.api.solving import solutions

        return solutions(model, data, spec, inputs)
    if (data is None) == (at is None):
        raise UsageError("predict takes the new rows from a file or from --at, as in --at size=1650. Give one of them.")
    kind: Interval = spec.interval or "prediction"
    level = spec.level or model.level
    scale = _scale(model, original_scale)
    work = model.predictor(kind, level, original_scale)
    if at is not None:  # in what is typed, 1650,2000 is more likely two values than one with a decimal comma
        data, spec = typed_rows(model, at), spec.changed(decimal=spec.decimal or ".")
    with pool_for(data, spec) as pool, blamed_on_at(at is not None):
        source, request = open_features(model, data, spec, pool)
        if out is None:
            parts = list(scan_each(pool, source, request, work))
            rows, doubts = sum(len(part.predicted) for part in parts), _all_doubts(parts)
            predicted, low, high = (np.concatenate([part[i] for part in parts]) for i in range(3))
        else:
            predicted = low = high = np.zeros(0)
            read = partial(scan_each, pool, source, request._replace(carry=True))
            stream = partial(_write_predictions, read, work, model.design.dates, out)
            if hasattr(out, "write"):
                rows, doubts = stream(out)
            else:
                with outputs([*source.paths, *inputs], out=out) as files:
                    rows, doubts = files.write("out", stream)
    findings = [*note_reading(source), *model.findings_of_new_rows(doubts)]
    return Predictions(scale, rows, predicted, low, high, findings)


def _all_doubts(parts: Iterable[Predicted]) -> Doubts:
    return reduce(merged_doubts, (part.doubts for part in parts), {})


def _write_predictions(
    read: Callable[[Any], Iterator[Any]], work: Work, dates: Any, out: Any, to: Any
) -> tuple[int, Doubts]:
    """Stream the rows `to` a file, in the format that `out` names, and count them and their doubts."""
    from fitline.display.table_file import format_of, write_table

    form, rows = format_of(out), 0
    doubts: Doubts = {}

    def pieces() -> Iterator[Any]:
        nonlocal doubts, rows
        for piece, count, more in read(partial(_packed, work, form, dates)):
            doubts, rows = merged_doubts(doubts, more), rows + count
            yield piece

    write_table(pieces(), form, to)
    return rows, doubts


def _packed(work: Work, form: Any, dates: Any, batch: Batch) -> tuple[Any, int, Doubts]:
    from fitline.display.table_file import packed

    result = work(batch)
    return packed(form, batch, result.columns(), dates), batch.rows, result.doubts


def predicted_values(model: Result, data: Any, spec: Spec) -> Array:
    for name in spec.given.keys() - {*READ, *RUNNING, "where", "original_scale"}:
        raise UsageError(f"model.predict gives bare numbers, so it takes no {name}. Use fitline.predict.")
    original_scale = bool(spec.original_scale)
    work = model.predictor(None, model.level, original_scale)
    with pool_for(data, spec) as pool:
        source, request = open_features(model, data, spec, pool)
        parts = list(scan_each(pool, source, request, work))
    note_reading(source)
    if doubts := _all_doubts(parts):
        for finding in model.findings_of_new_rows(doubts):
            warnings.warn(finding.message, FitlineWarning, stacklevel=3)
    return np.concatenate([part.predicted for part in parts])


def scored(model: Result, data: Any, y: Any, weights: Any, spec: Spec) -> Score:
    _scale(model, bool(spec.original_scale))  # refuses a transform that cannot be undone
    with pool_for(data, spec) as pool:
        source, request = open_cases(model, data, y, weights, spec, pool)
        score = score_on(model, pool, source, request, spec)
    note_reading(source)
    return score


def score_on(model: Result, pool: Pool, source: Source, request: Request, spec: Spec) -> Score:
    original_scale = bool(spec.original_scale)
    undo = back_to_original(model) if original_scale else np.asarray
    work = partial(_counted, model.scorer(undo))
    sums, left_out = scan_sum(pool, source, request, work, _added)
    rows, dropped, weight, squared, absolute, total, total_squares = sums.tolist()
    dropped += left_out.unknown
    if not rows:
        why = "each has a gap, or a label that the model never saw" if dropped else "it is empty"
        raise FitlineError(f"There is no row to score in {source.name}: {why}.")
    if dropped:
        warnings.warn(f"Rows dropped for gaps or unseen labels: {dropped:,.0f}.", FitlineWarning, stacklevel=4)
    spread = total_squares - total**2 / weight
    could_hold_totals = spread / weight > 2 * model.profile.squares[-1] / model.profile.weight
    if could_hold_totals and not spec.keep_totals:
        refuse_totals(pool, source, request)
    r2 = 1 - squared / spread if spread > 1e-14 * total_squares else None
    cost = squared / (2 * (weight if model.design.counts else rows))
    errors = ((squared / weight) ** 0.5, absolute / weight, r2, cost)
    return Score(_scale(model, original_scale), int(rows), int(dropped), *errors, left_out)


def _counted(function: Callable[[Batch], Array], batch: Batch) -> tuple[Array, LeftOut]:
    return function(batch), batch.left_out


def _added(one: tuple[Array, LeftOut], other: tuple[Array, LeftOut]) -> tuple[Array, LeftOut]:
    return one[0] + other[0], one[1] + other[1]
