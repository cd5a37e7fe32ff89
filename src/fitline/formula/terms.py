"""From a formula's tree to its terms, by R's rules for `+`, `-`, `:` and `*`."""

from __future__ import annotations

from collections.abc import Callable, KeysView, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fitline.formula.derive import with_derived
from fitline.formula.foreign import RANDOM_EFFECT
from fitline.formula.functions import FUNCTIONS
from fitline.formula.kinds import Checker
from fitline.formula.tree import (
    Call,
    Derived,
    Dot,
    Name,
    Node,
    Number,
    Operation,
    is_condition,
    names_in,
    shown,
    written,
)

MAX_TERMS = 5000
TOO_MANY_TERMS = f"more than {MAX_TERMS:,} terms, which is the limit"


@dataclass(frozen=True)
class Factor:
    """A number worked out from columns, or a column of labels."""

    code: str  # as a formula spells it, which also identifies it
    name: str = field(compare=False)  # as results show it
    node: Node = field(compare=False)
    is_label: bool = field(compare=False)
    baseline: str | None = field(compare=False)


class Term(NamedTuple):
    factors: tuple[Factor, ...]
    group: str  # terms that are tested together share one: the powers of a poly

    @property
    def key(self) -> frozenset[str]:
        """What makes two terms the same: a:b is b:a."""
        return frozenset(factor.code for factor in self.factors)


def columns_in(term: Term | None) -> KeysView[str]:
    """A set that keeps the formula's order."""
    factors = term.factors if term else ()
    return dict.fromkeys(name.text for factor in factors for name in names_in(factor.node)).keys()


def is_spanned(term: Term, factor: Factor, earlier: Sequence[Term]) -> bool:
    """Whether the term without this factor is the constant, or within an earlier term."""
    rest = set(term.factors) - {factor}
    return not rest or any(rest <= set(other.factors) for other in earlier)


def factor_of(node: Node) -> Factor:
    """From a checked expression, or from a factor's code that was parsed again."""
    match node:
        case Call("C", Name(text) as column, baseline):
            return Factor(written(node), text, column, True, baseline)
        case Call("C", argument, baseline):
            return Factor(written(node), shown(argument), Derived(shown(argument), argument), True, baseline)
    return Factor(written(node), shown(node), with_derived(node), False, None)


# While expanding, a term is the set of its factors, each with the group that it came from.
Terms = dict[frozenset[Factor], dict[Factor, str]]


