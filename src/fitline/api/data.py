"""From whatever was passed as data to a source, and from the options to a pool."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fitline.addresses import without_secrets
from fitline.arguments import listed, plain
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import quoted
from fitline.scan.threads import Threads
from fitline.sources import ReadOptions, Source, open_source
from fitline.sources.cells.values import library
from fitline.sources.formats.arrays import array_columns, as_matrix, open_columns
from fitline.spec import READ, Spec
from fitline.summary.record import Summary


def read_options(spec: Spec) -> ReadOptions:
    given = {name: plain(value) for name, value in spec.some(*READ).items()}
    if isinstance(types := given.get("type", ()), Mapping):
        types = [f"{name}={kind}" for name, kind in types.items()]
    given["type"] = tuple(listed(types))
    return ReadOptions(**given)


def pool_for(data: Any, spec: Spec) -> Any:
    """A pool, to be entered."""
    if spec.scheduler is None and library(data) != "dask":
        return Threads(spec.threads)
    from fitline.scan.cluster import cluster_pool

    return cluster_pool(spec.scheduler, spec.threads)


def paths_in(data: Any) -> tuple[str, ...]:
    given = data if isinstance(data, list | tuple) else [data]
    are_paths = all(isinstance(path, str | os.PathLike) for path in given)
    return tuple(without_secrets(os.fsdecode(path)) for path in given) if are_paths else ()


def is_array(data: Any) -> bool:
    """Whether its columns have positions but no names."""
    if isinstance(data, list | tuple):
        return not paths_in(data) and not (data and isinstance(data[0], Mapping))
    if not (hasattr(data, "__array__") or hasattr(data, "toarray") or isinstance(data, range)):
        return False
    return not (hasattr(data, "columns") or hasattr(data, "dask") or _field_names(data))


def _field_names(data: Any) -> Sequence[str]:
    """Those of a NumPy structured array."""
    return getattr(getattr(data, "dtype", None), "names", None) or ()


def open_table(data: Any, options: ReadOptions) -> Source:
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(name for row in data for name in row)}
    elif fields := library(data) == "numpy" and _field_names(data):
        data = {name: data[name] for name in fields}
    return open_source(data, options)


def with_index_levels(data: Any, names: Iterable[str | None]) -> Any:
    """A pandas frame often keeps its time and unit in its index. Those that are named become columns too."""
    if library(data) != "pandas" or not hasattr(data, "columns"):
        return data
    levels = [name for name in names if name is not None and name in data.index.names and name not in data.columns]
    for name in levels:
        data = data.copy(deep=False)
        data.insert(0, name, data.index.get_level_values(name))  # first, since the last column may be the target
    return data


def as_table(data: Any) -> Any:
    """A Series with a name is a table of one column."""
    is_named = hasattr(type(data), "to_frame") and isinstance(getattr(data, "name", None), str) and data.name
    return data.to_frame() if is_named else data


def index_of(data: Any) -> Any:
    """The labels that pandas gives a table's rows."""
    return getattr(data, "index", None) if library(data) == "pandas" else None


def check_same_order(data: Any, beside: Mapping[str, Any]) -> None:
    """Rows are paired by position. If pandas would pair them otherwise, that is surely not what is meant."""
    for name, values in beside.items():
        if library(data) == library(values) == "pandas" and hasattr(data, "index") and hasattr(values, "index"):
            own, other = data.index, values.index
            if len(own) == len(other) and not own.equals(other) and own.isin(other).all():
                raise FitlineError(
                    f"The index of {name} is in another order than the table's.\n"
                    f"Match the rows by index with .loc[table.index], or by position with .to_numpy()."
                )


def open_data(data: Any, target: Any, beside: Mapping[str, Any], options: ReadOptions) -> tuple[Source, list[str]]:
    """The data with the arrays that were given beside it, and the names that those got: the target's is last."""
    check_same_order(data, {**beside, "y": target})
    if is_array(data):
        names = options.names
        columns = array_columns(data, target, names)
        rows, added = len(next(iter(columns.values()), ())), _unused(list(beside), list(columns))
        for name, values in zip(added, beside.values(), strict=True):
            columns[name] = one_column(values, name)
            if len(columns[name]) != rows:
                raise FitlineError(f"{name} has {len(columns[name]):,} values, but X has {rows:,} rows.")
        return open_columns(columns, replace(options, names=None) if names else options), added
    source = open_table(data, options)
    given = [*beside.items(), *([] if target is None else [(_name_of(target), target)])]
    if not given:
        return source, []
    from fitline.rows.joined import joined

    own = [column.name for column in source.columns]
    if getattr(target, "name", None) in own:
        raise UsageError(
            f"The target {target.name} is also a column of the table, so it would be used to predict itself.\n"
            f'Drop that column, or give a formula in place of the array, as in "{quoted(target.name)} ~ .".'
        )
    added = _unused([name for name, _ in given], own)
    columns = {name: one_column(values, name) for name, (_, values) in zip(added, given, strict=True)}
    return joined(source, columns), added


def one_column(values: Any, name: str) -> Any:
    matrix = as_matrix(values, name)
    if matrix.shape[1] != 1:
        raise FitlineError(f"{name} has {matrix.shape[1]} columns. It takes one value for each row.")
    return matrix[:, 0]


def _name_of(target: Any) -> str:
    name = getattr(target, "name", None)
    return name.strip() if isinstance(name, str) and name.strip() else "y"


def _unused(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    names: list[str] = []
    for name in wanted:
        while name in taken or name in names:
            name += "_"
        names.append(name)
    return names


def as_summary(data: Any) -> Summary | None:
    """The summary that this is, or that this file holds."""
    if isinstance(data, Summary):
        return data
    if not isinstance(data, str | os.PathLike) or not os.path.isfile(path := os.path.expanduser(data)):
        return None
    if not os.access(path, os.R_OK):
        return None  # the reader says why
    with open(path, "rb") as file:
        if not re.match(rb'\s*\{\s*"(fitline|cells)"', file.read(64)):
            return None
    from fitline.storage import load

    saved = load(data)
    if not isinstance(saved, Summary):
        raise FitlineError(f"{data} is a saved model, where data should come.\nTo print it, use fitline show.")
    return saved
