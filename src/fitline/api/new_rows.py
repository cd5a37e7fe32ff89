"""Matching other rows to a model's columns: tables by name, arrays and files with no header by position."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fitline.api.data import check_same_order, is_array, one_column, open_table, read_options, with_index_levels
from fitline.arguments import assignments, listed, split
from fitline.design.bind import Design, name_matcher
from fitline.design.derived import derivations, needed_columns, own_columns, underlying, with_values
from fitline.errors import CellError, FitlineError, UsageError
from fitline.formula.functions import FUNCTIONS
from fitline.formula.kinds import which_clock
from fitline.formula.tree import Call, nodes_in
from fitline.result import Result
from fitline.rows.mapped import Mapped
from fitline.rows.renamed import renamed
from fitline.scan.run import Pool
from fitline.sources import ReadOptions, Source
from fitline.sources.base import Request
from fitline.sources.cells.values import library
from fitline.sources.formats.arrays import array_columns, as_matrix, open_columns
from fitline.spec import Spec


def _needed(model: Result) -> list[str]:
    return list(dict.fromkeys([*needed_columns(model.design), *model.by]))


def typed_rows(model: Result, at: Any) -> list[dict[str, Any]]:
    """`size=1650,bedrooms=3`, or just the values in the formula's order, as one row each."""
    needed = _needed(model)
    weights = Request(tuple(filter(None, [model.design.weights])))
    for_weights = underlying(derivations(model.design, ()), weights)
    match = name_matcher(
        list(dict.fromkeys([*needed, *weights.numbers, *for_weights.numbers, *for_weights.labels])), "feature"
    )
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


@contextmanager
def blamed_on_at(typed: bool) -> Iterator[None]:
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


def open_features(model: Result, data: Any, spec: Spec, pool: Pool) -> tuple[Source, Request]:
    """Rows to predict: a source whose batches have the model's names, and what to read from it."""
    return _open(model, data, model.design.predictors, model.design.weights, spec, pool)


def open_cases(model: Result, data: Any, y: Any, weights: Any, spec: Spec, pool: Pool) -> tuple[Source, Request]:
    """The same for rows whose target is known. It and the weights are in the data, or are arrays beside it."""
    design = replace(model.design, instruments=())  # which only the fit needs
    beside = {}
    if y is not None:
        if len(targets := _targets(model)) != 1 or targets[0] not in design.inputs:
            raise UsageError(f"An array cannot stand for {design.outcome.name}. Give a table with its columns.")
        beside[targets[0]] = y
    if weights is not None:
        if design.weighting is None:
            raise UsageError("This model was fitted without weights, so it takes none.")
        beside[design.weighting] = weights
    check_same_order(data, beside)
    own = Request(tuple(name for name in design.inputs if name not in beside), design.predictors.labels)
    return _open(model, data, own, design.weighting if weights is None else None, spec, pool, beside)


def open_new_table(model: Result, data: Any, spec: Spec) -> Source:
    """A table whose columns have names, read as the model's own was."""
    return _source(model, data, False, replace(read_options(spec), saved=model.choices))


def _targets(model: Result) -> list[str]:
    """The columns that only the target is made from."""
    own, needed = own_columns(replace(model.design, instruments=())), _needed(model)
    return [name for name in own.numbers + own.labels if name not in needed]


