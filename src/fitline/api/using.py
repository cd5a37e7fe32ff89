"""Using a model: `predict`, `score`, `export`, `show` and `load`."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import Any, BinaryIO, Unpack

import numpy as np

from fitline.api.arguments import Options, confidence, one_of
from fitline.api.data import paths_in, pool_for
from fitline.api.new_rows import open_cases, open_features, typed_rows
from fitline.api.outputs import outputs
from fitline.checks import check_predictions
from fitline.doubled import Array
from fitline.errors import CellError, FitlineError, FitlineWarning, UsageError
from fitline.files import PathLike
from fitline.formula.tree import names_in
from fitline.inference.predict import Doubt, DoubtKey, Predicted, back_to_original, merged_doubts, predict_batch
from fitline.inference.rows import error_sums
from fitline.model import Model
from fitline.results import Predictions, Score
from fitline.scan.run import scan_each, scan_sum
from fitline.sources.base import Batch
from fitline.summary.record import Summary

Doubts = dict[DoubtKey, Doubt]
Work = Callable[[Batch], Predicted]


def load(path: PathLike) -> Any:
    """A saved model or summary."""
    from fitline import storage

    if not paths_in([path]):
        raise UsageError(f"A model or the path of a saved one should come here, not this {type(path).__name__}.")
    return storage.load(path)


def _model(given: Model | PathLike) -> Model:
    model = given if isinstance(given, Model | Summary) else load(given)
    if isinstance(model, Summary):
        raise FitlineError("That is a summary, where a model should come.\nMake one from it with fitline fit --save.")
    return model


def _light(model: Model) -> Model:
    """The model without its sample of rows, which no worker needs."""
    return replace(model, summary=None) if model.summary else model


def _scale(model: Model, original: bool) -> str:
    if not original:
        return model.design.target.name
    back_to_original(model)
    return next(names_in(model.design.target.node)).text


def show(model: Model | PathLike, *, plot: PathLike | None = None, report: PathLike | None = None) -> Model | Summary:
    """A saved model or summary, to be printed again. A file holds no rows, so its pictures show none."""
    result = model if isinstance(model, Model | Summary) else load(model)
    if plot is not None or report is not None:
        with outputs(paths_in(model), plot=plot, report=report) as files:
            files.model(_model(result))
    return result


def export(model: Model | PathLike, to: str, *, original_scale: bool = False, out: PathLike | None = None) -> str:
    """The model as an expression (sql, excel), or its table (markdown, latex, csv)."""
    from fitline.display.exports import exported

    text = exported(_model(model), one_of("--to", to, ("sql", "excel", "markdown", "latex", "csv")), original_scale)
    with outputs(paths_in(model), out=out) as files:
        files.write("out", lambda path: path.write_text(text + "\n", encoding="utf-8"))
    return text


def predict(
    model: Model | PathLike,
    data: Any = None,
    *,
    at: Any = None,
    out: PathLike | BinaryIO | None = None,
    level: float | None = None,
    interval: str | None = None,
    original_scale: bool = False,
    **options: Unpack[Options],
) -> Predictions:
    """Predictions with intervals, for `data` or for the rows typed in `at`: `{"size": 1650}`, or a list of such.

    With `out` (a .csv or .parquet path, or an open binary file) the rows are streamed there instead of being kept.
    """
    fitted = _model(model)
    if (data is None) == (at is None):
        raise UsageError("predict takes the new rows from a file or from --at, as in --at size=1650. Give one of them.")
    if isinstance(out, io.TextIOBase):
        raise UsageError('out takes a path, or a file that is open for bytes, such as open(path, "wb").')
    level = fitted.level if level is None else confidence(level)
    kind = one_of("--interval", interval or "prediction", ("prediction", "confidence"))
    scale = _scale(fitted, original_scale)
    work = partial(predict_batch, _light(fitted), interval=kind, level=level, original_scale=original_scale)
    if at is not None:  # in what is typed, 1650,2000 is more likely two values than one with a decimal comma
        data, options["decimal"] = typed_rows(fitted, at), options.get("decimal") or "."
    with pool_for(data, options) as pool, _blamed_on_at(at is not None):
        source, request = open_features(fitted, data, options)
        if out is None:
            parts = list(scan_each(pool, source, request, work))
            rows, doubts = sum(len(part.predicted) for part in parts), _all_doubts(parts)
            predicted, low, high = (np.concatenate([part[i] for part in parts]) for i in range(3))
        else:
            predicted = low = high = np.zeros(0)
            read = partial(scan_each, pool, source, request._replace(carry=True))
            stream = partial(_write_predictions, read, work, fitted.design.dates, out)
            if hasattr(out, "write"):
                rows, doubts = stream(out)
            else:
                with outputs([*source.paths, *paths_in(model)], out=out) as files:
                    rows, doubts = files.write("out", stream)
    return Predictions(scale, rows, predicted, low, high, check_predictions(fitted, doubts, fitted.call))


@contextmanager
def _blamed_on_at(typed: bool) -> Iterator[None]:
    """A value that was typed is in no table, and its fault is the call's."""
    try:
        yield
    except CellError as error:
        if not typed:
            raise
        fault, _, advice = str(error).partition(f"column {error.column}: ")[2].partition("\n")
        if advice.startswith("Fix the cell"):
            advice = "Give each column one value, and repeat --at for more rows."
        raise UsageError(f"--at {error.column}: {fault}\n{advice}") from None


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
    columns = {"predicted": result.predicted, "low": result.low, "high": result.high}
    return packed(form, batch, columns, dates), batch.rows, result.doubts


def predicted_values(model: Model, data: Any, original_scale: bool, options: Mapping[str, Any]) -> Array:
    work = partial(predict_batch, _light(model), interval=None, level=model.level, original_scale=original_scale)
    with pool_for(data, options) as pool:
        parts = list(scan_each(pool, *open_features(model, data, options), work))
    if doubts := _all_doubts(parts):
        for finding in check_predictions(model, doubts, model.call):
            warnings.warn(finding.message, FitlineWarning, stacklevel=3)
    return np.concatenate([part.predicted for part in parts])


def score(
    model: Model | PathLike,
    data: Any,
    y: Any = None,
    *,
    weights: Any = None,
    original_scale: bool = False,
    **options: Unpack[Options],
) -> Score:
    """RMSE, MAE and R² on other rows. R² is measured against those rows' own mean.

    A weighted model's errors are weighted if the rows have weights: in their column, or as the array `weights`.
    """
    fitted = _model(model)
    scale = _scale(fitted, original_scale)
    undo = back_to_original(fitted) if original_scale else np.asarray
    with pool_for(data, options) as pool:
        source, request = open_cases(fitted, data, y, weights, options)
        sums = scan_sum(pool, source, request, partial(error_sums, _light(fitted), undo))
    rows, dropped, weight, squared, absolute, total, total_squares = sums.tolist()
    if not rows:
        why = "each has a gap, or a label that the model never saw" if dropped else "it is empty"
        raise FitlineError(f"There is no row to score in {source.name}: {why}.")
    if dropped:
        warnings.warn(f"Rows dropped for gaps or unseen labels: {dropped:,.0f}.", FitlineWarning, stacklevel=2)
    spread = total_squares - total**2 / weight
    r2 = 1 - squared / spread if spread > 1e-14 * total_squares else None
    return Score(scale, int(rows), int(dropped), (squared / weight) ** 0.5, absolute / weight, r2)
