"""A formula tied to the columns of a source."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from fitline.design.default import default_formula
from fitline.errors import FitlineError, UsageError
from fitline.formula.derive import is_supplied, supplied_in
from fitline.formula.foreign import advice_for_column
from fitline.formula.functions import is_unlearned
from fitline.formula.kinds import TRUTHS, Checker
from fitline.formula.parse import Parts, parse_expression, parse_parts
from fitline.formula.terms import MAX_TERMS, TOO_MANY_TERMS, Expansion, Factor, Term, factor_of
from fitline.formula.tree import (
    COMPARISONS,
    Call,
    Derived,
    Line,
    Name,
    Node,
    Number,
    Operation,
    names_in,
    nodes_in,
    pointing_at,
    quoted,
    with_children,
    written,
)
from fitline.sources.base import Column, Request, clean_name

Product = tuple[Factor, ...]  # numeric factors multiplied together; the empty product is the constant 1

MAX_CLUSTER_COLUMNS = 6  # each one more doubles the covariances that are added up


@dataclass(frozen=True)
class Design:
    """What is fitted to what. It does not yet know which labels the data holds."""

    formula: str = field(compare=False)
    target: Factor  # what the terms are fitted to: the left side, less any offsets
    terms: tuple[Term, ...]
    intercept: bool
    weights: str | None = None  # a column of precisions, or an expression that gives them
    counts: str | None = None  # a column that says how many observations each row stands for
    clusters: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()  # the columns that are read as days since 1970
    skipped: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # what `.` left out, and why
    absorbed: tuple[Term, ...] = ()  # fixed effects, whose factors are all labels
    endogenous: tuple[Term, ...] = ()  # the last of `terms`, for which the instruments stand in
    instruments: tuple[Term, ...] = ()
    time: str | None = None  # the column that orders the rows
    units: tuple[str, ...] = ()  # those that tell one series from another

    def __hash__(self) -> int:
        return hash((self.target.code, len(self.terms)))  # hashing every term would show in a small fit's time

    @property
    def weighting(self) -> str | None:
        return self.weights or self.counts

    @property
    def has_constant(self) -> bool:
        """Absorbed effects take the intercept's place."""
        return self.intercept or bool(self.absorbed)

    @cached_property
    def widened(self) -> Design:
        """With every column that is summed as a plain term: a constant if there is one, the terms, the instruments."""
        terms = self.terms + self.instruments
        return replace(self, terms=terms, intercept=self.has_constant, endogenous=(), instruments=())

    @cached_property
    def offsets(self) -> tuple[Factor, ...]:
        """What a prediction adds to the terms, with a slope of 1."""
        return tuple(map(factor_of, offsets_in(self.target.node)))

    @cached_property
    def outcome(self) -> Factor:
        """What is predicted: the formula's left side."""
        node = self.target.node
        return factor_of(node.operands[0]) if self.offsets and isinstance(node, Operation) else self.target

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """Those of every part of the formula."""
        terms = (*self.terms, *self.absorbed, *self.instruments)
        return tuple(dict.fromkeys([*(factor for term in terms for factor in term.factors), self.target]))

    @cached_property
    def unlearned(self) -> bool:
        """Whether it has yet to learn knots or a scale from the data."""
        return any(is_unlearned(node) for factor in self.factors for node in nodes_in(factor.node, into_derived=True))

    @cached_property
    def derived(self) -> dict[str, Node]:
        """The columns that are worked out from others in the same row, by their names."""
        found = (name for factor in self.factors for name in names_in(factor.node) if isinstance(name, Derived))
        return {name.text: name.node for name in found if not is_supplied(name.node)}

    @cached_property
    def supplied(self) -> dict[str, Node]:
        """The columns that need more than their own row: each `lag`, `diff` and `line()`, the innermost first."""
        return supplied_in(factor.node for factor in self.factors)

    @cached_property
    def label_factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(f for term in self.terms for f in term.factors if f.is_label))

    @cached_property
    def features(self) -> Request:
        """The columns that the terms and offsets are made from."""
        factors = (*(factor for term in self.terms for factor in term.factors), *self.offsets)
        numbers = (name.text for factor in factors if not factor.is_label for name in names_in(factor.node))
        return Request(_distinct(*numbers), _distinct(*(factor.name for factor in self.label_factors)))

    @cached_property
    def predictors(self) -> Request:
        """The columns that a prediction needs."""
        absorbed = _distinct(*(factor.name for term in self.absorbed for factor in term.factors))
        uncoded = tuple(name for name in absorbed if name not in self.features.labels)
        return Request(self.features.numbers, self.features.labels + uncoded, uncoded=uncoded)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns of numbers that the features, the instruments and the target are made from."""
        if self.instruments:
            return self.widened.inputs
        return _distinct(*self.features.numbers, *(name.text for name in names_in(self.target.node)))

    @cached_property
    def request(self) -> Request:
        """The columns that a fit needs."""
        if self.instruments:
            return self.widened.request
        labels = _distinct(*self.predictors.labels, *self.clusters, *self.units)
        uncoded = tuple(name for name in labels if name not in self.features.labels)
        return Request(_distinct(*self.inputs, self.weighting, self.time), labels, uncoded=uncoded)

    @cached_property
    def products(self) -> tuple[Product, ...]:
        """The numeric columns that a summary covers: the inputs, then whatever is worked out from them."""
        numeric = (factor for factor in self.factors if not factor.is_label)
        names = {name.text: name for factor in numeric for name in names_in(factor.node)}
        inputs = [(factor_of(names[name]),) for name in self.inputs]
        return tuple(
            dict.fromkeys([*inputs, *filter(None, map(product_of, self.terms + self.instruments)), (self.target,)])
        )

    @cached_property
    def places(self) -> dict[Product, int]:
        """Where each product stands in a summary's matrix. The constant is first."""
        return {product: place for place, product in enumerate(((), *self.products))}

    @cached_property
    def label_blocks(self) -> tuple[tuple[tuple[str, ...], int], ...]:
        """For each term with labels in it: its label columns, and the place of the product that they multiply."""
        blocks = ((labels_of(term), self.places[product_of(term)]) for term in self.terms + self.instruments)
        return tuple(dict.fromkeys(block for block in blocks if block[0]))


