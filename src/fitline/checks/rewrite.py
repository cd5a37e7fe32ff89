"""A formula with one thing changed, and the rest as its author wrote it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from fitline.design.bind import Design
from fitline.formula.parse import parse_expression, parse_parts, split_at_bar
from fitline.formula.terms import Factor, Term, columns_in
from fitline.formula.tree import Call, Dot, Name, Node, Operation, children, nodes_in, shown, with_children, written
from fitline.inference.estimate import Estimate


def terms_using(design: Design, columns: Collection[str]) -> list[Term]:
    return [term for term in design.terms if not columns_in(term).isdisjoint(columns)]


def spelled(design: Design, factor: Factor) -> str:
    """As the formula would have it: without what was learned from the data, and with no C() that is not needed."""
    if "(" not in factor.code:
        return factor.code
    return written(_as_typed(parse_expression(factor.code), _typed_calls(design.formula)))


@lru_cache(maxsize=8)
def _typed_calls(formula: str) -> dict[str, Call]:
    nodes = (node for part in parse_parts(formula) if part for node in nodes_in(part))
    return {_key(node): node for node in nodes if isinstance(node, Call)}


def _key(call: Call) -> str:
    return f"{call.function} {shown(replace(call, part=None))}".casefold()


def _as_typed(node: Node, typed: Mapping[str, Call]) -> Node:
    inner = with_children(node, lambda child: _as_typed(child, typed))
    if not (isinstance(node, Call) and isinstance(inner, Call)):
        return inner
    if node.function == "C" and _key(node) not in typed:
        return inner.argument
    return replace(inner, settings=typed.get(_key(node), node).settings)


def _spelled_terms(design: Design, terms: Iterable[Term]) -> list[str]:
    """A spline or a poly whose columns are all there is written once."""
    groups: dict[str, list[Term]] = {}
    for term in dict.fromkeys(terms):
        groups.setdefault(term.group, []).append(term)
    sizes, texts = Counter(term.group for term in design.terms), []
    for group, members in groups.items():
        poly = _typed_calls(design.formula).get(f"poly {group}".casefold())
        if poly and poly.option == str(len(members)):
            texts.append(written(poly))
            continue
        for term in members:
            codes = [spelled(design, factor) for factor in term.factors]
            whole = len(members) == sizes[group]
            texts.append(":".join(re.sub(r"\[\d+\]$", "", code) if whole else code for code in codes))
    return list(dict.fromkeys(texts))


def without(design: Design, terms: Iterable[Term]) -> str | None:
    """None if that would leave out nothing, or everything, or a term that has instruments."""
    unwanted = list(dict.fromkeys(terms))
    if len(unwanted) in (0, len(design.terms)) or set(unwanted) & set(design.endogenous):
        return None
    return in_place_of(design, unwanted, [])


def in_place_of(design: Design, terms: Sequence[Term], added: Sequence[str]) -> str:
    unwanted, (head, rest) = _spelled_terms(design, terms), split_at_bar(design.formula)
    target, features, *_ = parse_parts(head)
    is_sum = isinstance(features, Operation) and set(features.operators) == {"+"}
    operands = children(features) if is_sum else (features,)
    parts = list(map(written, operands))
    # A name that was typed in another case may be the same term again, so each must be there just once.
    folded = [part.casefold() for part in parts]
    separate = all(_is_one_term(operand) or written(operand) in unwanted for operand in operands)
    if separate and all(t in parts and folded.count(t.casefold()) == 1 for t in unwanted):
        kept = [*(part for part in parts if part not in unwanted), *added]
        return f"{written(target)} ~ {' + '.join(kept) or 1}{rest}"
    return " + ".join([" - ".join([head, *unwanted]), *added]) + rest


def _is_one_term(node: Node) -> bool:
    if isinstance(node, Operation):
        return node.operators[0] in "^:" and all(map(_is_one_term, node.operands))
    return not isinstance(node, Dot) and not (isinstance(node, Call) and node.function == "poly")


def with_terms(design: Design, terms: Iterable[str]) -> str:
    head, rest = split_at_bar(design.formula)
    return " + ".join([head, *terms]) + rest


def with_log_target(design: Design) -> str:
    head, rest = split_at_bar(design.formula)
    return f"log({design.target.code}) ~ {written(parse_parts(head).features)}{rest}"


def can_log_target(fit: Estimate) -> bool:
    target = fit.design.target
    return isinstance(target.node, Name) and fit.design.has_constant and fit.profile.ranges[target.name][0] > 0
