"""The model's columns, once the labels in the data are known. Labels are coded as R's `model.matrix` codes them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product as combinations
from typing import NamedTuple

from fitline.design.bind import Design, Product, name_matcher, product_of
from fitline.errors import FitlineError
from fitline.formula.terms import MAX_TERMS, TOO_MANY_TERMS, Factor, Term

Cell = tuple[tuple[str, str], ...]  # (column, label) pairs, sorted by column: the rows that have them all


class ModelColumn(NamedTuple):
    """One coefficient's column: `product` in the rows of `cell`, and 0 in the others."""

    name: str
    product: Product
    cell: Cell
    term: Term | None  # None for the intercept


@dataclass(frozen=True, eq=False)
class Encoding:
    design: Design
    levels: Mapping[str, tuple[str, ...]]  # each label column's labels, in order
    columns: tuple[ModelColumn, ...]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def encode(design: Design, seen: Mapping[str, Collection[str]]) -> Encoding:
    levels = {name: _in_order(seen[name]) for name in design.features.labels}
    columns = [ModelColumn("Intercept", (), (), None)] if design.intercept else []
    first_label = not design.intercept  # with no intercept, the first label met keeps its baseline
    for index, term in enumerate(design.terms):
        choices: list[list[tuple[str, Cell]]] = []
        for factor in term.factors:
            if not factor.is_label:
                choices.append([(factor.name, ())])
                continue
            # A label loses its baseline when an earlier term already spans the term without it.
            rest = set(term.factors) - {factor}
            spanned = not rest or any(rest <= set(earlier.factors) for earlier in design.terms[:index])
            contrast = spanned and not first_label and len(levels[factor.name]) > 1
            first_label = False
            choices.append(_label_choices(factor, levels[factor.name], contrast))
        if len(columns) + math.prod(map(len, choices)) > MAX_TERMS + design.intercept:
            raise too_many_labels({name: len(labels) for name, labels in levels.items()})
        for backwards in combinations(*choices[::-1]):  # the first factor varies fastest
            name = ":".join(part for part, _ in backwards[::-1])
            cell = tuple(sorted({pair for _, pairs in backwards for pair in pairs}))
            columns.append(ModelColumn(name, product_of(term), cell, term))
    return Encoding(design, levels, tuple(columns))


def _label_choices(factor: Factor, labels: tuple[str, ...], contrast: bool) -> list[tuple[str, Cell]]:
    if factor.baseline is not None:
        baseline = name_matcher(labels, f"{factor.name} label")(factor.baseline)
        labels = (baseline, *(label for label in labels if label != baseline))
    prefix = "T." if contrast else ""
    return [(f"{factor.name}[{prefix}{label}]", ((factor.name, label),)) for label in labels[contrast:]]


def _in_order(labels: Collection[str]) -> tuple[str, ...]:
    try:
        if all(math.isfinite(float(label)) for label in labels):
            return tuple(sorted(sorted(labels), key=float))
    except ValueError:
        pass
    return tuple(sorted(labels))


def too_many_labels(counts: Mapping[str, int]) -> FitlineError:
    name = max(counts, key=counts.__getitem__)
    return FitlineError(
        f"Column {name} has at least {counts[name]:,} different labels, so the formula has {TOO_MANY_TERMS}.\n"
        "Leave the column out, or group its labels into fewer."
    )
