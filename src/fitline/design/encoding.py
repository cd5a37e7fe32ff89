"""The model's columns, once the labels in the data are known. Labels are coded as R's `model.matrix` codes them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product as combinations
from typing import NamedTuple

from fitline.design.bind import Design, Product, name_matcher, product_of
from fitline.errors import FitlineError, TooManyLabels
from fitline.formula.terms import MAX_TERMS, TOO_MANY_TERMS, Factor, Term, is_spanned
from fitline.sources.cells.identity import Identities, Tally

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
    labels: Mapping[str, Tally]  # the spellings that those came from

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def encode(design: Design, seen: Mapping[str, Tally]) -> Encoding:
    tallies = {name: seen[name] for name in design.features.labels}
    levels = {name: tuple(tally.identities.names) for name, tally in tallies.items()}
    columns = [ModelColumn("Intercept", (), (), None)] if design.intercept else []
    first_label = not design.has_constant  # with no intercept, the first label met keeps its baseline
    for index, term in enumerate(design.terms):
        choices: list[list[tuple[str, Cell]]] = []
        for factor in term.factors:
            if not factor.is_label:
                choices.append([(factor.name, ())])
                continue
            # A label loses its baseline when an earlier term already spans the term without it.
            spanned = is_spanned(term, factor, design.terms[:index])
            contrast = spanned and not first_label and len(levels[factor.name]) > 1
            first_label = False
            choice = _label_choices(factor, tallies[factor.name].identities, contrast)
            if design.absorbed and factor.baseline is not None and not contrast:
                choice = [
                    *choice[1:],
                    choice[0],
                ]  # if the levels span these, the last is aliased and so is the baseline
            choices.append(choice)
        if len(columns) + math.prod(map(len, choices)) > MAX_TERMS + design.intercept:
            raise too_many_labels({name: len(labels) for name, labels in levels.items()})
        for backwards in combinations(*choices[::-1]):  # the first factor varies fastest
            name = ":".join(part for part, _ in backwards[::-1])
            cell = tuple(sorted({pair for _, pairs in backwards for pair in pairs}))
            columns.append(ModelColumn(name, product_of(term), cell, term))
    return Encoding(design, levels, tuple(columns), tallies)


def _label_choices(factor: Factor, known: Identities, contrast: bool) -> list[tuple[str, Cell]]:
    labels = known.names
    if factor.baseline is not None:
        baseline = known.name_of.get(factor.baseline) or name_matcher(labels, f"{factor.name} label")(factor.baseline)
        labels = (baseline, *(label for label in labels if label != baseline))
    prefix = "T." if contrast else ""
    return [(f"{factor.name}[{prefix}{label}]", ((factor.name, label),)) for label in labels[contrast:]]


def too_many_labels(counts: Mapping[str, int]) -> FitlineError:
    name = max(counts, key=counts.__getitem__)
    error = TooManyLabels(
        f"Column {name} has at least {counts[name]:,} different labels, so the formula has {TOO_MANY_TERMS}.\n"
        "Leave the column out, or group its labels into fewer."
    )
    error.column = name
    return error
