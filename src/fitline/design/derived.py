"""A source with the columns that a formula or its weights derive from the data's own."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import partial

import numpy as np

from fitline.design.bind import Design
from fitline.design.evaluator import Evaluator
from fitline.design.values import check_defined
from fitline.doubled import Array, rounded
from fitline.errors import UsageError
from fitline.formula.derive import reads
from fitline.formula.parse import parse_expression
from fitline.formula.tree import Name, Node, is_condition, names_in
from fitline.rows.mapped import Mapped
from fitline.sources.base import Batch, Request, Source


def request_of(nodes: Iterable[Node]) -> Request:
    """The columns that these checked expressions read."""
    found = dict.fromkeys(read for node in nodes for read in reads(node))
    numbers, labels = (tuple(name for name, is_label in found if is_label == wanted) for wanted in (False, True))
    return Request(numbers, labels)


def value_of(node: Node, batch: Batch) -> Array:
    """A checked expression in each row, from the columns of its `request_of`. It is not finite if undefined."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(rounded(Evaluator(batch).value(node)), batch.rows)


def derivations(design: Design, names: Collection[str]) -> dict[str, Node]:
    """What must be derived for data whose columns have these names. Weights are an expression unless they are one."""
    if design.weighting is None or design.weighting in names:
        return design.derived
    try:
        node = parse_expression(design.weighting)
    except UsageError:
        return design.derived  # the odd name of a column that new rows lack
    return design.derived if isinstance(node, Name) else design.derived | {design.weighting: node}


def with_derived_columns(source: Source, design: Design) -> Source:
    nodes = derivations(design, [column.name for column in source.columns]) if design.weighting else design.derived
    return Mapped(source, partial(underlying, nodes), partial(with_values, nodes)) if nodes else source


def own_columns(design: Design) -> Request:
    """What the features and the target are made from, before anything is derived."""
    return underlying(design.derived, Request(design.inputs, design.widened.predictors.labels))


def needed_columns(design: Design) -> list[str]:
    """The columns that new rows must have for a prediction, in the formula's order."""
    nodes = (factor.node for term in design.terms + design.absorbed for factor in term.factors)
    names = [name.text for node in (*nodes, *(offset.node for offset in design.offsets)) for name in names_in(node)]
    inner = (reads(design.derived.get(name, Name(name))) for name in names)
    return list(dict.fromkeys(name for found in inner for name, _ in found))


def underlying(nodes: Mapping[str, Node], request: Request) -> Request:
    """The request with each derived column replaced by those that it is worked out from."""
    inner = request_of(nodes[name] for name in request.numbers + request.labels if name in nodes)
    numbers = [*(name for name in request.numbers if name not in nodes), *inner.numbers]
    labels = [*(name for name in request.labels if name not in nodes), *inner.labels]
    return request._replace(numbers=tuple(dict.fromkeys(numbers)), labels=tuple(dict.fromkeys(labels)))


def with_values(nodes: Mapping[str, Node], request: Request, batch: Batch, optional: str | None = None) -> Batch:
    """The answer to a request, from a batch that answers its `underlying` one.

    A value that is undefined is an error, except in the `optional` column, where it is a gap.
    """
    evaluator = Evaluator(batch)

    def numbers_of(name: str) -> Array:
        node = nodes[name]
        values, inputs = rounded(evaluator.value(node)), request_of([node])
        if name == optional:
            return np.where(np.isfinite(values), values, np.nan)
        if not (is_condition(node) or inputs.labels or np.isfinite(values).all()):
            check_defined(name, inputs.numbers, values, batch)
        return values

    with np.errstate(all="ignore"):
        numbers = {name: numbers_of(name) if name in nodes else batch.numbers[name] for name in request.numbers}
        labels = {name: evaluator.labels(nodes.get(name, Name(name))) for name in request.labels}
    return batch._replace(numbers=numbers, labels=labels)