@dataclass
class Expansion(Checker):
    """One walk over a part of a formula. `others` gives the columns that `.` stands for."""

    others: Callable[[], Sequence[str]]
    absorbing: bool = False  # every column is taken as labels
    intercept: bool = True
    order: dict[Factor, int] = field(default_factory=dict)
    offsets: list[Call] = field(default_factory=list)

    def target(self, node: Node) -> Node:
        if isinstance(node, Operation) and node.operators != ("^",):
            raise self.error(node, "The target is one column. Put arithmetic on it inside I(), as in I(a / b).")
        return self.number(node)

    def features(self, node: Node) -> tuple[Term, ...]:
        """The terms, with any offsets that are added to them set aside."""
        signed = [("+", node)]
        if isinstance(node, Operation) and node.operators[0] in ("+", "-"):
            signed = list(zip(("+", *node.operators), node.operands, strict=True))
        kept = []
        for sign, operand in signed:
            if sign == "+" and isinstance(operand, Call) and operand.function == "offset":
                self.offsets.append(replace(operand, argument=self.number(operand.argument)))
            else:
                kept.append((sign, operand))
        return self.with_booleans(self.ordered(self.added([sign for sign, _ in kept], [part for _, part in kept])))

    def with_booleans(self, terms: tuple[Term, ...]) -> tuple[Term, ...]:
        """A boolean is one column of 0 and 1 where other terms stand for its False. Elsewhere it is labels, as in R."""
        flags = {f for f in self.order if isinstance(f.node, Name) and self.is_boolean(f.node) and not f.is_label}
        if not flags:
            return terms
        split = {
            flag
            for place, term in enumerate(terms)
            for flag in flags.intersection(term.factors)
            if not is_spanned(term, flag, terms[:place])
        }
        # Without an intercept the first label keeps its baseline. Several booleans may be one label's dummies already.
        alone = [term.factors[0] for term in terms if len(term.factors) == 1]
        first = next((factor for factor in alone if factor.is_label or factor in flags), None)
        if not self.intercept and first in flags and len(flags.intersection(alone)) == 1:
            split.add(first)
        labels = {flag: factor_of(Call("C", flag.node)) for flag in split}
        return tuple(term._replace(factors=tuple(labels.get(f, f) for f in term.factors)) for term in terms)

    def is_boolean(self, name: Name) -> bool:
        return not isinstance(name, Derived) and self.kind_of(name.text) == "boolean"

    def terms(self, node: Node) -> tuple[Term, ...]:
        return self.ordered(self.expand(node))

    def ordered(self, expanded: Terms) -> tuple[Term, ...]:
        """Main effects first, then pairs, and so on; within a term, factors in the order first written."""
        terms = []
        for groups in sorted(expanded.values(), key=len):
            factors = tuple(sorted(groups, key=self.order.__getitem__))
            terms.append(Term(factors, ":".join(groups[factor] for factor in factors)))
        return tuple(terms)

    def expand(self, node: Node) -> Terms:
        match node:
            case Dot():
                return self.main_effects([Name(name) for name in self.others()])
            case Number() | Operation(("negate",), _):
                return self.added(("+",), (node,))
            case Operation(("+" | "-", *_) as operators, operands):
                return self.added(("+", *operators), operands)
            case Operation(("*" | "/" | ":", *_)):
                return self.crossed(node)
            case Call("poly", argument, str(degree)):
                if float(degree) > MAX_TERMS:
                    raise self.error(node, f"The formula has {TOO_MANY_TERMS}.")
                self.number(argument)
                base = Call("I", argument) if isinstance(argument, Operation) else argument
                powers = [Operation(("^",), (base, Number(float(n)))) for n in range(2, int(float(degree)) + 1)]
                return self.main_effects([base, *powers], shown(node))
            case Call(function, part=None) if parts := FUNCTIONS[function].parts:
                return self.main_effects([replace(node, part=part + 1) for part in range(parts(node))], shown(node))
            case Operation(("or",), (Number(), _)):
                raise self.error(node, RANDOM_EFFECT)
            case Operation() if is_condition(node):
                raise self.error(node, "A condition goes inside I(), as in I(age >= 18).")
            case Operation(("^",), (Operation() | Dot(), _)):
                raise self.error(node, "Write I((a + b)^2) for the square of a sum, or a * b for an interaction.")
        return self.main_effects([node])

    def main_effects(self, nodes: Sequence[Node], group: str | None = None) -> Terms:
        terms: Terms = {}
        for node in nodes:
            is_label = self.is_label(node) or (isinstance(node, Call) and FUNCTIONS[node.function].labels)
            factor = factor_of(self.labels(node) if is_label or self.absorbing else self.number(node))
            self.order.setdefault(factor, len(self.order))
            terms[frozenset([factor])] = {factor: group or factor.name}
        return terms

    def added(self, signs: Sequence[str], operands: Sequence[Node]) -> Terms:
        terms: Terms = {}
        for sign, operand in zip(signs, operands, strict=True):
            adding = sign == "+"
            while isinstance(operand, Operation) and operand.operators == ("negate",):
                adding, operand = not adding, operand.operands[0]
            if isinstance(operand, Number):
                if operand.value not in (0, 1):
                    raise self.error(
                        operand, "Only 0 and 1 can stand alone. Arithmetic goes inside I(), as in I(2 * x)."
                    )
                self.intercept = adding == (operand.value == 1)
            elif adding:
                for key, groups in self.expand(operand).items():
                    terms.setdefault(key, groups)
            else:
                for key in self.expand(operand):
                    terms.pop(key, None)
        return terms

    def crossed(self, node: Operation) -> Terms:
        for operand in node.operands:
            if "/" in node.operators or isinstance(operand, Number):
                raise self.error(operand, "Arithmetic goes inside I(), as in I(a / b) or I(2 * x).")
        terms = self.expand(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.expand(operand)
            if len(terms) * len(right) > 2 * MAX_TERMS:  # a:b and b:a will count once
                raise self.error(operand, f"The formula has {TOO_MANY_TERMS}.")
            pairs = {a | b: terms[a] | right[b] for a in terms for b in right}
            terms = terms | right | pairs if operator == "*" else pairs
        return terms
