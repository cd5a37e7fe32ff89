"""Results for each row, with its line in the source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fitline.api.data import pool_for
from fitline.api.new_rows import open_cases
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.fit import Fit
from fitline.inference.rows import row_results
from fitline.model import Model
from fitline.scan.run import Pool, scan_each
from fitline.sources.base import Batch, Request, Source
from fitline.summary.folds import Folds


def _of_batch(fit: Fit, folds: Folds | None, batch: Batch) -> tuple[str, int, dict[str, Array]]:
    columns = {"line": batch.lines(), **row_results(fit, batch)._asdict()}
    if folds:
        columns["fold"] = folds.of_rows(batch) + 1
    used = columns.pop("used")
    return batch.origin, batch.span, columns if used.all() else {name: c[used] for name, c in columns.items()}


def _tables(
    pool: Pool, source: Source, request: Request, model: Model, folds: Folds | None
) -> Iterator[dict[str, Array]]:
    above: Counter[str] = Counter()
    for origin, span, columns in scan_each(
        pool, source, request, partial(_of_batch, replace(model, summary=None), folds)
    ):
        columns["line"] = columns["line"] + above[origin]
        above[origin] += span
        yield (
            {"file": np.full(len(columns["line"]), origin, object), **columns} if "files" in source.choices else columns
        )


def collected_rows(model: Model, data: Any, y: Any, weights: Any, options: Mapping[str, Any]) -> dict[str, Array]:
    with pool_for(data, options) as pool:
        source, request = open_cases(model, data, y, weights, options)
        if model.design.weights and model.design.weights not in request.numbers:
            raise FitlineError(
                "In a weighted fit, a row's leverage and influence depend on its weight.\n"
                f"Give the rows with their column {model.design.weights}, or pass an array as weights."
            )
        tables = list(_tables(pool, source, request, model, None))
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def write_rows(pool: Pool, source: Source, model: Model, folds: Folds | None, path: Path) -> None:
    from fitline.display.table_file import format_of, packed, write_table

    kind = format_of(path)
    tables = _tables(pool, source, model.design.request, model, folds)
    write_table((packed(kind, None, table) for table in tables), kind, path)
