"""One SQL expression, which is NULL where `predict` gives nothing.

PostgreSQL ends the whole query where a function has no value, or one too near 0 to hold, so each is kept from those.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from fitline.display.exports.dialects import DIALECTS, Portable
from fitline.display.exports.expression import (
    chained,
    label_kind,
    missing_numbers,
    number_kind,
    own_numbers,
    prediction,
    seconds_of,
    spellings_in_condition,
    spellings_of,
)
from fitline.display.exports.translate import Key, Lookup
from fitline.formula.functions import Function
from fitline.result import Result

TINY_DIGITS, HUGE_DIGITS = -200, 308  # a power under 1e-200 counts as 0, which leaves room for its coefficient


@dataclass(frozen=True)
class Sql:
    fit: Result
    dialect: Portable

    def literal(self, value: float) -> str:
        """With an exponent, or DuckDB would take it for a decimal of fixed width."""
        text = repr(value).removesuffix(".0")
        return text if "e" in text else f"{text}e0"

    def column(self, name: str, guarded: bool) -> str:
        kind, column = number_kind(self.fit, name), self.dialect.name(name)
        if kind == "date":
            value = self.dialect.days(column)
        else:
            value = self.dialect.double(self._flag(column) if kind == "flag" else column)
            for number in missing_numbers(self.fit):
                value = f"NULLIF({value}, {self.literal(number)})"
        return f"CASE WHEN {self.present(name)} THEN {value} END" if guarded and kind != "flag" else value

    def present(self, name: str) -> str:
        kind, column = number_kind(self.fit, name), self.dialect.name(name)
        if kind == "date":
            return self.dialect.is_date(column)
        is_number = self.dialect.is_number(column)
        if kind == "flag":
            return f"{self.column(name, False)} IS NOT NULL"
        if missing_numbers(self.fit):  # even where its coefficient is 0
            return f"CASE WHEN {is_number} THEN {self.column(name, False)} END IS NOT NULL"
        return is_number

    def _numeral(self, column: str) -> str:
        return f"CASE WHEN {self.dialect.is_numeral(column)} THEN {self.dialect.double(self.dialect.text(column))} END"

    def _flag(self, column: str) -> str:
        """PostgreSQL casts a boolean to text, but not to a float."""
        word = f"LOWER({self.dialect.text(column)})"
        return f"CASE {word} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {self._numeral(column)} END"

    def called(self, function: Function, argument: str) -> str | None:
        text = function.sql and function.sql.format(x=argument, integer=self.dialect.integer)
        return text and (self.dialect.double(text) if function.takes == "date" else text)

    def divisor(self, value: str) -> str:
        return f"NULLIF({value}, 0)"

    def power(self, base: str, exponent: str | float) -> str:
        if isinstance(exponent, str) or not exponent:
            return self._any_power(base, exponent if isinstance(exponent, str) else self.literal(exponent))
        tiny, huge = (self.literal(10.0 ** max(-307, min(n / exponent, 308))) for n in (TINY_DIGITS, HUGE_DIGITS))
        negative = "" if exponent.is_integer() else f"WHEN {base} < 0 THEN NULL "
        size = f"ABS({base}) {'<' if exponent > 0 else '>'}"
        power = f"POWER({base}, {self.literal(exponent)})"
        return f"CASE {negative}WHEN {size} {tiny} THEN 0 WHEN {size} {huge} THEN {power} END"

    def _any_power(self, base: str, exponent: str) -> str:
        digits = f"{exponent} * LN(ABS(NULLIF({base}, 0))) / LN(10e0)"
        return (
            f"CASE WHEN {base} = 0 THEN CASE WHEN {exponent} > 0 THEN 0 WHEN {exponent} = 0 THEN 1 END "
            f"WHEN {base} < 0 AND {exponent} <> FLOOR({exponent}) THEN NULL WHEN {digits} < {TINY_DIGITS} THEN 0 "
            f"WHEN {digits} < {HUGE_DIGITS} THEN POWER({base}, {exponent}) END"
        )

    def piecewise(self, value: str, edges: Sequence[str], bodies: Sequence[str]) -> str:
        branches = (f"WHEN {value} < {edge} THEN {body}" for edge, body in zip(edges, bodies, strict=False))
        return f"CASE {' '.join(branches)} ELSE {bodies[-1]} END"

    def lookup(self, keys: Sequence[Key], coefficients: Lookup) -> str:
        if not keys:
            return self.literal(coefficients[()])
        if isinstance(keys[0], str):
            labels, words = spellings_of(self.fit, keys[0])
            key, spelled = self._key(keys[0], list(labels), words)
        else:
            key, spelled = keys[0][0], self._literals(keys[0][1])
        branches = (
            f"WHEN {spelled[label]} THEN {self.lookup(keys[1:], {labels[1:]: value for labels, value in group})}"
            for label, group in groupby(coefficients.items(), key=lambda item: item[0][0])
        )
        return f"CASE {key} {' '.join(branches)} END"

    def _literals(self, values: Mapping[str, float]) -> dict[str, str]:
        return {label: self.literal(value) for label, value in values.items()}

    def _key(self, name: str, labels: Sequence[str], words: Sequence[str] = ()) -> tuple[str, dict[str, str]]:
        """A label column in one spelling, whatever its type in the database; and each label in that spelling."""
        dialect, column = self.dialect, self.dialect.name(name)
        match label_kind(labels):
            case "flag":
                return self._flag(column), {"True": "1", "False": "0"}
            case "date":
                key = f"CASE WHEN {dialect.is_date(column)} THEN FLOOR({dialect.days(column)} * 86400 + 0.5) END"
                return key, self._literals({label: seconds_of(label) for label in labels})
            case "number":
                direct = f"CASE WHEN {dialect.is_number(column)} THEN {dialect.double(column)} END"
                key = direct if max(map(len, labels)) > 15 else self._numeral(column)  # SQLite's text keeps 15 digits
                return key, self._literals({label: float(label) for label in labels})
        key = self._lower(name) if len(words) == len(labels) else dialect.exact(dialect.text(column))
        if 0 < len(words) < len(labels):
            is_word = f"{self._lower(name)} IN ({', '.join(map(dialect.string, words))})"
            key = f"CASE WHEN {is_word} THEN {self._lower(name)} ELSE {key} END"
        return key, {label: dialect.string(label) for label in labels}

    def _lower(self, name: str) -> str:
        return self.dialect.exact(f"LOWER({self.dialect.text(self.dialect.name(name))})")

    def compared(self, left: str, sign: str, right: str) -> str:
        return f"({left} {sign} {right})"

    def among(self, name: str, labels: Sequence[str]) -> str:
        spellings, words = spellings_in_condition(self.fit, name, labels)
        key, spelled = self._key(name, list(spellings), words)
        matches = f"{key} IN ({', '.join(spelled[text] for text in spellings)})"
        return f"CASE WHEN {self.lacks_label(name)} THEN NULL WHEN {matches} THEN TRUE ELSE FALSE END"

    def _label(self, name: str) -> str:
        label = self.dialect.exact(self.dialect.text(self.dialect.name(name)))
        gaps = ", ".join(map(self.dialect.string, ("", *self.fit.choices.missing)))
        return f"CASE WHEN {label} NOT IN ({gaps}) THEN {label} END"

    def same_label(self, name: str, other: str) -> str:
        return f"({self._label(name)} = {self._label(other)})"

    def lacks_label(self, name: str) -> str:
        return self.lacks(self._label(name))

    def lacks(self, value: str) -> str:
        return f"({value} IS NULL)"

    def joined(self, operator: str, truths: Sequence[str]) -> str:
        return f"(NOT {truths[0]})" if operator == "not" else f"({chained(truths, f' {operator.upper()} ')})"

    def as_number(self, truth: str) -> str:
        return self.dialect.double(f"CASE {truth} WHEN TRUE THEN 1 WHEN FALSE THEN 0 END")


def sql(fit: Result, original_scale: bool, dialect: str | None = None) -> str:
    language = Sql(fit, DIALECTS[dialect]() if dialect else Portable())
    value = prediction(fit, language, original_scale)
    # In a CASE, since a database may test conditions in any order, and a gap must not reach a cast.
    conditions = [*filter(None, [language.dialect.guard]), *map(language.present, own_numbers(fit))]
    value = value if own_numbers(fit) else language.dialect.double(f"({value})")
    return f"CASE WHEN {chained(conditions, ' AND ')} THEN {value} END" if conditions else value
