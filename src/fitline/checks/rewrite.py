"""A formula with one thing changed, and the rest as its author wrote it."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from fitline.design.bind import Design
from fitline.formula.parse import parse_formula
from fitline.formula.terms import Factor, Term, columns_in
from fitline.formula.tree import Call, Dot, Name, Node, Operation, quoted, written
from fitline.inference.estimate import Estimate


def terms_using(design: Design, columns: Collection[str]) -> list[Term]:
    return [term for term in design.terms if not columns_in(term).isdisjoint(columns)]


def spelled(design: Design, factor: Factor) -> str:
    """A column of text needs no C() around it."""
    return quoted(factor.name) if factor.is_label and "C(" not in design.formula.replace(" ", "") else factor.code


def without(design: Design, terms: Iterable[Term]) -> str | None:
    """None if that would leave out nothing, or everything."""
    unwanted = [":".join(spelled(design, factor) for factor in term.factors) for term in dict.fromkeys(terms)]
    if len(unwanted) in (0, len(design.terms)):
        return None
    target, features = parse_formula(design.formula)
    if (
        isinstance(features, Operation)
        and set(features.operators) == {"+"}
        and all(map(_is_one_term, features.operands))
    ):
        parts = list(map(written, features.operands))
        # A name that was typed in another case may be the same term again, so each must be there just once.
        folded = [part.casefold() for part in parts]
        if all(text in parts and folded.count(text.casefold()) == 1 for text in unwanted):
            return f"{written(target)} ~ {' + '.join(part for part in parts if part not in unwanted)}"
    return " - ".join([design.formula.rstrip(), *unwanted])


def _is_one_term(node: Node) -> bool:
    if isinstance(node, Operation):
        return node.operators[0] in "^:" and all(map(_is_one_term, node.operands))
    return not isinstance(node, Dot) and not (isinstance(node, Call) and node.function == "poly")


def with_terms(design: Design, terms: Iterable[str]) -> str:
    return " + ".join([design.formula.rstrip(), *terms])


def with_log_target(design: Design) -> str:
    return f"log({design.target.code}) ~ {written(parse_formula(design.formula)[1])}"


def can_log_target(fit: Estimate) -> bool:
    target = fit.design.target
    return isinstance(target.node, Name) and fit.design.intercept and fit.profile.ranges[target.name][0] > 0
