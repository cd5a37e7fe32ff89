"""A table of readings for `predict --solve`, as the rows that could have been typed in `--at`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.api.data import pool_for
from fitline.api.new_rows import open_new_table
from fitline.design.bind import name_matcher
from fitline.design.derived import derivations, needed_columns, underlying, value_of
from fitline.errors import FitlineError
from fitline.formula.tree import names_in
from fitline.result import Result
from fitline.rows.whole import whole
from fitline.scan.run import scan_each
from fitline.sources.base import Batch, Request
from fitline.spec import Spec

MAX_READINGS = 10_000  # each is a search along the fitted curve
Row = dict[str, Any]


class Readings(NamedTuple):
    rows: list[Row]
    targets: list[float]  # on the formula's scale; NaN for a gap
    shown: Batch  # with all the table's columns, for the output
    paths: Sequence[str]


def columns_of(model: Result, unknown: str) -> tuple[list[str], list[str], list[str]]:
    """What a reading has: the target's columns, the other features, and those that it may have, such as its weight."""
    design = model.design
    targets = list(dict.fromkeys(found.text for found in names_in(design.outcome.node)))
    others = [other for other in dict.fromkeys([*needed_columns(design), *model.by]) if other != unknown]
    weights = Request(tuple(filter(None, [design.weights])))
    optional = [*weights.numbers, *underlying(derivations(design, ()), weights).numbers, *design.predictors.uncoded]
    return targets, others, optional


def readings(model: Result, unknown: str, data: Any, spec: Spec) -> Readings:
    targets, others, optional = columns_of(model, unknown)
    source = open_new_table(model, data, spec)
    own = [column.name for column in source.columns]
    match = name_matcher(own)
    try:
        spelled = {name: match(name) for name in (*targets, *others)}
    except FitlineError as error:
        raise FitlineError(f"--solve needs a column that {source.name} lacks.\n{error}") from None
    spelled |= {name: name for name in optional if name in own and name != unknown}
    labels = {*model.design.predictors.labels, *model.by}
    kinds = {column.name: column.kind for column in source.columns}
    numbers = [name for name in spelled if name in targets or (name not in labels and kinds[spelled[name]] == "number")]

    with pool_for(data, spec) as pool:
        request = Request(tuple(spelled[name] for name in numbers), carry=True)
        table = _held(scan_each(pool, source, request, lambda batch: batch), source.name)
    assert table.carried is not None
    values = {name: table.numbers[spelled[name]].astype(float) for name in numbers}
    columns = {name: table.carried[spelled[name]].to_pylist() for name in spelled}
    columns |= {name: column.tolist() for name, column in values.items()}
    wanted = value_of(model.design.outcome.node, table._replace(numbers=values))
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return Readings(rows, np.where(np.isfinite(wanted), wanted, np.nan).tolist(), table, source.paths)


def _held(batches: Any, name: str) -> Batch:
    import pyarrow as pa

    parts, rows = [], 0
    for batch in batches:
        parts.append(batch)
        if (rows := rows + batch.rows) > MAX_READINGS:
            raise FitlineError(f"--solve takes at most {MAX_READINGS:,} rows, and {name} has more. Split it.")
    if not rows:
        raise FitlineError(f"There is no row to solve in {name}.")
    return whole(parts)._replace(carried=pa.concat_tables([part.carried for part in parts]))