def offsets_in(node: Node) -> list[Call]:
    return [inner for inner in nodes_in(node) if isinstance(inner, Call) and inner.function == "offset"]


def product_of(term: Term) -> Product:
    return tuple(sorted((f for f in term.factors if not f.is_label), key=lambda factor: factor.code))


def labels_of(term: Term) -> tuple[str, ...]:
    return tuple(sorted({factor.name for factor in term.factors if factor.is_label}))


def _distinct(*names: str | None) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name is not None)


def name_matcher(available: Sequence[str], noun: str = "column") -> Callable[[str], str]:
    """A function from a name as typed to the one that is meant: exact, or the only one that differs just in case."""
    exact = set(available)

    def loosely(name: str) -> str:
        return re.sub(r"\s+", " ", clean_name(name)).casefold()

    def match(typed: str) -> str:
        if typed in exact:
            return typed
        if clean_name(typed) in exact:
            return clean_name(typed)
        alike = [name for name in dict.fromkeys(available) if loosely(name) == loosely(typed)]
        if len(alike) == 1:
            return alike[0]
        by_spelling = {loosely(name): name for name in available}
        near = alike or [by_spelling[n] for n in difflib.get_close_matches(loosely(typed)[:200], by_spelling, 3, 0.5)]
        listed = ", ".join(quoted(name) for name in available[:20]) + (", ..." if len(available) > 20 else ".")
        advice = f"Did you mean {' or '.join(map(quoted, near))}?" if near else f"The {noun}s are {listed}"
        raise FitlineError(f'There is no {noun} "{typed}". {advice_for_column(typed, exact) or advice}')

    return match


