"""A model's prediction as one expression. A `Language` supplies the words that SQL and spreadsheets do not share."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product
from typing import Literal, Protocol

from fitline.design.bind import labels_of, product_of
from fitline.display.equation import equation_digits
from fitline.formula.terms import Term
from fitline.formula.tree import Call, Name, Node, Number, Operation
from fitline.inference.estimate import Estimate
from fitline.sources.cells.grammar import spell

LONGEST_CHAIN = 40  # databases parse a chain as a tree of that depth, and refuse one of 1,000
PLAIN_DIGITS = 10  # an equation that needs more is written about the data's centre, where nothing cancels
FUNCTIONS = {
    "I": "{0}",
    "log": "LN({0})",
    "log2": "(LN({0}) / LN({2}))",  # LOG has a different base in every language
    "log10": "(LN({0}) / LN({3}))",
    "log1p": "LN({1} + {0})",
    "sqrt": "SQRT({0})",
    "exp": "EXP({0})",
    "abs": "ABS({0})",
}
DOMAINS = {"log": "> 0", "log2": "> 0", "log10": "> 0", "log1p": "> -1", "sqrt": ">= 0"}
INVERSES = {
    "log": "EXP({0})",
    "log2": "POWER({2}, {0})",
    "log10": "POWER({3}, {0})",
    "log1p": "EXP({0}) - {1}",
    "sqrt": "POWER((({0}) + ABS({0})) / {2}, {2})",  # a root below 0 counts as 0
    "exp": "LN({0})",
}

NumberKind = Literal["number", "flag", "date"]
LabelKind = Literal["text", "number", "flag", "date"]
Lookup = Mapping[tuple[str, ...], float]  # a coefficient for each combination of labels


class Language(Protocol):
    def literal(self, value: float) -> str: ...

    def column(self, name: str) -> str:
        """Its value as a floating-point number."""

    def lookup(self, names: Sequence[str], coefficients: Lookup) -> str:
        """The coefficient that goes with the labels in these columns."""

    def divisor(self, expression: str) -> str: ...


def number_kind(fit: Estimate, name: str) -> NumberKind:
    """A column that only reached 0 and 1 may be stored as true and false."""
    return "date" if name in fit.design.dates else "flag" if set(fit.profile.ranges[name]) <= {0, 1} else "number"


def label_kind(labels: Sequence[str]) -> LabelKind:
    """What a column may be stored as, judged by how its labels are spelled."""
    if set(labels) <= {"True", "False"}:
        return "flag"
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d", label) for label in labels):
        return "date"
    numerals = all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", label) for label in labels)
    return "number" if numerals and all(spell(float(label)) == label for label in labels) else "text"


def chained(parts: Sequence[str], joint: str) -> str:
    while len(parts) > LONGEST_CHAIN:
        parts = [f"({joint.join(parts[at : at + LONGEST_CHAIN])})" for at in range(0, len(parts), LONGEST_CHAIN)]
    return joint.join(parts)


@dataclass
class Writer:
    fit: Estimate
    language: Language
    conditions: list[str] = field(default_factory=list)  # that a row must meet for the functions to have a value

    def prediction(self, original_scale: bool) -> str:
        fit, literal = self.fit, self.language.literal
        centred = equation_digits(fit) > PLAIN_DIGITS
        coef = (fit.solution.local if centred else fit.coef).tolist()
        origin = (fit.solution.origin * centred).tolist()
        constants, parts = [], []
        for term, members in groupby(range(len(coef)), key=lambda j: fit.encoding.columns[j].term):
            places = list(members)
            if term is None:
                constants.append(coef[0])
                continue
            factors = [self.value(factor.node) for factor in product_of(term)]
            if labels_of(term):
                parts.append(" * ".join([self._lookup(term, {j: coef[j] for j in places}), *factors]))
            elif coef[j := places[0]]:
                centre = float(f"{origin[j]:.15g}")  # all the digits that a spreadsheet reads
                constants.append(coef[j] * (centre - origin[j]))
                factors = [f"({' * '.join(factors)} - {literal(centre)})"] if centre else factors
                parts.append(" * ".join([literal(coef[j]), *factors]))
        constant = math.fsum(constants)
        total = chained([literal(constant)] * bool(constant or not parts) + parts, " + ")
        if not (original_scale and isinstance(target := fit.design.target.node, Call)):
            return total
        self.conditions += [f"{total} > 0"] * (target.function == "exp")
        return self._filled(INVERSES[target.function], total)

    def _lookup(self, term: Term, coef: Mapping[int, float]) -> str:
        names, encoding = labels_of(term), self.fit.encoding
        known = {encoding.columns[j].cell: value for j, value in coef.items()}
        every = product(*(encoding.levels[name] for name in names))
        table = {labels: known.get(tuple(zip(names, labels, strict=True)), 0.0) for labels in every}
        return self.language.lookup(names, table)

    def _filled(self, template: str, argument: str) -> str:
        return template.format(argument, *map(self.language.literal, (1.0, 2.0, 10.0)))

    def value(self, node: Node) -> str:
        """In brackets wherever an operator shows, since the languages rank them differently."""
        match node:
            case Name(text):
                return self.language.column(text)
            case Number(number):
                return self.language.literal(number)
            case Call(function, argument):
                inner = self.value(argument)
                self.conditions += [f"{inner} {DOMAINS[function]}"] if function in DOMAINS else []
                return self._filled(FUNCTIONS[function], inner)
            case Operation(("negate",), (operand,)):
                return f"(- {self.value(operand)})"
            case Operation(("^",), (base, exponent)):
                inner, power = self.value(base), self.value(exponent)
                if isinstance(exponent, Number) and not float(exponent.value).is_integer():
                    self.conditions.append(f"{inner} >= 0")
                return f"POWER({inner}, {power})"
            case Operation(operators, (first, *rest)):
                text = self.value(first)
                for operator, part in zip(operators, map(self.value, rest), strict=True):
                    text += f" {operator} {self.language.divisor(part) if operator == '/' else part}"
                return f"({text})"
        raise AssertionError(node)