def _open(
    model: Result,
    data: Any,
    request: Request,
    weighting: str | None,
    spec: Spec,
    pool: Pool,
    beside: Mapping[str, Any] | None = None,
) -> tuple[Source, Request]:
    """`weighting` is read too, if the data has that column. `beside` are columns that came as arrays."""
    scored = any(name not in model.design.features.numbers for name in request.numbers)
    reading = read_options(spec)
    # Every new row must have its place among the predictions, even one with nothing in it.
    reading = replace(reading, saved=model.choices, empty_rows=request is model.design.predictors)
    source = _source(model, data, scored, reading)
    request = request._replace(labels=tuple(dict.fromkeys(request.labels + model.by)))
    own = [column.name for column in source.columns]
    known = own if source.named else _by_position(model, len(own), scored, source.name)
    derived = derivations(model.design, known)
    if weighting is not None:
        for_weights = underlying(derived, Request((weighting,)))
        if {*for_weights.numbers, *for_weights.labels} <= set(known):
            request = request._replace(numbers=tuple(dict.fromkeys((*request.numbers, weighting))))
    read, match = underlying(derived, request), name_matcher(known)
    # A lag is worked out from earlier rows, unless it is given as a column.
    lagged = [name for name in read.numbers if name in model.design.supplied and name not in known]
    if model.timeline and lagged:
        from fitline.api.timing import request_for_lags, with_model_lags

        read = request_for_lags(model, read, lagged)
        read = read._replace(numbers=tuple(name for name in read.numbers if name not in (beside or ())))
    try:
        spelled = {name: own[known.index(match(name))] for name in read.numbers + read.labels}
    except FitlineError as error:
        raise FitlineError(f"The model needs a column that {source.name} lacks.\n{error}") from None
    _check_dates(model.design, source, {name: spelled[name] for name in read.numbers})
    if beside:
        from fitline.rows.joined import joined

        source = joined(source, {name: one_column(values, name) for name, values in beside.items()})
        request, spelled = request._replace(numbers=(*request.numbers, *beside)), spelled | {n: n for n in beside}
        derived = {name: node for name, node in derived.items() if name not in beside}
    if model.timeline and lagged:  # before any row is excluded
        source = renamed(source, {name: name for name in own} | spelled, None)
        source, spelled = with_model_lags(model, source, pool, lagged), spelled | {name: name for name in lagged}
    if spec.where:
        from fitline.scan.where import chosen

        source = chosen(source, pool, spec.where)
    if known != own or any(name != other for name, other in spelled.items()):
        source = renamed(source, spelled, None if known == own else known)
    if derived:  # a prediction needs a weight only for its interval
        optional = None if scored else weighting
        source = Mapped(source, partial(underlying, derived), partial(with_values, derived, optional=optional))
    return source, request


def _check_dates(design: Design, source: Source, spelled: Mapping[str, str]) -> None:
    """A date is read as a number of days, so neither may pass for the other."""
    kinds = {column.name: column.kind for column in source.columns if column.kind == "date" or not column.skip}
    zones = {column.name: column.zone for column in source.columns}
    for name in spelled.keys() & own_columns(design).numbers:
        if (zone := zones.get(spelled[name])) and _takes_dates(design):
            raise FitlineError(which_clock(spelled[name], zone))
        place, kind = f"{source.name}, column {spelled[name]}", kinds.get(spelled[name])
        if kind == "date" and name not in design.dates:
            raise FitlineError(f"{place}: it holds dates, where the model has numbers.")
        if kind == "number" and name in design.dates and (name not in design.inputs or _takes_dates(design)):
            raise FitlineError(f"{place}: it holds numbers, where the model needs dates such as 2024-01-31.")


def _takes_dates(design: Design) -> bool:
    nodes = (node for factor in design.factors for node in nodes_in(factor.node, into_derived=True))
    return any(isinstance(node, Call) and FUNCTIONS[node.function].takes == "date" for node in nodes)


def _source(model: Result, data: Any, scored: bool, reading: ReadOptions) -> Source:
    if _is_one_row(model, data):
        return open_table([dict(data)], reading)
    if model.design.time is not None:
        data = with_index_levels(data, [model.design.time, *model.design.units])
    if isinstance(data, int | float | np.number):
        data = [data]
    if not is_array(data):
        return open_table(data, reading)
    matrix = as_matrix(data, "X")
    if matrix.shape[1] == 1 and np.ndim(data) == 1 and len(_needed(model)) > 1:
        matrix = matrix.T
    order = _by_position(model, matrix.shape[1], scored, "X")
    return open_columns(array_columns(matrix, None, reading.names or order), replace(reading, names=None))


def _is_one_row(model: Result, data: Any) -> bool:
    """A dict of single values, or a row of a pandas frame, whose index names the columns."""
    if isinstance(data, Mapping):
        return bool(data) and all(isinstance(value, str) or not hasattr(value, "__len__") for value in data.values())
    if library(data) != "pandas" or type(data).__name__ != "Series" or data.index.inferred_type != "string":
        return False
    features = _needed(model)
    return all(name in data.index for name in features) or (len(features) > 1 and not model.positions)


def _by_position(model: Result, width: int, scored: bool, name: str) -> list[str]:
    fitted, features, targets = list(model.positions), _needed(model), _targets(model)
    unused = (*targets, model.design.weighting, *model.design.clusters)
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
