"""Matching other rows to a model's columns: tables by name, arrays and files with no header by position."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fitline.api.data import check_same_order, is_array, one_column, open_table, read_options
from fitline.arguments import assignments, listed, split
from fitline.design.bind import name_matcher
from fitline.errors import FitlineError, UsageError
from fitline.questions.typical import feature_columns
from fitline.result import Result
from fitline.rows.renamed import renamed
from fitline.sources import ReadOptions, Source
from fitline.sources.base import Request
from fitline.sources.cells.values import library
from fitline.sources.formats.arrays import array_columns, as_matrix, open_columns
from fitline.spec import Spec


def typed_rows(model: Result, at: Any) -> list[dict[str, Any]]:
    """`size=1650,bedrooms=3`, or just the values in the formula's order, as one row each."""
    needed = feature_columns(model)
    match = name_matcher([*needed, *filter(None, [model.design.weights])], "feature")
    typed = listed(at)
    if len(needed) > 1 and all(isinstance(value, int | float) for value in typed):
        typed = [typed]
    rows = []
    for given in typed:
        if isinstance(given, Mapping) or "=" in str(given):
            row = {match(name): value for name, value in assignments("--at", given, "size=1650").items()}
        else:
            values = listed(given if len(needed) == 1 else split(given))
            row = dict(zip(needed, values, strict=True)) if len(values) == len(needed) else {}
        if lacking := [name for name in needed if name not in row]:
            raise UsageError(f"--at needs a value for {', '.join(lacking)}, as in {'=...,'.join(needed)}=...")
        rows.append(row)
    return rows


def open_features(model: Result, data: Any, spec: Spec) -> tuple[Source, Request]:
    """Rows to predict: a source whose batches have the model's names, and what to read from it."""
    return _open(model, data, model.design.features, model.design.weights, spec)


def open_cases(model: Result, data: Any, y: Any, weights: Any, spec: Spec) -> tuple[Source, Request]:
    """The same for rows whose target is known. It and the weights are in the data, or are arrays beside it."""
    design = model.design
    beside = {}
    if y is not None:
        if len(targets := _targets(model)) != 1:
            raise UsageError(f"An array cannot stand for {design.target.name}. Give a table with its columns.")
        beside[targets[0]] = y
    if weights is not None:
        if design.weighting is None:
            raise UsageError("This model was fitted without weights, so it takes none.")
        beside[design.weighting] = weights
    check_same_order(data, beside)
    own = Request(tuple(name for name in design.inputs if name not in beside), design.features.labels)
    source, request = _open(model, data, own, design.weighting if weights is None else None, spec)
    if not beside:
        return source, request
    from fitline.rows.joined import joined

    columns = {name: one_column(values, name) for name, values in beside.items()}
    return joined(source, columns), request._replace(numbers=(*request.numbers, *beside))


def _targets(model: Result) -> list[str]:
    return [name for name in model.design.inputs if name not in model.design.features.numbers]


def _open(model: Result, data: Any, request: Request, weighting: str | None, spec: Spec) -> tuple[Source, Request]:
    """`weighting` is read too, if the data has that column."""
    scored = any(name in request.numbers for name in _targets(model))
    reading = read_options(spec)
    # Every new row must have its place among the predictions, even one with nothing in it.
    reading = replace(reading, missing=(*model.missing, *reading.missing), empty_rows=request is model.design.features)
    source = _source(model, data, scored, reading)
    own = [column.name for column in source.columns]
    known = own if source.named else _by_position(model, len(own), scored, source.name)
    match = name_matcher(known)
    try:
        spelled = {name: own[known.index(match(name))] for name in request.numbers + request.labels}
    except FitlineError as error:
        raise FitlineError(f"The model needs a column that {source.name} lacks.\n{error}") from None
    if weighting is not None and weighting in known:
        spelled[weighting] = own[known.index(weighting)]
        request = request._replace(numbers=tuple(dict.fromkeys((*request.numbers, weighting))))
    dated = {column.name for column in source.columns if column.kind == "date"}
    for name in set(request.numbers) - set(model.design.dates):
        if spelled[name] in dated:
            raise FitlineError(f"{source.name}, column {spelled[name]}: it holds dates, where the model has numbers.")
    if known == own and all(name == other for name, other in spelled.items()):
        return source, request
    return renamed(source, spelled, None if known == own else known), request


def _source(model: Result, data: Any, scored: bool, reading: ReadOptions) -> Source:
    if _is_one_row(model, data):
        return open_table([dict(data)], reading)
    if isinstance(data, int | float | np.number):
        data = [data]
    if not is_array(data):
        return open_table(data, reading)
    matrix = as_matrix(data, "X")
    if matrix.shape[1] == 1 and np.ndim(data) == 1 and len(feature_columns(model)) > 1:
        matrix = matrix.T
    order = _by_position(model, matrix.shape[1], scored, "X")
    return open_columns(array_columns(matrix, None, reading.names or order), replace(reading, names=None))


def _is_one_row(model: Result, data: Any) -> bool:
    """A dict of single values, or a row of a pandas frame, whose index names the columns."""
    if isinstance(data, Mapping):
        return bool(data) and all(isinstance(value, str) or not hasattr(value, "__len__") for value in data.values())
    if library(data) != "pandas" or type(data).__name__ != "Series" or data.index.inferred_type != "string":
        return False
    features = feature_columns(model)
    return all(name in data.index for name in features) or (len(features) > 1 and not model.positions)


def _by_position(model: Result, width: int, scored: bool, name: str) -> list[str]:
    fitted, features, targets = list(model.positions), feature_columns(model), _targets(model)
    unused = (*targets, model.design.weighting, model.design.cluster)
    in_order = [column for column in fitted if column in features] or features
    orders = [[column for column in fitted if column not in unused], in_order]
    # An array that is one column too wide is more often a mistake than the target, unless that is asked for.
    whole = [fitted, in_order + targets] if scored or name != "X" else []
    for order in whole if scored else orders + whole:
        if len(order) == width:
            return order
    wanted = in_order + targets * scored
    raise FitlineError(
        f"{name} has {width} columns and no names for them, but the model needs {len(wanted)}: {', '.join(wanted)}.\n"
        "Give those, in that order, or name the columns with --names."
    )
