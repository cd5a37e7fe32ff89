"""A source under other names: those that a model knows its columns by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from fitline.rows.mapped import Mapped
from fitline.sources.base import Batch, Request, Source


def renamed(source: Source, spelled: Mapping[str, str], headings: Sequence[str] | None) -> Source:
    """`spelled` has the source's name for each of the model's. `headings` name the columns that are carried along."""
    return Mapped(source, partial(_as_spelled, spelled), partial(_renamed, spelled, headings))


def _as_spelled(spelled: Mapping[str, str], request: Request) -> Request:
    numbers = tuple(spelled[name] for name in request.numbers)
    return request._replace(numbers=numbers, labels=tuple(spelled[name] for name in request.labels))


def _renamed(spelled: Mapping[str, str], headings: Sequence[str] | None, request: Request, batch: Batch) -> Batch:
    numbers = {name: batch.numbers[spelled[name]] for name in request.numbers}
    labels = {name: batch.labels[spelled[name]] for name in request.labels}
    carried = batch.carried.rename_columns(headings) if batch.carried is not None and headings else batch.carried
    described = {name: batch.column(spelled[name]) for name in request.labels}
    return batch._replace(described=described, numbers=numbers, labels=labels, carried=carried)
