"""A formula tied to the columns of a source."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from fitline.errors import FitlineError, UsageError
from fitline.formula.parse import parse_formula
from fitline.formula.terms import MAX_TERMS, TOO_MANY_TERMS, Expansion, Factor, Term, factor_of
from fitline.formula.tree import Name, names_in, pointing_at, quoted, renamed
from fitline.sources.base import Column, Request, clean_name

Product = tuple[Factor, ...]  # numeric factors multiplied together; the empty product is the constant 1


@dataclass(frozen=True)
class Design:
    """What is fitted to what. It does not yet know which labels the data holds."""

    formula: str = field(compare=False)
    target: Factor
    terms: tuple[Term, ...]
    intercept: bool
    weights: str | None = None  # a column of precisions
    counts: str | None = None  # a column that says how many observations each row stands for
    cluster: str | None = None
    dates: tuple[str, ...] = ()  # the columns that are read as days since 1970
    skipped: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # what `.` left out, and why

    def __hash__(self) -> int:
        return hash((self.target.code, len(self.terms)))  # hashing every term would show in a small fit's time

    @property
    def weighting(self) -> str | None:
        return self.weights or self.counts

    @cached_property
    def label_factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(f for term in self.terms for f in term.factors if f.is_label))

    @cached_property
    def features(self) -> Request:
        """The columns that a prediction needs."""
        numbers = (n.text for term in self.terms for f in term.factors if not f.is_label for n in names_in(f.node))
        return Request(_distinct(*numbers), _distinct(*(factor.name for factor in self.label_factors)))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns of numbers that the features and the target are made from."""
        return _distinct(*self.features.numbers, *(name.text for name in names_in(self.target.node)))

    @cached_property
    def request(self) -> Request:
        """The columns that a fit needs."""
        return Request(_distinct(*self.inputs, self.weighting), _distinct(*self.features.labels, self.cluster))

    @cached_property
    def products(self) -> tuple[Product, ...]:
        """The numeric columns that a summary covers: the inputs, then whatever is worked out from them."""
        inputs = [(factor_of(Name(name)),) for name in self.inputs]
        return tuple(dict.fromkeys([*inputs, *filter(None, map(product_of, self.terms)), (self.target,)]))

    @cached_property
    def places(self) -> dict[Product, int]:
        """Where each product stands in a summary's matrix. The constant is first."""
        return {product: place for place, product in enumerate(((), *self.products))}

    @cached_property
    def label_blocks(self) -> tuple[tuple[tuple[str, ...], int], ...]:
        """For each term with labels in it: its label columns, and the place of the product that they multiply."""
        blocks = ((labels_of(term), self.places[product_of(term)]) for term in self.terms)
        return tuple(dict.fromkeys(block for block in blocks if block[0]))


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
        raise FitlineError(f'There is no {noun} "{typed}". {advice}')

    return match


@lru_cache(maxsize=32)
def bind(
    formula: str | None,
    columns: tuple[Column, ...],
    weights: str | None = None,
    counts: str | None = None,
    cluster: str | None = None,
) -> Design:
    """Match a formula's names to the columns, and expand it. With no formula, the last column is the target."""
    if weights is not None and counts is not None:
        raise UsageError("--weights and --counts cannot go together. Choose the one that says what the column means.")
    match = name_matcher([column.name for column in columns])
    weights, counts, cluster = roles = [None if name is None else match(name) for name in (weights, counts, cluster)]
    kinds = {column.name: column.kind for column in columns}
    text = _default_formula(columns, roles) if formula is None else formula

    def resolve(name: Name) -> str:
        try:
            return match(name.text)
        except FitlineError as error:
            raise pointing_at(text, name.at, str(error)) from None

    left, right = (renamed(side, resolve) for side in parse_formula(text))
    in_target = {name.text for name in names_in(left)}
    mentioned = {name.text for name in names_in(right)}
    skipped: dict[str, str] = {}

    def others() -> list[str]:
        candidates = [column for column in columns if column.name not in in_target]
        skipped.update({c.name: c.skip for c in candidates if c.skip and c.name not in mentioned})
        return [column.name for column in candidates if column.skip is None]

    expansion = Expansion(text, lambda name: kinds[name] == "label", others)
    target = expansion.target(left)
    if not in_target:
        raise pointing_at(text, left.at, "The target needs a column.", UsageError)
    terms = expansion.terms(right)
    if len(terms) > MAX_TERMS:
        raise FitlineError(f"The formula has {TOO_MANY_TERMS}. Name the columns to fit.")
    if any(term.factors == (target,) for term in terms):
        raise pointing_at(text, left.at, f"{target.name} is the target, so it cannot also be a feature.", UsageError)
    if not terms and not expansion.intercept:
        raise pointing_at(text, right.at, "The formula leaves nothing to fit.", UsageError)
    numeric = {n.text for term in terms for f in term.factors if not f.is_label for n in names_in(f.node)} | in_target
    dates = tuple(sorted(name for name in numeric if kinds[name] == "date"))
    return Design(text, target, terms, expansion.intercept, weights, counts, cluster, dates, tuple(skipped.items()))


def _default_formula(columns: Sequence[Column], roles: Sequence[str | None]) -> str:
    free = [column for column in columns if column.name not in roles]
    if len(free) < 2:
        found = f'only the column "{free[0].name}"' if free else "no column"
        raise FitlineError(
            f"The data has {found}, and a fit needs a feature and a target.\n"
            "If that is several columns read as one, give the separator with --sep."
        )
    *features, target = free
    if target.kind == "label":
        raise FitlineError(
            f"With no formula the last column is the target, but {target.name} holds text.\n"
            'Give a formula that names a column of numbers, as in "price ~ .".'
        )
    if len(features) <= 6 and all(column.skip is None for column in features):
        return f"{quoted(target.name)} ~ " + " + ".join(quoted(column.name) for column in features)
    aside = [column.name for column in columns if column.name in roles and column.skip is None]
    return f"{quoted(target.name)} ~ ." + "".join(f" - {quoted(name)}" for name in aside)
