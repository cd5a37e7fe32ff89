"""A pass before the first, for a formula that learns from the data: a spline's knots, a scale's mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from fitline.design.bind import Design
from fitline.design.derived import derivations, request_of, value_of
from fitline.errors import FitlineError
from fitline.formula.functions import FUNCTIONS, is_unlearned
from fitline.formula.parse import parse_expression
from fitline.formula.spread import Spread, spread_of
from fitline.formula.terms import Factor, Term, factor_of
from fitline.formula.tree import Call, Name, Node, nodes_in, shown, with_children
from fitline.scan.run import Pool, scan_sum
from fitline.sources.base import Batch, Source


def learned(pool: Pool, source: Source, design: Design) -> Design:
    """The design with all its settings written into its factors, so that they are saved and compared with it.

    As in R, a function learns from every row that has its argument, whatever other gaps the row has.
    """
    while calls := _ready_to_learn(design):
        counts = None
        if design.counts:
            names = [column.name for column in source.columns]
            counts = derivations(design, names).get(design.counts, Name(design.counts))
        request = request_of([*calls, *filter(None, [counts])])
        spreads = scan_sum(pool, source, request, partial(_spreads, calls, counts), _each_added)
        design = _with_calls(design, dict(zip(calls, map(_completed, calls, spreads), strict=True)))
    return design


def learned_from(other: Design, design: Design) -> Design:
    """The design with the settings that another has learned, wherever it has the same call."""
    known = {shown(call): call for call in _learners(other)}
    while True:
        found = {call: known[shown(call)] for call in _ready_to_learn(design) if shown(call) in known}
        found = {call: whole for call, whole in found.items() if set(call.settings) <= set(whole.settings)}
        if not found:
            return design
        design = _with_calls(design, found)


def _learners(design: Design) -> list[Call]:
    """The calls of functions that have settings, as the factors' codes parse."""
    coded = (factor.code for factor in design.factors if "(" in factor.code)
    calls = (node for code in coded for node in nodes_in(parse_expression(code)) if isinstance(node, Call))
    return list(dict.fromkeys(replace(call, part=None) for call in calls if FUNCTIONS[call.function].settings))


def learns(design: Design) -> bool:
    return bool(_ready_to_learn(design))


def _ready_to_learn(design: Design) -> list[Call]:
    """The calls that lack a setting, but for those with another such call inside them."""
    if not design.unlearned:
        return []
    calls = filter(is_unlearned, _learners(design))
    return [call for call in calls if not any(map(is_unlearned, nodes_in(call.argument)))]


def _spreads(calls: Sequence[Call], counts: Node | None, batch: Batch) -> list[Spread]:
    each_row = None if counts is None else value_of(counts, batch)
    return [
        spread_of(value_of(call.argument, batch), each_row, tallied=FUNCTIONS[call.function].parts is not None)
        for call in calls
    ]


def _each_added(earlier: list[Spread], later: list[Spread]) -> list[Spread]:
    return [one + other for one, other in zip(earlier, later, strict=True)]


def _completed(call: Call, spread: Spread) -> Call:
    function = FUNCTIONS[call.function]
    assert function.learn is not None
    if not spread.count:
        raise FitlineError(f"{shown(call)} has nothing to learn from: no row has a value of {shown(call.argument)}.")
    call = replace(call, settings=tuple((dict(function.learn(call, spread)) | dict(call.settings)).items()))
    if fault := function.fault(call):
        raise FitlineError(f"{shown(call)} does not suit this data.\n{fault}")
    return call


def _with_calls(design: Design, completed: Mapping[Call, Call]) -> Design:
    def node_of(node: Node) -> Node:
        if isinstance(node, Call) and (whole := completed.get(replace(node, part=None))):
            return replace(whole, part=node.part)
        return with_children(node, node_of)

    def factor(old: Factor) -> Factor:
        return factor_of(node_of(parse_expression(old.code)))

    def terms(old: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(term._replace(factors=tuple(map(factor, term.factors))) for term in old)

    return replace(
        design,
        target=factor(design.target),
        terms=terms(design.terms),
        absorbed=terms(design.absorbed),
        endogenous=terms(design.endogenous),
        instruments=terms(design.instruments),
    )
