"""One formula at each degree: its powers of numeric columns made fewer or more, and the rest left as it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.checks.rewrite import in_place_of, spelled, with_terms
from fitline.design.bind import Design, bind
from fitline.design.values import evaluate
from fitline.formula.parse import parse_expression
from fitline.formula.terms import Factor, Term
from fitline.formula.tree import Call, Node, Number, Operation, names_in
from fitline.scan.learn import learned_from
from fitline.series.clocks import HIGHEST_OF_TIME, names_a_time
from fitline.sources.base import Batch, Column

HIGHEST_DEGREE, MOST_POWERS = 8, 40  # where the formula names no degree: of one column, and of them all together


@dataclass(frozen=True, eq=False)
class Degrees:
    design: Design
    columns: tuple[Column, ...]
    bases: list[Factor]  # what is raised to the powers
    terms: list[Term]  # those and their powers, as the design has them
    given: int  # the highest of those powers

    @property
    def highest(self) -> int:
        """That of a curve over the degree."""
        return self.given if self.given > 1 else int(np.clip(MOST_POWERS // len(self.bases), 2, HIGHEST_DEGREE))

    def is_advisable(self, degree: int) -> bool:
        columns = (name.text for base in self.bases for name in names_in(base.node))
        times = (self.design.time, *self.design.dates)
        return degree <= HIGHEST_OF_TIME or not any(name in times or names_a_time(name) for name in columns)

    def at(self, degree: int) -> Design:
        design = self.design
        texts = [spelled(design, base) for base in self.bases]
        added = [f"poly({text}, {degree})" for text in texts] if degree > 1 else texts
        powers = learned_from(design, bind(f"{design.outcome.code} ~ {' + '.join(added)}", self.columns)).terms
        others = (term for term in design.terms if term not in self.terms)
        formula = in_place_of(design, self.terms, added)
        if degree > self.given == 1 and formula.count(" - ") > design.formula.count(" - "):
            formula = with_terms(design, added)  # shorter than taking out of `.` what the powers put back
        return replace(design, formula=formula, terms=(*powers, *others))


def degrees_of(design: Design, columns: Sequence[Column], some_rows: Batch) -> Degrees | None:
    """Of the columns that have powers already; or with none, of each plain numeric term that is not just 0 and 1."""
    numeric = [term for term in design.terms if len(term.factors) == 1 and not term.factors[0].is_label]
    as_power = {term: _as_power(parse_expression(term.factors[0].code)) for term in numeric}
    plain = {base: term.factors[0] for term, (base, power) in as_power.items() if power == 1}
    raised = {base for base, power in as_power.values() if power > 1}
    bases = {base: factor for base, factor in plain.items() if base in raised}
    if not bases:
        bases = {base: factor for base, factor in plain.items() if _can_bend(base, factor, some_rows)}
    terms = [term for term, (base, _) in as_power.items() if base in bases]
    if not terms:
        return None
    return Degrees(design, tuple(columns), list(bases.values()), terms, max(as_power[term][1] for term in terms))


def _as_power(node: Node) -> tuple[Node, int]:
    match node:
        case Call("I", inner):
            return _as_power(inner)
        case Operation(("^",), (base, Number(power))) if power.is_integer() and power > 1:
            return _as_power(base)[0], int(power)
    return node, 1


def _can_bend(node: Node, factor: Factor, rows: Batch) -> bool:
    if isinstance(node, Call) and node.part is not None:  # a spline bends already
        return False
    values = np.asarray(evaluate([(factor,)], rows)[0], float)
    return not len(values) or not np.isin(values[~np.isnan(values)], (0, 1)).all()