@lru_cache(maxsize=32)
def bind(
    formula: str | None,
    columns: tuple[Column, ...],
    weights: str | None = None,
    counts: str | None = None,
    cluster: str | tuple[str, ...] | None = None,
) -> Design:
    """Match a formula's names to the columns, and expand it. With no formula, the last column is the target."""
    if weights is not None and counts is not None:
        raise UsageError("--weights and --counts cannot go together. Choose the one that says what the column means.")
    match = name_matcher([column.name for column in columns])
    weights, counts = (None if given is None else _weighting(given, columns) for given in (weights, counts))
    clusters = _clusters(cluster, columns)
    kinds = {column.name: column.kind for column in columns}
    told = _told_of(columns)
    text = default_formula(columns, [weights, counts, *clusters]) if formula is None else formula
    parts = Parts(*(part and _resolved(part, text, match) for part in parse_parts(text)))  # type: ignore[arg-type]
    left, right = parts.target, parts.features
    for line in (node for part in parts if part for node in nodes_in(part) if isinstance(node, Line)):
        message = "line() is for --where and --time. A model that used it could not predict other rows."
        raise pointing_at(text, line.at, message, UsageError)
    in_target = {name.text for name in names_in(left)}
    # `.` passes over the columns that have another part in the formula.
    elsewhere = [left, *filter(None, parts[2:]), *offsets_in(right)]
    taken = {name.text for part in elsewhere for name in names_in(part)}
    mentioned = {name.text for name in names_in(right)}
    skipped: dict[str, str] = {}

    def others() -> list[str]:
        candidates = [column for column in columns if column.name not in taken]
        skipped.update({c.name: c.skip for c in candidates if c.skip and c.name not in mentioned})
        return [column.name for column in candidates if column.skip is None]

    def terms_of(part: Node | None, absorbing: bool = False) -> tuple[Term, ...]:
        return () if part is None else Expansion(text, kinds.__getitem__, others, absorbing, **told).terms(part)

    expansion = Expansion(text, kinds.__getitem__, others, **told)
    outcome = expansion.target(left)
    if not in_target:
        raise pointing_at(text, left.at, "The target needs a column.", UsageError)
    exogenous, endogenous = expansion.features(right), terms_of(parts.endogenous)
    absorbed, instruments = terms_of(parts.absorbed, absorbing=True), terms_of(parts.instruments)
    terms, target = exogenous + endogenous, factor_of(outcome)
    if parts.endogenous and (twice := [t for t in endogenous if t.key in {other.key for other in exogenous}]):
        message = f"{twice[0].group} has instruments, so it cannot also be among the features before the bar."
        raise pointing_at(text, parts.endogenous.at, message, UsageError)
    for term in instruments:
        if term.key in {other.key for other in terms} or term.factors == (target,):
            message = f"The instrument {term.group} repeats a term of the fit, so it has nothing to add. Leave it out."
            raise pointing_at(text, parts.instruments.at if parts.instruments else 0, message, UsageError)
    if len(terms + instruments) > MAX_TERMS:
        raise FitlineError(f"The formula has {TOO_MANY_TERMS}. Name the columns to fit.")
    if any(term.factors == (target,) for term in terms):
        raise pointing_at(text, left.at, f"{target.name} is the target, so it cannot also be a feature.", UsageError)
    if not terms and not absorbed and not expansion.intercept:
        raise pointing_at(text, right.at, "The formula leaves nothing to fit.", UsageError)
    if offsets := tuple(dict.fromkeys(expansion.offsets)):
        target = factor_of(Operation(("-",) * len(offsets), (outcome, *offsets)))
    factors = [target, *(factor for term in terms + absorbed + instruments for factor in term.factors)]
    computed = (factor.node for factor in factors if not factor.is_label or isinstance(factor.node, Derived))
    used = {node.text for root in computed for node in nodes_in(root, into_derived=True) if isinstance(node, Name)}
    dates = tuple(sorted(name for name in used if kinds.get(name) == "date"))
    roles = (weights, counts, clusters)
    return Design(
        text,
        target,
        terms,
        expansion.intercept and not absorbed,
        *roles,
        dates,
        tuple(skipped.items()),
        absorbed,
        endogenous,
        instruments,
    )


def _told_of(columns: Sequence[Column]) -> dict[str, Any]:
    """What a `Checker` needs to know of them, beside their kinds."""
    return {"examples": {c.name: c.example for c in columns}, "zones": {c.name: c.zone for c in columns if c.zone}}


def _clusters(given: str | tuple[str, ...] | None, columns: Sequence[Column]) -> tuple[str, ...]:
    """Each text is a column's name, or failing that several names with commas between."""
    names = [column.name for column in columns]
    texts = (given,) if isinstance(given, str) else given or ()
    typed = (name for text in texts for name in ([text] if clean_name(text) in names else text.split(",")))
    clusters = _distinct(*map(name_matcher(names), typed))
    if len(clusters) > MAX_CLUSTER_COLUMNS:
        raise UsageError(f"--cluster takes up to {MAX_CLUSTER_COLUMNS} columns, not {len(clusters)}.")
    return clusters


def _resolved(node: Node, text: str, match: Callable[[str], str], compared: bool = False) -> Node:
    """With each name as the data spells it."""
    if not isinstance(node, Name):
        compares = isinstance(node, Operation) and node.operators[0] in COMPARISONS
        return with_children(node, partial(_resolved, text=text, match=match, compared=compares))
    try:
        return Name(match(node.text), at=node.at)
    except FitlineError as error:
        if compared and node.text.lower() in TRUTHS:
            return Number(TRUTHS[node.text.lower()], at=node.at)
        hint = f" If it is a label, put it in quotes: '{node.text}'." if compared and node.at else ""
        raise pointing_at(text, node.at, f"{error}{hint}") from None


def bind_expression(text: str, columns: Sequence[Column], noun: str = "expression") -> Node:
    """Arithmetic, or if `noun` is "condition" a condition, tied to the columns and checked."""
    kinds = {column.name: column.kind for column in columns}
    node = _resolved(parse_expression(text, noun), text, name_matcher(list(kinds)))
    checker = Checker(text, kinds.__getitem__, **_told_of(columns))
    checker.refuse_unlearned(node, "here")
    return checker.condition(node) if noun == "condition" else checker.number(node)


def _weighting(given: str, columns: Sequence[Column]) -> str:
    """A column's name, or failing that an expression in its standard spelling."""
    try:
        return name_matcher([column.name for column in columns])(given)
    except FitlineError:
        if not re.search(r"[-+*/^(`<>=]", given):
            raise
    node = bind_expression(given, columns)
    for supplied in supplied_in([node]).values():
        raise pointing_at(given, supplied.at, "A row's weight must come from that row's own cells.", UsageError)
    if not any(names_in(node)):
        raise pointing_at(given, 0, "The weights need a column.", UsageError)
    return node.text if isinstance(node, Name) else written(node)
