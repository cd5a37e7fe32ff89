"""Using a model: `predict`, `score`, `export`, `show` and `load`."""

from __future__ import annotations

from typing import Any

from fitline.api.data import paths_in
from fitline.api.model import Model
from fitline.api.outputs import outputs
from fitline.api.predicting import predictions, scored
from fitline.api.summary import Summary
from fitline.arguments import one_of
from fitline.display.results import Predictions, Score
from fitline.errors import FitlineError, UsageError
from fitline.files import PathLike
from fitline.result import Result
from fitline.spec import WRITTEN, spec_of, with_options


def load(path: PathLike) -> Any:
    """A saved model or summary."""
    from fitline import storage

    if not paths_in([path]):
        raise UsageError(f"A model or the path of a saved one should come here, not this {type(path).__name__}.")
    saved = storage.load(path)
    return Model(**saved.parts()) if isinstance(saved, Result) else Summary.of(saved)


def _model(given: Model | PathLike) -> Model:
    model = given if isinstance(given, Model | Summary) else load(given)
    if isinstance(model, Summary):
        raise FitlineError("That is a summary, where a model should come.\nMake one from it with fitline fit --save.")
    return model


@with_options
def show(model: Model | PathLike, **options: Any) -> Model | Summary:
    """A saved model or summary, to be printed again. A file holds no rows, so its pictures show none."""
    spec = spec_of("show", options)
    result = model if isinstance(model, Model | Summary) else load(model)
    if written := spec.some(*WRITTEN):
        with outputs(paths_in(model), **written) as files:
            files.model(_model(result))
    return result


@with_options
def export(model: Model | PathLike, to: str, **options: Any) -> str:
    """The model as an expression (sql, excel), or its table (markdown, latex, csv)."""
    from fitline.display.exports import exported

    spec, to = spec_of("export", options), one_of("--to", to, ("sql", "excel", "markdown", "latex", "csv"))
    text = exported(_model(model), to, bool(spec.original_scale), spec.dialect)
    with outputs(paths_in(model), out=spec.out) as files:
        files.write("out", lambda path: path.write_text(text + "\n", encoding="utf-8"))
    return text


@with_options
def predict(model: Model | PathLike, data: Any = None, **options: Any) -> Predictions:
    """Predictions with intervals, for `data` or for the rows typed in `at`: `{"size": 1650}`, or a list of such.

    With `out` (a .csv or .parquet path, or an open binary file) the rows are streamed there instead of being kept.
    """
    return predictions(_model(model), data, spec_of("predict", options), paths_in(model))


@with_options
def score(model: Model | PathLike, data: Any, y: Any = None, *, weights: Any = None, **options: Any) -> Score:
    """RMSE, MAE and R² on other rows. R² is measured against those rows' own mean.

    A weighted model's errors are weighted if the rows have weights: in their column, or as the array `weights`.
    """
    return scored(_model(model), data, y, weights, spec_of("score", options))
