"""Matching other rows to a model's columns: tables by name, arrays and files with no header by position."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fitline.api.arguments import assignments, listed, split
from fitline.api.data import is_array, open_table, read_options
from fitline.design.bind import name_matcher
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import names_in
from fitline.model import Model
from fitline.sources import Source
from fitline.sources.arrays import array_columns, as_matrix, open_columns
from fitline.sources.base import Request
from fitline.sources.renamed import Renamed


def feature_names(model: Model) -> list[str]:
    """The columns that a prediction needs, in the formula's order."""
    factors = (factor for term in model.design.terms for factor in term.factors)
    return list(dict.fromkeys(name.text for factor in factors for name in names_in(factor.node)))


def typed_rows(model: Model, at: Any) -> list[dict[str, Any]]:
    """`size=1650,bedrooms=3`, or just the values in the formula's order, as one row each."""
    needed = feature_names(model)
    match = name_matcher([*needed, *filter(None, [model.design.weights])], "feature")
    rows = []
    for given in listed(at):
        if isinstance(given, Mapping) or "=" in str(given):
            row = {match(name): value for name, value in assignments("--at", given, "size=1650").items()}
        else:
            values = [given] if len(needed) == 1 else np.ravel(split(given)).tolist()
            row = dict(zip(needed, values, strict=True)) if len(values) == len(needed) else {}
        if lacking := [name for name in needed if name not in row]:
            raise UsageError(f"--at needs a value for {', '.join(lacking)}, as in {'=...,'.join(needed)}=...")
        rows.append(row)
    return rows


def open_rows(model: Model, data: Any, y: Any, with_target: bool, options: Mapping[str, Any]) -> tuple[Source, Request]:
    """A source whose batches have the model's names, and what to read from it."""
    reading, design = read_options(options), model.design
    features = feature_names(model)
    targets = [name for name in design.inputs if name not in features]
    if (
        isinstance(data, Mapping)
        and data
        and all(isinstance(v, str | int | float | np.number | None) for v in data.values())
    ):
        data = [data]
    if is_array(data) or isinstance(data, int | float):
        matrix = as_matrix([data] if np.ndim(data) == 0 and not hasattr(data, "toarray") else data, "X")
        matrix = matrix.T if np.ndim(data) == 1 and len(features) > 1 else matrix
        order = _by_position(model, matrix.shape[1], features, targets, with_target and y is None, "X")
        source = open_columns(array_columns(matrix, None, split(reading.names) or order), replace(reading, names=None))
    else:
        source = open_table(data, reading)
    if y is not None:
        from fitline.sources.joined import joined

        source = joined(source, {targets[0]: as_matrix(y, "y")[:, 0]})

    own = [column.name for column in source.columns]
    known = own if source.named else _by_position(model, len(own), features, targets, with_target, source.name)
    request = Request(design.inputs, design.features.labels) if with_target else design.features
    match = name_matcher(known)
    try:
        spelled = {name: own[known.index(match(name))] for name in request.numbers + request.labels}
    except FitlineError as error:
        raise FitlineError(f"{source.name} lacks a column that the model needs.\n{error}") from None
    weighting = design.weighting if with_target else design.weights
    if weighting is not None and weighting in known:
        spelled[weighting] = own[known.index(weighting)]
        request = request._replace(numbers=tuple(dict.fromkeys((*request.numbers, weighting))))
    dated = {column.name for column in source.columns if column.kind == "date"}
    for name in set(request.numbers) - set(design.dates):
        if spelled[name] in dated:
            raise FitlineError(f"{source.name}, column {spelled[name]}: it holds dates, where the model has numbers.")
    if known == own and all(name == other for name, other in spelled.items()):
        return source, request
    return Renamed(source, spelled, None if known == own else known), request


def _by_position(
    model: Model, width: int, features: list[str], targets: list[str], scored: bool, name: str
) -> list[str]:
    fitted = list(model.positions)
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
