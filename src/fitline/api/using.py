"""Using a model: `predict`, `score`, `export`, `show` and `load`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fitline.api.data import paths_in
from fitline.api.model import Model
from fitline.api.outputs import outputs
from fitline.api.predicting import predictions, scored
from fitline.api.summary import Summary
from fitline.arguments import one_of
from fitline.display.results import Predictions, Score
from fitline.display.shown import Shown
from fitline.errors import FitlineError, UsageError
from fitline.files import PathLike
from fitline.result import Result
from fitline.spec import QUESTIONS, WRITTEN, Spec, spec_of, with_options
from fitline.summary import record


def load(path: PathLike) -> Any:
    """A saved model or summary."""
    from fitline import storage

    if not paths_in([path]):
        raise UsageError(f"A model or the path of a saved one should come here, not this {type(path).__name__}.")
    return _as_held(storage.load(path))


def _as_held(saved: Any) -> Any:
    """What users hold, from the record that is saved."""
    if isinstance(saved, Result):
        return Model(**saved.parts())
    if isinstance(saved, record.Summary):
        return Summary.of(saved)
    if hasattr(saved, "quantiles"):
        from fitline.api.fan import Quantiles

        return Quantiles(dict(zip(saved.quantiles, map(_as_held, saved.fits), strict=True)))
    from fitline.api.by_group import Fits

    return Fits(saved)


def _held(given: Any) -> Any:
    return given if isinstance(given, Shown) else load(given)


def _model(given: Any) -> Result:
    """A model; or for the fits of --by, what sends each new row to its group's."""
    held = _held(given)
    if isinstance(held, Summary):
        raise FitlineError("That is a summary, where a model should come.\nMake one from it with fitline fit --save.")
    return held if isinstance(held, Result) else held.router


def _one_fit(held: Any, spec: Spec) -> Any:
    if hasattr(held, "fan"):
        held.refuse_questions(spec)
    return _model(held)


@with_options
def show(model: Model | PathLike, **options: Any) -> Any:
    """A saved model or summary, to be printed again. A file holds no rows, so its pictures show none."""
    spec = spec_of("show", options)
    result = _held(model)
    if spec.some(*QUESTIONS) and isinstance(result, Mapping):
        result = result.asked(spec)  # type: ignore[attr-defined]
    elif spec.some(*QUESTIONS):
        from fitline.api.asking import asked

        result = asked(_one_fit(result, spec), spec)
    if written := spec.some(*WRITTEN):
        with outputs(paths_in(model), **written) as files:
            if isinstance(result, Mapping):
                result.write(files)  # type: ignore[attr-defined]
            else:
                files.model(_model(result))
    return result


@with_options
def export(model: Model | PathLike, to: str, **options: Any) -> str:
    """The model as an expression (sql, excel), or its table (markdown, latex, csv)."""
    from fitline.display.exports import exported

    spec, to = spec_of("export", options), one_of("--to", to, ("sql", "excel", "markdown", "latex", "csv"))
    if hasattr(held := _held(model), "fan"):
        text = held.exported(to, bool(spec.original_scale), spec.dialect)
    elif isinstance(held, Mapping):
        from fitline.display.exports.by_group import exported_groups

        text = exported_groups(held.grouped, to, bool(spec.original_scale), spec.dialect)  # type: ignore[attr-defined]
    else:
        text = exported(_model(held), to, bool(spec.original_scale), spec.dialect)
    with outputs(paths_in(model), out=spec.out) as files:
        files.write("out", lambda path: path.write_text(text + "\n", encoding="utf-8"))
    return text


@with_options
def predict(model: Model | PathLike, data: Any = None, **options: Any) -> Predictions:
    """Predictions with intervals, for `data` or for the rows typed in `at`: `{"size": 1650}`, or a list of such.

    With `out` (a .csv or .parquet path, or an open binary file) the rows are streamed there instead of being kept.
    """
    spec, held = spec_of("predict", options), _held(model)
    if hasattr(held, "fan"):
        return held.predictions(data, spec, paths_in(model))
    return predictions(_model(held), data, spec, paths_in(model))


@with_options
def score(model: Model | PathLike, data: Any, y: Any = None, *, weights: Any = None, **options: Any) -> Score:
    """RMSE, MAE and R² on other rows. R² is measured against those rows' own mean.

    A weighted model's errors are weighted if the rows have weights: in their column, or as the array `weights`.
    """
    return scored(_model(model), data, y, weights, spec_of("score", options))
