"""Checks that each part of an expression is the kind of thing that its place needs: a number, a date or a label.

A checked expression no longer needs the columns' kinds, since whatever it reads as labels is inside `C()`.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from fitline.errors import FitlineError, UsageError
from fitline.formula.functions import FUNCTIONS, is_unlearned
from fitline.formula.tree import (
    COMPARISONS,
    LOGIC,
    Call,
    Dot,
    Name,
    Node,
    Number,
    Operation,
    Text,
    as_labels,
    is_condition,
    names_in,
    nodes_in,
    pointing_at,
    shown,
    with_children,
    written,
)

TRUTHS = {"true": 1.0, "false": 0.0}
EXACT_WHOLE = 2.0**53


def number_for(text: str, compared: Node) -> float | None:
    """What quoted text stands for beside a number: 'Dec' beside `month(d)`, else a date's days since 1970."""
    if isinstance(compared, Call) and (labels := FUNCTIONS[compared.function].labels):
        return next((float(value) for value, label in labels.items() if label.lower() == text.lower()), None)
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)) / timedelta(days=1)


def which_clock(name: str, zone: str) -> str:
    local, utc = (shlex.quote(f"{name}={kind}") for kind in ("local", "date"))
    return (
        f"The times of {name} are in the zone {zone}, where the hour and the day can differ from those of UTC.\n"
        f"Give --type {local} for the column's own clock, or --type {utc} for UTC."
    )


