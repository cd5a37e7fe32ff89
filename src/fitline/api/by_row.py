"""Results for each row, with its line in the source."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fitline.api.data import index_of, pool_for
from fitline.api.new_rows import open_cases
from fitline.display.results import Columns
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.result import Result
from fitline.scan.dataset import Dataset
from fitline.scan.numbered import numbered
from fitline.scan.run import Pool, scan_each
from fitline.sources.base import Batch, Request, Source
from fitline.spec import Spec
from fitline.summary.folds import Folds


class _Part(NamedTuple):
    origin: str | Array  # one for all its rows, or one for each
    columns: dict[str, Array]
    own: Batch | None  # the same rows' input columns, if they are carried along


def _of_batch(describe: Callable[[Batch], dict[str, Array]], folds: Folds | None, batch: Batch) -> _Part:
    columns = {"line": batch.lines(), **describe(batch)}
    if folds:
        columns["fold"] = folds.of_rows(batch) + (0 if folds.forward else 1)  # in time, 0 is only ever fitted
    used = columns.pop("used")
    kept = slice(None) if used.all() else np.flatnonzero(used)
    own = None
    if batch.carried is not None:
        from fitline.sources.cells.arrow import to_arrow

        carried = batch.carried if used.all() else batch.carried.take(to_arrow(np.flatnonzero(used)))
        numbers = {name: values[kept] for name, values in batch.numbers.items()}
        own = batch._replace(numbers=numbers, labels={}, carried=carried)
    origin = batch.origins()[kept] if batch.origins else batch.origin
    return _Part(origin, {name: values[kept] for name, values in columns.items()}, own)


def _parts(pool: Pool, source: Source, request: Request, fit: Result, folds: Folds | None) -> Iterator[_Part]:
    for part in scan_each(pool, numbered(source, pool), request, partial(_of_batch, fit.row_describer(), folds)):
        columns = part.columns
        if "files" in source.choices:
            columns = {"file": np.full(len(columns["line"]), part.origin, object), **columns}
        yield part._replace(columns=columns)


def collected_rows(model: Result, data: Any, y: Any, weights: Any, spec: Spec) -> Columns:
    with pool_for(data, spec) as pool:
        source, request = open_cases(model, data, y, weights, spec, pool)
        if model.design.weights and model.design.weights not in request.numbers:
            raise FitlineError(
                "In a weighted fit, a row's leverage and influence depend on its weight.\n"
                f"Give the rows with their column {model.design.weights}, or pass an array as weights."
            )
        tables = [part.columns for part in _parts(pool, source, request, model, None)]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    index = index_of(data)
    return Columns(columns if index is None else {"index": np.asarray(index[columns["line"] - 1]), **columns})


def write_rows(dataset: Dataset, model: Result, folds: Folds | None, path: Path) -> None:
    from fitline.display.table_file import format_of, packed, write_table

    form, request = format_of(path), dataset.design.request
    request = request._replace(labels=tuple(dict.fromkeys(request.labels + model.by)), carry=True)
    parts = _parts(dataset.pool, dataset.rows_for("--rows"), request, model, folds)
    write_table((packed(form, part.own, part.columns, model.design.dates) for part in parts), form, path)