@dataclass
class Checker:
    formula: str
    kind_of: Callable[[str], str]  # of a column
    examples: Mapping[str, str | None] = field(default_factory=dict, kw_only=True)  # a cell of each column of text
    zones: Mapping[str, str] = field(default_factory=dict, kw_only=True)  # of the dates whose clock is in doubt

    def holds_text(self, node: Node) -> str:
        example = self.examples.get(shown(node))
        return f"{shown(node)} holds text" + (f" ({example})" if example else "")

    def error(self, node: Node, message: str, kind: type[FitlineError] = UsageError) -> FitlineError:
        return pointing_at(self.formula, node.at, message, kind)

    def is_label(self, node: Node) -> bool:
        return as_labels(node) is not None or (isinstance(node, Name) and self.kind_of(node.text) == "label")

    def is_date(self, node: Node) -> bool:
        match node:
            case Name(text):
                return self.kind_of(text) == "date"
            case Call("I" | "lag", argument):
                return self.is_date(argument)
            case Operation(("+" | "-", *_) as operators, (first, *rest)):  # a date less a date is a number of days
                signs = [1 if operator == "+" else -1 for operator in operators]
                return self.is_date(first) + sum(s * self.is_date(o) for s, o in zip(signs, rest, strict=True)) == 1
        return False

    def labels(self, node: Node) -> Call:
        call = node if isinstance(node, Call) and node.function == "C" else Call("C", node, at=node.at)
        if not any(names_in(call.argument)):
            raise self.error(call.argument, "C() takes the name of one column.")
        return call if isinstance(call.argument, Name) else replace(call, argument=self.number(call.argument))

    def condition(self, node: Node) -> Node:
        """A column that stands alone holds where it is true, or not 0."""
        if not (is_condition(node) or isinstance(node, Name) or (isinstance(node, Call) and node.function == "I")):
            raise self.error(node, "This is not a condition. Compare it with something, as in age >= 18.")
        if self.is_label(node) or self.is_date(node):
            raise self.error(node, f"{shown(node)} is not true or false. Compare it with something.", FitlineError)
        return self.number(node)

    def number(self, node: Node) -> Node:
        match node:
            case Name() if self.is_label(node):
                raise self.error(
                    node, f"Column {self.holds_text(node)}, where the formula needs numbers.", FitlineError
                )
            case Text():
                raise self.error(node, "Text in quotes can only be compared. A column's name goes in backticks.")
            case Dot() | Call("C" | "poly") | Operation((":", *_), _):
                raise self.error(node, "This cannot be used as a single number.")
            case Call("offset"):
                raise self.error(node, "An offset is added to the features by itself, as in y ~ x + offset(z).")
            case Call("missing", argument) if self.is_label(argument):
                return replace(node, argument=self.labels(argument))
            case Call():
                self.check_call(node)
            case Operation((operator, *_), _) if operator in LOGIC:
                return with_children(node, self.condition)
            case Operation((operator,), _) if operator in COMPARISONS:
                return self.comparison(node)
        return with_children(node, self.number)

    def check_call(self, call: Call) -> None:
        function = FUNCTIONS[call.function]
        if function.parts and call.part is None:
            raise self.error(call, "This cannot be used as a single number.")
        if function.takes == "date" and not self.is_date(call.argument):
            name = shown(call.argument)
            message = (
                f"{call.function} needs dates, and {name} is not read as dates. If it is, give --type {name}=date."
            )
            raise self.error(call.argument, message, FitlineError)
        if function.takes == "date":
            self.refuse_zones(call.argument)
        if function.earlier_rows:
            self.refuse_unlearned(call.argument, f"inside {call.function}")

    def refuse_zones(self, date: Node) -> None:
        for name in names_in(date):
            if name.text in self.zones:
                raise self.error(name, which_clock(name.text, self.zones[name.text]), FitlineError)

    def refuse_unlearned(self, node: Node, place: str) -> None:
        for inner in filter(is_unlearned, nodes_in(node)):
            assert isinstance(inner, Call)
            needed = " and ".join(FUNCTIONS[inner.function].settings)
            raise self.error(inner, f"{inner.function} cannot learn from the data {place}. Give its {needed}.")

    def comparison(self, node: Operation) -> Node:
        subject = next((operand for operand in node.operands if any(names_in(operand))), node.operands[0])
        if len(node.operands) < 2:
            raise self.error(node, "The list is empty. Give the values, as in region in ('north', 'east').")
        if self.is_label(subject):
            return with_children(node, lambda operand: self.beside_labels(operand, subject))
        return with_children(node, lambda operand: self.beside_numbers(operand, subject, node.operators[0]))

    def beside_labels(self, node: Node, subject: Node) -> Node:
        if isinstance(node, Text):
            return node
        if not self.is_label(node):
            advice = f" To match a label, write '{shown(node)}'." if isinstance(node, Number) else ""
            message = f"{self.holds_text(subject)}, which cannot be compared with a number.{advice}"
            raise self.error(node, message, FitlineError)
        return self.labels(node)

    def beside_numbers(self, node: Node, subject: Node, operator: str) -> Node:
        name, labelled = shown(subject), isinstance(subject, Call) and FUNCTIONS[subject.function].labels
        as_text = f"To compare it as a label, write C({written(subject)})."
        match node:
            case Text(text) if isinstance(subject, Name) and self.kind_of(name) == "boolean" and text.lower() in TRUTHS:
                return Number(TRUTHS[text.lower()], at=node.at)
            case Text(text) if (labelled or self.is_date(subject)) and number_for(text, subject) is not None:
                if not labelled and datetime.fromisoformat(text).tzinfo is None:
                    self.refuse_zones(subject)
                return node
            case Text() if labelled:
                message = f"{name} is one of {', '.join(labelled.values())}."
            case Text() | Number() if self.is_date(subject):
                message = (
                    f"{name} holds dates. Compare it with one in quotes, such as '2024-01-31', or use year({name})."
                )
            case Text():
                message = f"{name} holds numbers, which cannot be compared with text. {as_text}"
            case Number(value) if value >= EXACT_WHOLE and operator in ("==", "!=", "in", "not in"):
                message = f"This has too many digits to be matched as a number. {as_text} Put the label in quotes."
            case _ if self.is_label(node):
                message = f"{self.holds_text(node)}, which cannot be compared with a number."
            case _:
                return self.number(node)
        raise self.error(node, message, FitlineError)
